"""Weighted points: what spectral clusterers get, and what the kernels take."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sigt_core import _native
from sigt_core.kernels.arrays import Array, Floats, as_samples, native, read_only, to_array
from sigt_core.support.cached import cached_property
from sigt_core.support.errors import DataError

# Squares of larger values, summed over an image, would overflow.
_LARGEST = 1e140


def finite_bounds(rows: Array) -> tuple[Floats, Floats] | None:
    """The least and the greatest value of each band, or `None` if any value is not finite."""
    bounds = _native.Points(rows, None).bounds()
    if bounds is not None and rows.itemsize == 8 and np.abs(bounds).max() > _LARGEST:
        raise DataError(f"values past {_LARGEST:g} are too large; mask them or rescale the image")
    return bounds


class Points:
    """Rows of values, each of which stands for some pixels.

    A spectral clusterer gets an image's distinct values in this form, with their counts as the
    weights. Where values hardly repeat, it gets all the pixels, each with weight 1.

    Parameters
    ----------
    values : array_like
        N x bands, or N for one band. They must be finite.
    weights : array_like, optional
        The pixels behind each row; 1 by default.

    Attributes
    ----------
    bands : int
        The number of columns.

    Examples
    --------
    >>> from sigt_core import kernels
    >>> points = kernels.Points([7, 9], weights=[3, 1])
    >>> points.values.tolist(), points.bands
    ([[7.0], [9.0]], 1)
    """

    def __init__(self, values: ArrayLike, weights: ArrayLike | None = None) -> None:
        rows = to_array(values)
        if rows.ndim not in (1, 2) or not rows.size:
            raise DataError(f"points must be N x bands, not of shape {rows.shape}")
        counts = None if weights is None else native(to_array(weights), np.float64)
        if counts is not None and not (
            counts.shape == (len(rows),) and np.all((counts > 0) & np.isfinite(counts))
        ):
            raise DataError("each point needs one finite weight above zero")
        self._store(as_samples(rows.reshape(len(rows), -1)), counts, None)
        _ = self.bounds

    @classmethod
    def _unchecked(cls, rows: Array, weights: Floats | None, bits: int | None) -> Self:
        """Points from rows that are known to be finite samples; nothing is checked or copied."""
        points = cls.__new__(cls)
        points._store(rows, weights, bits)
        return points

    def _store(self, rows: Array, weights: Floats | None, bits: int | None) -> None:
        self._rows, self._weights, self._bits = rows, weights, bits
        self.native = _native.Points(rows, weights)
        self.bands: int = rows.shape[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return self._unchecked, (self._rows, self._weights, self._bits)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"Points({len(self):,} x {self.bands})"

    @property
    def rows(self) -> Array:
        """N x bands as they are stored, read-only."""
        return read_only(self._rows)

    @cached_property
    def values(self) -> Array:
        """N x bands, read-only. Integers come as float64, so that arithmetic cannot wrap."""
        return read_only(self._rows if self._rows.dtype.kind == "f" else self.take(slice(None)))

    @cached_property
    def weights(self) -> Floats:
        """The pixels behind each point, read-only."""
        return read_only(np.ones(len(self)) if self._weights is None else self._weights)

    @cached_property
    def total(self) -> float:
        """The sum of the weights."""
        return float(len(self) if self._weights is None else self._weights.sum())

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each band."""
        bounds = finite_bounds(self._rows)
        if bounds is None:
            raise DataError("points must be finite")
        return read_only(bounds[0]), read_only(bounds[1])

    @cached_property
    def zmax(self) -> float:
        """The dynamic range: 2^bits - 1 where the depth is known, else the data's range."""
        if self._bits is not None:
            return float(2**self._bits - 1)
        return float(self.bounds[1].max() - self.bounds[0].min())

    def take(self, which: Any) -> Floats:
        """Some rows of `values`, without converting all the others.

        Parameters
        ----------
        which : slice or array_like
            Any index into the rows.

        Returns
        -------
        ndarray
            A copy in float64.
        """
        return np.array(self._rows[which], dtype=np.float64)

    def with_values(self, rows: Array) -> Self:
        """The same weights with other values.

        Parameters
        ----------
        rows : ndarray
            A finite row for each point, in C order. It is neither checked nor copied.

        Returns
        -------
        Points
            New points, whose `zmax` is their own range.
        """
        return self._unchecked(rows, self._weights, None)

    def _subset(self, which: Array, weights: Floats) -> Self:
        """The points at the indices `which`, with other weights."""
        return self._unchecked(self._rows.take(which, axis=0), weights, self._bits)

    def blocks(self, width: int = 1) -> list[slice]:
        """Slices that cover the points, for working on a few megabytes at a time.

        Parameters
        ----------
        width : int, optional
            The floats that you will hold for each point.

        Returns
        -------
        list of slice
            In order.
        """
        size = max(2**18 // max(width, self.bands), 1)
        return [slice(start, min(start + size, len(self))) for start in range(0, len(self), size)]
