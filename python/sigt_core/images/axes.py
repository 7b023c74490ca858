"""Which axis holds the bands: what the user says, then the file, then the shapes."""

from dataclasses import replace
from typing import Literal

import numpy as np

from sigt_core.images.raster import Raster, all_bands
from sigt_core.support.errors import DataError
from sigt_core.support.limits import check_values, shape_text, whole_number

ChannelAxis = int | Literal["auto"] | None
Shape = tuple[int, ...]

# A last axis this short is taken for colours: nobody scans a volume of four slices.
_FEW_BANDS = 4
# As many as a multispectral sensor has.
_SEVERAL_BANDS = 16


def with_axis(raster: Raster, axis: ChannelAxis) -> Raster:
    """The raster with its bands last, as far as `axis` or the file says where they are."""
    check_values(raster.values.shape)
    if axis != "auto" and _is_overruled(raster, axis):
        raster = _without_axes(raster)
    values, valid = raster.values, raster.valid
    if raster.axes != "bands":
        if axis == "auto":
            return raster
        if axis is None:
            return replace(raster, axes="grey")
        axis = whole_number("the channel axis", axis, -values.ndim, values.ndim - 1)
        if values.ndim < 2 or (raster.axes == "grey" and values.ndim == 2):
            return replace(raster, axes="grey")
        if (frame := raster.frame) and (axis := axis % values.ndim) != values.ndim - 1:
            is_stack = not frame.is_map and values.ndim == 3
            order = [*(other for other in range(3) if other != axis), axis]
            raster = replace(raster, frame=frame.reordered(order) if is_stack else None)
        values = np.moveaxis(values, axis, -1)
        valid = None if valid is None else all_bands(np.moveaxis(valid, axis, -1))
    if values.shape[-1] == 1:
        return replace(raster, values=values[..., 0], axes="grey", valid=valid)
    return replace(raster, values=values, axes="bands", valid=valid)


def _is_overruled(raster: Raster, axis: int | None) -> bool:
    if raster.axes != "bands" or raster.values.shape[-1] == 1:
        return False
    if axis is None:
        return True
    stored = raster.values if raster.stored is None else raster.stored
    side = stored.shape[whole_number("the channel axis", axis, -stored.ndim, stored.ndim - 1)]
    # A georeferenced file's bands are certain, so the user's axis never overrules them.
    is_map = raster.frame is not None and raster.frame.is_map
    return not is_map and side != raster.values.shape[-1] + (raster.opacity is not None)


def _without_axes(raster: Raster) -> Raster:
    values, valid = raster.stored, None
    if values is None:
        values, valid = raster.scaled(), raster.has_data()
        valid = None if valid is None else np.broadcast_to(valid[..., None], values.shape)
    known = {name: getattr(raster, name) for name in ("bits", "lossy", "source", "notes")}
    return Raster(values, valid=valid, **known)


def possible_band_axes(shape: Shape, grid: Shape) -> list[int]:
    """The axes whose removal turns `shape` into `grid`, ignoring axes of length 1."""
    wanted = squeezed(grid)
    return [
        axis
        for axis, side in enumerate(shape)
        if side > 1 and squeezed(shape[:axis] + shape[axis + 1 :]) == wanted
    ]


def squeezed(shape: Shape) -> Shape:
    return tuple(side for side in shape if side != 1)


def likely_axis(shape: Shape, grid: Shape | None, *, is_file: bool) -> int | None:
    """The band axis of an image that does not state it. `grid` is its reference's shape, if any."""
    if grid is not None:
        if squeezed(shape) == squeezed(grid):
            return None
        if (axes := possible_band_axes(shape, grid)) and (len(axes) == 1 or axes[0] > 0):
            return axes[-1]
    if len(shape) <= 2:
        return None
    if shape[-1] == 1 or shape[-1] <= _FEW_BANDS < min(shape[:-1]):
        return -1
    if is_file or has_unclear_axes(shape):
        raise unknown_axes(shape)
    return -1


def has_unclear_axes(shape: Shape) -> bool:
    """An array's last axis is taken for bands if it is short, or the odd one out in length."""
    *sides, last = shape or (1,)
    if len(sides) < 2 or last <= _FEW_BANDS or 0 in shape:
        return False
    shortest, longest = min(sides), max(sides)
    is_odd_one = max(last / longest, shortest / last) > longest / shortest
    return not (is_odd_one or last < min(shortest, _SEVERAL_BANDS + 1))


def unknown_axes(shape: Shape) -> DataError:
    return DataError(
        f"{shape_text(shape)} may be a volume, or an image with its bands first or last; add "
        "--channel-axis none, 0 or -1"
    )


def shape_mismatch(one: str, shape: Shape, other: str, grid: Shape) -> DataError:
    hint = "transpose one" if shape == grid[::-1] else "they must match"
    return DataError(f"{one} is {shape_text(shape)}, but {other} is {shape_text(grid)}; {hint}")
