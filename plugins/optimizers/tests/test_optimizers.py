import numpy as np
import pytest
from scipy.optimize import differential_evolution
from scipy.stats import mannwhitneyu

import sigt_core as sigt
from sigt_optimizers.swarms import ConvergentSwarm, Swarm

NAMES = ["pso", "gcpso", "de", "cma-es"]
IMAGE = np.random.default_rng(0).triangular(0, 60, 255, (60, 60)).astype(np.uint8)


def search(name, seed, budget=2500):
    return sigt.segment(IMAGE, 6, optimizer=name, objective="sse", budget=budget, seed=seed).fit


@pytest.mark.parametrize("name", [*NAMES, "random"])
def test_conforms(name):
    sigt.assert_conforms(name, "optimizer")


@pytest.mark.parametrize("name", NAMES)
def test_it_beats_blind_search_and_spends_the_whole_budget(name):
    fits, blind = ([search(each, seed, 9999) for seed in range(3)] for each in (name, "random"))
    assert np.mean([f.objective for f in fits]) < np.mean([f.objective for f in blind])
    assert {f.evaluations for f in fits} == {9999}
    assert len({tuple(f.history) for f in fits}) == 3


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("objective", "k"), [("kapur", 6), ("kapur", 12), ("otsu", 24), ("sse", 4), ("sse", 20)]
)
def test_it_ends_far_nearer_to_the_optimum_than_blind_search(name, objective, k):
    def gap(optimizer):
        given = {"optimizer": optimizer, "objective": objective, "budget": 2500}
        fits = [sigt.segment(IMAGE, k, seed=seed, **given).fit for seed in range(2)]
        return np.mean([abs(fit.objective - fit.optimum) for fit in fits])

    assert gap(name) < gap("random") / 3


@pytest.mark.parametrize("name", NAMES)
def test_it_is_far_ahead_of_blind_search_in_colour(name):
    rng = np.random.default_rng(0)
    image = rng.uniform(30, 220, (20, 20, 1)) + rng.normal(0, 10, (20, 20, 3))
    ours, blind = (
        sigt.segment(image, 10, optimizer=each, objective="sse", budget=2500).objective
        for each in (name, "random")
    )
    least = sigt.segment(image, 10, "kmeans").objective
    assert ours - least < (blind - least) / 3


def test_a_swarm_moves_by_the_papers_equations():
    problem, limit = sigt.problem(IMAGE, 3, "sse"), 40
    x = np.random.default_rng(1).uniform(problem.lower, problem.upper, (8, 3))
    flights = Swarm(vmax=limit).generations(problem, x.copy(), np.random.default_rng(2))
    rng, v, own = np.random.default_rng(2), np.zeros_like(x), x.copy()
    for _ in range(6):
        assert next(flights)[0].positions == pytest.approx(x)
        r1, r2 = rng.random((2, *x.shape))
        v = 0.72 * v + 1.49 * r1 * (own - x) + 1.49 * r2 * (own[problem(own).argmin()] - x)
        v = v.clip(-limit, limit)
        x = (x + v).clip(problem.lower, problem.upper)
        own = np.where((problem(x) < problem(own))[:, None], x, own)


def test_only_the_convergent_swarm_gets_on_with_one_particle():
    assert len(search(Swarm(particles=1), 0).history) == 1
    lone = search(ConvergentSwarm(particles=1), 0)
    assert lone.history[-1] < 0.9 * lone.history[0]


def test_evolution_gets_as_far_as_scipys_with_the_same_settings():
    # In colour nothing is sorted, which SciPy could not do.
    image = np.dstack([IMAGE[:20, :20], IMAGE[20:40, :20]])

    def scipys(seed):
        problem = sigt.problem(image, 3, "sse")
        bounds = np.transpose([problem.lower, problem.upper])
        start = np.random.default_rng(seed).uniform(problem.lower, problem.upper, (50, 6))
        settings = {
            "mutation": 0.5,
            "recombination": 0.9,
            "updating": "deferred",
            "vectorized": True,
        }
        settings |= {"init": start, "maxiter": 99, "tol": 0, "polish": False, "rng": seed}
        return differential_evolution(
            lambda x: problem(x.T), bounds, strategy="rand1bin", **settings
        ).fun

    given = {"optimizer": "de:strategy=rand", "objective": "sse", "budget": 5000}
    ours = [sigt.segment(image, 3, seed=seed, **given).objective for seed in range(15)]
    assert mannwhitneyu(ours, [scipys(seed) for seed in range(15)]).pvalue > 0.01
