import os
import time
from functools import partial

import pytest

import sigt_core as sigt
from sigt_core.support.errors import WorkerLostError
from sigt_core.trials.runner import Runner
from sigt_core.trials.workers import worker


@pytest.mark.parametrize(
    ("settings", "is_trusted", "runs_here"),
    [
        ({}, False, True),
        ({"worker": True}, True, True),
        ({"worker": True}, False, False),
        ({"timeout": 60}, True, False),
        ({"jobs": 1}, True, False),
    ],
)
def test_where_a_call_runs(settings, is_trusted, runs_here):
    assert (Runner(**settings).call(os.getpid, is_trusted=is_trusted) == os.getpid()) == runs_here


def test_a_crash_or_a_time_out_costs_one_item():
    def act(word):
        if word == "crash":
            os._exit(1)
        time.sleep(99 if word == "hang" else 0)
        return word.upper()

    reports = []
    runner = Runner(timeout=2, progress=lambda *counts: reports.append(counts))
    results = list(runner.map(act, ["a", "crash", "hang", "bc"], is_trusted=False, weight=len))
    assert list(map(str, results)) == [
        "A",
        "it crashed its worker process",
        "timed out after 2 s",
        "BC",
    ]
    assert isinstance(results[1], WorkerLostError)
    assert reports == [(1, 12), (6, 12), (10, 12), (12, 12)]


def test_an_error_in_a_worker_is_raised():
    with pytest.raises(sigt.DataError, match="absent"):
        Runner(jobs=1).call(partial(sigt.read_image, "absent.png"), is_trusted=True)


def test_a_crash_of_trusted_code_is_laid_at_the_right_trial(spec):
    doomed = sigt.bench(spec(), "kmeans", 6).trials[3].seed

    class Brittle(sigt.SpatialClusterer):
        name = "brittle"
        is_thread_safe = is_reproducible = runs_in_process = True

        def fit(self, image, k, rng, mask):
            if rng.bit_generator.seed_seq.entropy == doomed:
                os._exit(1)
            return image > 50

    trials = sigt.bench(spec(), Brittle, 6, jobs=1).trials
    assert [bool(trial.failure) for trial in trials] == [number == 3 for number in range(6)]


def test_each_image_reaches_a_worker_once(spec, monkeypatch):
    sent, pickled = [], worker.pickled
    monkeypatch.setattr(worker, "pickled", lambda pair: sent.append(pair[1]) or pickled(pair))
    sigt.bench([spec(name="a"), spec(name="b")], ["kmeans", "fcm"], 3, jobs=1)
    assert [image.name for image in sent if image] == ["a", "b"]
    assert len(sent) >= 4
