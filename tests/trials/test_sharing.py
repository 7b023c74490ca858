import os
import pickle
import shutil
import signal
import threading
from itertools import count
from pathlib import Path

import pytest
from msgspec.structs import replace

import sigt_core as sigt
from sigt_core.trials import trial
from sigt_core.trials.workers import in_process
from sigt_core.trials.workers.worker import Worker

CLUSTERERS = ["kmeans:init=random", "fcm", "pso:generations=5"]


@pytest.fixture
def helped(monkeypatch, wait_until):
    """A helper starts at once and is waited for, and every trial counts as small. Lists the
    method of each batch that the helper takes, and the helper.
    """
    taken, start_helpers, ask = [], in_process.InProcess._start_helpers, Worker.ask

    def start_and_wait(self, left):
        before = len(self._helpers)
        start_helpers(self, left)
        if len(self._helpers) > before:
            wait_until(lambda: self._ready)

    def note_and_ask(self, request, image=None):
        if image:
            taken.append((pickle.loads(request.function).args[0].method.text, self._child))
        return ask(self, request, image)

    sigt.set_threads(2)
    monkeypatch.setattr(in_process.InProcess, "_start_helpers", start_and_wait)
    monkeypatch.setattr(Worker, "ask", note_and_ask)
    monkeypatch.setattr(in_process, "process_time", lambda: 0)
    for name in ("_SECONDS_A_HELPER", "_LEAST_EVIDENCE", "_SECONDS_A_BATCH", "_SECONDS_A_VALUE"):
        monkeypatch.setattr(in_process, name, 1e-12)
    return taken


def alone(*arguments, **options):
    sigt.set_threads(1)
    return sigt.bench(*arguments, **options)


def test_no_helper_repeats_slow_steps(spec, helped, monkeypatch):
    monkeypatch.setattr(in_process, "_SECONDS_OF_SLOW_STEPS", 0)
    sigt.bench([spec(name="a"), spec(name="b")], ["fcm", "standardize | fcm"], 60, k="2..3")
    assert {method for method, _ in helped} == {"fcm"}


def test_helpers_give_the_same_trials_and_maps(spec, helped):
    def contents(results):
        results.export(folder := Path(f"export-{len(os.listdir())}"), maps=True)
        rows = [row | {"seconds": 0} for row in results.trial_rows()]
        return rows, {p.relative_to(folder): p.read_bytes() for p in folder.glob("maps/*/*")}

    library = [spec(name="a"), spec(name="b", bands=3), spec(name="c")]
    shared = sigt.bench(library, CLUSTERERS, 60, output="run", report=False)
    assert helped
    assert all(child.poll() is not None for _, child in helped)
    assert contents(shared) == contents(alone(library, CLUSTERERS, 60, output="one", report=False))


def test_users_code_stays_here(spec, helped):
    places = set()

    def mine(image, k, seed):
        places.add((os.getpid(), threading.get_ident()))
        return image > 50

    results = sigt.bench([spec(name=name) for name in "abc"], [*CLUSTERERS, mine], 60)
    assert places == {(os.getpid(), threading.get_ident())}
    assert set() < {method for method, _ in helped} <= set(CLUSTERERS)
    assert len(results.trials) == 720


def test_trials_that_use_several_threads_stay_here(spec, helped, monkeypatch):
    monkeypatch.setattr(in_process, "process_time", count(step=999).__next__)
    assert len(sigt.bench([spec(name=name) for name in "abc"], CLUSTERERS, 60).trials) == 540
    assert not helped


def test_a_lost_helper_costs_nothing(spec, helped):
    def kill(done, total):
        for _, child in helped:
            child.kill()

    library = [spec(name=name) for name in "abcdef"]
    results = sigt.bench(library, CLUSTERERS, 60, progress=kill)
    assert helped
    assert results.to_dict() == alone(library, CLUSTERERS, 60).to_dict()


def test_an_interrupted_run_ends_its_helpers_and_resumes(spec, helped):
    def interrupt(done, total):
        if helped:
            signal.raise_signal(signal.SIGINT)

    library = [spec(name=name) for name in "abcdef"]
    with pytest.raises(KeyboardInterrupt):
        sigt.bench(library, CLUSTERERS, 300, output="run", progress=interrupt)
    assert all(child.poll() is not None for _, child in helped)
    resumed = sigt.bench(library, CLUSTERERS, 300, output="run", report=False)
    assert resumed.reused
    assert resumed.to_dict() == alone(library, CLUSTERERS, 300).to_dict()


def test_trials_that_end_on_one_map_score_it_once(spec, monkeypatch):
    def run():
        results = sigt.bench(spec(), "kmeans:init=random", 40, metric="hd95", output="run")
        shutil.rmtree("run")
        return [replace(each, seconds=0) for each in results.trials]

    calls, score = [], trial._score
    monkeypatch.setattr(trial, "_score", lambda *given: calls.append(score(*given)))
    monkeypatch.setattr(trial, "_BATCH_SECONDS", 0)
    lent = run()
    assert 1 < len(calls) == len({each.map_hash for each in lent}) < 20
    monkeypatch.setattr(trial.Work, "scores_maps_alone", False)
    assert lent == run()


def test_a_long_list_of_pairs_goes_to_processes(rng, monkeypatch):
    for name in "abc":
        sigt.write_image(f"{name}.png", rng.integers(0, 3, (9, 9), "u1"))
    Path("pairs.csv").write_text("reference,result\na.png,b.png\nb.png,c.png\nc.png,lost.png\n")
    sigt.set_threads(2)
    here = sigt.compare_pairs("pairs.csv").to_dict()
    monkeypatch.setattr("sigt_core.experiments.pairs._MANY_PAIRS", 3)
    monkeypatch.setattr("sigt_core.trials.stored_maps.measure", None)
    assert sigt.compare_pairs("pairs.csv").to_dict() == here
