"""Where batches of trials run: here, in local processes, or on a Dask cluster."""

import math
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from typing import Any, Protocol, TypeVar

from sigt_core.kernels.threads import thread_count
from sigt_core.libraries.image import LibraryImage
from sigt_core.support.errors import OptionError
from sigt_core.support.limits import whole_number
from sigt_core.trials.trial import Batch, Work
from sigt_core.trials.workers.local import LocalWorkers, OneAtATime, Pending
from sigt_core.trials.workers.sharing import Sharing, spare_jobs

__all__ = ["Pending", "Workers", "check_timeout", "start_workers", "within"]

T = TypeVar("T")


class Workers(Protocol):
    capacity: int
    """How many batches to have under way."""

    def portion(
        self, entry: LibraryImage, work: Work, k: int | None, left: int, in_all: int
    ) -> int:
        """How many of the `left` trials the next batch should have. The plan has `in_all` left."""

    def submit(self, entry: LibraryImage, work: Work, batch: Batch) -> Pending: ...

    def call(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """Any other job."""

    def wait(self, pending: Collection[Future[T]]) -> Collection[Future[T]]:
        """Returns once some have finished."""

    def is_crash(self, error: BaseException) -> bool:
        """Whether a batch ended because its worker died, in a trial that is not known."""


@contextmanager
def start_workers(
    jobs: int | None,
    scheduler: Any,
    timeout: float | None,
    *,
    isolate: bool,
    taken: Callable[[], int] = int,
) -> Iterator[Workers]:
    """With `isolate`, users' code gets a worker even if nothing else asks for one."""
    if scheduler is not None and jobs is not None:
        raise OptionError("give either jobs or a scheduler, not both")
    check_timeout(timeout)
    if scheduler is not None:
        from sigt_core.trials.workers.dask import connect

        with connect(scheduler, timeout) as cluster:
            yield cluster
        return
    if jobs is None:
        is_shared = timeout is None and spare_jobs()
        here = (
            Sharing(isolate=isolate, taken=taken)
            if is_shared
            else OneAtATime(timeout, isolate=isolate)
        )
        with closing(here):
            yield here
    else:
        with closing(LocalWorkers(whole_number("jobs", jobs, -1, 2**20), timeout)) as local:
            yield local


def check_timeout(timeout: Any) -> None:
    is_number = isinstance(timeout, int | float) and math.isfinite(timeout)
    if timeout is not None and not (is_number and 0 < timeout <= 1e6):
        raise OptionError(
            f"the timeout must be a number of seconds up to a million, not {timeout!r}"
        )


def within(timeout: float | None, call: Callable[[], T]) -> T:
    """In a worker of its own."""
    check_timeout(timeout)
    from sigt_core.trials.workers.process import Process

    with closing(Process(thread_count())) as process:
        return process.call(call, (), timeout)
