"""One image from several files, as satellites deliver their bands and scanners their channels."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from sigt_core.images.frame import axis_order, placement
from sigt_core.images.raster import Raster, intersect_masks
from sigt_core.images.regrid import Regridded, grid_text
from sigt_core.images.scans import transposed
from sigt_core.images.windows import Held, Window, Windows
from sigt_core.support.errors import DataError, about


class Stack(Windows):
    """It has data where each of its files does. With `resample`, the finest grid wins."""

    def __init__(self, parts: Sequence[Windows], source: str | None, *, resample: bool) -> None:
        self._source, self._files = source, tuple(p.head.source for p in parts if p.head.source)
        finest = min(parts, key=partial(_coarseness, parts[0])) if resample else parts[0]
        self.grid, self._frame, self.block = finest.grid, finest.head.frame, finest.block
        self._parts = [_on_grid(part, finest, resample=resample) for part in parts]
        self.head = self._joined([part.head for part in self._parts])

    @contextmanager
    def opened(self) -> Iterator[None]:
        with ExitStack() as stack:
            for part in self._parts:
                stack.enter_context(part.opened())
            yield

    def read(self, window: Window) -> Raster:
        return self._joined([part.read(window) for part in self._parts])

    def _joined(self, parts: Sequence[Raster]) -> Raster:
        parts = [part.in_colour() for part in parts]
        values = np.concatenate([p.values.reshape(*p.grid, -1) for p in parts], axis=-1)
        joined = Raster(values, "bands", frame=self._frame, source=self._source, files=self._files)
        if all(part.bits for part in parts):
            joined.bits = max(part.bits or 0 for part in parts)
        # A byte that stands for no data is often a real value too, so all bands must agree on it.
        is_shared = values.itemsize == 1 and all(part.nodata is not None for part in parts)
        if is_shared:
            joined.nodata = np.concatenate([np.resize(p.nodata, p.bands) for p in parts])  # type: ignore[arg-type]
        if any(part.scaling is not None for part in parts):
            plain = np.array([[1.0], [0.0]])
            joined.scaling = np.hstack(
                [plain.repeat(p.bands, 1) if p.scaling is None else p.scaling for p in parts]
            )
        first = 0
        for part in parts:
            alone = replace(part, nodata=None) if is_shared else part
            joined.valid = intersect_masks(joined.valid, alone.has_data())
            joined.bad_bands += tuple(first + band for band in part.bad_bands)
            first += part.bands
        return joined


def _coarseness(first: Windows, part: Windows) -> float:
    """Pixels are compared in the first file's system; one in another system never wins."""
    frame, crs = part.head.frame, first.head.frame and first.head.frame.crs
    if frame is None or frame.affine is None:
        return 1 / math.prod(part.grid)
    return float(f"{abs(np.linalg.det(frame.affine)):.6g}") if frame.crs == crs else math.inf


def _on_grid(part: Windows, target: Windows, *, resample: bool) -> Windows:
    part_frame, frame = part.head.frame, target.head.frame
    if part_frame and frame and (order := axis_order(part_frame, part.grid, frame, target.grid)):
        turned = part.whole().moved(partial(transposed, order=order))
        part_frame = part_frame.reordered(order)
        part = Held(replace(turned, frame=part_frame))
    try:
        place = part_frame and frame and placement(part_frame, part.grid, frame, target.grid)
        if not place and part.grid == target.grid:
            return part
        if place and part_frame and part_frame.is_scan and part.head.bands == 1:
            scan = part.whole()
            valid = intersect_masks(scan.valid, np.ones(part.grid, bool))
            return Held(replace(scan, valid=valid, frame=frame).moved(place))
    except DataError:
        pass
    grids = "; ".join(
        f"{band.head.source or 'one'} has {grid_text(band)}" for band in (target, part)
    )
    with about(f"the bands lie on different grids ({grids})"):
        moved = Regridded(part, target.grid, frame)
        if not resample:
            raise DataError("add --resample to bring them all to the finest")
    return moved
