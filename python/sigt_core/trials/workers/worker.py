"""A process in which code may crash or hang without harm to ours.

The standard library's pools can neither end one task at a time limit, nor say which killed them.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from typing import Any

from sigt_core.kernels.threads import thread_caps
from sigt_core.plugins.pickling import pickled
from sigt_core.support.errors import ClustererError, WorkerLostError
from sigt_core.support.watchdog import if_killed
from sigt_core.trials.workers.job import CRASHED, Answer, Request

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.serve import serve; serve()"
# For a worker to end the program that it is running.
_GRACE_SECONDS = 0.5


class Worker:
    """Starts with its first request, and again after a crash."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._child: subprocess.Popen[bytes] | None = None
        self.image: object = None
        """That which its process holds."""
        self._is_closed = False
        self._watchdog = ExitStack()
        # One thread may close it while another starts it.
        self._lock = threading.Lock()

    def ask(self, request: Request, image: object = None) -> Answer:
        """Each result has the request's time limit; loading the code has none."""
        child = self._running_child()
        assert child.stdin
        assert child.stdout
        message = pickled((request, None if image is self.image else image))
        results: list[Any] = []
        is_late = threading.Event()
        timer = None

        def time_out() -> None:
            is_late.set()
            _end(child)

        try:
            self.image = None
            pickle.dump(message, child.stdin)
            child.stdin.flush()
            while isinstance(reply := pickle.load(child.stdout), list):
                results += reply
                if timer:
                    timer.cancel()
                if request.timeout:
                    timer = threading.Timer(request.timeout, time_out)
                    timer.start()
        except (EOFError, OSError, pickle.UnpicklingError):
            # Windows reports a broken pipe as EINVAL.
            _end(child)
            self._watchdog.close()
            late = f"timed out after {request.timeout or 0:g} s"
            reply = WorkerLostError(late if is_late.is_set() else CRASHED)
        finally:
            if timer:
                timer.cancel()
                timer.join()
        if reply is None:
            self.image = image
        return Answer(results, reply, is_watched=not request.is_safe)

    def _running_child(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._is_closed:
                raise ClustererError("the experiment has ended")
            if self._child is None or self._child.poll() is not None:
                self._drop_child()
                self._child = subprocess.Popen(
                    [sys.executable, "-c", _START, *sys.path],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | thread_caps(self._threads),
                    start_new_session=True,
                )
                # It ends when its pipe closes, but not from compiled code, and not its children.
                self._watchdog.enter_context(if_killed(end_group=self._child.pid))
            return self._child

    def _drop_child(self) -> None:
        if self._child:
            _end(self._child)
            for pipe in filter(None, (self._child.stdin, self._child.stdout)):
                with suppress(OSError):
                    pipe.close()
        self._watchdog.close()
        self._child = self.image = None

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._drop_child()


def _end(child: "subprocess.Popen[bytes]") -> None:
    """Ends the process and all that it started."""
    if sys.platform == "win32":
        child.kill()
    else:
        with suppress(subprocess.TimeoutExpired):
            child.terminate()
            child.wait(_GRACE_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()
