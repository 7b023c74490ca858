"""Between a scan's file, whose axes are (i, j, k) with i along a row, and our arrays."""

from dataclasses import replace

import numpy as np

from sigt_core.images.frame import Frame, padded
from sigt_core.images.raster import Raster
from sigt_core.kernels.arrays import Array, Floats

LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
"""ITK's and DICOM's x and y point left and back; NIfTI's and ours point right and forward."""
NO_SIZE = "pixels"
"""Marks our files whose spacing of 1 is there only because the format must have one."""


def from_file_order(raster: Raster, frame: Frame) -> Raster:
    """A volume keeps the file's axes. A single slice is a picture, and has its rows first."""
    grid, axes = raster.grid, list(range(len(raster.grid)))
    frame = replace(frame, file_axes=tuple(axes))
    flat = [axis for axis in axes if grid[axis] == 1][-1:] if len(grid) == 3 else []
    if len(plane := [axis for axis in axes if axis not in flat]) != 2:
        return replace(raster, frame=frame)
    order = [*(plane if frame.is_array else plane[::-1]), *flat]
    turned = raster.moved(lambda array: transposed(array, order))
    return replace(turned.at(np.s_[:, :, 0]) if flat else turned, frame=frame.reordered(order))


def to_file_order(raster: Raster, frame: Frame) -> tuple[Array, Floats]:
    """The values, and their affine. Without a place, they lie where ITK would put them."""
    grid = padded(raster.grid, len(frame.file_axes))
    values = raster.values.reshape(*grid, *raster.values.shape[len(raster.grid) :])
    order = np.argsort(frame.file_axes).tolist()
    if frame.affine is not None:
        return transposed(values, order), np.asarray(frame.reordered(order).affine)
    sides, affine = np.ones(3), np.eye(4) if frame.is_array else LPS.copy()
    sides[: len(raster.grid)] = frame.spacing(len(raster.grid)) or 1
    affine[:, : len(order)] *= sides[order]
    return transposed(values, order), affine


def transposed(array: Array, order: list[int]) -> Array:
    """Any further axes stay last."""
    return array.transpose(*order, *range(len(order), array.ndim))
