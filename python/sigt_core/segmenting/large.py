"""The segmentation of an image that is labelled one window at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from sigt_core.clustering.fitting import apply
from sigt_core.clustering.model import Model
from sigt_core.clustering.prepared import Prepared
from sigt_core.clustering.segmentation import Segmentation
from sigt_core.images.image import Image, lacks_data
from sigt_core.images.pixel_size import PixelSize, label_counts
from sigt_core.images.windows import TILE, Block, Blocks, Window
from sigt_core.kernels.arrays import Array, Floats, label_type
from sigt_core.kernels.specks import strips_without_specks
from sigt_core.plugins.guard import suits_threads
from sigt_core.segmenting.large_image import LargeImage
from sigt_core.segmenting.pool import Pool
from sigt_core.support.cached import cached_property
from sigt_core.support.errors import OptionError, about
from sigt_core.support.files import Output

_THUMBNAIL = 640


@dataclass
class _Tally:
    """What any pass over the labels finds on its way."""

    counts: Array
    extents: Floats
    thumbnail: list[Array]
    masked: int = 0


class LargeSegmentation(Segmentation):
    """The fit is that of a pool of points. `save` never holds the whole map, but `labels` does."""

    def __init__(self, fitted: Segmentation, model: Model, pool: Pool, large: LargeImage) -> None:
        vars(self).update({n: v for n, v in vars(fitted).items() if n not in ("labels", "image")})
        self.image, self.large, self.pool, self._model = large.head, large, pool, model
        self._step = -(-max(large.grid) // _THUMBNAIL)
        self._tallied: _Tally | None = None

    def describe(self) -> str:
        return self.large.describe()

    def __getitem__(self, metric: Any) -> float:
        raise OptionError('scores of a fit need the whole image; segment it with sample="all"')

    def _applied(self, window: Window) -> tuple[Image, Segmentation | None]:
        part = self.large.part(window)
        if lacks_data(part):
            return part, None
        with about(self.large.source):
            return part, apply(Prepared(part, self.space), self._model)

    def _each(self, work: Any) -> Iterator[tuple[Window, Any]]:
        return self.large.each(work, threads=suits_threads(self._model.fitted_by()))

    def _raw_strips(self, tally: _Tally) -> Iterator[Array]:
        dtype = label_type(len(self.centers))

        def label(window: Window) -> tuple[Array | int, int]:
            part, found = self._applied(window)
            return 0 if found is None else found.labels, part.masked

        for rows, parts in groupby(self._each(label), lambda done: done[0][0]):
            strip = np.empty((rows.stop - rows.start, self.large.grid[1]), dtype)
            for (_, columns), (labels, masked) in parts:
                strip[:, columns] = labels
                tally.masked += masked
            yield strip

    def _blocks(self) -> Iterator[Block]:
        k, top = len(self.centers), 0
        tally = _Tally(np.zeros(k + 1, np.int64), np.zeros(k + 1), [])
        for strip in _in_tile_rows(strips_without_specks(self._raw_strips(tally), self.min_size)):
            tally.counts += (counts := label_counts(strip, k))
            tally.extents += self._pixel_size.totals(strip, counts, (top, 0))
            tally.thumbnail.append(strip[-top % self._step :: self._step, :: self._step].copy())
            yield top, 0, strip
            top += len(strip)
        self._tallied = tally

    @property
    def _tally(self) -> _Tally:
        if self._tallied is None:
            for _ in self._blocks():
                pass
        assert self._tallied is not None
        return self._tallied

    @property
    def _label_blocks(self) -> Blocks:
        return Blocks(self.large.grid, np.dtype(label_type(len(self.centers))), self._blocks)

    @cached_property
    def labels(self) -> Array:
        with about(self.large.source):
            return np.asarray(self._label_blocks)

    def labels_output(self, path: Path) -> Output:
        # The user may have changed a map that is held.
        held = vars(self).get("labels")
        blocks = self._label_blocks
        blocks = blocks if held is None else replace(blocks, make=lambda: iter([(0, 0, held)]))
        return self._labels_output(path, blocks, 0)

    def painted_blocks(self, outside: float) -> Blocks:
        pixels = self.image.pixels

        def make() -> Iterator[Block]:
            for top, _, strip in self._blocks():
                for left in range(0, strip.shape[1], TILE):
                    labels = strip[:, left : left + TILE]
                    painted = self._paint(labels)
                    painted[labels == 0] = outside
                    yield top, left, painted

        return Blocks((*self.large.grid, *pixels.shape[2:]), pixels.dtype, make)

    def membership_blocks(self, dtype: Any, outside: float) -> Blocks:
        k = len(self.centers)
        if self._model.clusterer is None or not self.is_fuzzy:
            raise OptionError("this clusterer gives no memberships by windows; try --sample all")

        def shares(window: Window) -> Array:
            part, found = self._applied(window)
            values = found.memberships_as(dtype) if found else np.empty((*part.grid, k), dtype)
            values[~part.mask()] = outside
            return values

        def make() -> Iterator[Block]:
            return ((down.start, across.start, v) for (down, across), v in self._each(shares))

        return Blocks((*self.large.grid, k), np.dtype(dtype), make)

    def memberships_as(self, dtype: Any) -> Array:
        return np.asarray(self.membership_blocks(dtype, 0))

    @property
    def model(self) -> Model:
        return self._model

    @property
    def sizes(self) -> Array:
        return self._tally.counts[1:]

    @property
    def masked(self) -> int:
        return self._tally.masked

    @cached_property
    def _pixel_size(self) -> PixelSize:
        return PixelSize(self.image.frame, self.large.grid)

    @cached_property
    def _extents(self) -> Floats:
        return self._tally.extents[1:]

    def thumbnails(self, side: int, bands: list[int]) -> tuple[Array, Array]:
        labels = np.concatenate(self._tally.thumbnail)
        return self.large.thumbnail(self._step, bands), labels

    def scalars(self) -> dict[str, Any]:
        return super().scalars() | {"sample": self.pool.scalars()}


def _in_tile_rows(strips: Iterable[Array]) -> Iterator[Array]:
    """The same rows, in whole rows of tiles."""
    rest = None
    for strip in strips:
        rows = strip if rest is None or not len(rest) else np.concatenate([rest, strip])
        whole = len(rows) // TILE * TILE
        if whole:
            yield rows[:whole]
        rest = rows[whole:]
    if rest is not None and len(rest):
        yield rest
