"""What all pools share, and the pool of worker processes on this machine."""

import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent import futures
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sigt_core.kernels.threads import thread_count
from sigt_core.support.errors import WorkerLostError
from sigt_core.support.threads import some_ahead
from sigt_core.trials.workers.job import Answer, Request, Routine

if TYPE_CHECKING:
    from sigt_core.libraries.image import LibraryImage

T = TypeVar("T")
R = TypeVar("R")
Pending = futures.Future[Answer]

# Each process takes some 50 MB.
_MOST_SPARE_JOBS = 16


class Pool(ABC):
    capacity = 1
    """How many jobs to have under way."""

    @abstractmethod
    def submit(self, routine: Routine, item: Any, image: "LibraryImage | None" = None) -> Pending:
        """A worker keeps its last `image`, so that it is not sent again."""

    @abstractmethod
    def close(self) -> None:
        """Ends whatever is still running."""

    def wait(self, pending: Collection[Pending]) -> dict[Pending, Answer]:
        """The answers of those that have finished, once there is one."""
        finished = futures.wait(pending, return_when=futures.FIRST_COMPLETED).done
        return {future: future.result() for future in finished}

    def batch_size(
        self, routine: Routine, image: "LibraryImage", k: int | None, left: int, total: int
    ) -> int:
        """How many of a method's trials that are `left` to submit. The plan has `total` left."""
        return -(-left // self.capacity)

    def map(
        self,
        function: Callable[[T], R],
        items: Iterable[T],
        timeout: float | None = None,
        *,
        is_trusted: bool,
    ) -> Generator[R | WorkerLostError, None, None]:
        routine = plain_routine(function, timeout, is_trusted=is_trusted)
        submitted = (self.submit(routine, item) for item in items)
        for future in some_ahead(submitted, lambda: self.capacity):
            results, error, _ = self.wait([future])[future]
            if isinstance(error, WorkerLostError):
                yield error
            elif error:
                raise error
            else:
                yield results[0]


def plain_routine(
    function: Callable[[Any], object], timeout: float | None = None, *, is_trusted: bool
) -> Routine:
    """Of a function that takes an item and returns one result."""
    return Routine(partial(_yield_result, function), is_trusted, timeout)


def _yield_result(function: Callable[[T], R], image: object, item: T) -> Iterator[R]:
    yield function(item)


class Processes(Pool):
    def __init__(self, jobs: int, threads: int | None = None) -> None:
        """They divide the threads, and never outnumber them. Zero or less is one per thread."""
        from sigt_core.trials.workers.worker import Worker

        threads = threads or thread_count()
        self.capacity = min(jobs, threads) if jobs > 0 else threads
        self._workers = [Worker(threads // self.capacity) for _ in range(self.capacity)]
        self._idle = list(self._workers)
        """The longest idle is first, as the image of any other may have more trials to come."""
        self._lock = threading.Lock()
        self._waiters = futures.ThreadPoolExecutor(self.capacity)

    def submit(self, routine: Routine, item: Any, image: "LibraryImage | None" = None) -> Pending:
        return self._waiters.submit(self._ask_idle_worker, routine.request(item), image)

    def _ask_idle_worker(self, request: Request, image: object) -> Answer:
        with self._lock:
            worker = max(self._idle, key=lambda worker: worker.image is image)
            self._idle.remove(worker)
        try:
            return worker.ask(request, image)
        finally:
            with self._lock:
                self._idle.append(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._waiters.shutdown(cancel_futures=True)


def spare_jobs() -> int | None:
    """How many processes may share work without being asked to, if any.

    Where Python is part of another program, `sys.executable` would start that program.
    """
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    return min(thread_count(), _MOST_SPARE_JOBS) if is_python and thread_count() > 1 else None
