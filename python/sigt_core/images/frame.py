"""Where an image's pixels lie in the world, and how to bring one grid onto another."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sigt_core.kernels.arrays import Array, Floats
from sigt_core.support.errors import DataError

_TOLERANCE = 1 / 20
# From (row, column, 1) at a pixel's centre to the (column, row, 1) of a map's affine.
_CENTRES = np.array([[0, 1, 0.5], [1, 0, 0.5], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Frame:
    affine: Floats | None
    """From (column, row, 1) for a map, and from (i, j, k, 1) in mm for a scan, if the file says."""
    crs: Any = None
    """A rasterio CRS."""
    gcps: Any = None
    rpcs: Any = None
    nifti_header: Any = None
    is_itk: bool = False
    """A scan from NRRD, MetaImage or DICOM."""

    def __str__(self) -> str:
        return "with an affine" if self.is_scan else "georeferenced"

    @property
    def is_scan(self) -> bool:
        return self.is_itk or self.nifti_header is not None

    def spacing(self, axes: int) -> tuple[float, ...] | None:
        if self.affine is not None:
            sides = np.linalg.norm(self.affine[:-1, :-1], axis=0)[:: 1 if self.is_scan else -1]
        else:
            sides = np.array(self.nifti_header.get_zooms()[:3] if self.is_scan else (), np.float64)
        return tuple(sides[:axes].tolist()) if len(sides) >= axes and sides.all() else None


@dataclass(frozen=True)
class Placement:
    """Flips, swaps, crops and pads an array from its own grid to another."""

    moves: Array
    """Takes an index, with a 1 appended, to the index on the other grid."""
    grid: tuple[int, ...]

    def __call__(self, array: Array) -> Array:
        """Whatever the array does not cover is zero."""
        turn, shift = self.moves[:-1, :-1], self.moves[:-1, -1]
        array = array.reshape(_padded(array.shape, len(turn))).transpose(abs(turn).argmax(axis=1))
        is_flipped = turn.sum(axis=1) < 0
        array = np.flip(array, tuple(np.flatnonzero(is_flipped).tolist()))
        starts = shift - is_flipped * (np.array(array.shape) - 1)
        placed = np.zeros(_padded(self.grid, len(turn)), array.dtype)
        low, high = np.maximum(starts, 0), np.minimum(starts + array.shape, placed.shape)
        placed[tuple(map(slice, low, high))] = array[tuple(map(slice, low - starts, high - starts))]
        return placed.reshape(self.grid)


def placement(
    own: Frame, shape: tuple[int, ...], other: Frame, grid: tuple[int, ...]
) -> Placement | None:
    """`None` if nothing moves. Grids must agree to a twentieth of a pixel."""
    if own.affine is None or other.affine is None:
        return None
    if own.is_scan != other.is_scan:
        raise _different("one is a map and the other a scan")
    if own.crs and other.crs and not is_same_crs(own.crs, other.crs):
        raise _different(f"their coordinate systems are {own.crs} and {other.crs}")
    if shape == grid and np.array_equal(own.affine, other.affine):
        return None
    first, second = (f if own.is_scan else f @ _CENTRES for f in (own.affine, other.affine))
    axes = len(first) - 1
    exact = np.eye(axes + 1)
    exact[:-1] = np.linalg.pinv(second[:-1, :-1]) @ np.column_stack(
        [first[:-1, :-1], first[:-1, -1] - second[:-1, -1]]
    )
    moves, affines = exact.round(), f"{own.affine[:-1].tolist()} and {other.affine[:-1].tolist()}"
    turn, last = moves[:-1, :-1], np.append(np.array(_padded(shape, axes)[-axes:]) - 1, 1)
    is_lattice = np.array_equal(turn @ turn.T, np.eye(axes))
    if not (is_lattice and (abs(exact - moves) @ last).max() <= _TOLERANCE):
        raise _different(f"their affines are {affines}")
    is_still = np.array_equal(moves, np.eye(axes + 1))
    if is_still and shape == grid:
        return None
    if max(len(shape), len(grid)) > axes:
        raise _different(f"they are stacks, and their affines are {affines}")
    low, high = np.sort([moves[:-1, -1], (moves @ last)[:-1]], axis=0)
    top = np.array(_padded(grid, axes)) - 1
    if (low > top).any() or (high < 0).any():
        raise _different(f"they do not overlap, as their affines are {affines}")
    # Scans are often saved with a careless affine, which a partial overlap would hide.
    is_nested = ((low >= 0) & (high <= top)).all() or ((low <= 0) & (high >= top)).all()
    if own.is_scan and not is_nested:
        raise _different(f"neither holds the other, as their affines are {affines}")
    return Placement(moves.astype(np.int64), grid)


def _padded(shape: tuple[int, ...], axes: int) -> tuple[int, ...]:
    return shape + (1,) * (axes - len(shape))


def is_same_crs(first: Any, second: Any) -> bool:
    """Programs spell one system in many ways."""
    spellings = ((crs.to_epsg(), crs.to_proj4()) for crs in (first, second))
    return first == second or any(a and a == b for a, b in zip(*spellings, strict=True))


def _different(cause: str) -> DataError:
    return DataError(f"the two lie on different grids: {cause}; resample one onto the other")
