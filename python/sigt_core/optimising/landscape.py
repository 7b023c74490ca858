"""An objective on one image at one K, with what all its problems share: totals and the optimum."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from sigt_core.kernels.arrays import Array, Floats
from sigt_core.kernels.points import Points
from sigt_core.kernels.search import ClassFormula, Counter, Levels
from sigt_core.plugins.optimising import Objective
from sigt_core.plugins.resolve import configure, label_of
from sigt_core.support.errors import DataError, PluginError

ObjectiveLike = str | Objective | type[Objective]
# Past 16 bits, trying every class would take hours.
_MAX_LEVELS = 2**16


def as_objective(given: ObjectiveLike) -> Objective:
    """Finds an objective, for a plugin that takes one as an option.

    Parameters
    ----------
    given : str, Objective or its class
        A name with any options, `"FILE.py:CLASS"`, a class or an instance.

    Returns
    -------
    Objective
        With its options set.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> sigt.as_objective("fcm:m=1.5").m
    1.5
    """
    return configure("objective", given, {}, (Objective,), None)


class Landscape:
    def __init__(self, points: Points, k: int, objective: Objective) -> None:
        if objective.is_on_thresholds and (points.bands > 1 or k == 1):
            raise DataError("thresholds need one band, and a K of at least 2; K counts the classes")
        self.points, self.k, self.objective = points, k, objective
        self.sign = -1.0 if objective.higher_is_better else 1.0
        """Turns a value into a loss, and back."""
        self._levels: Levels | None = None
        self._offset = 0.0
        if objective.is_on_thresholds:
            self._prepare_thresholds()
        count = k - 1 if objective.is_on_thresholds else k
        self.bounds = points.bounds[0].tolist() * count, points.bounds[1].tolist() * count

    def _prepare_thresholds(self) -> None:
        objective, (levels, shares) = self.objective, _histogram(self.points)
        if len(levels) < self.k:
            raise DataError(f"there are only {len(levels)} distinct values; lower K")
        terms = [np.asarray(term, np.float64) for term in objective.terms(levels, shares)]
        if not terms or not all(t.shape == levels.shape and np.isfinite(t).all() for t in terms):
            raise PluginError(
                f"{label_of(objective)}: each term needs a finite value for each level"
            )
        self._totals = np.zeros((len(terms), len(levels) + 1))
        np.cumsum(terms, axis=1, out=self._totals[:, 1:])
        formula: object = objective.of_class
        native = None
        if isinstance(formula, ClassFormula):
            native = formula.name, -self.sign, self._totals
        self._levels, self._level_count = Levels(levels, native), len(levels)
        self._offset = self.sign * float(objective.constant(levels, shares))

    def counter(self, budget: int, spent: type[BaseException]) -> Counter:
        losses = self._center_losses if self._levels is None else self._edge_losses
        return Counter(self.bounds, self._levels, losses, self._offset, budget, spent)

    def _center_losses(self, rows: Floats) -> ArrayLike:
        values = self.objective.of_centers(self.points, rows.reshape(len(rows), self.k, -1))
        return values if self.sign > 0 else np.negative(values)

    def _class_values(self, sums: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = np.asarray(self.objective.of_class(*sums), np.float64)
        if values.shape != sums.shape[1:]:
            raise PluginError(
                f"{label_of(self.objective)}: of_class must give a value for each class"
            )
        return values

    def _edge_losses(self, edges: Array) -> Floats:
        sums = np.diff(self._totals[:, edges]).reshape(len(self._totals), -1)
        return np.asarray(self.sign * self._class_values(sums).reshape(len(edges), -1).sum(axis=1))

    def _gains(self, end: int, starts: int) -> Floats:
        """Of each class `start..end`. One without a finite value can never win, as in a search."""
        values = self._class_values(self._totals[:, end, None] - self._totals[:, :starts])
        return np.where(np.isfinite(values), -self.sign * values, -np.inf)

    @cached_property
    def optimal_solution(self) -> Floats | None:
        if self._levels is None:
            centers = self.objective.best_centers(self.points, self.k)
            return None if centers is None else np.asarray(centers, np.float64).reshape(-1)
        if self._level_count > _MAX_LEVELS and not self._levels.is_quick:
            return None
        return np.array(self._levels.optimum(self.k, self._gains))

    @cached_property
    def optimum(self) -> float | None:
        """Evaluated as any candidate is, so that finding it gives exactly this loss."""
        best = self.optimal_solution
        return None if best is None else float(self.counter(1, RuntimeError)(best))


def _histogram(points: Points) -> tuple[Floats, Floats]:
    levels, weights = points.take(slice(None)).reshape(-1), points.weights
    if not (levels[1:] > levels[:-1]).all():
        levels, indices = np.unique(levels, return_inverse=True)
        weights = np.asarray(np.bincount(indices, weights), np.float64)
    return levels, weights / weights.sum()
