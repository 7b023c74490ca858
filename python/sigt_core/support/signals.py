import os
import signal
from collections.abc import Callable
from types import FrameType


def handle(number: int, handler: Callable[[int, FrameType | None], object]) -> None:
    """For this process only: the children of a clusterer's own pool must still die when told."""
    before = signal.signal(number, handler)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: signal.signal(number, before))
