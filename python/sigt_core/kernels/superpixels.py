"""Superpixels, and the means of a label map's regions. A negative label marks a masked pixel."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sigt_core import _native
from sigt_core.kernels.arrays import Array, Floats, Mask, as_samples, as_volume, native, to_array
from sigt_core.kernels.smoothing import grid_of_bands, mask_of
from sigt_core.support.errors import DataError
from sigt_core.support.limits import whole_number

# How many samples the centres are fitted to along a superpixel's side, by the number of axes.
_SAMPLES_PER_SIDE = {1: 32, 2: 6, 3: 4}


def slic(
    values: ArrayLike,
    count: int,
    *,
    compactness: float = 10,
    iterations: int = 5,
    mask: Mask | None = None,
    spacing: Sequence[float] | None = None,
    srgb: bool = False,
) -> Array:
    """Cuts a picture or a volume into connected superpixels of like values.

    Parameters
    ----------
    values : array_like
        A grid of up to three axes x bands, on any scale, and finite where there is data.
    count : int
        About how many to make.
    compactness : float, optional
        Higher is squarer. At 10, a step of a superpixel's side counts as much as the typical
        deviation of the values within one.
    iterations : int, optional
        How often the centres move.
    mask : ndarray of bool, optional
        Where there is data.
    spacing : sequence of float, optional
        A pixel's side along each axis.
    srgb : bool, optional
        Takes three bands for sRGB, whose largest value is white, and measures in CIELAB.

    Returns
    -------
    ndarray of int32
        The grid's labels, from 0 in the order of their first pixels, and -1 where masked.

    References
    ----------
    Achanta and others (2012).

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> kernels.slic(np.array([[0, 0, 0, 9, 9, 9, 9, 9]])[..., None], 2).tolist()
    [[0, 0, 0, 1, 1, 1, 1, 1]]
    """
    values = grid_of_bands(values)
    shape = values.shape[:-1]
    mask = mask_of(mask, shape)
    grid, sides = as_volume(shape), as_sides(spacing, len(shape))
    if not 0 < compactness < math.inf:
        raise DataError(f"the compactness must be a positive number, not {compactness}")
    pixels = math.prod(grid) if mask is None else int(np.count_nonzero(mask))
    count = min(whole_number("count", count, 1, 2**62), pixels)
    labels = np.empty(shape, np.int32)
    if count == pixels:
        labels[...] = -1
        labels[np.ones(shape, bool) if mask is None else mask] = np.arange(count)
        return labels
    if mask is None:
        cells = _cells(grid, sides, count)
    else:
        cells = _cells_over(mask.reshape(grid), sides, count)
    steps = np.divide(grid, cells)
    axes = max(1, int((steps >= 2).sum()))
    # A thin mask fills little of its cells, which must then be sampled more densely.
    filled = min(1, pixels / count / steps.prod())
    strides = np.maximum(steps * filled / _SAMPLES_PER_SIDE[axes], 1).astype(int)
    side = (steps * sides)[steps >= min(2, steps.max())].max()
    weights = np.minimum(compactness / 10 * sides / side, 1e4)
    iterations = whole_number("iterations", iterations, 0, 10_000)
    plan = (
        grid,
        cells,
        strides.tolist(),
        weights.tolist(),
        iterations,
        math.ceil(pixels / count / 4),
    )
    _native.slic(*_reading(values, mask, srgb), mask, plan, labels)
    return labels


def region_means(values: ArrayLike, labels: Array) -> tuple[Floats, Array]:
    """The mean values and the size of each region of a label map.

    Parameters
    ----------
    values : array_like
        The labels' shape x bands.
    labels : ndarray
        Integers from 0. Pixels with a negative one are left out.

    Returns
    -------
    means : ndarray
        Labels x bands; 0 for a label that no pixel has.
    sizes : ndarray
        Each label's pixels.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> means, sizes = kernels.region_means([[1], [2], [7], [9]], np.array([0, 0, 1, -1]))
    >>> means.tolist(), sizes.tolist()
    ([[1.5], [7.0]], [2, 1])
    """
    values, (labels, count) = to_array(values), as_regions(labels)
    if values.shape[:-1] != labels.shape or not values.size:
        raise DataError("the values must have the labels' shape, and then their bands")
    sums = _native.region_sums(as_samples(values), labels, count).reshape(-1, values.shape[-1] + 1)
    return sums[:, :-1] / np.maximum(sums[:, -1:], 1), sums[:, -1].astype(np.int64)


def as_regions(labels: Array) -> tuple[Array, int]:
    """The labels as the kernels take them, and one more than the highest."""
    labels = to_array(labels)
    count = int(labels.max(initial=0)) + 1 if labels.dtype.kind in "bui" else math.inf
    if count > min(labels.size + 2**16, 2**31):
        raise DataError("the labels must be integers that count the regions from 0")
    return native(labels, np.int32), int(count)


def as_sides(spacing: Sequence[float] | None, axes: int) -> Floats:
    """A pixel's sides, as those of a voxel."""
    sides = np.ones(3)
    if spacing is not None:
        if len(spacing) != axes or not all(0 < side < math.inf for side in spacing):
            raise DataError(f"the spacing must be {axes} positive sides, not {spacing}")
        sides[-axes:] = spacing
    return sides


