"""Trials on this machine."""

import pickle
import queue
from collections.abc import Callable, Collection, Iterator
from concurrent import futures
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from sigt_core.kernels.threads import thread_count
from sigt_core.libraries.image import LibraryImage
from sigt_core.plugins.pickling import pickled
from sigt_core.store.records import Outcome
from sigt_core.support.errors import ClustererError, PluginError, WorkerLostError, about, printable
from sigt_core.trials.trial import Batch, Work, blank, run_batch

T = TypeVar("T")
Pending = futures.Future[list[Outcome]]

# A program ends itself at the limit, and has more to say of it than its worker would.
_SLACK_SECONDS = 2


@dataclass(frozen=True)
class Parcel:
    """Work that is pickled once, and loaded only by the process that runs it."""

    packed: bytes
    method: str
    base_seed: int
    limit: float | None

    def opened(self) -> Work:
        return _unpacked(self.packed)


@lru_cache(64)
def _unpacked(packed: bytes) -> Work:
    """Once, so that a method keeps what it has loaded or tuned from batch to batch."""
    return pickle.loads(packed)  # type: ignore[no-any-return]


class Parcels(dict[Work, Parcel]):
    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout

    def __missing__(self, work: Work) -> Parcel:
        limit = self._timeout
        if limit and getattr(work.method.clusterer, "timeout", None) == limit:
            limit += _SLACK_SECONDS
        with about(work.method.text):
            self[work] = Parcel(pickled(work), work.method.text, work.base_seed, limit)
        return self[work]


class Worker:
    """A process that runs batches. It keeps its image, so each is sent to it once."""

    def __init__(self, threads: int) -> None:
        from sigt_core.trials.workers.process import Process

        self.process = Process(threads)
        self._entry: LibraryImage | None = None

    def _to_send(self, entry: LibraryImage) -> LibraryImage | None:
        is_there, self._entry = self._entry is entry and self.process.is_running, entry
        return None if is_there else entry

    def run_whole(self, entry: LibraryImage, parcel: Parcel, batch: Batch) -> list[Outcome]:
        """With one answer for all its trials, which is quicker but lays a crash at none."""
        return self.process.call(_serve_whole, (self._to_send(entry), parcel, batch), None)

    def run(self, entry: LibraryImage, parcel: Parcel, batch: Batch) -> list[Outcome]:
        """A crash or a time-out is one failed trial, and ends the batch."""
        outcomes, sent = list[Outcome](), self._to_send(entry)
        try:
            for outcome in self.process.stream(_serve_batch, (sent, parcel, batch), parcel.limit):
                outcomes.append(outcome)
        except (ClustererError, PluginError, MemoryError) as error:
            self._entry = None
            if len(outcomes) < len(batch.numbers):
                number, failure = batch.numbers[len(outcomes)], str(error) or "it ran out of memory"
                trial = blank(entry.name, parcel.method, parcel.base_seed, number)
                trial.failure = printable(failure)
                outcomes.append(Outcome(trial))
        return outcomes


_held: LibraryImage | None = None


def _serve_batch(entry: LibraryImage | None, parcel: Parcel, batch: Batch) -> Iterator[Outcome]:
    """In the worker's process."""
    global _held
    _held = entry or _held
    assert _held is not None
    return run_batch(_held, parcel.opened(), batch)


def _serve_whole(entry: LibraryImage | None, parcel: Parcel, batch: Batch) -> list[Outcome]:
    return list(_serve_batch(entry, parcel, batch))


class EvenPortions:
    capacity = 1

    def portion(
        self, entry: LibraryImage, work: Work, k: int | None, left: int, in_all: int
    ) -> int:
        return -(-left // self.capacity)


class OneAtATime(EvenPortions):
    """In this process, unless there is a time limit or users' code is to be kept apart."""

    def __init__(self, timeout: float | None, *, isolate: bool) -> None:
        self._timeout, self._isolate, self._parcels = timeout, isolate, Parcels(timeout)
        self._worker: Worker | None = None

    def submit(self, entry: LibraryImage, work: Work, batch: Batch) -> Pending:
        done: Pending = futures.Future()
        if self._timeout or (self._isolate and not work.is_standard):
            self._worker = self._worker or Worker(thread_count())
            done.set_result(self._worker.run(entry, self._parcels[work], batch))
        else:
            done.set_result(list(run_batch(entry, work, batch)))
        return done

    def call(self, function: Callable[..., T], *arguments: Any) -> futures.Future[T]:
        done: futures.Future[T] = futures.Future()
        done.set_result(function(*arguments))
        return done

    def wait(self, pending: Collection[futures.Future[T]]) -> Collection[futures.Future[T]]:
        return list(pending)

    def is_crash(self, error: BaseException) -> bool:
        return False

    def close(self) -> None:
        if self._worker:
            self._worker.process.close()


class LocalWorkers(EvenPortions):
    def __init__(self, jobs: int, timeout: float | None) -> None:
        """Zero or less means one per thread that we may use; more than that is never started."""
        threads = thread_count()
        self.capacity = min(jobs, threads) if jobs > 0 else threads
        self._workers = [Worker(threads // self.capacity) for _ in range(self.capacity)]
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._pool, self._parcels = futures.ThreadPoolExecutor(self.capacity), Parcels(timeout)

    def submit(self, entry: LibraryImage, work: Work, batch: Batch) -> Pending:
        parcel = self._parcels[work]
        return self._pool.submit(self._run, lambda worker: worker.run(entry, parcel, batch))

    def call(self, function: Callable[..., T], *arguments: Any) -> futures.Future[T]:
        return self._pool.submit(self._run, lambda own: own.process.call(function, arguments, None))

    def _run(self, job: Callable[[Worker], T]) -> T:
        worker = self._idle.get()
        try:
            return job(worker)
        finally:
            self._idle.put(worker)

    def wait(self, pending: Collection[futures.Future[T]]) -> Collection[futures.Future[T]]:
        return futures.wait(pending, return_when=futures.FIRST_COMPLETED).done

    def is_crash(self, error: BaseException) -> bool:
        return isinstance(error, WorkerLostError)

    def close(self) -> None:
        for worker in self._workers:
            worker.process.close()
        self._pool.shutdown(cancel_futures=True)
