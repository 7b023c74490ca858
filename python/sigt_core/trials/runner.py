"""Decides where work runs: on threads, in worker processes, or on a Dask cluster."""

import operator
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

from sigt_core.support.errors import OptionError, WorkerLostError
from sigt_core.support.limits import whole_number
from sigt_core.support.threads import on_threads
from sigt_core.trials.workers.in_process import InProcess
from sigt_core.trials.workers.pool import Pool, Processes, spare_jobs

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[int, int], object]
"""Is called with how much is done, and how much there is in all."""


@dataclass(frozen=True)
class Runner:
    """Only settings: nothing is started until there is work.

    Code is trusted if it is known not to crash or hang, as the standard plugins are.
    """

    jobs: int | None = None
    """Worker processes; 0 is one per core."""
    scheduler: "str | Client | None" = None
    timeout: float | None = None
    """The seconds that a trial or an item may take. It then runs in a worker."""
    worker: bool = False
    """Whether untrusted code gets a worker even if nothing else asks for one."""
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.scheduler is not None and self.jobs is not None:
            raise OptionError("give either --jobs or --scheduler, not both")
        if self.jobs is not None:
            whole_number("jobs", self.jobs, -1, 2**20)
        check_timeout(self.timeout)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """From a public function's keywords, among which there may be others."""
        return cls(**{f.name: options[f.name] for f in fields(cls) if f.name in options})

    def runs_here(self, *, is_trusted: bool) -> bool:
        is_sent = self.jobs is not None or self.scheduler is not None or self.timeout is not None
        return not is_sent and (is_trusted or not self.worker)

    def on_all_cores(self) -> Self:
        """For much trusted work that holds Python's lock, unless the user said where it runs."""
        return replace(self, jobs=spare_jobs()) if self.runs_here(is_trusted=True) else self

    def report(self, done: int, total: int) -> None:
        if self.progress:
            self.progress(done, total)

    def start(self, busy_cores: Callable[[], int] = lambda: 0) -> "closing[Pool]":
        """A pool for many jobs. `busy_cores` tells how many are doing something else just now."""
        if self.scheduler is not None:
            from sigt_core.trials.workers.dask import Cluster

            return closing(Cluster(self.scheduler))
        if self.runs_here(is_trusted=True):
            return closing(InProcess(busy_cores, isolates=self.worker))
        return closing(Processes(1 if self.jobs is None else self.jobs))

    def map(
        self,
        function: Callable[[T], R],
        items: Sequence[T],
        *,
        is_trusted: bool,
        threads: int = 1,
        weight: Callable[[T], int] = lambda item: 1,
    ) -> Generator[R | WorkerLostError, None, None]:
        """Each item's result in order, or the error if it crashed or timed out. Others are raised.

        `threads` are used if it runs here. An item counts for its `weight` in the progress.
        """
        done, total = 0, sum(map(weight, items))
        results: Generator[R | WorkerLostError, None, None]
        with ExitStack() as stack:
            if self.runs_here(is_trusted=is_trusted):
                results = on_threads(function, items, threads)
            else:
                pool = stack.enter_context(self.start())
                results = pool.map(function, items, self.timeout, is_trusted=is_trusted)
            stack.callback(results.close)
            for item, result in zip(items, results, strict=True):
                done += weight(item)
                self.report(done, total)
                yield result

    def call(self, function: Callable[[], R], *, is_trusted: bool) -> R:
        """One call, which reports no progress. A crash or a time-out raises `WorkerLostError`."""
        if self.runs_here(is_trusted=is_trusted):
            return function()
        with self.start() as pool:
            (result,) = pool.map(operator.call, [function], self.timeout, is_trusted=is_trusted)
        if isinstance(result, WorkerLostError):
            raise result
        return result


def check_timeout(timeout: object) -> None:
    if timeout is None:
        return
    if not (isinstance(timeout, int | float) and 0 < timeout <= 1e6):
        raise OptionError(
            f"the timeout must be a number of seconds up to a million, not {timeout!r}"
        )
