"""Each pixel's neighbours, in pictures and volumes, with masks and unequal sides.

A field is rows x pixels: one value for each unmasked pixel, in order, for each band or cluster.
"""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sigt_core import _native
from sigt_core.kernels.arrays import Array, Floats, Labels, Mask, as_volume, native, to_array
from sigt_core.kernels.threads import thread_count
from sigt_core.support.errors import DataError, LimitError, OptionError
from sigt_core.support.limits import shape_text, whole_number

Field = NDArray[np.float32]
Spacing = Sequence[float] | None

_MAX_NEIGHBOURS = 4096


def window_radii(grid: Sequence[int], radius: int, spacing: Spacing = None) -> tuple[int, ...]:
    """A radius for each axis, for a window that is about as wide along each.

    Parameters
    ----------
    grid : sequence of int
        The shape of the pixel grid.
    radius : int
        The reach, in a pixel's shortest sides.
    spacing : sequence of float, optional
        A pixel's side along each axis; equal by default.

    Returns
    -------
    tuple of int
        The whole numbers of pixels that come nearest to that reach.

    Examples
    --------
    >>> from sigt_core import kernels
    >>> kernels.window_radii((64, 64, 20), 3, spacing=(1, 1, 3))
    (3, 3, 1)
    """
    return tuple(math.floor(radius / side + 0.5001) for side in _sides(grid, spacing))


def radii_of(grid: Sequence[int], radius: int | Sequence[int]) -> list[int]:
    """A radius for each axis, clipped to the grid's size."""
    radii = list(radius) if isinstance(radius, Sequence) else [radius] * len(grid)
    if len(radii) != len(grid):
        raise OptionError(f"give one radius, or one for each of the {len(grid)} axes")
    pairs = zip(radii, grid, strict=True)
    return [min(whole_number("the radius", reach, 0, 2**15 - 1), size - 1) for reach, size in pairs]


def _sides(grid: Sequence[int], spacing: Spacing) -> Floats:
    """A pixel's sides, in units of the shortest one along which it has neighbours."""
    sides = np.ones(len(grid)) if spacing is None else np.array(spacing, np.float64)
    if sides.shape != (len(grid),) or not np.all((sides > 0) & np.isfinite(sides)):
        raise DataError(f"the spacing must be {len(grid)} finite numbers above zero")
    sides[np.less(grid, 2)] = sides.max()
    return np.asarray(sides / sides.min())


