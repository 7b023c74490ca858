"""Calls one function on many items: on threads, in local processes, or on a Dask cluster."""

import pickle
from collections.abc import Callable, Generator, Iterable
from functools import lru_cache
from typing import Any, TypeVar

from sigt_core.plugins.pickling import pickled
from sigt_core.support.threads import on_threads, some_ahead
from sigt_core.trials.workers import start_workers

T = TypeVar("T")
R = TypeVar("R")


def mapped(
    function: Callable[[T], R], items: Iterable[T], threads: int, jobs: int | None, scheduler: Any
) -> Generator[R | None, None, None]:
    """In order, with `None` where an item crashed its worker. `threads` serve if there are
    neither `jobs` nor a `scheduler`.
    """
    if jobs is None and scheduler is None:
        yield from on_threads(function, items, threads)
        return
    packed = pickled(function)
    with start_workers(jobs, scheduler, None, isolate=True) as workers:
        sent = (workers.call(_call, packed, item) for item in items)
        for each in some_ahead(sent, lambda: workers.capacity):
            workers.wait([each])
            error = each.exception()
            yield None if error and workers.is_crash(error) else each.result()


_unpacked = lru_cache(1)(pickle.loads)


def _call(packed: bytes, item: object) -> Any:
    return _unpacked(packed)(item)
