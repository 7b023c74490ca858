import os
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt
from sigt_core.store.folder import open_folder

COUNTING = (
    "def f(image, k, seed):\n    open('calls', 'a').write('.')\n    return image > 40 + seed % 50\n"
)


def calls():
    count = len(Path("calls").read_text()) if Path("calls").exists() else 0
    Path("calls").unlink(missing_ok=True)
    return count


def run(library, clusterers, trials=3, **options):
    return sigt.bench(library, clusterers, trials, output="run", report=False, **options)


def test_only_what_is_new_is_run(spec):
    Path("mine.py").write_text(COUNTING)
    for clusterers, trials, new, reused in [
        (["mine.py:f"], 3, 3, 0),
        (["mine.py:f"], 3, 0, 3),
        (["kmeans", "./mine.py:f"], 5, 2, 3),
        (["Ours=mine.py:f", "kmeans"], 2, 0, 4),
    ]:
        stored = run(spec(), clusterers, trials, reuse=True)
        assert (calls(), stored.reused) == (new, reused)
        assert (
            stored.to_dict()
            == sigt.load_run("run").to_dict()
            == sigt.bench(spec(), clusterers, trials).to_dict()
        )
        calls()
    assert len(sigt.list_experiments("run")) == 3


def test_only_the_standard_plugins_are_reused_unasked(cli):
    Path("mine.py").write_text(
        "def f(image, k, seed):\n    return image > int(open('weights').read())\n"
    )
    words = (
        "bench",
        "omran2004/image-01",
        "-c",
        "mine.py:f",
        "-c",
        "fcm",
        "--trials",
        2,
        "-o",
        "run",
        "--no-report",
        "--json",
    )
    for weights, more, mean, reused in [
        ("0", [], 50, 0),
        ("80", [], 100, 2),
        ("0", ["--reuse"], 100, 4),
    ]:
        Path("weights").write_text(weights)
        output = cli(*words, *more)
        assert output.json["results"][0]["mean"] == pytest.approx(mean, abs=1)
        assert (f"{reused} of 4 trials were reused" in output.err) == bool(reused)


def test_a_finished_experiment_lends_no_trial_of_users_code(spec):
    """Not even if the first still gives the same map."""

    def unchanged(image, k, seed):
        return image > 99

    sigt.bench(spec(), unchanged, 3, output="run", report=False)
    for trials in (3, 4):
        assert not sigt.bench(spec(), unchanged, trials, output="run", report=False).reused


def test_a_users_score_is_never_stale(spec):
    Path("score.py").write_text(
        "def f(reference, result):\n    return int(open('weights').read())\n"
    )
    for weights in (1, 2):
        Path("weights").write_text(str(weights))
        assert run(spec(), "kmeans", metric="score.py:f").mean == weights
    assert run(spec(), "kmeans").reused == 0
    assert run(spec(), "kmeans", metric="je").reused == 0
    assert run(spec(), "kmeans", metric=["ari", "je"]).reused == 3


def stop(done, total):
    raise KeyboardInterrupt


@pytest.mark.parametrize(("later", "new", "experiments"), [("40", 1 + 3, 1), ("90", 1 + 6, 2)])
@pytest.mark.filterwarnings("ignore:.*no longer gives")
def test_an_interrupted_run_resumes_if_a_trial_repeats(spec, later, new, experiments):
    Path("mine.py").write_text(COUNTING.replace("40", "int(open('weights').read())"))
    library = [spec(name="a"), spec(name="b")]
    Path("weights").write_text("40")
    with pytest.raises(KeyboardInterrupt):
        run(library, "mine.py:f", progress=stop)
    assert (calls(), sigt.load_run("run").missing) == (3, 3)
    Path("weights").write_text(later)
    resumed = run(library, "mine.py:f")
    assert (calls(), len(sigt.list_experiments("run"))) == (new, experiments)
    assert resumed.to_dict() == sigt.bench(library, "mine.py:f", 3).to_dict()