class Neighbours:
    """Each pixel's neighbours, in a picture or a volume.

    Its methods work on fields. A field is rows x pixels: for each band or cluster, one value for
    each unmasked pixel, in order.

    Parameters
    ----------
    mask : ndarray of bool
        Has the shape of the pixel grid. Pixels outside it are nobody's neighbours.
    radius : int or sequence of int, optional
        The window's reach in pixels, along all axes or along each.
    spacing : sequence of float, optional
        A pixel's side along each axis, for `distances`.
    diagonals : bool, optional
        If false, neighbours differ along one axis only.

    Attributes
    ----------
    mask : ndarray of bool
        As it was given.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> near = kernels.Neighbours(np.ones((2, 3), bool), diagonals=False)
    >>> field = near.field([[1, 2, 3], [4, 5, 6]])
    >>> near.image(near.sums(field))[..., 0].tolist()
    [[6.0, 9.0, 8.0], [6.0, 12.0, 8.0]]
    """

    def __init__(
        self,
        mask: Mask,
        radius: int | Sequence[int] = 1,
        *,
        spacing: Spacing = None,
        diagonals: bool = True,
    ) -> None:
        self.mask: Mask = native(to_array(mask), np.bool_)
        grid = self.mask.shape
        if not 1 <= len(grid) <= 3 or not self.mask.size:
            raise DataError(f"the mask must have one to three axes, not {shape_text(grid)}")
        radii = radii_of(grid, radius)
        if math.prod(2 * reach + 1 for reach in radii) > _MAX_NEIGHBOURS:
            raise LimitError(f"a window holds {_MAX_NEIGHBOURS:,} pixels at most; lower the radius")
        window = product(*(range(-reach, reach + 1) for reach in radii))
        offsets = [by for by in window if 0 < sum(map(bool, by)) <= (3 if diagonals else 1)]
        self.offsets: Array = np.array(offsets, int).reshape(-1, len(grid))
        """The offset from a pixel to each neighbour."""
        self.distances: Floats = np.linalg.norm(self.offsets * _sides(grid, spacing), axis=1)
        """The distance to each neighbour, in units of a pixel's shortest side."""
        self._size = int(np.count_nonzero(self.mask))
        in_volume = [(0, 0, *by)[-3:] for by in offsets]
        self.native = _native.Lattice(as_volume(grid), self.mask, in_volume)

    def __len__(self) -> int:
        """The unmasked pixels."""
        return self._size

    def field(self, image: ArrayLike) -> Array:
        """Takes the unmasked pixels out of an image.

        Parameters
        ----------
        image : array_like
            Of the mask's shape, with any bands last.

        Returns
        -------
        ndarray
            Bands x pixels.
        """
        pixels = to_array(image)
        if pixels.shape[: self.mask.ndim] != self.mask.shape:
            raise DataError("the image must have the mask's shape")
        rows = pixels.reshape(self.mask.size, -1)
        return (rows if len(self) == len(rows) else rows.compress(self.mask.ravel(), axis=0)).T

    def image(self, field: ArrayLike) -> Array:
        """Puts a field back on the grid.

        Parameters
        ----------
        field : array_like
            Rows x unmasked pixels.

        Returns
        -------
        ndarray
            The mask's shape x rows, with zero outside the mask.
        """
        rows = self._checked(field)
        out = np.zeros((*self.mask.shape, len(rows)), rows.dtype)
        for index, row in enumerate(rows):
            out[..., index][self.mask] = row
        return out

    def sums(self, field: ArrayLike, weights: ArrayLike = 1.0) -> Field:
        """The weighted sum over each pixel's neighbours.

        Parameters
        ----------
        field : array_like
            Rows x unmasked pixels.
        weights : float or array_like, optional
            One for all neighbours, or one for each of `offsets`.

        Returns
        -------
        ndarray of float32
            A new field.
        """
        rows = self._checked(field).astype(np.float32, order="C")
        self.native.sums(self._checked_weights(weights), rows)
        return rows

    def medians(self, field: ArrayLike, *, overwrite: bool = False) -> Field:
        """The median of each pixel and its neighbours, for finite values.

        Parameters
        ----------
        field : array_like
            Rows x unmasked pixels.
        overwrite : bool, optional
            Whether a float32 field may be written over, which saves a copy.

        Returns
        -------
        ndarray of float32
            The filtered field.
        """
        rows = self._checked(field).astype(np.float32, order="C", copy=not overwrite)
        self.native.medians(rows)
        return rows

    def close_by_reconstruction(self, field: ArrayLike) -> Array:
        """An opening and then a closing by reconstruction, for finite values.

        Peaks and pits that the window does not fit into are levelled, no edge moves, and no new
        value appears.

        Parameters
        ----------
        field : array_like
            Rows x unmasked pixels.

        Returns
        -------
        ndarray
            A new field of the same type.
        """
        original = self._checked(field)
        dtype = np.float32 if np.can_cast(original.dtype, np.float32) else np.float64
        rows = original.astype(dtype, order="C")
        scratch = np.empty((min(thread_count(), len(rows)), 2, self.native.extent()), dtype)
        self.native.close_by_reconstruction(rows, scratch)
        return rows.astype(original.dtype, copy=False)

    def label_map(self, field: ArrayLike) -> Labels:
        """Gives each pixel the number, from 1, of its highest row.

        Parameters
        ----------
        field : array_like
            Rows x unmasked pixels.

        Returns
        -------
        ndarray of uint16
            Of the mask's shape, with 0 outside the mask.
        """
        labels = np.zeros(self.mask.shape, np.uint16)
        self.native.label_map(native(self._checked(field), np.float32), labels)
        return labels

    def _checked_weights(self, weights: ArrayLike) -> Field:
        """One weight for each of `offsets`."""
        array = to_array(weights)
        if array.shape not in ((), self.distances.shape):
            raise DataError(f"give one weight, or one for each of {len(self.offsets)} neighbours")
        return np.full(len(self.offsets), array, np.float32)

    def _checked(self, field: ArrayLike) -> Array:
        rows = to_array(field)
        if rows.ndim != 2 or rows.shape[1] != len(self):
            raise DataError(f"a field must be rows x {len(self)}, not {shape_text(rows.shape)}")
        return rows
