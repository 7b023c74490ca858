"""The points that stand for a large image, or for many images, in a fit."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from operator import methodcaller
from typing import Any

import numpy as np

from sigt_core.clustering.prepared import Prepared
from sigt_core.images.image import Image, all_masked, lacks_data
from sigt_core.images.windows import TILE, Window, shape_of
from sigt_core.kernels.arrays import Array, Floats
from sigt_core.segmenting.large_image import LargeImage

SAMPLE_PIXELS, _SAMPLE_BYTES = 1_000_000, 2**26
# Up to so many bytes a pixel, every possible value has room for a count.
_COUNTED_BYTES = 3
_MOST_DISTINCT = 4_000_000


@dataclass(eq=False)
class Pool:
    table: Image
    """A row for each point."""
    weights: Floats | None
    seed: int | None
    """Of a sample; `None` if the points are all the distinct values."""

    def prepared(self) -> Prepared:
        return Prepared(self.table, weights=self.weights)

    def __str__(self) -> str:
        size = len(self.table.pixels)
        if self.seed is None:
            return f"all {size:,} distinct values"
        return f"a sample of {size:,} pixels, drawn with seed {self.seed}"

    def scalars(self) -> dict[str, Any] | None:
        return None if self.seed is None else {"pixels": len(self.table.pixels), "seed": self.seed}


def head_of(image: Image | LargeImage) -> Image:
    return image.head if isinstance(image, LargeImage) else image


def is_countable(image: Image) -> bool:
    dtype = image.pixels.dtype
    return dtype.kind in "bui" and dtype.itemsize * image.bands <= _COUNTED_BYTES


def sample_size(image: Image) -> int:
    return min(SAMPLE_PIXELS, _SAMPLE_BYTES // (image.pixels.itemsize * image.bands))


def counted(image: Image | LargeImage) -> Pool:
    """The values of a countable image, with their pixels. They may repeat, until `merged`."""
    if isinstance(image, LargeImage):
        return merged(pool for _, pool in image.each(lambda at: counted(image.part(at))))
    if lacks_data(image):
        return Pool(_table(image, image.pixels.reshape(-1, image.bands)[:0]), np.zeros(0), None)
    points = image.reduce().points
    return Pool(_table(image, points.rows.astype(image.pixels.dtype)), points.weights, None)


def merged(pools: Iterable[Pool]) -> Pool:
    """Counted pools of one kind of image."""
    counts = None
    for pool in pools:
        like, dtype = pool.table, pool.table.pixels.dtype
        # Keys rise with the values, which is the order that kernels on one band like best.
        shifts = 8 * dtype.itemsize * np.arange(like.bands)[::-1]
        least, mask = np.iinfo(dtype).min if dtype.kind == "i" else 0, 256**dtype.itemsize - 1
        counts = np.zeros(256 ** (dtype.itemsize * like.bands)) if counts is None else counts
        bands = like.pixels.reshape(-1, like.bands).T
        keys = sum(
            (b.astype(np.int32) - least) << int(s) for b, s in zip(bands, shifts, strict=True)
        )
        np.add.at(counts, keys, pool.weights)  # type: ignore[arg-type]
    if counts is None or not len(used := np.flatnonzero(counts).astype(np.int32)):
        raise all_masked()
    rows = np.stack([((used >> int(s) & mask) + least).astype(dtype) for s in shifts], axis=-1)
    return Pool(_table(like, rows), counts[used], None)


def thinned(pool: Pool, seed: int) -> Pool:
    """A sample of the counted pixels, if their values are too many to fit on within the memory."""
    if pool.weights is None or len(pool.weights) <= _MOST_DISTINCT:
        return pool
    ends = pool.weights.cumsum()
    drawn = np.sort(np.random.default_rng(seed).integers(int(ends[-1]), size=SAMPLE_PIXELS))
    return Pool(
        _table(pool.table, pool.table.pixels[ends.searchsorted(drawn, "right")]), None, seed
    )


def sampled(image: Image | LargeImage, size: int, seed: int, stream: int = 0) -> tuple[Pool, float]:
    """`size` pixels that have data, at random, and about how many such there are in all."""
    total = math.prod(image.grid)
    rate = min((2 * size + 100) / total, 1)
    rows = _drawn(image, rate, (seed, stream))
    # Much of the image is empty. Each new rate aims above the size, so a third pass is rare.
    while len(rows) < size and rate < 1:
        rate = min(rate * 2 * (size + 3) / (len(rows) + 3), 1)
        rows = _drawn(image, rate, (seed, stream))
    if not len(rows):
        raise all_masked()
    rng = np.random.default_rng([seed, stream])
    kept = np.ones(len(rows), bool)
    kept[rng.choice(len(rows), max(len(rows) - size, 0), replace=False, shuffle=False)] = False
    return Pool(_table(head_of(image), rows.compress(kept, axis=0)), None, seed), len(rows) / rate


def _drawn(image: Image | LargeImage, rate: float, key: tuple[int, int]) -> Array:
    """Each pixel that has data, with this chance.

    Each square of a tile's size draws for itself, so the sample is the same however a file is cut.
    """
    if isinstance(image, Image):
        places = _places(key, math.prod(image.grid), rate)
        places = places if image.valid is None else places[image.valid.reshape(-1)[places]]
        return image.pixels.reshape(-1, image.bands).take(places, axis=0)

    def draw(window: Window) -> dict[tuple[int, int], Array]:
        (height, width), first = shape_of(window), [side.start for side in window]
        corners, picks = [], []
        for top, left in product(range(0, height, TILE), range(0, width, TILE)):
            corners.append((first[0] + top, first[1] + left))
            across = min(TILE, width - left)
            places = _places((*key, *corners[-1]), min(TILE, height - top) * across, rate)
            picks.append(places + places // across * (width - across) + (top * width + left))
        if not (ends := np.cumsum(list(map(len, picks))))[-1]:
            return {}
        part = image.part(window, methodcaller("listed", np.concatenate(picks)))
        valid = part.mask()
        rows = part.pixels.reshape(-1, part.bands).compress(valid, axis=0)
        return dict(
            zip(corners, np.split(rows, np.append(0, valid.cumsum())[ends[:-1]]), strict=True)
        )

    squares = {corner: rows for _, found in image.each(draw) for corner, rows in found.items()}
    nothing = image.head.pixels.reshape(1, -1)[:0]
    return np.concatenate([nothing, *(squares[corner] for corner in sorted(squares))])


def _places(key: tuple[int, ...], total: int, rate: float) -> Array:
    """Each place below `total` with this chance: by the gaps between them, not one by one."""
    rng, expected = np.random.default_rng(key), total * rate
    places = rng.geometric(rate, int(expected + 8 * math.sqrt(expected) + 8)).cumsum() - 1
    return np.asarray(places[: places.searchsorted(total)])


def joined(samples: list[tuple[Pool, float]]) -> Pool:
    """The samples of several images, weighted so that each of their pixels counts the same."""
    tables = [pool.table.pixels for pool, _ in samples]
    sizes = np.array(list(map(len, tables)))
    weights = np.repeat([pixels for _, pixels in samples] / sizes, sizes)
    first = samples[0][0]
    return Pool(replace(first.table, pixels=np.concatenate(tables)), weights, first.seed)


def _table(like: Image, rows: Array) -> Image:
    pixels = rows.reshape(-1, like.bands) if like.bands > 1 else rows.reshape(-1)
    return replace(
        like, pixels=pixels, axes="bands" if like.bands > 1 else "grey", valid=None, frame=None
    )
