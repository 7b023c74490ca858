"""Rasters that give one part at a time, so that the whole need not fit in memory."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from sigt_core.images.raster import Raster
from sigt_core.kernels.arrays import Array
from sigt_core.kernels.threads import thread_count
from sigt_core.support import limits

R = TypeVar("R")
Window = tuple[slice, ...]
"""The rows and the columns. `WHOLE` is everything."""
WHOLE: Window = ()
Progress = Callable[[int, int], object]
Block = tuple[int, int, Array]
"""The first row and column of some values, both multiples of `TILE`."""

TILE = 256
"""The side of the tiles that we write. Windows are whole numbers of them."""
_WINDOW_PIXELS, _WINDOW_BYTES, _TALLEST = 2**20, 2**24, 2048
# A strip is decoded whole, so it is cut only if it is very wide.
_STRIP_BYTES = 2**27
# What all threads together may hold, if a window takes this many times its own size.
_WORKING_BYTES, _COPIES = 2**29, 6


class Windows:
    head: Raster
    """The first pixel, with all that the file says of the whole."""
    grid: tuple[int, ...]
    block: tuple[int, int] = (TILE, TILE)
    """The rows and columns that are decoded together."""

    def read(self, window: Window) -> Raster:
        """May be called from several threads at once."""
        raise NotImplementedError

    def opened(self) -> AbstractContextManager[object]:
        """Surrounds a pass, during which files may stay open."""
        return nullcontext()

    @property
    def pixel_bytes(self) -> int:
        return self.head.scaled().nbytes

    @property
    def is_large(self) -> bool:
        return len(self.grid) == 2 and limits.is_large(self.grid, self.pixel_bytes)

    def whole(self) -> Raster:
        limits.check_size(self.grid, self.head.bands)
        with self.opened():
            return self.read(WHOLE)

    def plan(self) -> list[Window]:
        """Row by row."""
        (rows, columns), size = self.grid, self.pixel_bytes
        height, step = (-(-side // TILE) * TILE for side in self.block)
        height = min(height, _TALLEST)
        step = TILE if height * step * size > _STRIP_BYTES else step
        width = step * max(min(_WINDOW_PIXELS, _WINDOW_BYTES // size) // (height * step), 1)
        return [
            (slice(top, min(top + height, rows)), slice(left, min(left + width, columns)))
            for top in range(0, rows, height)
            for left in range(0, columns, width)
        ]

    def map(
        self, work: Callable[[Window], R], progress: Progress | None = None, *, threads: bool = True
    ) -> Iterator[tuple[Window, R]]:
        """One pass: `work` is done on every window, several at a time, and reported in order."""
        from sigt_core.support.threads import on_threads

        plan = self.plan()
        held = math.prod(shape_of(plan[0])) * (self.pixel_bytes + 4) * _COPIES
        count = max(min(thread_count() if threads else 1, _WORKING_BYTES // held), 1)
        with self.opened(), closing(on_threads(work, plan, count, ahead=2)) as results:
            for done, window_and_result in enumerate(zip(plan, results, strict=True), 1):
                if progress:
                    progress(done, len(plan))
                yield window_and_result


class Held(Windows):
    """A raster that is in memory already, and whose axes are known."""

    def __init__(self, raster: Raster) -> None:
        self._raster, self.grid = raster, raster.grid
        self.head = raster.at((slice(1),) * len(self.grid))

    def read(self, window: Window) -> Raster:
        return self._raster.at(window)


def shape_of(window: Window) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in window)


@dataclass(frozen=True)
class Blocks:
    """An array that is made piece by piece, each time that it is asked for.

    One piece may be all of it, and may then have any number of axes.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    make: Callable[[], Iterator[Block]]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        whole = np.empty(0)
        for top, left, values in self.make():
            if values.shape == self.shape:
                # The pass goes on to its end, where its maker may take stock.
                whole = np.asarray(values, dtype)
                continue
            if not whole.size:
                limits.check_size(self.shape[:2], math.prod(self.shape[2:]))
                whole = np.empty(self.shape, dtype or self.dtype)
            whole[top : top + values.shape[0], left : left + values.shape[1]] = values
        return whole