def _reading(
    values: Array, mask: Mask | None, srgb: bool
) -> tuple[Array, float | tuple[list[float], float]]:
    """The values, and how the kernel is to read them: by their white, or by an origin and a gain
    that keep single precision from overflowing or losing their differences.
    """
    rows = values.reshape(-1, values.shape[-1])
    has_data = True if mask is None else mask[..., None]
    if srgb:
        if values.shape[-1] != 3:
            raise DataError(f"sRGB has three bands, not {values.shape[-1]}")
        white = float(values.max(where=has_data, initial=0)) or 1.0
        if values.dtype.kind == "u":
            return values, white
        levels = np.zeros(values.shape, np.float32)
        np.divide(values, white, out=levels, where=has_data, casting="unsafe")
        return (levels.clip(0, 1, out=levels) * 65535 + 0.5).astype(np.uint16), 65535.0
    indices = range(len(rows)) if mask is None else np.flatnonzero(mask)
    sample = rows[indices[:: 1 + len(indices) // 251]].astype(np.float64)
    origin = np.sort(sample, axis=0)[len(sample) // 2]
    spread = np.abs(sample - origin).max() or np.abs(values - origin).max(where=has_data, initial=0)
    return values, (origin.tolist(), 1 / max(float(spread), 1e-300) if spread else 1.0)


def _cells(grid: Sequence[int], sides: Floats, count: float) -> list[int]:
    """How many boxes to cut each axis into, for about `count` that are nearly cubes."""
    lengths, cells = np.multiply(grid, sides), [0, 0, 0]
    while axes := [axis for axis in range(3) if not cells[axis]]:
        side = (lengths[axes].prod() / count) ** (1 / len(axes))
        # First an axis that is shorter than a box, or whose pixels are longer; else the shortest.
        axis = min(axes, key=lambda a: (lengths[a] > side, sides[a] < side, lengths[a]))
        cells[axis] = min(max(round(lengths[axis] / side), 1), grid[axis])
        count /= cells[axis]
    return cells


def _cells_over(mask: Mask, sides: Floats, count: int) -> list[int]:
    """As `_cells`, but only the boxes that hold data count."""
    wanted = count * mask.size / np.count_nonzero(mask)
    for _ in range(6):
        cells, occupied = _cells(mask.shape, sides, wanted), mask
        for axis, (length, parts) in enumerate(zip(mask.shape, cells, strict=True)):
            starts = -(-np.arange(parts) * length // parts)
            occupied = (
                np.logical_or.reduceat(occupied, starts, axis) if parts < length else occupied
            )
        if (excess := np.count_nonzero(occupied) / count) < 1.2:
            break
        wanted /= excess**1.5
    return cells
