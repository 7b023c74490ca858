"""Brings a raster onto another grid, where each pixel takes the value under its centre."""

from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

import numpy as np

from sigt_core.images.axes import shape_mismatch
from sigt_core.images.frame import Frame, is_same_crs, placement
from sigt_core.images.pixel_size import interpolate_bilinear, lattice_nodes, reproject_positions
from sigt_core.images.raster import Raster, intersect_masks
from sigt_core.images.windows import Window, Windows
from sigt_core.kernels.arrays import Array, Floats
from sigt_core.support.errors import DataError, about
from sigt_core.support.limits import shape_text

# Between places this many pixels apart, a change of projection is as good as straight.
_NODE_STEP = 16


class Regridded(Windows):
    """Maps go by their places, and other pictures are stretched to the grid's size."""

    def __init__(self, source: Windows, grid: tuple[int, ...], frame: Frame | None) -> None:
        self._source, self._frame, self.grid = source, frame, grid
        self.head = replace(source.head, frame=frame)
        source_frame = source.head.frame
        is_placed = [side is not None and side.affine is not None for side in (source_frame, frame)]
        is_scan = any(side and side.is_scan for side in (source_frame, frame))
        if len(grid) != 2 or len(source.grid) != 2 or is_scan or is_placed[0] != is_placed[1]:
            raise DataError(
                "only two maps or two plain pictures can be resampled; name the bands alone"
            )
        self._moves: Array | None = np.diag([*np.divide(source.grid, grid)[::-1], 1])
        if source_frame and frame and source_frame.affine is not None and frame.affine is not None:
            theirs, ours = source_frame.crs, frame.crs
            is_same = not (theirs and ours) or is_same_crs(theirs, ours)
            self._moves = np.linalg.solve(source_frame.affine, frame.affine) if is_same else None

    def opened(self) -> AbstractContextManager[object]:
        return self._source.opened()

    def read(self, window: Window) -> Raster:
        window = window or tuple(slice(0, side) for side in self.grid)
        places, inside, cut = [], np.ones((1, 1), bool), []
        for exact, side in zip(self._places(window), self._source.grid, strict=True):
            inside = inside & (exact >= 0) & (exact < side)
            place = np.nan_to_num(exact).clip(0, side - 1).astype(np.intp)
            cut.append(slice(int(place.min()), int(place.max()) + 1))
            places.append(place - cut[-1].start)
        part = self._source.read(tuple(cut)).moved(lambda array: _taken(array, *places))
        valid = intersect_masks(part.valid, None if inside.all() else np.asarray(inside))
        return replace(part, valid=valid, frame=self._frame)

    def _places(self, window: Window) -> tuple[Floats, Floats]:
        """The source's row and column of each pixel's centre, as arrays that broadcast."""
        rows, columns = (np.arange(side.start, side.stop) + 0.5 for side in window)
        if self._moves is not None:
            (a, b, c), (d, e, f) = self._moves[:2]
            down, across = e * rows[:, None] + f, a * columns[None] + c
            return down + d * columns if d else down, across + b * rows[:, None] if b else across
        source_frame, frame = self._source.head.frame, self._frame
        assert frame is not None
        assert source_frame is not None
        assert source_frame.affine is not None
        nodes = [
            lattice_nodes(axis[0], axis[-1], len(axis) // _NODE_STEP) for axis in (rows, columns)
        ]
        x, y, _ = reproject_positions(frame, np.meshgrid(*nodes, indexing="ij"), source_frame.crs)
        to_source = np.linalg.inv(source_frame.affine)[:2]
        across, down = np.tensordot(to_source, [x, y, np.ones_like(x)], 1)
        interpolated = partial(interpolate_bilinear, nodes=nodes, rows=rows, columns=columns)
        return interpolated(down), interpolated(across)


def _taken(array: Array, rows: Array, columns: Array) -> Array:
    if rows.shape[1] > 1 or columns.shape[0] > 1:
        return np.asarray(array[rows, columns])
    return np.asarray(array.take(rows[:, 0], axis=0).take(columns[0], axis=1))


def on_lattice(
    source: Windows, role: str, grid: tuple[int, ...], frame: Frame | None, other: str
) -> Windows:
    """As `LabelMap.on_grid`: flipped and cropped, but never resampled."""
    source_frame = source.head.frame
    named = f"{role} {source.head.source or ''}".strip()
    with about(f"{named} and {other}"):
        if source_frame and frame and placement(source_frame, source.grid, frame, grid):
            return Regridded(source, grid, frame)
    if source.grid != grid:
        raise shape_mismatch(named, source.grid, other, grid)
    return source


def grid_text(source: Windows) -> str:
    frame, text = source.head.frame, f"{shape_text(source.grid)} pixels"
    if frame is None or frame.affine is None:
        return text
    sides = " x ".join(f"{side:g}" for side in frame.spacing(len(source.grid)) or ())
    corner = ", ".join(f"{value:.10g}" for value in frame.affine[:-1, -1])
    return f"{text} of {sides} from ({corner})" + (f" in {frame.crs}" if frame.crs else "")
