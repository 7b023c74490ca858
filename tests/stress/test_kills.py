"""Nothing of SIGT's outlives `kill -9`, and nothing that still runs is disturbed."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc")

SPIN = """
import subprocess
def f(image, k, seed):
    subprocess.Popen(["sleep", "100"])
    open("started", "w").close()
    sum(range(10**11))  # One call, which never lets go of Python's lock.
"""
WRITE = """
import pathlib, sys, time
from sigt_core.support.files import Output, write_files
def write(path):
    path.write_text("half")
    print(flush=True)
    sys.stdin.read()
write_files({pathlib.Path(sys.argv[1]): Output(write)}, is_large=len(sys.argv) > 2)
"""
PROGRAM = "sh -c 'sleep 100 & touch started; wait' {output}"


@pytest.fixture
def running():
    """Lists the processes that work in this test's folder, which are those that it started."""
    folder = os.getcwd()

    def listed():
        pids = []
        for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
            with suppress(OSError):
                if pid != os.getpid() and os.readlink(f"/proc/{pid}/cwd") == folder:
                    pids.append(pid)
        return pids

    yield listed
    for pid in listed():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    "words",
    [
        ("segment", "a.png", "-k", 2, "-c", "spin.py:f"),
        ("segment", "a.png", "b.png", "-k", 2, "-c", "spin.py:f", "--jobs", 2),
        ("segment", "a.png", "-k", 2, "--exec", PROGRAM),
        ("bench", "-c", "spin.py:f", "-o", "run"),
        ("bench", "--exec", PROGRAM, "--jobs", 2, "--timeout", 100),
    ],
)
def test_no_process_outlives_a_kill(launch, wait_until, running, words):
    Path("spin.py").write_text(SPIN)
    os.mkdir("temporary")
    for name in ("a.png", "b.png"):
        sigt.write_image(name, np.eye(4, dtype="u1"))
    run = launch(*words, env=os.environ | {"TMPDIR": os.path.abspath("temporary")})
    wait_until(Path("started").exists)
    time.sleep(0.1)
    run.kill()
    wait_until(lambda: not running(), 10)
    assert not os.listdir("temporary")


def test_no_watchdog_outlives_a_run(launch, running):
    assert launch("bench", "--trials", 1, "--jobs", 1, "--exec", "false {output}").wait() == 1
    assert not running()


WATCH = """
import os, sys, time, sigt_core as sigt
with sigt.if_killed(remove="done"):
    pass
with sigt.if_killed(remove=sys.argv[1]), sigt.if_killed(remove="second"):
    if not os.fork():
        time.sleep(5)
        os._exit(0)
    os.kill(os.getpid(), 9)
"""


def test_the_watchdog_removes_just_what_was_watched_at_the_kill(wait_until):
    odd = "it's $(touch made)\nb *"
    for name in ("done", odd, "second", "b"):
        Path(name).mkdir()
    subprocess.run([sys.executable, "-c", WATCH, odd])
    wait_until(lambda: not Path("second").exists(), 4)
    assert sorted(os.listdir()) == ["b", "done"]


def writing(*words):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writer = subprocess.Popen([sys.executable, "-c", WRITE, *words], **pipes)
    writer.stdout.readline()
    return writer


def partial():
    return [path.name for path in Path().glob(".sigt-partial-*/*.txt")]


def test_a_write_clears_what_a_kill_left_and_spares_a_live_one():
    with writing("live.txt"), writing("killed.txt") as killed:
        killed.kill()
        killed.wait()
        assert sorted(partial()) == ["killed.txt", "live.txt"]
        sigt.write_image("a.npy", np.eye(2))
        assert partial() == ["live.txt"]
    assert sorted(os.listdir()) == ["a.npy", "live.txt"]


def test_a_large_file_is_cleared_at_once(wait_until):
    with writing("killed.txt", "large") as killed:
        killed.kill()
    wait_until(lambda: not os.listdir(), 10)


def test_another_machines_folder_goes_only_after_a_day():
    for name, hours in (("new", 23), ("old", 25)):
        (folder := Path(f".sigt-partial-{name}")).mkdir()
        (folder / ".sigt-partial-lock").write_text("some other machine")
        for path in (*folder.iterdir(), folder):
            os.utime(path, (time.time() - 3600 * hours,) * 2)
    # A folder is not listed again at once, and "." was another test's a moment ago.
    sigt.write_image(Path("a.npy").absolute(), np.eye(2))
    assert sorted(os.listdir()) == [".sigt-partial-new", "a.npy"]
