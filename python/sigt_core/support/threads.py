"""Overlaps calls that release the interpreter, such as decoding and the kernels."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# For each worker, so many items are under way: a slow one then holds up no other.
_AHEAD = 4


def on_threads(
    function: Callable[[T], R], items: Iterable[T], threads: int, ahead: int = _AHEAD
) -> Generator[R, None, None]:
    """The results in order. Only a few are made before they are asked for."""
    pool = ThreadPoolExecutor(threads)
    try:
        started = (pool.submit(function, item) for item in items)
        yield from (future.result() for future in some_ahead(started, lambda: threads, ahead))
    finally:
        pool.shutdown(cancel_futures=True)


def some_ahead(
    started: Iterator[Future[R]], workers: Callable[[], int], ahead: int = _AHEAD
) -> Iterator[Future[R]]:
    """Yields each future only once a few more have been started."""
    waiting: deque[Future[R]] = deque()
    for future in started:
        waiting.append(future)
        if len(waiting) >= ahead * workers():
            yield waiting.popleft()
    yield from waiting
