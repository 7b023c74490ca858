"""How many threads the kernels use."""

import os

from sigt_core import _native
from sigt_core.support.defaults import THREAD_VARIABLES
from sigt_core.support.limits import whole_number


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def set_threads(threads: int | None = None) -> None:
    """Caps the threads that SIGT uses. It never changes a result.

    Parameters
    ----------
    threads : int, optional
        From 1 to 1,024. `None` means `SIGT_THREADS` or, without it, one per core.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> sigt.set_threads(1)
    >>> sigt.set_threads()
    """
    if threads is not None:
        threads = whole_number("threads", threads, 1, 1024)
    elif text := os.environ.get("SIGT_THREADS", "").strip():
        threads = whole_number("SIGT_THREADS", int(text) if text.isdecimal() else text, 1, 1024)
    _native.set_threads(threads or cores())


def thread_caps(threads: int) -> dict[str, str]:
    """Environment variables that limit a new process, and its libraries, to so many threads."""
    return dict.fromkeys(THREAD_VARIABLES, str(threads))


def thread_count() -> int:
    return _native.threads()


set_threads()
