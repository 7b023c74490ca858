"""Trials on a Dask cluster, whose workers need SIGT and the same plugins installed."""

import os
import pickle
import threading
import time
import warnings
from collections.abc import Callable, Collection, Iterator
from concurrent import futures
from contextlib import contextmanager
from typing import Any, TypeVar

from sigt_core.kernels.threads import set_threads, thread_count
from sigt_core.libraries.image import LibraryImage
from sigt_core.store.records import Outcome
from sigt_core.support.errors import OptionError, import_extra
from sigt_core.trials.trial import Batch, Work, run_batch
from sigt_core.trials.workers.local import EvenPortions, Parcel, Parcels, Pending, Worker

T = TypeVar("T")

_CONNECT_SECONDS, _PATIENCE_SECONDS = 10, 120


@contextmanager
def connect(scheduler: Any, timeout: float | None) -> Iterator["Cluster"]:
    """`scheduler` is an address, or a client, which is left open."""
    distributed = import_extra("distributed", "dask", "a Dask scheduler")
    client = scheduler
    if not isinstance(scheduler, distributed.Client):
        try:
            client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise OptionError(f"{scheduler}: no scheduler answers there ({error})") from error
    executor = client.get_executor(pure=False)
    try:
        yield Cluster(client, executor, distributed.KilledWorker, timeout)
    finally:
        executor.shutdown(wait=False)
        if client is not scheduler:
            client.close()


class Cluster(EvenPortions):
    def __init__(
        self, client: Any, executor: Any, killed: type[Exception], timeout: float | None
    ) -> None:
        self._client, self._executor, self._killed = client, executor, killed
        self._sent: dict[LibraryImage, Any] = {}
        self._timeout, self._parcels, self._token = timeout, Parcels(timeout), os.urandom(8).hex()
        self.capacity = 1
        self._count_workers()

    def _count_workers(self) -> int:
        threads = sum(self._client.nthreads().values())
        self.capacity = max(threads, 1)
        return int(threads)

    def submit(self, entry: LibraryImage, work: Work, batch: Batch) -> Pending:
        if entry not in self._sent:
            # As a task's result, an image reaches each worker once, and outlives any that die.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                self._sent[entry] = self._client.submit(
                    pickle.loads, pickle.dumps(entry), pure=False
                )
            self._count_workers()
        sent = self._sent[entry] = self._sent.pop(entry)
        while len(self._sent) > self.capacity + 1:
            del self._sent[next(iter(self._sent))]
        apart = self._token if self._timeout or not work.is_standard else None
        return self.call(_run, sent, self._parcels[work], batch, apart)

    def call(self, function: Callable[..., T], *arguments: Any) -> futures.Future[T]:
        pending: futures.Future[T] = self._executor.submit(
            _capped, os.getpid(), function, *arguments
        )
        return pending

    def wait(self, pending: Collection[futures.Future[T]]) -> Collection[futures.Future[T]]:
        seen = time.monotonic()
        while not (done := futures.wait(pending, 1, futures.FIRST_COMPLETED).done):
            seen = time.monotonic() if self._count_workers() else seen
            if time.monotonic() - seen > _PATIENCE_SECONDS:
                raise ConnectionError(f"the cluster has had no workers for {_PATIENCE_SECONDS} s")
        if any(each.cancelled() for each in done):
            raise ConnectionError("the Dask scheduler went away; give the command again to resume")
        return done

    def is_crash(self, error: BaseException) -> bool:
        return isinstance(error, self._killed)


_local = threading.local()


def _capped(client_pid: int, function: Callable[..., T], *arguments: Any) -> T:
    if os.getpid() != client_pid and not os.environ.get("SIGT_THREADS"):
        # Dask runs a task on each of its threads already.
        set_threads(1)
    return function(*arguments)


def _run(entry: LibraryImage, parcel: Parcel, batch: Batch, apart: str | None) -> list[Outcome]:
    """`apart` names the experiment, if its trials need a process of their own."""
    if apart is None:
        return list(run_batch(entry, parcel.opened(), batch))
    if getattr(_local, "experiment", None) != apart:
        # A new experiment must not meet the modules that an earlier one imported.
        if hasattr(_local, "worker"):
            _local.worker.process.close()
        _local.experiment, _local.worker = apart, Worker(thread_count())
    return _local.worker.run(entry, parcel, batch)  # type: ignore[no-any-return]
