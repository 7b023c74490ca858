"""How much of the ground, or of a body, a pixel covers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sigt_core.images.frame import Frame
from sigt_core.kernels.arrays import Array, Floats, Mask
from sigt_core.kernels.tables import Table
from sigt_core.support.errors import DataError

_GEOCENTRIC = "EPSG:4978"
# A projection's own areas stand if they are this near the ground's throughout, as UTM's are.
_SLACK = 0.01
# Lattices of places at which areas are measured: to judge a projection, and to correct it.
_FEW, _MANY = (4, 4), (512, 32)
_PIECE = 2**20


class PixelSize:
    """`unit` is "m²" on a map, "mm²" or "mm³" in a scan, and `None` if the file does not say."""

    def __init__(self, frame: Frame | None, grid: tuple[int, ...]) -> None:
        self.unit: str | None = None
        self._size = 1.0
        self._varying: tuple[Floats, list[Floats]] | None = None
        if frame and frame.is_scan:
            if len(grid) > 1 and (sides := frame.spacing(len(grid))):
                self._size, self.unit = float(np.prod(sides)), "mm" + "²³"[len(grid) == 3]
        elif frame and frame.affine is not None and frame.crs and len(grid) == 2:
            self._measure_map(frame, frame.affine, grid)

    def _measure_map(self, frame: Frame, affine: Floats, grid: tuple[int, ...]) -> None:
        if frame.crs.is_projected:
            (a, b), (c, d) = affine[:2, :2].tolist()
            self._size, self.unit = abs(a * d - b * c) * frame.crs.linear_units_factor[1] ** 2, "m²"
        try:
            if (
                not self.unit
                or np.abs(_on_ground(frame, grid, _FEW)[0] / self._size - 1).max() > _SLACK
            ):
                self._varying, self.unit = _on_ground(frame, grid, _MANY), "m²"
        except DataError:
            # Another planet, or corners off the globe: the projection's own areas are all there is.
            return

    def totals(self, labels: Array, counts: Array, corner: Sequence[int] = (0, 0)) -> Floats:
        """The size of each label, in a map or in its part from `corner` on, given their pixels."""
        if self._varying is None:
            return counts * self._size
        top, left = corner
        columns, step = np.arange(labels.shape[1]) + left + 0.5, 1 + _PIECE // labels.shape[1]
        totals = np.zeros(len(counts))
        for start in range(0, len(labels), step):
            part = labels[start : start + step]
            sizes = interpolated(*self._varying, np.arange(len(part)) + top + start + 0.5, columns)
            totals += np.bincount(part.ravel(), sizes.ravel(), len(counts))
        return totals

    def total(self, inside: Mask, corner: Sequence[int]) -> float:
        labels = inside.view(np.uint8)
        return float(self.totals(labels, label_counts(labels, 1), corner)[1])


def label_counts(labels: Array, k: int) -> Array:
    """The pixels of each of the labels 0..K."""
    table, counts = Table(labels, labels, None), np.zeros(k + 1, np.int64)
    counts[table.rows()] = table.cells()[:, 2]
    return counts


def _on_ground(
    frame: Frame, grid: tuple[int, ...], steps: tuple[int, int]
) -> tuple[Floats, list[Floats]]:
    """A pixel's area on the ellipsoid, at a lattice of places.

    It is half the cross product of its diagonals in space, which holds at the poles and across
    the date line.
    """
    nodes = [
        nodes_of(0.5, side - 0.5, min(n, side - 1)) for side, n in zip(grid, steps, strict=True)
    ]
    rows, columns = np.meshgrid(*nodes, indexing="ij")
    # A tenth of the pixel, as a whole one of a coarse map is not flat.
    down, across = np.array([[-1, 1, -1, 1], [-1, 1, 1, -1]])[..., None, None] / 20
    corners = np.stack(transformed(frame, (rows + down, columns + across), _GEOCENTRIC), axis=-1)
    crossed = np.cross(corners[1] - corners[0], corners[3] - corners[2])
    if not np.isfinite(crossed).all():
        raise DataError("it reaches off the globe")
    return 50 * np.linalg.norm(crossed, axis=-1), nodes


def transformed(frame: Frame, places: Sequence[Array], crs: Any) -> list[Floats]:
    """The x, y and z, in another system, of places on a map's grid."""
    from rasterio import Env, warp

    assert frame.affine is not None
    rows, columns = places
    x, y = frame.affine[:2] @ [columns.ravel(), rows.ravel(), np.ones(rows.size)]
    # The edge of a pixel that is centred on a pole lies beyond it.
    y = y.clip(-90, 90) if frame.crs.is_geographic else y
    try:
        with Env():
            found = warp.transform(frame.crs, crs, x, y, np.zeros(rows.size))
    # GDAL's errors have no public class.
    except Exception as error:
        raise DataError(f"its places cannot be given in {crs} ({error})") from None
    return [np.reshape(each, rows.shape) for each in found]


def nodes_of(first: float, last: float, steps: int) -> Floats:
    return np.linspace(first, max(last, first + 1e-3), max(steps, 1) + 1)


def interpolated(values: Floats, nodes: Sequence[Floats], rows: Array, columns: Array) -> Floats:
    """Bilinearly, from `values` at the lattice of `nodes`."""
    for axis, (known, wanted) in enumerate(zip(nodes, (rows, columns), strict=True)):
        place = np.interp(wanted, known, np.arange(len(known)))
        before = np.minimum(place.astype(np.intp), len(known) - 2)
        share = np.expand_dims(place - before, 1 - axis)
        values = values.take(before, axis) * (1 - share) + values.take(before + 1, axis) * share
    return values
