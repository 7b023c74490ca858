"""Runs a step on a tile, and checks what it returns."""

import math
from dataclasses import replace

import numpy as np

from sigt_core import kernels
from sigt_core.clustering.steps import FittedStep, running
from sigt_core.images.image import Image
from sigt_core.kernels.arrays import Array, Mask, native, read_only
from sigt_core.kernels.tables import labels_in
from sigt_core.plugins.tile import Tile
from sigt_core.support.errors import ClustererError
from sigt_core.support.limits import check_size, shape_text

# How far a picture of features may be stretched out of its proportions.
_MOST_STRETCH = 1.25


def cleared(image: Image) -> Image:
    """Read-only, and with 0 where it is masked, so that no step can see what was there."""
    if image.valid is None:
        return replace(image, pixels=read_only(image.pixels))
    pixels = image.pixels.copy()
    pixels[~image.valid] = 0
    return replace(image, pixels=read_only(pixels), valid=read_only(image.valid))


def features_of_tile(fitted: FittedStep, tile: Tile) -> Array:
    """As a `Tile` holds them."""
    grid, valid = tile.grid, tile.valid
    with running(fitted.step):
        values = _with_features_last(fitted.step.transform_tile(tile, fitted.parameters), grid)
        check_size(grid, values.shape[-1])
        with np.errstate(over="ignore"):
            values = native(values, np.float32)
        # Before it is resized, while that is quick. What is masked may be anything.
        is_finite = _is_finite(values)
        if values.shape[:-1] != grid:
            values = kernels.resize(values, grid)
        if valid is not None:
            values = values if values.flags.writeable else values.copy()
            values[~valid] = 0
        if not (is_finite or _is_finite(values)):
            raise ClustererError("it returned NaN or infinity at pixels that have data")
    return read_only(values)


def _is_finite(values: Array) -> bool:
    return math.isfinite(values.min()) and math.isfinite(values.max())


def _with_features_last(answer: object, grid: tuple[int, ...]) -> Array:
    values = np.asarray(answer)
    shape = values.shape
    if values.dtype.kind not in "buif":
        kind = values.dtype if shape else type(answer).__name__
        raise ClustererError(f"it must return an array of real numbers, not {kind}")
    if values.size and values.ndim - len(grid) in (0, 1) and _covers(shape, grid):
        return values.reshape(*shape[: len(grid)], -1)
    if values.size and values.ndim in (1, 2) and len(values) == math.prod(grid):
        return values.reshape(*grid, -1)
    raise ClustererError(
        f"it returned the shape {shape_text(shape)}; return {shape_text(grid)} x features, with "
        "the features last, or a coarser grid of the same proportions"
    )


def _covers(shape: tuple[int, ...], grid: tuple[int, ...]) -> bool:
    """Whether an array can be the grid at some resolution, and not one with its axes mixed up.

    A square will do too, as many networks squeeze any picture into one.
    """
    cells = shape[: len(grid)]
    if cells == grid:
        return True
    if shape[1:] == grid or sorted(cells) == sorted(grid):
        return False
    (rows, columns), (height, width) = cells[-2:], grid[-2:]
    if rows == columns:
        return True
    # PyTorch has the features first, and their number may happen to suit the picture too.
    if len(shape) > len(grid) and _stretch(shape[-2:], grid[-2:]) < _stretch(cells[-2:], grid[-2:]):
        return False
    is_too_tall = (rows - 1) * width > _MOST_STRETCH * (columns + 1) * height
    is_too_wide = (columns - 1) * height > _MOST_STRETCH * (rows + 1) * width
    return not (is_too_tall or is_too_wide)


def _stretch(cells: tuple[int, ...], grid: tuple[int, ...]) -> float:
    return abs(math.log(cells[0] * grid[1] / (cells[1] * grid[0])))


def superpixels_of_tile(fitted: FittedStep, tile: Tile) -> Array:
    """As a `Tile` holds them."""
    with running(fitted.step):
        groups = np.asarray(fitted.step.superpixels(tile, fitted.parameters))
        if groups.shape != tile.grid or groups.dtype.kind not in "bui":
            raise ClustererError(
                f"it returned {shape_text(groups.shape)} of {groups.dtype}; return a whole number "
                f"for each of the {shape_text(tile.grid)} pixels"
            )
    return read_only(_numbered_from_1(native(groups), tile.valid))


def _numbered_from_1(groups: Array, valid: Mask | None) -> Array:
    used = labels_in(groups, valid)
    if used[-1] - used[0] + 1 != len(used):
        groups = used.searchsorted(groups).astype(np.uint32) + np.uint32(1)
    elif groups.dtype != np.uint32 or used[0] != 1:
        groups = np.add(groups, (1 - int(used[0])) % 2**32, dtype=np.uint32, casting="unsafe")
    return groups if valid is None else groups * valid
