"""Where an image's pixels lie in the world, and how to bring one grid onto another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from sigt_core.kernels.arrays import Array, Floats
from sigt_core.support.errors import DataError

if TYPE_CHECKING:
    from nibabel import AnalyzeHeader
    from rasterio.control import GroundControlPoint
    from rasterio.crs import CRS
    from rasterio.rpc import RPC

_TOLERANCE = 1 / 20
# From (row, column, 1) at a pixel's centre to the (column, row, 1) of a map's affine.
_CENTRES = np.array([[0, 1, 0.5], [1, 0, 0.5], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Frame:
    """What a file says of its grid. `PixelSize` turns that into lengths, areas and volumes."""

    affine: Floats | None
    """From (column, row, 1) for a map. For a scan, from the array's three indices and a 1, to mm
    towards the right, the front and the head; a picture's third index is 0.
    """
    crs: "CRS | None" = None
    gcps: "list[GroundControlPoint] | None" = None
    rpcs: "RPC | None" = None
    nifti_header: "AnalyzeHeader | None" = None
    is_itk: bool = False
    """A scan from NRRD, MetaImage or DICOM."""
    sides: tuple[float, ...] | None = None
    """A pixel's size, in mm along the array's axes, if the file gives a size but no place."""
    unit: str = "mm"
    """The file's unit of length, which outputs use too."""
    file_axes: tuple[int, ...] = ()
    """Unless it is a map: the file's axis for each of the array's. 0 runs along a row, 1 down the
    rows and 2 through the slices. A picture that was stored as a volume has all three.
    """
    is_array: bool = False
    """Whether the file was saved from a bare array, and so does not say which axis is the rows."""

    def __str__(self) -> str:
        if self.is_map:
            return "georeferenced"
        if self.affine is not None:
            return "with an affine"
        return "with a pixel size" if self.sides else "with no pixel size" if self.is_scan else ""

    @property
    def is_map(self) -> bool:
        return not self.file_axes

    @property
    def is_scan(self) -> bool:
        """From a medical format. A microscope's TIFF is neither this nor a map."""
        return self.is_itk or self.nifti_header is not None

    def spacing(self, axes: int) -> tuple[float, ...] | None:
        """In mm or, for a map, in the units of its coordinates."""
        sides = self.sides or ()
        if self.affine is not None:
            lengths = np.linalg.norm(self.affine[:-1, :-1], axis=0)
            sides = tuple(lengths[:: -1 if self.is_map else 1].tolist())
        is_known = len(sides) >= axes and all(0 < side < math.inf for side in sides[:axes])
        return sides[:axes] if is_known else None

    def reordered(self, order: Sequence[int]) -> Self:
        """The frame of a scan or a stack after its array is transposed by `order`."""
        axes, sides = (*self.file_axes, 2), self.sides and (*self.sides, 1.0)
        return replace(
            self,
            affine=None if self.affine is None else self.affine[:, [*order, *range(len(order), 4)]],
            sides=sides and tuple(sides[axis] for axis in order),
            file_axes=tuple(axes[axis] for axis in order),
        )

    def shifted(self, start: Array) -> Self:
        """The frame of a window whose first pixel is at the index `start`."""
        assert self.affine is not None
        affine = self.affine.copy()
        affine[:, -1] = affine @ [*start[:: -1 if self.is_map else 1], 1]
        return replace(self, affine=affine)


def preferred_frame(*frames: Frame | None) -> Frame | None:
    """Of one grid's frames, the first that gives a pixel's size, or else the first."""
    return min(filter(None, frames), key=lambda frame: not frame.spacing(1), default=None)


def axis_order(
    frame: Frame, shape: tuple[int, ...], other: Frame, grid: tuple[int, ...]
) -> list[int] | None:
    """How to transpose a volume so that its rows and slices are another's, without affines.

    An array in a TIFF has its slices first, as ITK's have; nibabel's have them last.
    """
    frames = frame, other
    if not len(shape) == len(grid) == len(frame.file_axes) == len(other.file_axes) == 3:
        return None
    if frame.file_axes == other.file_axes or all(f.affine is not None for f in frames):
        return None
    if any(a.is_array and (a.is_scan or not b.is_itk) for a, b in (frames, frames[::-1])):
        return None
    order = [frame.file_axes.index(axis) for axis in other.file_axes]
    return order if tuple(shape[axis] for axis in order) == grid else None


