"""What a pool is asked to do, and what it answers."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from sigt_core.plugins.pickling import pickled
from sigt_core.support.errors import Caller, about

CRASHED = "it crashed its worker process"


@dataclass(frozen=True, eq=False)
class Routine:
    """What many jobs share. `function(image, item)` yields results, each within `timeout`."""

    function: Callable[[Any, Any], Iterator[Any]]
    is_trusted: bool
    timeout: float | None = None
    name: str = ""

    @cached_property
    def _pickled(self) -> bytes:
        with about(self.name) if self.name else nullcontext():
            return pickled(self.function)

    def request(self, item: object) -> "Request":
        is_safe = self.is_trusted and not self.timeout
        return Request(self._pickled, item, self.timeout, is_safe, Caller.is_shell)


@dataclass(frozen=True)
class Request:
    """A job for another process. Its image travels apart, so that each worker gets it once."""

    function: bytes
    item: object
    timeout: float | None
    is_safe: bool
    """It can neither crash nor time out, so it need not be watched from result to result."""
    is_from_shell: bool

    def results(self, image: object) -> Iterator[Any]:
        Caller.is_shell = self.is_from_shell
        return _unpickled(self.function)(image, self.item)


@lru_cache(64)
def _unpickled(function: bytes) -> Callable[[Any, Any], Iterator[Any]]:
    """Once, so that a method keeps what it has loaded or tuned from job to job."""
    return pickle.loads(function)  # type: ignore[no-any-return]


class Answer(NamedTuple):
    results: list[Any]
    error: BaseException | None = None
    """What ended the job early in a worker."""
    is_watched: bool = False
    """Whether every result before the error came back, so that the next one is to blame."""
