"""Merges a label map's small regions into their neighbours."""

from collections.abc import Iterable, Iterator

import numpy as np

from sigt_core import _native
from sigt_core.kernels.arrays import Array

TALLEST_SPECK = 1024
"""In strips, a region of more rows than this is kept, however few pixels it has."""


def _rounds(least: int) -> list[int]:
    """Small specks go first, so that they swell a larger one before it is judged."""
    return [min(2**power, least) for power in range(1, (least - 1).bit_length() + 1)]


def without_specks(labels: Array, least: int) -> Array:
    """Each region of under `least` pixels takes the label with which it shares the longest border.

    Pixels touch by their sides. The label 0 takes no part, so a speck within it stays.
    """
    merged, grid = labels.copy(), (1, 1, *labels.shape)[-3:]
    for size in _rounds(least):
        _native.merge_specks(merged, grid, size, (0, grid[0] * grid[1]), False)
    return merged


def strips_without_specks(strips: Iterable[Array], least: int) -> Iterable[Array]:
    """The same for a picture that comes in strips of whole rows, and leaves in others."""
    for size in _rounds(least):
        strips = _round(strips, size)
    return strips


def _round(strips: Iterable[Array], least: int) -> Iterator[Array]:
    held: list[Array] = []
    # The last row that has left is kept, as the regions below may belong to those in it.
    settled, reach = 0, min(least, TALLEST_SPECK + 1)

    def leave(is_cut: bool) -> Array:
        nonlocal settled
        rows = np.concatenate(held)
        first, end = settled, len(rows) - reach * is_cut
        _native.merge_specks(rows, (1, *rows.shape), least, (first, end), is_cut)
        held[:], settled = [rows[end - 1 :].copy()], 1
        return rows[first:end]

    for strip in strips:
        held.append(strip)
        del strip
        if sum(map(len, held)) > settled + reach:
            yield leave(True)
    yield leave(False)
