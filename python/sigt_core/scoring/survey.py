"""What a map says at some points, and how much of it each label covers."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sigt_core.images.frame import Frame
from sigt_core.images.labels import LabelMap, as_labels
from sigt_core.images.pixel_size import PixelSize
from sigt_core.images.raster import intersect_masks
from sigt_core.images.roles import inside_of
from sigt_core.images.windows import WHOLE, Window, Windows, shape_of
from sigt_core.kernels.arrays import Array, Floats, Mask, native
from sigt_core.kernels.tables import Table, labels_in
from sigt_core.scoring.counts import Counts
from sigt_core.support.errors import DataError

Places = tuple[Array, ...]


@dataclass
class Survey:
    at_points: Array
    """The map's label at each point."""
    covered: Mask
    """Whether the map has data at each point."""
    inside: Mask
    """Whether the mask holds each point."""
    pixel_areas: Floats
    """Of the pixel at each point."""
    labels: Array
    """All of the map's, rising."""
    areas: dict[int, float]
    """Of each label, within the mask."""
    unit: str

    @property
    def area(self) -> float:
        return sum(self.areas.values())

    def only(self, chosen: Mask) -> Self:
        by_point = ("at_points", "covered", "inside", "pixel_areas")
        return replace(self, **{name: getattr(self, name)[chosen] for name in by_point})


def survey(result: LabelMap, mask: Mask | None, places: Places) -> Survey:
    return _gathered([(WHOLE, (result, mask))], result.frame, result.shape, places)


def survey_windows(
    result: Windows, mask: Windows | None, places: Places, threshold: float | None
) -> Survey:
    def read(window: Window) -> tuple[LabelMap, Mask | None]:
        part = as_labels(result.read(window), shape_of(window), threshold=threshold)
        return part, None if mask is None else native(inside_of(mask.read(window)))

    with mask.opened() if mask else nullcontext():
        return _gathered(result.map(read), result.head.frame, result.grid, places)


def _gathered(
    parts: Iterable[tuple[Window, tuple[LabelMap, Mask | None]]],
    frame: Frame | None,
    grid: tuple[int, ...],
    places: Places,
) -> Survey:
    size, count = PixelSize(frame, grid), len(places[0])

    def area_at(place: Sequence[int]) -> float:
        return float(size.totals(np.zeros((1, 1), np.uint8), np.ones(1), place)[0])

    probes = {area_at([(side - 1) * step // 3 for side in grid]) for step in range(4)}
    even_area = probes.pop() if len(probes) == 1 else None
    at_points, labels, total = np.zeros(count, np.int64), set[int](), None
    covered, inside = np.ones((2, count), bool)
    for window, (part, mask) in parts:
        corner = [side.start for side in window] or [0] * len(places)
        offsets = np.subtract(np.transpose(places), corner)
        is_here = ((offsets >= 0) & (offsets < part.shape)).all(axis=1)
        at = tuple(offsets[is_here].T)
        at_points[is_here] = part.labels[at]
        covered[is_here] = True if part.valid is None else part.valid[at]
        inside[is_here] = True if mask is None else mask[at]
        labels.update(labels_in(part.labels, part.valid).tolist())
        counted = intersect_masks(mask, part.valid)
        counts = Counts(Table(part.labels, part.labels, counted))
        if not even_area:
            present, _, pixels = counts.cells
            numbers = (np.searchsorted(present, part.labels) + 1) * (counted is None or counted)
            sizes = size.totals(numbers, np.append(0, pixels), corner)[1:]
            counts = Counts.of_cells(present, present, sizes)
        total = total + counts if total else counts
    if not (labels and total):
        raise DataError("the map has no data anywhere")
    present, _, sizes = total.cells
    areas = dict(zip(present.tolist(), (sizes * (even_area or 1.0)).tolist(), strict=True))
    pixel_areas = np.array([even_area or area_at(place) for place in np.transpose(places).tolist()])
    unit = size.unit or "pixels"
    return Survey(at_points, covered, inside, pixel_areas, np.array(sorted(labels)), areas, unit)
