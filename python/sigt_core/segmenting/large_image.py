"""An image that stays in its files, and is read one window at a time."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from sigt_core.images.image import Image, ready_image
from sigt_core.images.raster import Raster, intersect_masks
from sigt_core.images.roles import inside_of
from sigt_core.images.windows import Progress, Window, Windows
from sigt_core.kernels.arrays import Array
from sigt_core.support.cached import cached_property
from sigt_core.support.parse import Bands

R = TypeVar("R")


@dataclass(eq=False)
class LargeImage:
    windows: Windows
    mask: Windows | None = None
    use_bands: Bands = None
    progress: Progress | None = None
    """Is told of each pass."""

    @cached_property
    def head(self) -> Image:
        """One pixel, which says what all are like."""
        return replace(ready_image(self.windows.head, self.use_bands), valid=None)

    @property
    def grid(self) -> tuple[int, ...]:
        return self.windows.grid

    @property
    def source(self) -> str | None:
        return self.head.source

    def describe(self) -> str:
        return f"{self.head.describe(self.grid)}, read by windows"

    def part(self, window: Window, pick: Callable[[Raster], Raster] = lambda whole: whole) -> Image:
        """A window, or what `pick` takes of it. It may hold no data at all."""
        raster = pick(self.windows.read(window))
        if self.mask:
            raster.valid = intersect_masks(raster.valid, inside_of(pick(self.mask.read(window))))
        return ready_image(raster, self.use_bands)

    def each(
        self, work: Callable[[Window], R], *, threads: bool = True
    ) -> Iterator[tuple[Window, R]]:
        with self.mask.opened() if self.mask else nullcontext():
            yield from self.windows.each(work, self.progress, threads=threads)

    def thumbnail(self, step: int, bands: list[int]) -> Array:
        """Every so many rows and columns of some bands."""
        shape = (*(-(-side // step) for side in self.grid), len(bands))
        values = np.zeros(shape, self.head.pixels.dtype)

        def gather(window: Window) -> None:
            small = tuple(slice(-(-side.start // step), -(-side.stop // step)) for side in window)
            if values[small].size:
                some = tuple(slice(-side.start % step, None, step) for side in window)
                part = self.part(window, lambda raster: raster.at(some))
                values[small] = np.atleast_3d(part.pixels)[..., bands]

        for _ in self.each(gather):
            pass
        return values
