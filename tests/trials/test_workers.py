import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt

CLUSTERERS = ["kmeans:init=random", "pso:generations=5", "spatial-fcm"]


def test_workers_give_the_serial_figures(spec):
    library, cut = [spec(), spec(bands=3)], 60
    clusterers = [
        *CLUSTERERS,
        lambda image, k, seed: image.reshape(48, 64, -1)[..., 0] > cut + seed % 9,
    ]
    parallel = sigt.bench(library, clusterers, 9, jobs=2, output="run")
    assert parallel.to_dict() == sigt.bench(library, clusterers, 9).to_dict()
    assert Path("run/report.html").read_text().count('alt="Best trial') == 8


def test_a_crash_costs_one_trial(spec):
    seeds = [trial.seed for trial in sigt.bench(spec(), "kmeans", 12).trials]
    Path("mine.py").write_text(
        f"import os\ndef f(image, k, seed):\n    if seed == {seeds[4]}: os._exit(9)\n    return image > 50\n"
    )
    results = sigt.bench(spec(), ["mine.py:f", "kmeans"], 12, jobs=2)
    assert [(t.trial, t.failure) for t in results.trials if t.failure] == [
        (4, "it crashed its worker process")
    ]
    assert len(results.trials) == 24


def test_workers_share_the_threads_out(spec):
    def tell(image, k, seed):
        raise RuntimeError(
            f"{os.getpid()} {os.environ['SIGT_THREADS']} {os.environ['OMP_NUM_THREADS']}"
        )

    sigt.set_threads(2)
    told = {tuple(t.failure.split()[1:4]) for t in sigt.bench(spec(), tell, 40, jobs=16).trials}
    assert {threads[1:] for threads in told} == {("1", "1")}
    assert len(told) <= 2


SLOW = """
import os, signal, time
def f(image, k, seed):
    time.sleep(0.03)
    if os.environ.get("DOOMED"):
        with open("doomed", "a") as file:
            file.write(".")
        if os.path.getsize("doomed") == 4:
            os.kill(os.getppid(), signal.SIGKILL)
    return image > 30 + seed % 60
"""


@pytest.mark.skipif(os.name != "posix", reason="it needs signals")
def test_dask_with_a_worker_killed_midway(cli):
    distributed = pytest.importorskip("distributed")
    Path("mine.py").write_text(SLOW)
    words = [
        "bench",
        "omran2004/image-03",
        "-c",
        "mine.py:f",
        "-c",
        "pso",
        "--trials",
        30,
        "--json",
    ]
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as cluster:
        address = cluster.scheduler_address
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            address,
            "--host",
            "127.0.0.1",
            "--nthreads",
            "1",
            "--no-nanny",
            "--no-dashboard",
        ]
        workers = [
            subprocess.Popen(command, env=os.environ | extra, stderr=subprocess.DEVNULL)
            for extra in ({}, {"DOOMED": "1"})
        ]
        try:
            with distributed.Client(address, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=60)
                remote = cli(*words, "--scheduler", address, "-o", "run", "--no-report")
                assert workers[1].poll() == -9
                assert (remote.status, remote.json) == (0, cli(*words).json)
                assert sigt.bench("regions/01-control", "fcm", 2, scheduler=client).mean == 100
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.skipif(sys.platform != "linux" or sys.version_info >= (3, 14), reason="it needs fork")
@pytest.mark.parametrize("jobs", [[], ["--jobs", 1]])
def test_a_function_with_a_pool_of_its_own(launch, jobs):
    Path("mine.py").write_text(
        "import multiprocessing\ndef cut(row):\n    return row > 70\n"
        "def f(image, k, seed):\n    with multiprocessing.Pool(2) as pool:\n        return pool.map(cut, image)\n"
    )
    out, err = launch(
        "bench", "omran2004/image-01", "-c", "mine.py:f", "--trials", 2, *jobs
    ).communicate(timeout=60)
    assert "100.00 ± 0.00" in out
    assert "Traceback" not in err


MOODY = """
import multiprocessing, os, random, time
import numpy as np
import sigt_core as sigt

def moody(image, k, seed):
    os.abort() if seed % 4 == 0 else time.sleep(99) if seed % 4 == 1 else None
    return image > 70

def lucky(image, k, seed):
    return image > 99 * np.random.rand() * random.random()

def cut(row):
    return row > 70

def pooled(image, k, seed):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.map(cut, image)

class Fussy(sigt.SpectralClusterer):
    def fit(self, points, k, rng):
        raise sigt.OptionError("not today")
"""
ONE_IMAGE = ("bench", "omran2004/image-01", "--json", "--trials")


