import os
import signal
import sys
import time
from collections.abc import Callable
from types import FrameType


def interrupter() -> Callable[[int, FrameType | None], None]:
    """A handler for which signals within a second are one, so that none cuts the clean-up short."""
    last = -1.0

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal last
        if time.monotonic() > last + 1:
            last = time.monotonic()
            raise KeyboardInterrupt

    return interrupt


def handle(number: int, handler: Callable[[int, FrameType | None], object]) -> None:
    """For this process only: the children of a clusterer's own pool must still die when told."""
    before = signal.signal(number, handler)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: signal.signal(number, before))


def end_descendants_with_us() -> None:
    """Windows has no process groups, but ends all in a job once its last handle is closed."""
    if sys.platform == "win32":
        from ctypes import WinDLL, c_uint32, c_void_p, sizeof

        kernel = WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = c_void_p
        job, this_process = c_void_p(kernel.CreateJobObjectW(None, None)), c_void_p(-1)
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of class 9. Its fifth word holds the flags
        # KILL_ON_JOB_CLOSE, and DIE_ON_UNHANDLED_EXCEPTION, so that no crash waits for a click.
        limits = (c_uint32 * 36)(0, 0, 0, 0, 0x2000 | 0x400)
        kernel.SetInformationJobObject(job, 9, limits, sizeof(limits))
        kernel.AssignProcessToJobObject(job, this_process)
