"""The pixels behind a score, which most scores never look at."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sigt_core.kernels.arrays import Array, Mask
from sigt_core.kernels.tables import difference
from sigt_core.scoring.legend import relabel
from sigt_core.support.cached import cached_property


class Maps(NamedTuple):
    """The pixels behind a score."""

    reference: Array
    result: Array | Callable[[], Array]
    """A trial that is scored by its distinct values makes its map only if someone asks."""
    valid: Mask | None
    ignore: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.reference.shape

    def result_map(self) -> Array:
        return self.result() if callable(self.result) else self.result

    def relabelled(self, changes: Mapping[int, int]) -> "Maps":
        """With these values of the result replaced."""
        return self._replace(result=partial(_relabelled_result, self, changes))

    def counted(self) -> Mask:
        counted = np.ones(self.reference.shape, bool) if self.valid is None else self.valid.copy()
        for label in self.ignore:
            counted &= self.reference != label
        return counted

    def difference(self, matching: Mapping[int, int]) -> Array:
        wrong = np.empty(self.shape, np.uint8)
        difference(self.reference, self.result_map(), list(matching.items()), self.ignore, wrong)
        if self.valid is not None:
            wrong *= self.valid
        return wrong

    def difference_picture(
        self, matching: Mapping[int, int], outside: int, progress: object = None
    ) -> Array:
        """As `difference`, with this value where pixels are not scored."""
        picture = self.difference(matching)
        picture[~self.counted()] = outside
        return picture


def _relabelled_result(maps: Maps, changes: Mapping[int, int]) -> Array:
    return relabel(maps.result_map(), changes)


@dataclass(eq=False)
class LazyMaps:
    """Stands for `Maps`, which it makes only if their pixels are asked for."""

    load: Callable[[], "Maps | LazyMaps"]
    shape: tuple[int, ...]
    ignore: tuple[int, ...]

    @cached_property
    def _maps(self) -> "Maps | LazyMaps":
        return self.load()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(Maps, name):
            raise AttributeError(name)
        return getattr(self._maps, name)
