"""Reduces pixels to weighted distinct values, and carries results back to the pixels."""

from typing import Any, Self

import numpy as np

from sigt_core import _native
from sigt_core.kernels.arrays import Array, Floats, Labels, Mask, label_type, look_up
from sigt_core.kernels.points import Points


class Reduction:
    """`rows` is pixels x bands, finite wherever the flat mask `valid` is true."""

    def __init__(self, rows: Array, valid: Mask | None, bits: int | None, distinct: bool) -> None:
        self._pixels = _native.Points(rows, None)
        self._valid = valid
        self._size = len(rows)
        self._index = None
        self._arguments = (rows, valid, bits, distinct)
        if distinct and (reduced := self._pixels.reduce(valid)):
            values, weights, self._index = reduced
            values = values.view(rows.dtype).reshape(-1, rows.shape[1])
            self.points = Points._unchecked(values, weights, bits)
        else:
            inside = rows if valid is None else _as_items(rows)[valid].view(rows.dtype)
            self.points = Points._unchecked(inside.reshape(-1, rows.shape[1]), None, bits)

        if valid is not None and rows.itemsize == 8:
            # Refuses values too large to square, now that the masked ones are gone.
            _ = self.points.bounds

    @classmethod
    def of_weighted(cls, rows: Array, weights: Floats, bits: int | None) -> Self:
        """For rows that already have weights: they become the points, unreduced."""
        reduction = cls(rows, None, bits, False)
        reduction.points = Points._unchecked(rows, weights, bits)
        return reduction

    def __reduce__(self) -> tuple[Any, ...]:
        return Reduction, self._arguments

    @property
    def is_distinct(self) -> bool:
        """False where values hardly repeat, and the points are the pixels themselves."""
        return self._index is not None

    def spread(self, per_point: Array) -> Array:
        """Gives each pixel its point's entry of an unsigned array, and zero outside the mask."""
        if self._index is not None:
            out = np.empty(self._size, per_point.dtype)
            self._pixels.spread(self._index, self._valid, per_point, out)
        elif self._valid is not None:
            out = np.zeros(self._size, per_point.dtype)
            out[self._valid] = per_point
        else:
            out = per_point
        return out

    def label_map(self, labels: Labels, numbers: Array) -> Array:
        """Each pixel's cluster number, from its point's label."""
        return self.spread(look_up(labels, numbers.astype(label_type(len(numbers)))))

    def point_of_pixel(self) -> Array:
        return self.spread(np.arange(len(self.points), dtype=label_type(len(self.points) - 1)))


def _as_items(rows: Array) -> Array:
    """One opaque item per row, which NumPy selects without building an array of indices."""
    return rows.view(f"V{rows.shape[1] * rows.itemsize}").reshape(-1)
