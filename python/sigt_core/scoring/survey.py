"""What a map says at some points, and how much of it each label covers."""

from collections import defaultdict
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
from sigt_core.support.errors import DataError

Places = tuple[Array, ...]


@dataclass
class Survey:
    found: Array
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

    def only(self, kept: Mask) -> Self:
        by_point = ("found", "covered", "inside", "pixel_areas")
        return replace(self, **{name: getattr(self, name)[kept] for name in by_point})


def survey(result: LabelMap, mask: Mask | None, places: Places) -> Survey:
    return _gathered([(WHOLE, (result, mask))], result.frame, result.shape, places)


def survey_windows(
    result: Windows, mask: Windows | None, places: Places, threshold: float | None
) -> Survey:
    def read(window: Window) -> tuple[LabelMap, Mask | None]:
        found = as_labels(result.read(window), shape_of(window), threshold=threshold)
        return found, None if mask is None else native(inside_of(mask.read(window)))

    with mask.opened() if mask else nullcontext():
        return _gathered(result.each(read), result.head.frame, result.grid, places)


def _gathered(
    parts: Iterable[tuple[Window, tuple[LabelMap, Mask | None]]],
    frame: Frame | None,
    grid: tuple[int, ...],
    places: Places,
) -> Survey:
    count, labels = len(places[0]), set[int]()
    flags = np.ones(count, bool), np.ones(count, bool)
    size, areas = PixelSize(frame, grid), defaultdict[int, float](float)

    def area_at(place: Sequence[int]) -> float:
        return float(size.totals(np.zeros((1, 1), np.uint8), np.ones(1), place)[0])

    probes = {area_at([(side - 1) * step // 3 for side in grid]) for step in range(4)}
    even_area = probes.pop() if len(probes) == 1 else None
    at_points = [even_area or area_at(place) for place in np.transpose(places).tolist()]
    total = Survey(
        np.zeros(count, np.int64),
        *flags,
        np.array(at_points),
        np.empty(0),
        areas,
        size.unit or "pixels",
    )
    for window, (part, mask) in parts:
        corner = [side.start for side in window] or [0] * len(places)
        within = np.subtract(np.transpose(places), corner)
        own = ((within >= 0) & (within < part.shape)).all(axis=1)
        at = tuple(within[own].T)
        total.found[own] = part.labels[at]
        for flag, known in zip(flags, (part.valid, mask), strict=True):
            flag[own] = True if known is None else known[at]
        labels.update(labels_in(part.labels, part.valid).tolist())
        inside = intersect_masks(mask, part.valid)
        table = Table(part.labels, part.labels, inside)
        present, counts = table.rows(), table.cells()[:, 2]
        if even_area:
            sizes = counts * even_area
        else:
            numbers = (np.searchsorted(present, part.labels) + 1) * (inside is None or inside)
            sizes = size.totals(numbers, np.append(0, counts), corner)[1:]
        for label, area in zip(present.tolist(), sizes.tolist(), strict=True):
            areas[label] += area
    if not labels:
        raise DataError("the map has no data anywhere")
    total.labels = np.array(sorted(labels))
    return total
