"""Trials in this process, with helpers for those that would leave cores idle.

Python's lock keeps threads from sharing small trials, so helpers are processes. They get only our
own code, and only trials that were seen to use one core here, whose times so stay what they were.
"""

import math
import queue
import sys
import threading
from collections.abc import Callable, Collection, Hashable
from concurrent import futures
from contextlib import suppress
from pathlib import Path
from time import perf_counter, process_time
from typing import NamedTuple, TypeVar

from sigt_core.kernels.threads import thread_count
from sigt_core.libraries.image import LibraryImage
from sigt_core.trials.trial import Batch, Work, run_batch
from sigt_core.trials.workers.local import OneAtATime, Pending, Worker

T = TypeVar("T")

# A helper starts for each such stretch of trials that lies ahead; it takes about as long to load.
_SECONDS_A_HELPER = 0.1
_LEAST_EVIDENCE, _PORTION_SECONDS = 0.01, 0.03
# What it costs us to hand over a batch, and each value of its image.
_SECONDS_A_BATCH, _SECONDS_A_VALUE = 5e-4, 2e-9
# Each process takes some 50 MB, and holds a copy of its image.
_MOST_JOBS, _MOST_VALUES = 16, 2**22
# The processor time in a second up to which a trial counts as using one core.
_ONE_CORE = 1.2


class _Job(NamedTuple):
    entry: LibraryImage
    work: Work
    batch: Batch
    future: Pending


class Sharing(OneAtATime):
    def __init__(self, *, isolate: bool, taken: Callable[[], int]) -> None:
        """`taken` tells how many cores are busy with something else."""
        super().__init__(None, isolate=isolate)
        self._taken = taken
        self._paces: dict[Hashable, float | None] = {}
        """The seconds that a trial of each kind takes, or `None` if it uses several cores."""
        self._trials, self._seconds = 0, 0.0
        """All that ran here, and the time of those that a helper could have had."""
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._shared: list[Pending] = []
        self._helpers: dict[Worker, threading.Thread] = {}
        self._ready: set[Worker] = set()

    def portion(
        self, entry: LibraryImage, work: Work, k: int | None, left: int, in_all: int
    ) -> int:
        self._hire(in_all)
        if not self._ready or (kind := _kind(entry, work, k)) is None:
            return left
        if kind not in self._paces:
            return 1
        return (
            min(math.ceil(_PORTION_SECONDS / pace), left) if (pace := self._paces[kind]) else left
        )

    def submit(self, entry: LibraryImage, work: Work, batch: Batch) -> Pending:
        kind = _kind(entry, work, batch.k)
        pace = self._paces.get(kind)
        if kind is None or (pace is None and kind in self._paces):
            # It has the machine to itself, and is stored before anything else runs.
            while self._unfinished():
                self.wait(self._shared)
            self.capacity = 1
        elif self._ready:
            self.capacity = 2 * len(self._ready) + 2
            if pace and _is_worth_sending(entry, pace * len(batch.numbers)):
                self._shared = [*self._unfinished(), futures.Future()]
                self._jobs.put(_Job(entry, work, batch, self._shared[-1]))
                return self._shared[-1]
        return self._timed(entry, work, batch, kind)

    def _unfinished(self) -> list[Pending]:
        self._shared = [future for future in self._shared if not future.done()]
        return self._shared

    def _timed(self, entry: LibraryImage, work: Work, batch: Batch, kind: Hashable) -> Pending:
        started, used = perf_counter(), process_time()
        done = super().submit(entry, work, batch)
        used, seconds, count = process_time() - used, perf_counter() - started, len(done.result())
        self._trials += count
        if kind is not None:
            is_small = used < _ONE_CORE * seconds
            self._paces[kind] = seconds / count if is_small else None
            self._seconds += seconds * (is_small and _is_worth_sending(entry, seconds))
        return done

    def wait(self, pending: Collection[futures.Future[T]]) -> Collection[futures.Future[T]]:
        """Does a helper's job meanwhile, if one is waiting."""
        while not (done := [future for future in pending if future.done()]):
            try:
                job = self._jobs.get_nowait()
            except queue.Empty:
                futures.wait(pending, return_when=futures.FIRST_COMPLETED)
            else:
                assert job
                job.future.set_result(list(run_batch(job.entry, job.work, job.batch)))
        return done

    def _hire(self, trials_left: int) -> None:
        if self._seconds < _LEAST_EVIDENCE:
            return
        # What has lasted will last, as where a search runs one small experiment after another.
        ahead = self._seconds * max(trials_left / self._trials, 1)
        while len(self._helpers) < min(
            ahead // _SECONDS_A_HELPER, (spare_jobs() or 1) - 1 - self._taken()
        ):
            helper = Worker(1)
            self._helpers[helper] = threading.Thread(target=self._serve, args=[helper], daemon=True)
            self._helpers[helper].start()

    def _serve(self, helper: Worker) -> None:
        """A helper that meets any trouble retires, and its batch runs again."""
        job = None
        with suppress(Exception):
            helper.process.call(thread_count, (), None)
            self._ready.add(helper)
            while job := self._jobs.get():
                outcomes = helper.run_whole(job.entry, self._parcels[job.work], job.batch)
                if any(outcome.trial.failure for outcome in outcomes):
                    break
                job.future.set_result(outcomes)
        self._ready.discard(helper)
        if job:
            job.future.set_result([])

    def close(self) -> None:
        for helper in self._helpers:
            helper.process.close()
            self._jobs.put(None)
        for helper, thread in self._helpers.items():
            thread.join()
            # It may have been starting.
            helper.process.close()
        super().close()


def spare_jobs() -> int | None:
    """How many processes may share work without being asked to, if any.

    Where Python is part of another program, `sys.executable` would start that program.
    """
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    return min(thread_count(), _MOST_JOBS) if is_python and thread_count() > 1 else None


def _kind(entry: LibraryImage, work: Work, k: int | None) -> Hashable:
    """What trials of about the same cost have in common; `None` for those that stay here."""
    if not work.is_standard or entry.image.pixels.size > _MOST_VALUES:
        return None
    return work, k, entry.image.pixels.shape, len(entry.reduction.points).bit_length()


def _is_worth_sending(entry: LibraryImage, seconds: float) -> bool:
    return seconds > _SECONDS_A_BATCH + _SECONDS_A_VALUE * entry.image.pixels.size
