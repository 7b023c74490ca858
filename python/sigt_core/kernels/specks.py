"""Merges a label map's small regions into their neighbours."""

from collections.abc import Iterable, Iterator

import numpy as np

from sigt_core import _native
from sigt_core.kernels.arrays import Array, as_volume

_MAX_SPECK_ROWS = 1024
"""When merging by strips, a region of more rows than this stays, however few pixels it has."""


def _round_sizes(min_size: int) -> list[int]:
    """Doubling size limits: tiny specks merge first, and may lift a larger one over the limit."""
    return [min(2**power, min_size) for power in range(1, (min_size - 1).bit_length() + 1)]


def without_specks(labels: Array, min_size: int) -> Array:
    """Each region of under `min_size` pixels takes the label that it has the longest border with.

    Pixels touch by their sides. The label 0 takes no part, so a speck within it stays.
    """
    merged, grid = labels.copy(), as_volume(labels.shape)
    for size in _round_sizes(min_size):
        _native.merge_specks(merged, grid, size, (0, grid[0] * grid[1]), False)
    return merged


def strips_without_specks(strips: Iterable[Array], min_size: int) -> Iterable[Array]:
    """As `without_specks`, on strips of whole rows. The strips that come out have other heights."""
    for size in _round_sizes(min_size):
        strips = _merge_round(strips, size)
    return strips


def _merge_round(strips: Iterable[Array], min_size: int) -> Iterator[Array]:
    buffered: list[Array] = []
    # The last finished row stays in the buffer, as regions below it may continue those in it.
    done_rows = 0
    lookahead = min(min_size, _MAX_SPECK_ROWS + 1)

    def flush(continues_below: bool) -> Array:
        nonlocal done_rows
        rows = np.concatenate(buffered)
        first = done_rows
        end = len(rows) - lookahead if continues_below else len(rows)
        _native.merge_specks(rows, (1, *rows.shape), min_size, (first, end), continues_below)
        buffered[:] = [rows[end - 1 :].copy()]
        done_rows = 1
        return rows[first:end]

    for strip in strips:
        buffered.append(strip)
        del strip
        if sum(map(len, buffered)) > done_rows + lookahead:
            yield flush(True)
    yield flush(False)
