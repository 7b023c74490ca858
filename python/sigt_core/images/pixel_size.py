"""How large a pixel is, on the ground, in a body or under a microscope."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sigt_core.images.frame import Frame
from sigt_core.kernels.arrays import Array, Floats
from sigt_core.kernels.tables import Table
from sigt_core.support.cached import cached_property
from sigt_core.support.errors import DataError

_GEOCENTRIC = "EPSG:4978"
# A projection's nominal sizes are used if they are this close to the true ones, as UTM's are.
_TOLERANCE = 0.01
# Pixels are measured on the coarse lattice to check a projection, and on the fine to correct it.
_COARSE, _FINE = (4, 4), (512, 32)
_CHUNK_PIXELS = 2**20


class Lengths(NamedTuple):
    sides: tuple[float, ...] | None
    """A pixel's length along each axis; for a map, at the map's centre."""
    unit: str
    distortion: float = 0.0
    """The largest relative error of a distance that is computed from `sides`."""


class _Extent(NamedTuple):
    size: float
    unit: str | None
    varying: tuple[Floats, list[Floats]] | None = None
    """The sizes at a lattice of places, and its rows and columns, if one size will not do."""


class PixelSize:
    """The source of every length, area and volume. Whatever unit a file uses, they are in metres
    on the ground for a map, and otherwise in millimetres, so that those of any two files compare.
    """

    def __init__(self, frame: Frame | None, grid: tuple[int, ...]) -> None:
        self._frame, self._grid = frame, grid
        is_on_ground = frame and frame.affine is not None and frame.crs and len(grid) == 2
        self._map = frame if is_on_ground else None

    @property
    def unit(self) -> str | None:
        """Of `totals`: "m²", "mm²" or "mm³", and `None` if the file does not say."""
        return self._extent.unit

    @cached_property
    def lengths(self) -> Lengths:
        frame = self._frame
        if not (frame and (sides := frame.spacing(len(self._grid)))):
            return Lengths(None, "pixels")
        if self._map:
            return _map_lengths(self._map, self._grid, np.array(sides))
        return Lengths(sides, "the map's units" if frame.is_map else "mm")

    @cached_property
    def _extent(self) -> _Extent:
        if self._map:
            return _map_extent(self._map, self._grid)
        if self.lengths.unit != "mm" or len(self._grid) < 2:
            return _Extent(1.0, None)
        return _Extent(float(np.prod(self.lengths.sides or ())), "mm" + "²³"[len(self._grid) == 3])

    def totals(self, labels: Array, counts: Array, corner: Sequence[int] = (0, 0)) -> Floats:
        """Each label's area or volume, from its count. `corner` is where the window starts."""
        size, _, varying = self._extent
        if varying is None:
            return counts * size
        top, left = corner
        columns = np.arange(labels.shape[1]) + left + 0.5
        step = 1 + _CHUNK_PIXELS // labels.shape[1]
        totals = np.zeros(len(counts))
        for start in range(0, len(labels), step):
            part = labels[start : start + step]
            rows = np.arange(len(part)) + top + start + 0.5
            sizes = interpolate_bilinear(*varying, rows, columns)
            totals += np.bincount(part.ravel(), sizes.ravel(), len(counts))
        return totals


def label_counts(labels: Array, k: int) -> Array:
    """The pixels of each of the labels 0..K."""
    table, counts = Table(labels, labels, None), np.zeros(k + 1, np.int64)
    counts[table.rows()] = table.cells()[:, 2]
    return counts


