"""The table of pixels that stands for a large raster, or for many images, in a fit.

It holds every distinct value with its count where there is room for that, and else a sample.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from operator import methodcaller

import numpy as np

from sigt_core.clustering.features import Features
from sigt_core.clustering.source import Sample, Source
from sigt_core.images.image import Image, all_masked, lacks_data
from sigt_core.images.windows import TILE, Window, shape_of
from sigt_core.kernels.arrays import Array, Mask
from sigt_core.support.errors import about

Key = tuple[int, int]
"""The seed, and the image's number."""
Squares = dict[tuple[int, int], Array]
"""Rows that were drawn, by the corner of their square."""

_SAMPLE_PIXELS = 1_000_000
_SAMPLE_BYTES = 2**26
# Up to so many bytes a pixel, every possible value has room for a count.
_COUNTED_BYTES = 3
_MOST_DISTINCT = 4_000_000


def features_of(source: Source, sample: Sample, seed: int) -> Features:
    """What to fit on: the image if it is held, and otherwise a table."""
    if source.is_held:
        return Features(source.image)
    with about(source.name):
        if sample is None and is_countable(source.image):
            return thinned(counted(source), seed)
        size = sample if isinstance(sample, int) else sample_size(source.image)
        return sampled(source, size, seed)[0]


def describe_table(table: Features) -> str:
    size = len(table.image.pixels)
    if table.sample_seed is None:
        return f"all {size:,} {'distinct values' if table.values is None else 'superpixels'}"
    return f"a sample of {size:,} pixels, drawn with seed {table.sample_seed}"


def sample_scalars(table: Features) -> dict[str, int] | None:
    seed = table.sample_seed
    return None if seed is None else {"pixels": len(table.image.pixels), "seed": seed}


def is_countable(image: Image) -> bool:
    dtype = image.pixels.dtype
    return dtype.kind in "bui" and dtype.itemsize * image.bands <= _COUNTED_BYTES


