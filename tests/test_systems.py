"""What differs on Windows and macOS. `.ci/cross` runs these under Wine too."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt
from sigt_external import Executable
from sigt_external.command import Command

IS_WINDOWS = sys.platform == "win32"
on_windows = pytest.mark.skipif(not IS_WINDOWS, reason="it needs Windows")
ROOT = Path(__file__).parents[1]
ONE_TRIAL = ("bench", "omran2004/image-01", "--trials", "1")
IMAGE = np.eye(4, dtype=np.uint8)
PYTHON = f'"{sys.executable}"'
CUT = "def f(image, k, seed):\n    return image > 70\n"
COPY = "import shutil, sys\nshutil.copyfile(*sys.argv[1:3])\n"


def failure_of(command):
    return sigt.verify(IMAGE, IMAGE, command, trials=1).trials[0].failure


@pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="it needs git")
def test_a_clone_by_git_for_windows_has_the_same_bytes(scratch):
    git = ["git", "-C", ROOT, "-c", "core.symlinks=false", "-c", "core.autocrlf=true"]
    subprocess.run([*git, "checkout-index", "--all", f"--prefix={scratch.as_posix()}/"], check=True)
    assert b"\r" not in Path(".ci/test").read_bytes()
    assert b"\n120000 " not in b"\n" + subprocess.check_output([*git, "ls-files", "--stage"])


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_narrow_encoding_prints_any_name(launch, encoding):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    run = launch(*ONE_TRIAL, "-c", "Ж=kmeans", env=environment, encoding="latin-1")
    out, err = run.communicate()
    assert run.returncode == 0, err
    assert "\\u0416" in out or "Ж".encode().decode("latin-1") in out


@on_windows
def test_results_reach_a_console():
    command = [sys.executable, "-m", "sigt_core", *ONE_TRIAL, "-o", "run"]
    assert subprocess.call(command, creationflags=subprocess.CREATE_NO_WINDOW) == 0


def test_a_run_folder_is_a_path_and_no_uri(scratch, cli):
    # Both start with two slashes, as a share does, and a URI would take what follows for a host.
    folder = ("\\\\?\\" if IS_WINDOWS else "/") + str(scratch / "ран 100%25 #1")
    assert cli(*ONE_TRIAL, "-o", folder, "--no-report").status == 0
    assert (scratch / "ран 100%25 #1" / "run.sqlite").is_file()
    assert cli("report", folder, "--json").json["results"][0]["mean"] == 100


def test_a_drive_letter_is_part_of_the_path(scratch, cli):
    folder = scratch if IS_WINDOWS else Path("C:")
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(CUT)
    found = cli(*ONE_TRIAL, "-c", f"cut={folder / 'mine.py'}:f", "--json").json
    assert [(row["clusterer"], row["mean"]) for row in found["results"]] == [("cut", 100)]
    np.savez(folder / "maps.npz", first=IMAGE, second=1 - IMAGE)
    assert np.array_equal(sigt.read_labels(f"{folder / 'maps.npz'}:second"), 1 - IMAGE)


def test_workers_cap_accelerate_and_numba():
    def tell(image, k, seed):
        raise RuntimeError(os.environ["VECLIB_MAXIMUM_THREADS"] + os.environ["NUMBA_NUM_THREADS"])

    sigt.set_threads(2)
    assert "Error: 11" in sigt.verify(IMAGE, IMAGE, tell, trials=1, jobs=2).trials[0].failure


BEAT = """
import time
for _ in range(600):
    with open("beats", "a") as file:
        file.write(".")
    time.sleep(0.05)
