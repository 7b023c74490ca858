"""Contingency tables of label maps."""

import numpy as np

from sigt_core._native import RunningTable, Table, difference
from sigt_core.kernels.arrays import Array, Mask

__all__ = ["LABEL_TYPES", "RunningTable", "Table", "difference", "labels_in"]

LABEL_TYPES = frozenset(map(np.dtype, ["u1", "u2", "u4", "i2", "i4", "i8"]))
"""Those that the kernels take."""


def labels_in(labels: Array, mask: Mask | None = None) -> Array:
    """The distinct labels, rising; far quicker than `np.unique`."""
    return Table(labels, labels, mask).rows()
