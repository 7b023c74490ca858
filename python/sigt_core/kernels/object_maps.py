"""The objects of a label map, held as runs of pixels, and how those of two maps overlap."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from sigt_core import _native
from sigt_core.kernels.arrays import Array, Floats, Mask, as_volume, native
from sigt_core.kernels.tables import LABEL_TYPES
from sigt_core.support.errors import DataError
from sigt_core.support.limits import whole_number

# The matcher takes whole weights, so a share is given to it in so many parts.
_PARTS = 2**30


@dataclass(eq=False, frozen=True)
class ObjectMap:
    """The objects of one map, counted from 0 in the order of their first pixels.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> objects = kernels.objects(np.array([[7, 7, 0, 7, 4]]))
    >>> objects.labels.tolist(), objects.sizes.tolist()
    ([7, 7, 4], [2, 1, 1])
    """

    shape: tuple[int, ...]
    """The map's."""
    labels: Array
    """Each object's label in the map."""
    sizes: Array
    """Its pixels."""
    first_pixels: Array
    """Its first index in the flattened map."""
    _runs: Array = field(repr=False)

    def __len__(self) -> int:
        return len(self.sizes)

    def paint(self, values: Array | None = None, dilation: int = 0) -> Array:
        """Draws the objects on a map of zeros.

        Parameters
        ----------
        values : ndarray, optional
            One for each object: booleans, or unsigned integers of up to 32 bits. By default the
            objects are numbered from 1.
        dilation : int, optional
            Grows each by so many steps across faces and edges. The greater value wins a pixel.

        Returns
        -------
        ndarray
            Of the values' type.
        """
        values = np.arange(1, len(self) + 1, dtype=np.uint32) if values is None else native(values)
        steps = whole_number("the dilation", dilation, 0, 2**30)
        out = np.zeros(self.shape, values.dtype)
        kind = np.uint8 if values.dtype == bool else values.dtype
        _native.paint_objects(
            self._runs, values.view(kind), as_volume(out.shape), steps, out.view(kind)
        )
        return out

    def overlaps(self, other: "ObjectMap") -> Array:
        """Lists the pairs of objects that share pixels.

        Parameters
        ----------
        other : ObjectMap
            Of a map of the same shape.

        Returns
        -------
        ndarray
            Sorted rows of an object here, one of the other's, and their shared pixels.
        """
        if self.shape != other.shape:
            raise DataError(f"the maps differ in shape: {self.shape} and {other.shape}")
        return _native.object_overlaps(self._runs, other._runs)


def objects(
    labels: ArrayLike,
    connectivity: int | None = 3,
    background: Iterable[int] = (0,),
    mask: Mask | None = None,
) -> ObjectMap:
    """Finds a map's connected components: the regions of pixels that touch and share a label.

    Parameters
    ----------
    labels : array_like
        Whole numbers or booleans, in up to three axes.
    connectivity : int or None, optional
        Pixels touch by their faces (1), also by their edges (2), or also by their corners (3). In
        a picture, 1 gives four neighbours and more gives eight. With `None`, each label is one
        object, in however many pieces.
    background : sequence of int, optional
        The labels that make no object.
    mask : ndarray of bool, optional
        Only these pixels are part of an object.

    Returns
    -------
    ObjectMap
        With each object's label and size.

    Examples
    --------
    >>> from sigt_core import kernels
    >>> kernels.objects([[1, 0, 1], [0, 0, 1]]).paint().tolist()
    [[1, 0, 2], [0, 0, 2]]
    """
    stored = np.asarray(labels)
    if stored.dtype.kind not in "bui" or stored.ndim > 3:
        raise DataError("objects are found in whole numbers, with up to three axes")
    if connectivity is not None:
        whole_number("connectivity", connectivity, 1, 3)
    values = stored.view(np.uint8) if stored.dtype == bool else stored
    values = native(values, None if values.dtype in LABEL_TYPES else np.int64)
    mask = None if mask is None else native(np.asarray(mask, bool))
    runs, firsts, sizes = _native.find_objects(
        values, as_volume(values.shape), list(background), mask, connectivity
    )
    return ObjectMap(stored.shape, values.take(firsts), sizes, firsts, runs)


def most_pairs(rows: Array, columns: Array, shares: Floats) -> Mask:
    """Of sorted pairs, the most that are one to one; of such sets, that of the greatest shares."""
    chosen: Mask = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
    if len(rivals := np.flatnonzero(~chosen)):
        weights = (len(rivals) + 1) * _PARTS + (shares[rivals] * _PARTS).astype(np.int64)
        cells = np.column_stack([rows[rivals], columns[rivals], weights])
        chosen[rivals] = _native.heaviest_cells(cells)
    return chosen