@dataclass(frozen=True)
class Placement:
    """Flips, swaps, crops and pads an array from its own grid to another."""

    moves: Array
    """Takes an index, with a 1 appended, to the index on the other grid."""
    grid: tuple[int, ...]

    def __call__(self, array: Array) -> Array:
        """Whatever the array does not cover is zero."""
        turn, shift = self.moves[:-1, :-1], self.moves[:-1, -1]
        array = array.reshape(padded(array.shape, len(turn))).transpose(abs(turn).argmax(axis=1))
        is_flipped = turn.sum(axis=1) < 0
        array = np.flip(array, tuple(np.flatnonzero(is_flipped).tolist()))
        starts = shift - is_flipped * (np.array(array.shape) - 1)
        placed = np.zeros(padded(self.grid, len(turn)), array.dtype)
        low, high = np.maximum(starts, 0), np.minimum(starts + array.shape, placed.shape)
        high = np.maximum(low, high)
        placed[tuple(map(slice, low, high))] = array[tuple(map(slice, low - starts, high - starts))]
        return placed.reshape(self.grid)

    def bounds(self, shape: tuple[int, ...]) -> tuple[Array, Array, Array]:
        """On the other grid, where such an array starts and stops; and the grid's sides."""
        axes = len(self.moves) - 1
        last = self.moves[:-1] @ np.append(np.array(padded(shape, axes)) - 1, 1)
        low, high = np.sort([self.moves[:-1, -1], last], axis=0)
        return low, high + 1, np.array(padded(self.grid, axes))

    def beyond(self, shape: tuple[int, ...]) -> int:
        """How many pixels of an array of this shape fall outside the other grid."""
        start, stop, sides = self.bounds(shape)
        shared = (np.minimum(stop, sides) - np.maximum(start, 0)).clip(0)
        return math.prod(shape) - math.prod(shared.tolist())


def placement(
    frame: Frame,
    shape: tuple[int, ...],
    other: Frame,
    grid: tuple[int, ...],
    *,
    is_crop: bool = False,
) -> Placement | None:
    """`None` if nothing moves. Grids must agree to a twentieth of a pixel. With `is_crop`, one of
    the two is known to be cut from a larger one, so that they need not overlap.
    """
    if frame.affine is None or other.affine is None:
        return None
    if frame.is_map != other.is_map:
        raise _different_grids("one is a map and the other a scan")
    if frame.crs and other.crs and not is_same_crs(frame.crs, other.crs):
        raise _different_grids(f"their coordinate systems are {frame.crs} and {other.crs}")
    if shape == grid and np.array_equal(frame.affine, other.affine):
        return None
    first, second = (
        f @ _CENTRES if frame.is_map else f.copy() for f in (frame.affine, other.affine)
    )
    if not frame.is_map and len(shape) == len(grid) == 2 and not is_crop:
        are_flat = [len(f.file_axes) == 2 for f in (frame, other)]
        _align_pictures(first, second, are_flat, shape == grid)
    axes = len(first) - 1
    exact = np.eye(axes + 1)
    exact[:-1] = np.linalg.pinv(second[:-1, :-1]) @ np.column_stack(
        [first[:-1, :-1], first[:-1, -1] - second[:-1, -1]]
    )
    moves = exact.round()
    affines = f"{frame.affine[:-1].tolist()} and {other.affine[:-1].tolist()}"
    turn, last = moves[:-1, :-1], np.append(np.array(padded(shape, axes)[-axes:]) - 1, 1)
    is_lattice = np.array_equal(turn @ turn.T, np.eye(axes))
    if not (is_lattice and (abs(exact - moves) @ last).max() <= _TOLERANCE):
        raise _different_grids(f"their affines are {affines}")
    if shape == grid and np.array_equal(moves, np.eye(axes + 1)):
        return None
    if max(len(shape), len(grid)) > axes:
        raise _different_grids(f"they are stacks, and their affines are {affines}")
    place = Placement(moves.astype(np.int64), grid)
    if is_crop:
        return place
    if (beyond := place.beyond(shape)) == math.prod(shape):
        raise _different_grids(f"they do not overlap, as their affines are {affines}")
    # Scans are often saved with a careless affine, which a partial overlap would hide.
    if not frame.is_map and beyond not in (0, math.prod(shape) - math.prod(grid)):
        raise _different_grids(f"neither holds the other, as their affines are {affines}")
    return place


def _align_pictures(first: Floats, second: Floats, are_flat: list[bool], is_alike: bool) -> None:
    """Copies from `second` to `first` what a 2-D scan's affine need not state: the slice thickness;
    for a 2-D file, the z position; and for one left at ITK's default origin, the whole affine.
    """
    first[:, 2] = second[:, 2]
    if any(are_flat):
        first[2, 3] = second[2, 3]
    sides = [np.linalg.norm(affine[:, :2], axis=0) for affine in (first, second)]
    for affine, is_flat, (height, width) in zip((first, second), are_flat, sides, strict=True):
        is_default = np.allclose(affine[:2, [0, 1, 3]], [[0, -width, 0], [-height, 0, 0]], atol=0)
        is_same_size = is_alike and np.allclose(sides[0], sides[1], rtol=1e-4, atol=0)
        if is_flat and is_default and is_same_size:
            first[:] = second


def padded(shape: tuple[int, ...], axes: int) -> tuple[int, ...]:
    return shape + (1,) * (axes - len(shape))


def is_same_crs(first: "CRS", second: "CRS") -> bool:
    """Programs spell one system in many ways."""
    spellings = ((crs.to_epsg(), crs.to_proj4()) for crs in (first, second))
    return first == second or any(a and a == b for a, b in zip(*spellings, strict=True))


def _different_grids(cause: str) -> DataError:
    return DataError(f"the two lie on different grids: {cause}; resample one onto the other")