def test_a_folder_keeps_every_experiment_and_every_edit(cli):
    words = ("bench", "omran2004/image-07", "--trials", 3, "-o", "run", "--json")
    first = cli(*words, "-c", "fcm").json
    Path("run/tables.tex").write_text("my edit")
    second = cli(*words, "-c", "kmeans")
    assert Path("run/edited/tables.tex").read_text() == "my edit"
    assert str(Path("edited/tables.tex")) in second.err
    Path("run/tables.tex").write_text("another")
    assert cli("report", "run", "--experiment", 1, "--json").json == first
    assert cli("report", "run", "--json").json == second.json
    assert sorted(path.name for path in Path("run/edited").iterdir()) == [
        "tables-2.tex",
        "tables.tex",
    ]
    listed = cli("report", "run", "--list", "--json").json["experiments"]
    assert [(e["experiment"], e["methods"], e["is_latest"]) for e in listed] == [
        (1, ["fcm"], False),
        (2, ["kmeans"], True),
    ]
    cli("report", "run", "--experiment", 3).refuses("1 to 2")


def test_an_image_that_changes_makes_a_new_experiment(spec):
    first = run([spec(name="a"), spec(name="b")], "kmeans")
    second = run([spec(name="a"), spec(name="b", size=[9, 9])], "kmeans")
    assert second.reused == 3
    assert [sigt.load_run("run", experiment=n).to_dict() for n in (1, 2)] == [
        first.to_dict(),
        second.to_dict(),
    ]


def test_no_shared_memory_is_needed_and_an_interrupted_store_is_one_file(spec):
    file_names = set()

    def look(done, total):
        file_names.update(os.listdir("run"))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run([spec(name="a"), spec(name="b")], "kmeans", progress=look)
    assert file_names == set(os.listdir("run")) == {".lock", "run.sqlite"}


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"k": 2},
        {"ignore": 1},
        {"match": "none"},
        {"mask": np.tri(48, 64)},
        {"bits": 9},
    ],
)
def test_other_inputs_are_never_reused(spec, change):
    Path("mine.py").write_text(COUNTING)
    run(spec(), "mine.py:f")
    library, options = (spec(**change), {}) if "bits" in change else (spec(), change)
    run(library, "mine.py:f", reuse=True, **options)
    assert calls() == 6


def test_options_and_closures_are_part_of_a_clusterer(spec):
    def cutting_at(level):
        return lambda image, k, seed: image > level

    assert run(spec(), cutting_at(50)).mean != run(spec(), cutting_at(200), reuse=True).mean
    assert run(spec(), {"same": "pso:generations=0"}).mean != run(spec(), {"same": "pso"}).mean


def test_failed_trials_run_again_and_a_full_disk_is_one(spec):
    Path("mine.py").write_text(
        "def f(image, k, seed):\n    exec(open('mood').read())\n    return image > 50\n"
    )
    Path("mood").write_text("import os; raise OSError(28, os.strerror(28))")
    assert "No space" in run(spec(), "mine.py:f").trials[0].failure
    Path("mood").write_text("")
    assert run(spec(), "mine.py:f", reuse=True).failed == 0


def test_other_peoples_folders_and_second_writers(cli):
    Path("theirs").mkdir()
    Path("theirs/report.html").write_text("mine")
    cli("bench", "-o", "theirs").refuses("other files")
    assert os.listdir("theirs") == ["report.html"]
    with closing(sqlite3.connect("theirs/run.sqlite")) as database:
        database.execute("CREATE TABLE mine (x)")
    cli("bench", "-o", "theirs").refuses("not a SIGT run")
    with open_folder(Path("busy"), sigt.bench("omran2004/image-01", "kmeans", 1).plan):
        cli("bench", "-o", "busy").refuses("another run is writing")


