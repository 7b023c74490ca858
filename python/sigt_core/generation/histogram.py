"""Exact counts from weights."""

from dataclasses import dataclass

import numpy as np

from sigt_core.kernels.arrays import Array
from sigt_core.plugins.generating import Distribution
from sigt_core.support.errors import SigtError, SpecError

# Weights become integers up to this, so that rounding noise cannot decide a tie. Its many
# factors keep simple ratios exact, and times the most pixels it still fits 63 bits.
_SCALE = 2**8 * 3**2 * 5**4 * 7 * 11 * 13


@dataclass(frozen=True, eq=False)
class Histogram:
    """One cluster in one band."""

    start: int
    counts: Array
    weights: Array

    @property
    def end(self) -> int:
        return self.start + len(self.counts)


def apportion(total: int, weights: Array) -> Array:
    """Largest-remainder rounding of integer weights; a tie goes to the lowest index."""
    counts, remainders = np.divmod(total * weights, weights.sum())
    counts[np.argsort(-remainders, kind="stable")[: total - counts.sum()]] += 1
    return np.asarray(counts)


def histogram_of(distribution: Distribution, width: int, pixels: int, start: int) -> Histogram:
    """Levels left empty at either end are trimmed, so the first occupied one is `start`."""
    try:
        weights = np.asarray(distribution.weights(width), np.float64)
    except SigtError:
        raise
    except Exception as error:
        raise SpecError(f"{distribution.name} failed ({type(error).__name__}: {error})") from error
    if weights.shape != (width,) or not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise SpecError(f"{distribution.name} must give {width} finite weights >= 0, not all zero")
    integers = np.rint(weights / weights.max() * _SCALE).astype(np.int64)
    counts = apportion(pixels, integers)
    first, last = np.flatnonzero(counts)[[0, -1]]
    return Histogram(start, counts[first : last + 1], integers[first : last + 1])
