"""The native side of objectives and problems."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from sigt_core import _native
from sigt_core._native import Counter, Levels
from sigt_core.kernels.arrays import Floats
from sigt_core.kernels.clustering import as_floats

__all__ = ["ClassFormula", "Counter", "Levels"]


@dataclass(frozen=True)
class ClassFormula:
    """A class's value from its share w and one more sum m.

    As an objective's `of_class`, it lets a problem do without Python altogether.

    Parameters
    ----------
    name : {"square", "entropy", "cross-entropy"}
        For m^2 / w, for ln w - m / w, and for -m ln(m / w).

    Examples
    --------
    >>> from sigt_core import kernels
    >>> kernels.ClassFormula("square")([0.5], [2.0])
    array([8.])
    """

    name: Literal["square", "entropy", "cross-entropy"]

    def __call__(self, shares: ArrayLike, moments: ArrayLike) -> Floats:
        pair = np.broadcast_arrays(shares, moments)
        return _native.class_formula(self.name, *map(as_floats, pair)).reshape(pair[0].shape)