def test_a_newer_or_damaged_store_is_refused(cli, spec):
    run(spec(), "kmeans")
    with closing(sqlite3.connect("run/run.sqlite")) as database:
        database.execute("PRAGMA user_version = 4")
    cli("report", "run").refuses("newer SIGT")
    Path("run/run.sqlite").write_bytes(b"nonsense" * 100)
    cli("report", "run").refuses("run.sqlite")
    cli("bench", "-o", "run").refuses("run.sqlite")


TELLING = """
import sigt_core as sigt
sigt.bench(clusterers=["kmeans:init=random", "pso"], trials={trials}, output="run", report=False,
           progress=lambda done, total: print(done, flush=True))
"""


def test_kills_lose_no_trial_that_was_reported():
    kills, moments = int(os.environ.get("SIGT_KILLS", 5)), random.Random(0)
    trials, stored = 20 * kills, 0
    for _ in range(kills):
        with subprocess.Popen(
            [sys.executable, "-c", TELLING.format(trials=trials)], stdout=subprocess.PIPE
        ) as process:
            told = int(process.stdout.readline())
            time.sleep(moments.uniform(0, 0.2))
            process.kill()
            told = max([told, *map(int, process.stdout.read().split())])
        before, stored = stored, len(sigt.load_run("run").trials)
        assert stored >= max(told, before)
    assert stored < 20 * trials, "no kill interrupted the run"
    clusterers = ["kmeans:init=random", "pso"]
    assert (
        run("omran2004", clusterers, trials).to_dict()
        == sigt.bench("omran2004", clusterers, trials).to_dict()
    )


@pytest.mark.skipif(os.name != "posix", reason="it needs a limit on file sizes")
def test_a_disk_that_fills_up(launch, cli):
    import resource

    words = ["bench", "-c", "kmeans", "--trials", 5, "--json", "--no-report"]
    cramped = launch(
        *words,
        "-o",
        "run",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000,) * 2),
    )
    error = cramped.communicate()[1]
    assert (cramped.returncode, error.count("\n")) == (1, 1)
    assert "give the command again" in error
    assert 0 < sigt.load_run("run").missing < 50
    assert cli(*words, "-o", "run").out == cli(*words).out


@pytest.mark.parametrize(
    ("files", "edited"),
    [
        ({"mine.py": "from config import T", "config.py": "T = 50"}, "config.py"),
        ({"mine.py": "from lib.u import T", "lib/u.py": "T = 50"}, "lib/u.py"),
        (
            {
                "mine.py": "from pq import T",
                "pq/__init__.py": "from .x import T",
                "pq/x.py": "from h import T",
                "h.py": "T = 50",
            },
            "h.py",
        ),
    ],
)
def test_an_edited_module_is_seen_even_within_one_process(spec, files, edited):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(
            text + "\ndef f(image, k, seed):\n    return image > T\n" * (name == "mine.py")
        )
    before = run(spec(), "mine.py:f").mean
    Path(edited).write_text("T = 10")
    assert (
        before
        != run(spec(), "mine.py:f").mean
        == sigt.bench(spec(), lambda image, k, seed: image > 10, 1).mean
    )


@pytest.mark.parametrize("change", [{"k": 3}, {}])
def test_an_interrupted_run_never_shows_another_commands_trials(spec, change):
    whole = run(
        [
            spec(name="a"),
            spec(name="b", cluster=[{"percent": 50, "mean": m, "sd": 9} for m in (50, 99)]),
        ],
        "kmeans",
    )
    with pytest.raises(sigt.DataError):
        run([spec(name="a")], "fcm", k=300)
    assert sigt.load_run("run").to_dict() == whole.to_dict()
    with pytest.raises(KeyboardInterrupt):
        run(
            [spec(name="a", bits=8 if change else 9), spec(name="b")],
            "kmeans",
            progress=stop,
            **change,
        )
    assert [row.image for row in sigt.load_run("run").rows] == ["a"]
    assert sigt.load_run("run", experiment=1).to_dict() == whole.to_dict()


def test_a_function_may_wander_off(spec):
    Path("away").mkdir()
    assert run(spec(), lambda image, k, seed: os.chdir("away") or image > 50).failed == 0