"""


def has_stopped_beating():
    before = os.path.getsize("beats")
    time.sleep(0.5)
    return os.path.getsize("beats") == before


@pytest.mark.parametrize(
    "method", [("-c", "beat.py:f"), ("--exec", f"{PYTHON} beats.py {{output}}")], ids=["-c", "exec"]
)
def test_a_killed_run_leaves_nothing_running(launch, wait_until, method):
    Path("beats.py").write_text(BEAT)
    Path("beat.py").write_text(f"def f(image, k, seed):\n    exec({BEAT!r})\n")
    run = launch(*ONE_TRIAL, *method, "--jobs", 1)
    wait_until(Path("beats").exists)
    run.kill()
    wait_until(has_stopped_beating, 10)


def test_a_time_limit_ends_what_a_program_started(wait_until):
    Path("beats.py").write_text(BEAT)
    Path("outer.py").write_text(
        "import subprocess, sys\nsubprocess.run([sys.executable, 'beats.py'])"
    )
    assert "timed out" in failure_of(Executable(f"{PYTHON} outer.py {{output}}", timeout=3))
    wait_until(has_stopped_beating, 10)


def test_a_request_to_a_dead_worker_is_a_crash(monkeypatch):
    from sigt_core.support.errors import WorkerLostError
    from sigt_core.trials.runner import Runner
    from sigt_core.trials.workers import worker

    monkeypatch.setattr(worker, "_START", "pass")
    with pytest.raises(WorkerLostError, match="crashed"):
        Runner(worker=True).call(bytes(2**22).upper, is_trusted=False)


@on_windows
@pytest.mark.parametrize("folder", ["tools", "my tools", "R&D"])
@pytest.mark.parametrize("ending", [".bat", ".cmd"])
def test_a_batch_file_runs_without_its_ending(monkeypatch, scratch, folder, ending):
    Path(folder).mkdir()
    Path("copy.py").write_text(COPY)
    Path(folder, f"tool{ending}").write_text(f"@{PYTHON} -P copy.py %*\n")
    monkeypatch.setattr("tempfile.tempdir", str(scratch / folder))
    assert failure_of(Executable(f'"./{folder}/tool" {{image}} {{output}}')) is None
    monkeypatch.setenv("PATH", str(scratch / folder), prepend=os.pathsep)
    assert failure_of(Executable("tool {image} {output}")) is None


@on_windows
def test_a_program_runs_without_its_ending():
    Path("half.py").write_text(COPY)
    command = f"{sys.executable.removesuffix('.exe')} half.py {{image}} {{output}}"
    assert failure_of(Executable(command)) is None
    with pytest.raises(sigt.OptionError, match="interpreter"):
        Executable("./half.py {output}")


@on_windows
def test_backslashes_and_switches_stay_as_typed(scratch):
    command = Command(rf"""{PYTHON} '\\host\my share' "C:\my maps\" C:\maps /Q""")
    assert command.words[1:] == [r"\\host\my share", "C:\\my maps\\", r"C:\maps", "/Q"]
    assert Command(f"{PYTHON} /Q").filled(scratch, {}, "map.raw")[1:] == ["/Q"]


@on_windows
def test_a_programs_crash_is_called_one():
    command = Executable(f'{PYTHON} -c "import os; os._exit(0xC0000005 - 2**32)" {{output}}')
    assert "crashed (exception 0xC0000005)" in failure_of(command)


def test_a_program_keeps_to_its_scratch_folder():
    code = "import os, sys; open(sys.argv[1], 'w').write('12'); sys.stderr.write(str({os.environ.get(name) for name in ('TMPDIR', 'TEMP', 'TMP')} == {os.path.dirname(sys.argv[1])}))"
    failure = failure_of(Executable(f'{PYTHON} -c "{code}" {{output}}'))
    assert failure.endswith("True")
    assert "sigt-" not in failure


def test_an_input_is_known_in_either_case(cli):
    sigt.write_image("scan.png", IMAGE)
    if not Path("SCAN.png").exists():
        # One file with both names, as on a Mac.
        os.link("scan.png", "SCAN.png")
    cli("segment", "scan.png", "-k", 2, "-o", "SCAN.png", "--force").refuses("also an input")


def test_no_file_is_named_after_a_device():
    from sigt_core.support.names import safe_file_names

    assert safe_file_names(["AUX", "com1", "auxin"]) == ["aux_", "com1_", "auxin"]


@on_windows
def test_an_open_file_is_named_when_it_cannot_be_replaced(cli):
    sigt.write_image("scan.png", IMAGE)
    with open("map.png", "w"):
        cli("segment", "scan.png", "-k", 2, "-o", "map.png").refuses("error: map.png", "close it")


def test_a_path_before_an_equals_sign_is_no_label(cli):
    command = f"{Path('tools', 'cut')} --n=3 {{output}}"
    cli(*ONE_TRIAL, "--exec", command).refuses(f"'{Path('tools', 'cut')}' cannot be run")


CTRL_C = """
import os, signal, threading, time
from sigt_core.cli import main

def press():
    while not os.path.exists("busy"):
        time.sleep(0.1)
    time.sleep(0.5)
    os.kill(0, signal.CTRL_C_EVENT)

threading.Thread(target=press, daemon=True).start()
main()
"""


@on_windows
@pytest.mark.parametrize("jobs", [[], ["--jobs", "1"]])
def test_ctrl_c_ends_a_worker_in_compiled_code(jobs):
    Path("mine.py").write_text(
        "import ctypes\ndef f(image, k, seed):\n    open('busy', 'w').close()\n    ctypes.windll.kernel32.Sleep(200000)\n"
    )
    command = [sys.executable, "-c", CTRL_C, *ONE_TRIAL, "-c", "mine.py:f", *jobs]
    assert subprocess.call(command, creationflags=subprocess.CREATE_NO_WINDOW, timeout=100) == 130
