"""A process in which code may crash or hang without harm to ours.

A pool would not do: it can neither end one task at a time limit, nor say which task killed it.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from sigt_core.kernels.threads import thread_caps
from sigt_core.plugins.pickling import pickled
from sigt_core.support.errors import ClustererError, WorkerLostError
from sigt_core.support.watchdog import if_killed

T = TypeVar("T")

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.serve import serve; serve()"
# For a worker to end the program that it is running.
_GRACE_SECONDS = 0.5
# A worker that hears its pipe close ends itself, but not from compiled code, and not its children.
_END_GROUP = 'sleep 1; kill -s KILL -- "-$1"'


class Process:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._child: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._watchdog = ExitStack()

    @property
    def is_running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def stream(
        self,
        function: Callable[..., Iterator[Any]],
        arguments: tuple[Any, ...],
        limit: float | None,
    ) -> Iterator[Any]:
        """What the function yields there, each within `limit` seconds; the call is not timed."""
        request, child = pickled((function, arguments)), self._started()
        assert child.stdin
        assert child.stdout
        is_late, timer = threading.Event(), None
        try:
            pickle.dump(request, child.stdin)
            child.stdin.flush()
            while (message := pickle.load(child.stdout))[0] != "done":
                kind, value = message
                if timer:
                    timer.cancel()
                if kind == "error":
                    raise value
                if limit:
                    timer = threading.Timer(limit, lambda: (is_late.set(), _end(child)))  # type: ignore[func-returns-value]
                    timer.start()
                if kind == "item":
                    yield value
        except (EOFError, OSError, pickle.UnpicklingError):
            # Windows reports a broken pipe as EINVAL.
            _end(child)
            self._watchdog.close()
            late = f"timed out after {limit or 0:g} s"
            raise WorkerLostError(
                late if is_late.is_set() else "it crashed its worker process"
            ) from None
        finally:
            if timer:
                timer.cancel()
                timer.join()

    def call(
        self, function: Callable[..., T], arguments: tuple[Any, ...], limit: float | None
    ) -> T:
        (result,) = self.stream(_once, (function, arguments), limit)
        return result  # type: ignore[no-any-return]

    def _started(self) -> "subprocess.Popen[bytes]":
        if self._is_closed:
            raise ClustererError("the experiment has ended")
        if not self.is_running:
            self._drop()
            self._child = subprocess.Popen(
                [sys.executable, "-c", _START, *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | thread_caps(self._threads),
                start_new_session=True,
            )
            self._watchdog.enter_context(if_killed(_END_GROUP, self._child.pid))
        assert self._child
        return self._child

    def _drop(self) -> None:
        if child := self._child:
            _end(child)
            for pipe in (child.stdin, child.stdout):
                with suppress(OSError):
                    pipe.close() if pipe else None
        self._watchdog.close()
        self._child = None

    def close(self) -> None:
        self._is_closed = True
        self._drop()


def _once(function: Callable[..., T], arguments: tuple[Any, ...]) -> Iterator[T]:
    yield function(*arguments)


def _end(child: "subprocess.Popen[bytes]") -> None:
    """With whatever it started."""
    if sys.platform == "win32":
        child.kill()
    else:
        with suppress(subprocess.TimeoutExpired):
            child.terminate()
            child.wait(_GRACE_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()
