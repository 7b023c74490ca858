"""Contingency tables of label maps."""

from sigt_core._native import RunningTable, Table, difference
from sigt_core.kernels.arrays import Array, Mask

__all__ = ["RunningTable", "Table", "difference", "labels_in"]


def labels_in(labels: Array, mask: Mask | None = None) -> Array:
    """The distinct labels, rising; far quicker than `np.unique`."""
    return Table(labels, labels, mask).rows()
