"""Shares a plan's trials out among workers, and hands each finished batch to the store."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import Literal

from sigt_core.libraries.image import LibraryImage
from sigt_core.libraries.library import Source
from sigt_core.libraries.pictures import pictures_of
from sigt_core.store.experiment import Pictures
from sigt_core.store.memory import Store
from sigt_core.store.records import MethodRecord, Outcome, Part, Plan, Trial
from sigt_core.support.errors import OptionError, about
from sigt_core.support.limits import check_k
from sigt_core.trials.trial import Batch, Work, blank, is_repeat
from sigt_core.trials.workers import Pending, Workers

Progress = Callable[[int, int], object]
"""Called with the trials that are safe so far, and the trials in all."""

_LARGEST_BATCH = 256


@dataclass(frozen=True)
class Task:
    """What a part of the plan stands for."""

    source: Source
    k: int | Literal["auto"] | None
    """`None` for the reference's."""
    works: Sequence[Work]


@dataclass(eq=False)
class _Queue:
    """One method's outstanding trials on one image."""

    part: Part
    method: MethodRecord
    work: Work
    entry: LibraryImage
    k: int | None
    wants_maps: bool
    todo: list[int] = field(default_factory=list)
    """A heap, so that the lowest number goes first."""
    records: list[tuple[int, float]] = field(default_factory=list)
    has_crashed: bool = False

    def note(self, trials: Sequence[Trial]) -> None:
        for trial in (trial for trial in trials if trial.is_finished):
            if (value := self.work.best_by.merit(trial.scores)) > self._record_before(trial.trial):
                self.records.append((trial.trial, value))

    def _record_before(self, number: int) -> float:
        return max((best for at, best in self.records if at < number), default=-math.inf)

    def take(self, workers: Workers, left_in_all: int) -> Batch:
        portion = workers.portion(self.entry, self.work, self.k, len(self.todo), left_in_all)
        # After a crash, trials go one by one, so that the next is blamed on the right one.
        size = 1 if self.has_crashed else min(portion, _LARGEST_BATCH)
        numbers = [heappop(self.todo) for _ in range(size)]
        record = self._record_before(numbers[0]) if self.wants_maps else math.inf
        return Batch(numbers, self.k, record)


class Execution:
    def __init__(
        self, plan: Plan, workers: Workers, store: Store, progress: Progress | None
    ) -> None:
        self._plan, self._workers, self._store, self._progress = plan, workers, store, progress
        self._done = self._told = self.reused = 0

    def run(self, tasks: Sequence[Task]) -> None:
        try:
            self._share_out(self._queues(tasks))
        except KeyboardInterrupt:
            self._store.commit()
            raise
        except Exception:
            # An image that cannot be used must not cost the trials before it.
            if self._done:
                self._store.commit()
            raise
        self._count(0, if_due=False)

    def _count(self, trials: int, *, if_due: bool = True) -> None:
        self._done += trials
        if self._done > self._told and self._store.commit(if_due=if_due):
            self._told = self._done
            if self._progress:
                self._progress(self._done, self._plan.size)

    def _share_out(self, upcoming: Iterator[_Queue]) -> None:
        workers, waiting = self._workers, list[_Queue]()
        pending: dict[Pending, tuple[_Queue, Batch]] = {}
        while True:
            waiting = [queue for queue in waiting if queue.todo]
            if len(pending) < workers.capacity and (queue := next(iter(waiting or upcoming), None)):
                batch = queue.take(workers, self._plan.size - self._done)
                pending[workers.submit(queue.entry, queue.work, batch)] = queue, batch
                waiting = waiting or [queue]
                continue
            if not pending:
                return
            for future in workers.wait(pending):
                queue, batch = pending.pop(future)
                outcomes = self._collect(future, queue, batch)
                self._store.keep(queue.part, queue.method, outcomes)
                # Users' code may hang or be killed in its next trial, however quick this one was.
                self._count(len(outcomes), if_due=queue.method.is_standard)
                queue.note([outcome.trial for outcome in outcomes])
                for number in batch.numbers[len(outcomes) :]:
                    heappush(queue.todo, number)
                if queue not in waiting:
                    waiting.insert(0, queue)

    def _queues(self, tasks: Sequence[Task]) -> Iterator[_Queue]:
        store, loaded = self._store, dict[Source, LibraryImage]()
        for part, task in zip(self._plan.parts, tasks, strict=True):
            if task.source not in loaded:
                loaded.clear()
                loaded[task.source] = task.source.load()
            entry = loaded[task.source]
            with about(entry.image.source or entry.name):
                k = _k_of(task, entry)
                for each in task.works[0].metrics if entry.sample else ():
                    if each.metric.needs_whole_maps:
                        raise OptionError(f"{each.text} needs a whole map as the reference")
                # Among several images or K, the methods skip it instead.
                if len(tasks) == 1:
                    entry.prepared.check_k(k or 1)
                key, facts = (
                    entry.key(k) if store.is_lasting else "",
                    entry.facts(k, hash_files=store.is_lasting),
                )
                wants_maps = store.enter(part, key, facts, _pictures(task.source, entry, store))
            for method, work in zip(part.methods, task.works, strict=True):
                queue = _Queue(part, method, work, entry, k, wants_maps)
                if stored := store.to_repeat(part, method):
                    store.settle(method, is_same=self._repeats(queue, stored))
                reused = store.reuse(part, method)
                self.reused += len(reused)
                self._count(len(reused))
                queue.todo = sorted(set(range(part.first, part.stop)) - {t.trial for t in reused})
                if queue.todo:
                    queue.note(reused)
                    yield queue

    def _repeats(self, queue: _Queue, stored: Trial) -> bool:
        batch = Batch([stored.trial], queue.k, math.inf)
        (future,) = self._workers.wait([self._workers.submit(queue.entry, queue.work, batch)])
        return is_repeat(stored, self._collect(future, queue, batch)[0].trial)

    def _collect(self, future: Pending, queue: _Queue, batch: Batch) -> list[Outcome]:
        if (error := future.exception()) is None or not self._workers.is_crash(error):
            outcomes = future.result()
        else:
            queue.has_crashed = True
            trial = blank(queue.entry.name, queue.method.text, self._plan.seed, batch.numbers[0])
            trial.failure = "it crashed its worker process"
            outcomes = [Outcome(trial)] if len(batch.numbers) == 1 else []
        for outcome in outcomes:
            outcome.trial.k = queue.part.k
        return outcomes


def _k_of(task: Task, entry: LibraryImage) -> int | None:
    if task.k is None and entry.classes is None:
        raise OptionError("it has no reference to take K from; give one with -k")
    return None if task.k == "auto" else check_k(task.k or entry.classes)


def _pictures(source: Source, entry: LibraryImage, store: Store) -> Callable[[], Pictures]:
    """A store in memory asks much later, if at all, and must not hold the image until then."""
    return (
        (lambda: pictures_of(entry)) if store.is_lasting else (lambda: pictures_of(source.load()))
    )
