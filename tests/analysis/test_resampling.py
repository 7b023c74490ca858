"""By simulation: a set's interval covers, and its test keeps its size."""

import numpy as np
import pytest
from scipy import stats

from sigt_core.analysis.distributions import student_tail
from sigt_core.experiments.results import Results
from sigt_core.scoring.metrics import as_metric
from sigt_core.scoring.sets import SetCounts
from sigt_core.store.experiment import Experiment
from sigt_core.store.records import Facts, MethodRecord, Part, Plan, Trial

# The chance that a case has each class.
PRESENCE = {
    "common": np.array([1, 0.9, 0.8, 0.7]),
    "rare": np.array([1, 0.9, 0.8, 0.1]),
    "many": np.geomspace(1, 0.05, 19),
}


def tables(rng, presence, cases, methods):
    """Of equally good methods. Sizes vary tenfold, and rare classes are smaller and harder."""
    shape = cases, len(presence)
    sizes = (rng.random(shape) < presence) * rng.lognormal(8, 1, shape) * presence
    for _ in range(methods):
        recall = rng.beta(2 + 8 * presence, 2, shape)[..., None]
        strays = rng.dirichlet(presence, shape)
        yield (sizes[..., None] * (recall * np.eye(len(presence)) + (1 - recall) * strays)).round()


def cells(table):
    return np.column_stack([*table.nonzero(), table[table > 0]])


def results_of(text, by_method):
    score, methods = as_metric(text).record(), [MethodRecord(name) for name in by_method]
    trials, facts = [], {}
    for name, of_method in by_method.items():
        for number, table in enumerate(of_method):
            trials.append(Trial(str(number), name, 0, scores={score.key: 0.5}))
            trials[-1].keep("confusion", cells(table))
            facts[str(number), 0] = Facts(compared=int(table.sum()))
    parts = [Part(image, 0, 1, methods) for image, _ in facts]
    plan = Plan("", parts, [score], {text: score.key}, match="none", of_maps=True)
    return Results(Experiment(plan, facts, trials))


def simulate(text, presence, cases, repeats, seed=0):
    """How often the interval holds the population's score, and equal methods seem to differ."""
    rng, named, population = np.random.default_rng(seed), as_metric(text), SetCounts("none")
    for _ in range(10):
        population.add({"counts": cells(next(tables(rng, presence, 5000, 1)).sum(axis=0))})
    truth, covered, rejected = population.measure(named, named.record())[0], [], []
    for _ in range(repeats):
        results = results_of(text, dict(zip("ab", tables(rng, presence, cases, 2), strict=True)))
        covered += [summary.ci[0] <= truth <= summary.ci[1] for summary in results.overall]
        rejected.append(results.ranking.pairs[0].significant)
    return np.mean(covered), np.mean(rejected)


@pytest.mark.parametrize("classes", ["common", "rare"])
def test_the_interval_covers_and_the_test_keeps_its_size(classes):
    coverage, size = simulate("miou", PRESENCE[classes], 8, 150)
    # A rare class widens the interval on purpose.
    assert 0.91 < coverage <= (1 if classes == "rare" else 0.99)
    assert 0 < size < 0.09


@pytest.mark.parametrize("text", ["miou", "ari:over=set"])
def test_a_difference_is_found_among_more_cases_than_groups(text):
    good, other = tables(np.random.default_rng(0), PRESENCE["common"], 300, 2)
    worse = other + other.sum(axis=2, keepdims=True) // 30
    results = results_of(text, {"worse": worse, "good": good, "same": good})
    verdicts = {(pair.first, pair.second): pair.verdict for pair in results.ranking.pairs}
    assert verdicts["good", "worse"] == "significant"
    assert verdicts["good", "same"] == "identical"


@pytest.mark.parametrize("degrees", [1, 2, 7, 63])
def test_students_tail_is_scipys(degrees):
    assert student_tail(-2.3, degrees) == pytest.approx(2 * stats.t.sf(2.3, degrees))
