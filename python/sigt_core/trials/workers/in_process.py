"""Trials in this process, with helper processes for those that would leave cores idle.

Python's lock keeps threads from sharing small trials. Helpers get only trusted code, and only
kinds of trial that used one core here, so that the times that they report stay comparable.
"""

import math
import queue
import threading
from collections.abc import Callable, Collection, Hashable
from concurrent import futures
from contextlib import suppress
from time import perf_counter, process_time
from typing import TYPE_CHECKING, Any, NamedTuple

from sigt_core.trials.workers.job import Answer, Routine
from sigt_core.trials.workers.pool import Pending, Pool, Processes, plain_routine, spare_jobs

if TYPE_CHECKING:
    from sigt_core.libraries.image import LibraryImage
    from sigt_core.trials.trial import Batch
    from sigt_core.trials.workers.worker import Worker

# A helper starts for each such stretch of trials that lies ahead; it takes about as long to load.
_SECONDS_A_HELPER = 0.1
# Trials are timed for so long before any helper starts.
_LEAST_EVIDENCE = 0.01
_BATCH_SECONDS = 0.03
_SECONDS_OF_SLOW_STEPS = 0.1
# What it costs us to hand over a batch, and each value of its image.
_SECONDS_A_BATCH, _SECONDS_A_VALUE = 5e-4, 2e-9
# Each helper holds a copy of its image.
_MOST_VALUES = 2**22
# The processor time in a second up to which a trial counts as using one core.
_ONE_CORE = 1.2


class _Job(NamedTuple):
    routine: Routine
    batch: "Batch"
    image: "LibraryImage"
    future: Pending


class InProcess(Pool):
    def __init__(self, busy_cores: Callable[[], int], *, isolates: bool) -> None:
        """If it `isolates`, untrusted code runs in one worker process instead."""
        self._busy_cores = busy_cores
        self._isolates = isolates
        self._isolated: Processes | None = None
        self._most_helpers = (spare_jobs() or 1) - 1
        self._trial_seconds: dict[Hashable, float | None] = {}
        """For each kind of trial, or `None` if it uses several cores."""
        self._with_slow_steps: set[Routine] = set()
        """Their trials stay here, as a helper would have to repeat the steps that they share."""
        self._timed_trials = 0
        self._shareable_seconds = 0.0
        """The time spent here on trials that a helper could have had."""
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._shared: list[Pending] = []
        self._helpers: dict[Worker, threading.Thread] = {}
        self._ready: set[Worker] = set()

    def _kind(self, routine: Routine, image: "LibraryImage | None", k: int | None) -> Hashable:
        """What trials of about the same cost have in common; `None` for what is never shared."""
        if not (self._most_helpers and routine.is_trusted and image):
            return None
        pixels = image.image.pixels
        if pixels.size > _MOST_VALUES or routine in self._with_slow_steps:
            return None
        return routine, k, pixels.shape, len(image.reduction.points).bit_length()

    def batch_size(
        self, routine: Routine, image: "LibraryImage", k: int | None, left: int, total: int
    ) -> int:
        self._start_helpers(total)
        kind = self._kind(routine, image, k) if self._ready else None
        if kind is None:
            return left
        if kind not in self._trial_seconds:
            return 1
        seconds = self._trial_seconds[kind]
        return min(math.ceil(_BATCH_SECONDS / seconds), left) if seconds else left

    def submit(self, routine: Routine, item: Any, image: "LibraryImage | None" = None) -> Pending:
        future: Pending = futures.Future()
        kind = image and self._kind(routine, image, item.k)
        trial_seconds = self._trial_seconds.get(kind)
        if kind is None or (trial_seconds is None and kind in self._trial_seconds):
            # It has the machine to itself, and is stored before anything else runs.
            while self._unfinished():
                self.wait(self._shared)
            self.capacity = 1
        elif image and self._ready:
            self.capacity = 2 * len(self._ready) + 2
            if trial_seconds and _is_worth_sending(image, trial_seconds * len(item.numbers)):
                self._shared = [*self._unfinished(), future]
                self._jobs.put(_Job(routine, item, image, future))
                return future
        if self._isolates and not routine.is_trusted:
            self._isolated = self._isolated or Processes(1)
            return self._isolated.submit(routine, item, image)

        if shared := image and image.shared:
            shared.most_seconds = 0
        started, cpu_started = perf_counter(), process_time()
        results = list(routine.function(image, item))
        cpu_seconds, seconds = process_time() - cpu_started, perf_counter() - started
        self._timed_trials += len(results)
        if shared and shared.most_seconds > _SECONDS_OF_SLOW_STEPS:
            self._with_slow_steps.add(routine)
        elif image and kind is not None:
            is_small = cpu_seconds < _ONE_CORE * seconds
            self._trial_seconds[kind] = seconds / len(results) if is_small else None
            if is_small and _is_worth_sending(image, seconds):
                self._shareable_seconds += seconds
        future.set_result(Answer(results))
        return future

    def _unfinished(self) -> list[Pending]:
        self._shared = [future for future in self._shared if not future.done()]
        return self._shared

    def wait(self, pending: Collection[Pending]) -> dict[Pending, Answer]:
        """Does a helper's job meanwhile, if one is waiting."""
        while not (finished := [future for future in pending if future.done()]):
            try:
                job = self._jobs.get_nowait()
            except queue.Empty:
                futures.wait(pending, return_when=futures.FIRST_COMPLETED)
            else:
                assert job
                job.future.set_result(Answer(list(job.routine.function(job.image, job.batch))))
        return {future: future.result() for future in finished}

    def _start_helpers(self, trials_left: int) -> None:
        if self._shareable_seconds < _LEAST_EVIDENCE:
            return
        # At least as much again is expected, since a search runs one small plan after another.
        seconds_ahead = self._shareable_seconds * max(trials_left / self._timed_trials, 1)
        wanted = min(seconds_ahead // _SECONDS_A_HELPER, self._most_helpers - self._busy_cores())
        while len(self._helpers) < wanted:
            from sigt_core.trials.workers.worker import Worker

            helper = Worker(1)
            self._helpers[helper] = threading.Thread(target=self._feed, args=[helper], daemon=True)
            self._helpers[helper].start()

    def _feed(self, helper: "Worker") -> None:
        """A helper that meets any trouble retires, and its batch runs again."""
        job = None
        with suppress(Exception):
            # It gets no trials until it has loaded what they need.
            if helper.ask(plain_routine(_load, is_trusted=True).request(None)).error:
                return
            self._ready.add(helper)
            while job := self._jobs.get():
                answer = helper.ask(job.routine.request(job.batch), job.image)
                if answer.error or any(outcome.trial.failure for outcome in answer.results):
                    break
                job.future.set_result(answer)
        self._ready.discard(helper)
        if job:
            job.future.set_result(Answer([]))

    def close(self) -> None:
        for helper in self._helpers:
            helper.close()
            self._jobs.put(None)
        for thread in self._helpers.values():
            thread.join()
        if self._isolated:
            self._isolated.close()


def _load(_: None) -> None:
    import sigt_core.trials.trial  # noqa: F401


def _is_worth_sending(image: "LibraryImage", seconds: float) -> bool:
    return seconds > _SECONDS_A_BATCH + _SECONDS_A_VALUE * image.image.pixels.size