def test_users_code_cannot_end_a_run(cli):
    Path("mine.py").write_text(MOODY)
    seeds = [trial.seed % 4 for trial in sigt.bench(ONE_IMAGE[1], "kmeans", 6).trials]
    assert {0, 1} < set(seeds)
    output = cli(
        *ONE_IMAGE,
        6,
        "-c",
        "mine.py:moody",
        "-c",
        "mine.py:Fussy",
        "--timeout",
        0.3,
        "--fail-under",
        99,
    )
    moody, fussy = output.json["results"]
    causes = ["it crashed its worker process", "timed out after 0.3 s"]
    assert moody["failures"] == [
        {"trial": n, "error": causes[s]} for n, s in enumerate(seeds) if s < 2
    ]
    assert (moody["mean_finished"], fussy["failed"], fussy["mean"], output.status) == (
        100,
        6,
        None,
        3,
    )
    assert (
        cli("segment", *generated(cli), "-c", "mine.py:moody", "--seed", 1, "--timeout", 0.3).status
        == 1
    )
    assert (
        cli("segment", *generated(cli), "-c", "mine.py:moody", "--seed", 2, "--timeout", 9).status
        == 0
    )


def generated(cli):
    cli("generate", ONE_IMAGE[1], "-o", ".")
    return "image.png", "-k", 2


def test_the_global_generators_follow_the_seed_and_are_given_back(cli):
    Path("mine.py").write_text(MOODY)
    np.random.seed(1)
    here = sigt.bench(ONE_IMAGE[1], "mine.py:lucky", 5)
    assert np.random.rand() == np.random.RandomState(1).rand()
    assert len(set(here.rows[0].values)) > 1
    assert cli(*ONE_IMAGE, 5, "-c", "mine.py:lucky").json["results"][0]["mean"] == here.mean


@pytest.mark.skipif(sys.platform != "linux", reason="it needs fork")
def test_dask_gives_what_jobs_give(spec):
    distributed = pytest.importorskip("distributed")
    Path("mine.py").write_text(MOODY.replace("time.sleep(99)", "None"))
    arguments = ONE_IMAGE[1], ["mine.py:moody", "mine.py:pooled"], 6
    options = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with distributed.Client(set_as_default=False, **options) as client:
        remote = sigt.bench(*arguments, scheduler=client)
    assert [bool(row.failed) for row in remote.rows] == [True, False]
    assert remote.to_dict() == sigt.bench(*arguments, jobs=2).to_dict()


@pytest.mark.skipif(os.name != "posix", reason="it needs signals")
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (9, -9)])
def test_a_worker_ends_with_its_parent(launch, wait_until, number, status):
    Path("mine.py").write_text(
        "import os, time\ndef f(image, k, seed):\n    open('pid', 'w').write(str(os.getpid()))\n    time.sleep(99)\n"
    )
    parent = launch("bench", "-c", "mine.py:f")
    wait_until(lambda: Path("pid").exists() and Path("pid").read_text())
    parent.send_signal(number)
    # The worker shares the parent's standard error, so this returns only once both are gone.
    assert "Traceback" not in parent.communicate(timeout=20)[1]
    assert parent.returncode == status


def test_a_local_class_keeps_its_options_in_a_worker(spec):
    class Cut(sigt.SpectralClusterer):
        name = "cut"
        at: int = 5
        also: tuple[int, ...] = ()

        def __post_init__(self):
            assert self.at >= 0

        def fit(self, points, k, rng):
            assert Cut().at == 5
            return np.digitize(points.values[:, 0], [self.at, *self.also])

    here, there = (sigt.bench(spec(), Cut(49, (110,)), 1, worker=own) for own in (False, True))
    assert there.mean == here.mean != sigt.bench(spec(), Cut, 1).mean


def test_a_function_may_spawn_processes_of_its_own(cli, scratch):
    (scratch / "pooled.py").write_text(
        "import multiprocessing\n"
        "def cut(image):\n    return image > 99\n"
        "def f(image, k, seed):\n"
        "    with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
        "        return pool.apply(cut, [image])\n"
    )
    assert (
        cli(
            "bench", "omran2004/image-04", "--trials", 1, "-c", "pooled.py:f", "--timeout", 60
        ).status
        == 0
    )


def test_a_users_score_is_seeded_too(spec):
    def chance(reference, result):
        return np.random.random()

    first, second = (
        sigt.bench(spec(), "kmeans", 2, metric=chance).rows[0].values for _ in range(2)
    )
    assert first == second != first[::-1]


def test_a_crash_in_segment_is_an_error(cli, scratch):
    (scratch / "crash.py").write_text("import os\ndef f(image, k, seed):\n    os.abort()\n")
    sigt.write_image("a.png", np.eye(9, dtype=np.uint8))
    done = cli("segment", "a.png", "-k", 2, "-c", "crash.py:f")
    assert (done.status, "crashed" in done.err) == (1, True)


def test_signals_in_quick_succession_are_one():
    from sigt_core.support.signals import interrupter

    interrupt = interrupter()
    with pytest.raises(KeyboardInterrupt):
        interrupt(2, None)
    assert interrupt(15, None) is None
