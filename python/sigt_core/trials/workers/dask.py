"""Jobs on a Dask cluster, whose workers need SIGT and the same plugins installed."""

import os
import pickle
import threading
import time
import warnings
from collections.abc import Collection
from concurrent import futures
from typing import TYPE_CHECKING, Any

from sigt_core.kernels.threads import set_threads, thread_count
from sigt_core.support.errors import OptionError, WorkerLostError, import_extra
from sigt_core.trials.workers.job import CRASHED, Answer, Request, Routine
from sigt_core.trials.workers.pool import Pending, Pool
from sigt_core.trials.workers.worker import Worker

if TYPE_CHECKING:
    from sigt_core.libraries.image import LibraryImage

_CONNECT_SECONDS = 10
_PATIENCE_SECONDS = 120


class Cluster(Pool):
    def __init__(self, scheduler: Any) -> None:
        """`scheduler` is an address, or a client, which is left open."""
        self._dask = import_extra("distributed", "dask", "a Dask scheduler")
        self._client = scheduler
        self._owns_client = not isinstance(scheduler, self._dask.Client)
        if self._owns_client:
            try:
                self._client = self._dask.Client(
                    scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
                )
            except (OSError, ValueError, TypeError) as error:
                raise OptionError(f"{scheduler}: no scheduler answers there ({error})") from error
        self._executor = self._client.get_executor(pure=False)
        self._images: dict[object, object] = {}
        """Dask's futures for the images that were used last, oldest first."""
        self._token = os.urandom(8).hex()
        self._count_threads()

    def _count_threads(self) -> int:
        threads = sum(self._client.nthreads().values())
        self.capacity = max(threads, 1)
        return int(threads)

    def submit(self, routine: Routine, item: Any, image: "LibraryImage | None" = None) -> Pending:
        arguments = routine.request(item), image and self._shared(image), os.getpid(), self._token
        pending: Pending = self._executor.submit(_answer_on_cluster, *arguments)
        return pending

    def _shared(self, image: object) -> object:
        """As a task's result, an image reaches each worker once, and outlives any that die."""
        future = self._images.pop(image, None)
        if future is None:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                future = self._client.submit(pickle.loads, pickle.dumps(image), pure=False)
            self._count_threads()
        self._images[image] = future
        while len(self._images) > self.capacity + 1:
            del self._images[next(iter(self._images))]
        return future

    def wait(self, pending: Collection[Pending]) -> dict[Pending, Answer]:
        had_workers = time.monotonic()
        while not (finished := futures.wait(pending, 1, futures.FIRST_COMPLETED).done):
            if self._count_threads():
                had_workers = time.monotonic()
            if time.monotonic() - had_workers > _PATIENCE_SECONDS:
                raise ConnectionError(f"the cluster has had no workers for {_PATIENCE_SECONDS} s")
        return {future: self._answer_of(future) for future in finished}

    def _answer_of(self, future: Pending) -> Answer:
        if future.cancelled():
            raise ConnectionError("the Dask scheduler went away; give the command again to resume")
        if isinstance(future.exception(), self._dask.KilledWorker):
            return Answer([], WorkerLostError(CRASHED))
        return future.result()

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        if self._owns_client:
            self._client.close()


_this_thread = threading.local()


def _answer_on_cluster(request: Request, image: object, client_pid: int, token: str) -> Answer:
    """Code that may crash or hang runs in a child, so that it spares Dask's other tasks."""
    if os.getpid() != client_pid and not os.environ.get("SIGT_THREADS"):
        # Dask runs a task on each of its threads already.
        set_threads(1)
    if request.is_safe:
        return Answer(list(request.results(image)))
    if getattr(_this_thread, "token", None) != token:
        # A new experiment must not meet the modules that an earlier one imported.
        if hasattr(_this_thread, "worker"):
            _this_thread.worker.close()
        _this_thread.token = token
        _this_thread.worker = Worker(thread_count())
    worker: Worker = _this_thread.worker
    return worker.ask(request, image)