def sample_size(image: Image, features: int = 0) -> int:
    pixel_bytes = max(image.pixels.itemsize * image.bands, 4 * features)
    return min(_SAMPLE_PIXELS, _SAMPLE_BYTES // pixel_bytes)


def counted(source: Source) -> Features:
    """The values of a countable image, with their pixels. They may repeat, until `merged`."""

    def count(window: Window) -> Features:
        image = source.read(window)
        if lacks_data(image):
            return Features(table_of(image, image.pixels.reshape(-1, image.bands)[:0]), np.zeros(0))
        points = image.reduce().points
        return Features(table_of(image, points.rows.astype(image.pixels.dtype)), points.weights)

    tables = (table for _, table in source.map(count))
    return next(tables) if source.is_held else merged(tables)


def merged(tables: Iterable[Features]) -> Features:
    """Adds up counted tables of one kind of image."""
    counts = np.zeros(0)
    for table in tables:
        image, dtype = table.image, table.image.pixels.dtype
        # Keys rise with the values, which is the order that kernels on one band like best.
        shifts = (8 * dtype.itemsize * np.arange(image.bands)[::-1]).tolist()
        least = np.iinfo(dtype).min if dtype.kind == "i" else 0
        if not len(counts):
            counts = np.zeros(256 ** (dtype.itemsize * image.bands))
        bands = image.pixels.reshape(-1, image.bands).T
        keys = sum((b.astype(np.int32) - least) << s for b, s in zip(bands, shifts, strict=True))
        assert table.weights is not None
        np.add.at(counts, keys, table.weights)
    keys = np.flatnonzero(counts).astype(np.int32)
    if not len(keys):
        raise all_masked()
    one_band = 256**dtype.itemsize - 1
    rows = np.stack([((keys >> s & one_band) + least).astype(dtype) for s in shifts], axis=-1)
    return Features(table_of(image, rows), counts[keys])


def thinned(table: Features, seed: int) -> Features:
    """A sample of the counted pixels, if their values are too many to fit on within the memory."""
    if table.weights is None or len(table.weights) <= _MOST_DISTINCT:
        return table
    ends = table.weights.cumsum()
    drawn = np.sort(np.random.default_rng(seed).integers(int(ends[-1]), size=_SAMPLE_PIXELS))
    rows = table.image.pixels[ends.searchsorted(drawn, "right")]
    return Features(table_of(table.image, rows), sample_seed=seed)


def sampled(source: Source, size: int, seed: int, stream: int = 0) -> tuple[Features, float]:
    """`size` pixels that have data, at random, and about how many such there are in all."""
    rows, pixels = drawn_rows(partial(_drawn, source), source.grid, size, (seed, stream))
    return Features(table_of(source.image, rows), sample_seed=seed), pixels


def drawn_rows(
    draw: Callable[[float, Key], list[Array]], grid: tuple[int, ...], size: int, key: Key
) -> tuple[Array, float]:
    """As `sampled`. `draw` gives rows for the pixels that have data, each with some chance."""
    rate = min((2 * size + 100) / math.prod(grid), 1)
    count = sum(map(len, parts := draw(rate, key)))
    # Much of the image is empty. Each new rate aims above the size, so a third pass is rare.
    while count < size and rate < 1:
        rate = min(rate * 2 * (size + 3) / (count + 3), 1)
        count = sum(map(len, parts := draw(rate, key)))
    if not count:
        raise all_masked()
    rng = np.random.default_rng(list(key))
    stays = np.ones(count, bool)
    stays[rng.choice(count, max(count - size, 0), replace=False, shuffle=False)] = False
    rows = np.concatenate(parts)
    parts.clear()
    return rows.compress(stays, axis=0), count / rate


def _drawn(source: Source, rate: float, key: Key) -> list[Array]:
    image = source.image
    if source.is_held:
        return [image.pixels.reshape(-1, image.bands).take(places_in(image, rate, key), axis=0)]

    def take(window: Window, places: Array) -> tuple[Array, Mask]:
        part = source.read(window, methodcaller("listed", places))
        return part.pixels.reshape(-1, part.bands), part.mask()

    drawn = source.map(lambda window: by_square(window, rate, key, partial(take, window)))
    return in_order(squares for _, squares in drawn)


def places_in(image: Image, rate: float, key: Key) -> Array:
    """Each pixel that has data, with this chance."""
    places = _places(key, math.prod(image.grid), rate)
    return places if image.valid is None else places[image.valid.reshape(-1)[places]]


def by_square(
    window: Window, rate: float, key: Key, take: Callable[[Array], tuple[Array, Mask]]
) -> Squares:
    """Each square of a tile's size draws for itself, so the sample is the same however a file is
    cut. `take` gives a row for some places in the window, and which of them have data.
    """
    height, width = shape_of(window)
    corners, picks = [], []
    for top, left in product(range(0, height, TILE), range(0, width, TILE)):
        corners.append((window[0].start + top, window[1].start + left))
        across = min(TILE, width - left)
        places = _places((*key, *corners[-1]), min(TILE, height - top) * across, rate)
        picks.append(places + places // across * (width - across) + (top * width + left))
    ends = np.cumsum(list(map(len, picks)))
    if not ends[-1]:
        return {}
    rows, valid = take(np.concatenate(picks))
    parts = np.split(rows.compress(valid, axis=0), np.append(0, valid.cumsum())[ends[:-1]])
    return dict(zip(corners, parts, strict=True))


def in_order(drawn: Iterable[Squares]) -> list[Array]:
    squares = {corner: rows for some in drawn for corner, rows in some.items()}
    return [squares[corner] for corner in sorted(squares)]


def _places(key: tuple[int, ...], total: int, rate: float) -> Array:
    """Each place below `total` with this chance: by the gaps between them, not one by one."""
    expected = total * rate
    gaps = np.random.default_rng(key).geometric(rate, int(expected + 8 * math.sqrt(expected) + 8))
    places = gaps.cumsum() - 1
    return np.asarray(places[: places.searchsorted(total)])


def joined(samples: Sequence[Features]) -> Features:
    """The weighted samples of several images as one."""
    rows = np.concatenate([sample.image.pixels for sample in samples])
    weights = np.concatenate([np.asarray(sample.weights) for sample in samples])
    first = samples[0]
    values = (
        None if first.values is None else np.concatenate([np.asarray(s.values) for s in samples])
    )
    return replace(first, image=replace(first.image, pixels=rows), weights=weights, values=values)


def table_of(like: Image, rows: Array) -> Image:
    if like.bands == 1:
        return replace(like, pixels=rows.reshape(-1), axes="grey", valid=None, frame=None)
    return replace(like, pixels=rows.reshape(-1, like.bands), axes="bands", valid=None, frame=None)
