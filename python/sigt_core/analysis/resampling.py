"""Intervals and tests for a score of a set, from leaving its cases out and exchanging them."""

import math
from collections.abc import Sequence

import numpy as np

from sigt_core.analysis.distributions import student_quantile, student_tail
from sigt_core.kernels.arrays import Floats
from sigt_core.scoring.estimates import Z_95
from sigt_core.scoring.pooling import Sums, class_means

# Beyond so many, cases are resampled in random groups. A table is scored once for each group.
_MOST_GROUPS, _MOST_GROUPS_OF_TABLES = 256, 64
# All the exchanges of up to so many cases are tried, and else as many random ones.
_EXACT_CASES = 12
_AT_ONCE = 512
# The spread of a class in fewer cases cannot be told from them.
_FEW_CASES = 4


def groups_of(images: Sequence[str], *, is_of_tables: bool) -> dict[str, int]:
    """The same for any order of the images."""
    count = _MOST_GROUPS_OF_TABLES if is_of_tables else _MOST_GROUPS
    groups = np.random.default_rng(0).permutation(len(images)) % count
    return dict(zip(sorted(images), groups.tolist(), strict=True))


def mean_over(sets: Sequence[Sums], weights: Floats) -> Floats:
    """For each row of weights. An image has one weight in all its trials."""
    return class_means(np.transpose([sums.values(weights)[0] for sums in sets]))


def left_out(sets: Sequence[Sums]) -> Floats:
    """The score without each group in turn."""
    return mean_over(sets, 1 - np.eye(len(sets[0].amounts)))


def _error(values: Floats) -> tuple[float, int]:
    """The jackknife's standard error, and Satterthwaite's degrees of freedom, which are few if a
    few cases decide.
    """
    squares, count = np.square(values - values.mean()), len(values)
    if squares.sum() < 1e-24:
        return 0, count - 1
    degrees = min(count - 1, round(2 * squares.sum() ** 2 / np.square(squares).sum()))
    return math.sqrt(squares.sum() * (count - 1) / count), degrees


def _rare_class_error(sums: Sums) -> float:
    """Each rare class is taken to be one case short, which could be off by half the range."""
    score, classes = sums.formula.score, sums.classes
    width = score.range[1] - score.range[0]
    if not classes or math.isinf(width):
        return 0
    cases = sums.groups_with(classes)
    rare = cases[cases < min(len(sums.amounts), _FEW_CASES)]
    return float(np.linalg.norm(width / 2 / (rare + 1))) / len(classes)


def interval_around(
    value: float, without: Floats, sums: Sums, interval: str
) -> tuple[float, float] | None:
    """`without` is from `left_out`. If the score rests on one case, it may be anywhere."""
    low, high = sums.formula.score.range
    margin = math.inf
    if np.isfinite(without).all():
        error, degrees = _error(without)
        quantile = Z_95 if interval == "normal" else student_quantile(degrees)
        margin = math.hypot(quantile * error, Z_95 * _rare_class_error(sums))
    low, high = max(value - margin, low), min(value + margin, high)
    return (float(low), float(high)) if math.isfinite(high - low) else None


def jackknife_test(difference: float, without: Floats) -> float | None:
    """The two-sided p-value of a difference, from its values without each group."""
    if not np.isfinite(without).all():
        return None
    error, degrees = _error(without)
    p = student_tail(difference / error, degrees) if error else float(not difference)
    # No test of so few pairs can say more.
    return max(p, 2.0 ** (1 - len(without)))


def exchange_test(pairs: Sequence[Sums], differing: Sequence[int]) -> float | None:
    """The two-sided p-value of a paired permutation test, in which two methods exchange their
    results on some of the `differing` groups. `pairs` are from `Sums.beside`, one for each set.
    """
    count, tries = len(differing), 2 ** min(len(differing), _EXACT_CASES)
    if count <= _EXACT_CASES:
        choices = np.arange(tries)[:, None] >> np.arange(count) & 1
    else:
        choices = np.random.default_rng(0).integers(0, 2, (tries, count))
        choices[0] = 0
    given = np.zeros((tries, len(pairs[0].amounts) // 2))
    given[:, differing] = choices
    differences = []
    for some in np.split(given, range(_AT_ONCE, tries, _AT_ONCE)):
        first = np.hstack([1 - some, some])
        with np.errstate(invalid="ignore"):
            differences.append(abs(mean_over(pairs, first) - mean_over(pairs, 1 - first)))
    sizes = np.concatenate(differences)
    # An exchange that leaves the score undefined counts against significance.
    return float(np.mean(~(sizes < sizes[0] * (1 - 1e-9)))) if np.isfinite(sizes[0]) else None
