"""What a map says at some points, and how much of it each label covers."""

from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sigt_core.images.ground import PixelSize
from sigt_core.images.labels import LabelMap, as_labels
from sigt_core.images.raster import both
from sigt_core.images.roles import inside_of
from sigt_core.images.windows import WHOLE, Window, Windows, shape_of
from sigt_core.kernels.arrays import Array, Mask, native
from sigt_core.kernels.tables import Table, labels_in

Places = tuple[Array, ...]


@dataclass
class Survey:
    found: Array
    covered: Mask
    """Whether the map has data at each point."""
    inside: Mask
    """Whether the mask holds each point."""
    labels: Array
    """All of the map's, rising."""
    pixels: Counter[int]
    """Of each label, within the mask."""
    area: float
    unit: str

    def only(self, kept: Mask) -> Self:
        at_points = {name: getattr(self, name)[kept] for name in ("found", "covered", "inside")}
        return replace(self, **at_points)


def survey(result: LabelMap, mask: Mask | None, places: Places) -> Survey:
    return _gathered([(WHOLE, (result, mask))], PixelSize(result.frame, result.shape), places)


def survey_windows(
    result: Windows, mask: Windows | None, places: Places, threshold: float | None
) -> Survey:
    def read(window: Window) -> tuple[LabelMap, Mask | None]:
        found = as_labels(result.read(window), shape_of(window), threshold=threshold)
        return found, None if mask is None else native(inside_of(mask.read(window)))

    with mask.opened() if mask else nullcontext():
        return _gathered(result.each(read), PixelSize(result.head.frame, result.grid), places)


def _gathered(
    parts: Iterable[tuple[Window, tuple[LabelMap, Mask | None]]], size: PixelSize, places: Places
) -> Survey:
    count, labels = len(places[0]), set[int]()
    flags = np.ones(count, bool), np.ones(count, bool)
    total = Survey(
        np.zeros(count, np.int64), *flags, np.empty(0), Counter(), 0, size.unit or "pixels"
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
        inside = both(mask, part.valid)
        sizes = Table(part.labels, part.labels, inside)
        total.pixels.update(
            dict(zip(sizes.rows().tolist(), sizes.cells()[:, 2].tolist(), strict=True))
        )
        total.area += size.total(np.ones(part.shape, bool) if inside is None else inside, corner)
    total.labels = np.array(sorted(labels))
    return total
