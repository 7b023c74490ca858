"""Runs a program so that nothing it started outlives it."""

import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import sigt_core as sigt

_STDERR_BYTES = 4000
_BATCH_FILES = (".bat", ".cmd") if sys.platform == "win32" else ()


def run(words: list[str], cwd: Path | None, scratch: Path, timeout: float | None) -> str:
    """Returns the end of what the program wrote to standard error, and raises if it failed."""
    # A file, unlike a pipe, can neither fill up nor be held open by a grandchild.
    with (scratch / ".stderr").open("w+b") as log, ExitStack() as watching:
        try:
            process = subprocess.Popen(
                _for_batch_file(words) if words[0].lower().endswith(_BATCH_FILES) else words,
                cwd=cwd,
                env=os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch)),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            raise sigt.ClustererError(f"{words[0]} did not start: {error.strerror}") from None
        timed_out = threading.Event()

        def expire() -> None:
            timed_out.set()
            _kill_group(process)

        # `wait(timeout)` polls, which would add up to 50 ms to a trial.
        timer = threading.Timer(timeout or 0, expire)
        try:
            watching.enter_context(sigt.if_killed(end_group=process.pid))
            if timeout:
                timer.start()
            status = process.wait()
        finally:
            timer.cancel()
            _kill_group(process)
            process.wait()
        log.seek(max(0, log.seek(0, os.SEEK_END) - _STDERR_BYTES))
        stderr = log.read().decode(errors="replace").strip()
    if timed_out.is_set():
        raise failure(f"timed out after {timeout:g} s", stderr)
    if status < 0:
        raise failure(f"crashed ({signal.strsignal(-status) or f'signal {-status}'})", stderr)
    if status >> 28 == 0xC:
        # On Windows, the status of a crash is its exception's code.
        raise failure(f"crashed (exception 0x{status:X})", stderr)
    if status:
        raise failure(f"exited with status {status}", stderr)
    return stderr


def failure(cause: str, stderr: str) -> sigt.ClustererError:
    return sigt.ClustererError(f"{cause}; standard error: {stderr}" if stderr else cause)


def _for_batch_file(words: list[str]) -> str:
    """cmd.exe reads this line, and would take the & in a folder's name for the command's end."""
    return " ".join(
        '"' + word.replace('"', '""') + '"' if re.search(r'^$|[\s"&|<>^()]', word) else word
        for word in words
    )


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
