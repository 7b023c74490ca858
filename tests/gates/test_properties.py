"""The gate on made-up trials."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigt_core as sigt
from sigt_core.experiments.gates import ExperimentGate
from sigt_core.scoring.metrics import as_metric
from sigt_core.store.experiment import Experiment
from sigt_core.store.records import Facts, MethodRecord, Part, Plan, Trial

SCORES = {name: as_metric(name).record() for name in ("accuracy", "vi", "dice")}


def score(trial, errors):
    """From the share of each class's pixels that is wrong."""
    mean = float(np.mean(errors))
    trial.scores = {"accuracy": 100 * (1 - mean), "vi": 3 * mean, "dice": 1 - mean}
    trial.keep_classes("dice", dict(enumerate(1 - np.asarray(errors))))
    trial.keep("confusion", np.array([(label, label, 1) for label in range(len(errors))]))


def experiment(errors):
    """From methods x images x trials x classes."""
    methods, images, count, _ = errors.shape
    trials = []
    for method, image, number in np.ndindex(methods, images, count):
        trials.append(trial := Trial(str(image), f"m{method}", number, arrays={}))
        score(trial, errors[method, image, number])
    records = [MethodRecord(f"m{method}") for method in range(methods)]
    parts = [Part(str(image), 0, count, records) for image in range(images)]
    asked = {name: name for name in SCORES}
    plan = Plan("made", parts, list(SCORES.values()), asked, size=len(trials))
    return Experiment(plan, {(part.label, 0): Facts(digest="same") for part in parts}, trials)


def passes(new, **options):
    try:
        gate = ExperimentGate(options)
        gate.prepare(new.plan, list(SCORES), are_named=True)
        return gate.judge(sigt.Results(new)).passed
    except sigt.SigtError:
        return False


def worsen(run, trial, rng):
    if len(dice := trial.by_class("dice")):
        errors = 1 - np.array(list(dice.values()))
        if trial.is_finished and None not in trial.scores.values() and len(errors) == 2:
            score(trial, errors + (1 - errors) * rng.choice([0, 1e-3, 0.1, 1], 2))


def fail(run, trial, rng):
    trial.scores, trial.arrays, trial.failure = {}, {}, "it raised"


def skip(run, trial, rng):
    trial.scores, trial.arrays, trial.skipped = {}, {}, "it declined"


def undefine(run, trial, rng):
    trial.drop(list(trial.scores))


def undefine_worst_class(run, trial, rng):
    if dice := trial.by_class("dice"):
        trial.keep_classes("dice", {max(dice, key=dice.get): max(dice.values())})
        trial.scores["dice"] = max(dice.values())


def interrupt(run, trial, rng):
    run.trials.remove(trial)


def unlist(run, trial, rng):
    """The method's rows for one image are taken out of a list, as if never asked for."""
    if len({t.clusterer for t in run.trials if t.image == trial.image}) > 1:
        place = trial.image, trial.clusterer
        run.trials = [t for t in run.trials if (t.image, t.clusterer) != place]
        run.plan.size = len(run.trials)


REMOVALS = [fail, skip, undefine, interrupt]


@st.composite
def runs(draw):
    """A baseline, and a run that is about as good, so that many are near the gate's edge."""
    shape = draw(st.tuples(st.integers(1, 2), st.integers(1, 4), st.sampled_from([1, 2, 3, 8])))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    noise, shift = (draw(st.sampled_from([0, 0.002, 0.02])) for _ in range(2))
    shared = rng.uniform(0.05, 0.15, (*shape[:2], 1, 2))
    old, new = (shared + noise * rng.random((*shape, 2)) for _ in range(2))
    new = draw(st.sampled_from([old, new])) + shift * rng.random((*shape, 2))
    gates = {
        "fail_under": st.floats(80, 92),
        "limit": st.fixed_dictionaries({"vi": st.floats(0.25, 0.5), "dice": st.floats(0.8, 0.92)}),
        "against": st.just(sigt.Results(experiment(old))),
    }
    names = draw(st.sampled_from([["against"]] * 3 + [["fail_under"], ["limit"], list(gates)]))
    options = {name: draw(gates[name]) for name in names}
    if "against" in options:
        options["tolerance"] = draw(st.sampled_from([0, 0.005, 0.5]))
    return experiment(new), options, rng


@settings(max_examples=max(300, settings.default.max_examples))
@given(runs(), st.lists(st.sampled_from([*[worsen] * 8, *REMOVALS, undefine_worst_class, unlist])))
def test_no_spoiling_or_removing_turns_a_failed_gate_into_a_passed_one(made, harms):
    run, options, rng = made
    passed = passes(run, **options)
    for harm in harms[:6]:
        if run.trials:
            harm(run, run.trials[rng.integers(len(run.trials))], rng)
        passed, before = passes(run, **options), passed
        assert passed <= before, harm.__name__


@given(runs(), st.sampled_from(REMOVALS))
def test_one_result_that_is_not_there_fails_any_gate(made, harm):
    run, options, rng = made
    lenient = {"fail_under": 0, "limit": {"vi": 99}, "against": sigt.Results(copy.deepcopy(run))}
    options = {name: lenient[name] for name in options.keys() & lenient.keys()}
    assert passes(run, **options)
    harm(run, run.trials[rng.integers(len(run.trials))], rng)
    assert not passes(run, **options)


@pytest.mark.parametrize("images", [1, 5])
def test_the_noise_of_seeds_alone_seldom_fails(rng, images):
    def run(shift=0.0):
        return experiment(rng.normal(0.1 + shift, 0.01, (1, images, 30, 2)))

    failures = sum(not passes(run(), against=sigt.Results(run())) for _ in range(100))
    assert failures <= 8
    assert not passes(run(0.01), against=sigt.Results(run()))


def test_a_small_loss_on_every_seed_is_not_noise(rng):
    errors = rng.uniform(0.1, 0.5, (1, 1, 30, 2))
    assert not passes(experiment(errors + 0.001), against=sigt.Results(experiment(errors)))


def test_ruined_trials_are_not_noise_that_the_baseline_never_had(rng):
    errors = rng.normal(0.1, 0.01, (1, 1, 20, 2))
    old = sigt.Results(experiment(errors))
    errors[0, 0, :2] = 1
    assert not passes(experiment(errors), against=old)