def _map_lengths(frame: Frame, grid: tuple[int, ...], sides: Floats) -> Lengths:
    assert frame.crs is not None
    nominal = Lengths(tuple(sides.tolist()), "the map's units")
    if frame.crs.is_projected:
        nominal = Lengths(tuple((sides * frame.crs.linear_units_factor[1]).tolist()), "m")
    try:
        steps = _steps_on_ground(frame, grid, _COARSE)[0]
    except DataError:
        # Another planet, or corners off the globe. A degree is no length anywhere.
        return nominal._replace(distortion=np.inf if frame.crs.is_geographic else 0.0)

    def distortion(sides: Any) -> float:
        stretches = np.linalg.svd(steps / np.reshape(sides, (2, 1)), compute_uv=False)
        return float(np.abs(stretches - 1).max())

    if frame.crs.is_projected and distortion(nominal.sides) <= _TOLERANCE:
        return nominal
    middle = np.linalg.norm(steps[len(steps) // 2, steps.shape[1] // 2], axis=-1)
    return Lengths(tuple(middle.tolist()), "m", distortion(middle))


def _map_extent(frame: Frame, grid: tuple[int, ...]) -> _Extent:
    assert frame.crs is not None
    nominal = _Extent(1.0, None)
    if frame.crs.is_projected:
        (a, b), (c, d) = np.asarray(frame.affine)[:2, :2].tolist()
        nominal = _Extent(abs(a * d - b * c) * frame.crs.linear_units_factor[1] ** 2, "m²")

    def areas(lattice: tuple[int, int]) -> tuple[Floats, list[Floats]]:
        steps, nodes = _steps_on_ground(frame, grid, lattice)
        return np.linalg.norm(np.cross(steps[..., 0, :], steps[..., 1, :]), axis=-1), nodes

    try:
        is_true = nominal.unit and np.abs(areas(_COARSE)[0] / nominal.size - 1).max() <= _TOLERANCE
        return nominal if is_true else _Extent(nominal.size, "m²", areas(_FINE))
    except DataError:
        # Another planet, or corners off the globe: the projection's own areas are all there is.
        return nominal


def _steps_on_ground(
    frame: Frame, grid: tuple[int, ...], lattice: tuple[int, int]
) -> tuple[Floats, list[Floats]]:
    """At a lattice of places, a pixel's step down and its step across, as vectors in space, which
    hold at the poles and across the date line.
    """
    nodes = [
        lattice_nodes(0.5, side - 0.5, min(n, 2 * side - 2))
        for side, n in zip(grid, lattice, strict=True)
    ]
    rows, columns = np.meshgrid(*nodes, indexing="ij")
    # A tenth of the pixel, as a whole one of a coarse map is not flat.
    down, across = np.array([[-1, 1, 0, 0], [0, 0, -1, 1]])[..., None, None] / 20
    xyz = reproject_positions(frame, (rows + down, columns + across), _GEOCENTRIC)
    ends = np.stack(xyz, axis=-1)
    if not np.isfinite(ends).all():
        raise DataError("it reaches off the globe")
    return 10 * np.stack([ends[1] - ends[0], ends[3] - ends[2]], axis=-2), nodes


def reproject_positions(frame: Frame, positions: Sequence[Array], crs: Any) -> list[Floats]:
    """The x, y and z, in another system, of rows and columns on a map's grid."""
    from rasterio import Env, warp

    assert frame.affine is not None
    assert frame.crs is not None
    rows, columns = positions
    x, y = frame.affine[:2] @ [columns.ravel(), rows.ravel(), np.ones(rows.size)]
    # The edge of a pixel that is centred on a pole lies beyond it.
    y = y.clip(-90, 90) if frame.crs.is_geographic else y
    try:
        with Env():
            coordinates = warp.transform(frame.crs, crs, x, y, np.zeros(rows.size))
    # GDAL's errors have no public class.
    except Exception as error:
        raise DataError(f"its places cannot be given in {crs} ({error})") from None
    return [np.reshape(axis, rows.shape) for axis in coordinates]


def lattice_nodes(first: float, last: float, steps: int) -> Floats:
    return np.linspace(first, max(last, first + 1e-3), max(steps, 1) + 1)


def interpolate_bilinear(
    values: Floats, nodes: Sequence[Floats], rows: Array, columns: Array
) -> Floats:
    """Bilinearly, from `values` at the lattice of `nodes`."""
    for axis, (known, wanted) in enumerate(zip(nodes, (rows, columns), strict=True)):
        place = np.interp(wanted, known, np.arange(len(known)))
        before = np.minimum(place.astype(np.intp), len(known) - 2)
        share = np.expand_dims(place - before, 1 - axis)
        values = values.take(before, axis) * (1 - share) + values.take(before + 1, axis) * share
    return values
