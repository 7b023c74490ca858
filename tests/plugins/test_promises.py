"""Another package's plugin gets all that the built-in ones do, if it makes the same promises."""

import json
import os
import random
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt
from sigt_core.plugins.guard import is_reproducible, runs_in_process, suits_threads
from sigt_core.plugins.resolve import resolve
from sigt_kmeans import KMeans
from sigt_objectives import Otsu
from sigt_scores import Accuracy

STRANGER = """
import os
import sigt_core as sigt
class Mine(sigt.SpectralClusterer):
    name = "mine"
    {clusterer}
    def fit(self, points, k, rng):
        with open("calls", "a") as calls:
            print(os.getpid(), file=calls)
        return sigt.kernels.spread_out_centers(points, k, rng)
class Half(sigt.Metric):
    name = "half"
    {score}
    def measure(self, found):
        return found.accuracy / 2
@sigt.hookimpl
def sigt_clusterers():
    return [Mine]
@sigt.hookimpl
def sigt_scores():
    return [Half]
"""


@pytest.fixture
def bench(launch):
    """Installs the stranger's package and runs it. Gives each call's process, and SIGT's own."""

    def run(*words, clusterer="", score="", version="1"):
        Path("stranger.py").write_text(STRANGER.format(clusterer=clusterer, score=score))
        (info := Path("stranger-1.dist-info")).mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Name: stranger\nVersion: {version}\n")
        (info / "entry_points.txt").write_text(
            "[sigt.clusterers]\nmine = stranger\n[sigt.scores]\nhalf = stranger\n"
        )
        Path("calls").write_text("")
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([os.getcwd(), *sys.path])}
        command = "bench", "omran2004/image-01", "-c", "mine", "--trials", 3, "--json", *words
        process = launch(*command, env=environment | {"PYTHONDONTWRITEBYTECODE": "1"})
        out, err = process.communicate()
        assert process.returncode == 0, err
        assert json.loads(out)["results"]
        return [int(pid) for pid in Path("calls").read_text().split()], process.pid

    return run


@pytest.mark.skipif(os.name == "nt", reason="there, Python's launcher is the process that we start")
@pytest.mark.parametrize(
    ("promise", "is_here"),
    [("runs_in_process = is_thread_safe = True", True), ("runs_in_process = True", False)],
)
def test_running_in_sigts_process(bench, promise, is_here):
    calls, sigts = bench(clusterer=promise)
    assert [pid == sigts for pid in calls] == [is_here] * 3


@pytest.mark.parametrize("is_promised", [True, False])
def test_segmenting_in_sigts_process_goes_by_the_promise_and_not_the_name(is_promised):
    class Where(sigt.SpectralClusterer):
        name = "exec"
        runs_in_process = is_promised

        def fit(self, points, k, rng):
            return sigt.Fit([[0], [9]], details={"pid": os.getpid()})

    pid = sigt.segment([[0, 9]], 2, Where, worker=True).details["pid"]
    assert (pid == os.getpid()) == is_promised


def test_reuse_of_stored_trials(bench):
    def calls(**changes):
        return len(bench("-o", "run", "--no-report", **changes)[0])

    promise = "is_reproducible = True"
    assert [calls(), calls()] == [3, 3]
    assert [calls(clusterer=promise), calls(clusterer=promise)] == [3, 0]
    assert calls(clusterer=promise, version="2") == 3
    assert calls(clusterer=f"{promise}  # edited") == 3


def test_a_score_in_every_trial(bench):
    bench("-o", "run", "--no-report", score="is_always_kept = True")
    row = sigt.load_run("run").trial_rows()[0]
    assert row["half"] == row["accuracy"] / 2


def test_a_class_without_a_file_is_not_reused_once_edited(spec):
    def mean(shift):
        source = f"""
class Cut(sigt.SpectralClusterer):
    is_reproducible = True
    def fit(self, points, k, rng):
        return (points.values[:, 0] > {shift}).astype(int)
"""
        exec(source, cell := {"sigt": sigt, "__name__": "notebook"})
        return sigt.bench(spec(), cell["Cut"], 1, output="run", report=False).mean

    assert mean(20) != mean(60)


@pytest.mark.parametrize("promise", [True, False])
def test_threads(promise):
    threads, two_at_once = set(), threading.Barrier(2 if promise else 1, timeout=30)

    class Mine(sigt.SpectralClusterer):
        is_thread_safe = promise

        def fit(self, points, k, rng):
            threads.add(threading.current_thread())
            two_at_once.wait()
            return sigt.kernels.spread_out_centers(points, k, rng)

    Path("images").mkdir()
    for number in range(4):
        sigt.write_image(f"images/{number}.png", np.arange(64, dtype=np.uint8).reshape(8, 8))
    sigt.set_threads(2)
    list(sigt.segment("images", 2, Mine, output="maps"))
    assert len(threads) == two_at_once.parties


@pytest.mark.parametrize("promise", [True, False])
def test_global_generators_are_left_alone(promise):
    states = []

    class Mine(sigt.SpectralClusterer):
        is_thread_safe = promise

        def fit(self, points, k, rng):
            states.append(random.getstate())
            return [[1], [9]]

    sigt.segment([[1, 9]], 2, Mine)
    assert (states == [random.getstate()]) == promise


@pytest.mark.parametrize("is_promised", [suits_threads, is_reproducible, runs_in_process])
def test_a_promise_does_not_cover_other_peoples_code(is_promised):
    class Subclass(KMeans):
        def fit(self, points, k, rng):
            return [[random.random()]]

    class Promising(Subclass):
        is_thread_safe = is_reproducible = runs_in_process = True

    class Objective(Otsu):
        pass

    class Score(Accuracy):
        pass

    assert is_promised(KMeans(), Promising(), resolve("threshold"), Accuracy())
    assert not is_promised(KMeans(), Subclass())
    assert not is_promised(resolve("threshold", {"objective": Objective()}))
    assert not is_promised(Score())
    assert not Score.is_always_kept
