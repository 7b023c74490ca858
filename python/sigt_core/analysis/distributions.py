"""Two tails that have closed forms for whole degrees of freedom.

`scipy.special` has both, but its import takes over 0.2 s with Python's lock held, so no thread can
hide it. That would add almost half to a small comparison of folders. SciPy is their test oracle.
"""

import math
from functools import cache

import numpy as np

from sigt_core.scoring.estimates import Z_95

# From here on, the expansion below is exact to 1e-12.
_MANY_DEGREES = 1000


@cache
def student_quantile(degrees: int) -> float:
    """The t that 95% of Student's distribution lies within."""
    if degrees >= _MANY_DEGREES:
        z = Z_95
        terms = (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96
        third = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
        return z + sum(term / degrees**power for power, term in enumerate((*terms, third), 1))
    low, high = 0.0, math.pi / 2
    for _ in range(56):
        angle = (low + high) / 2
        low, high = (angle, high) if _within(angle, degrees) < 0.95 else (low, angle)
    return math.sqrt(degrees) * math.tan(low)


def student_tail(t: float, degrees: int) -> float:
    """Both tails."""
    return max(1 - _within(math.atan(abs(t) / math.sqrt(degrees)), degrees), 0)


def _within(angle: float, degrees: int) -> float:
    """The chance that |t| is under sqrt(degrees) tan(angle): a finite series in the cosine."""
    is_odd, cosine = degrees % 2, math.cos(angle)
    powers = np.arange(2 + is_odd, degrees - 1, 2)
    series = 1 + np.cumprod(cosine**2 * (powers - 1) / powers).sum()
    if not is_odd:
        return float(math.sin(angle) * series)
    return float(2 / math.pi * (angle + (degrees > 1) * math.sin(angle) * cosine * series))


def chi_squared_tail(statistic: float, degrees: int) -> float:
    if statistic <= 0:
        return 1.0
    half = statistic / 2
    powers = (degrees / 2 - step for step in range(1, degrees // 2 + 1))
    terms = (math.exp(p * math.log(half) - half - math.lgamma(p + 1)) for p in powers)
    return min(1.0, math.fsum(terms) + degrees % 2 * math.erfc(math.sqrt(half)))
