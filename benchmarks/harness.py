"""Times SIGT and its peers side by side."""

import ctypes
import gc
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any


@dataclass
class Race:
    """Each runner goes from the user's data to the finished result."""

    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    agree: Callable[[Any, Any], bool]
    """Whether our answer and a peer's are the same, or ours is at least as good."""
    seconds: float = 0.5
    """How long to keep repeating each runner."""


@dataclass
class Workload:
    name: str
    target: float | None
    """The least ratio of the fastest peer's time to ours."""
    prepare: Callable[[], Race]


@dataclass
class Timing:
    seconds: float
    megabytes: float | None
    answer: Any = field(repr=False)


WORKLOADS: list[Workload] = []


def workload(name: str, target: float | None, prepare: Callable[[], Race]) -> None:
    WORKLOADS.append(Workload(name, target, prepare))


def resident(kind: str) -> float:
    """Megabytes now (VmRSS) or at the peak (VmHWM); Linux only."""
    found = re.search(rf"{kind}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) / 1024 if found else 0.0


def peak_growth(run: Callable[[], Any]) -> float | None:
    with suppress(OSError, AttributeError):
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = resident("VmRSS")
        run()
        return resident("VmHWM") - before
    return None


def measure(runners: list[Callable[[], Any]], seconds: float) -> list[Timing]:
    """The median of the runs that follow a first one, which loads and compiles.

    The runners take three turns each, so that a slow spell of the machine hits them all.
    """
    answers, times = [run() for run in runners], [list[float]() for _ in runners]
    for turn in (1, 2, 3):
        for run, own in zip(runners, times, strict=True):
            # The last runner's threads may still be spinning.
            time.sleep(0.15)
            count = len(own)
            while sum(own) < seconds * turn / 3 or (len(own) == count and sum(own) < 4 * seconds):
                started = time.perf_counter()
                run()
                own.append(time.perf_counter() - started)
    return [
        Timing(median(own), peak_growth(run), answer)
        for run, own, answer in zip(runners, times, answers, strict=True)
    ]
