"""The conformance checks of scores, objectives and optimisers."""

import math
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from sigt_core.kernels.arrays import Array
from sigt_core.optimising.problem import problem
from sigt_core.plugins.guard import guarded
from sigt_core.plugins.optimising import Objective, Optimizer
from sigt_core.scoring.compare import compare_maps
from sigt_core.scoring.metrics import NamedMetric
from sigt_core.segmenting.segment import segment
from sigt_core.support.errors import ClustererError

Checks = dict[str, Callable[[Any], None]]
"""By name. Each takes the plugin, and raises if it fails."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise ClustererError(message)


def _three_classes() -> tuple[Array, Array]:
    truth = np.arange(48)[None].repeat(32, axis=0) // 16
    noise = np.random.default_rng(0).integers(0, 6, truth.shape)
    return (40 + 70 * truth + noise).astype(np.uint8), truth


def _values(score: NamedMetric, renumber: bool = False) -> list[float]:
    """The scores of a perfect result, and of one with a third of its pixels wrong."""
    image, truth = _three_classes()
    wrong = np.where(np.random.default_rng(0).random(truth.shape) < 0.3, (truth + 1) % 3, truth)
    maps = [(2 - labels if renumber else labels) for labels in (truth, wrong)]
    if score.metric.needs_reference:
        return [score.measure(compare_maps(truth, labels)) for labels in maps]
    return [score.measure(segment(image, 3, lambda *_, result=labels: result)) for labels in maps]


def _within_bounds(score: NamedMetric) -> None:
    low, high = score.trait("bounds")
    values = [value for value in _values(score) if not math.isnan(value)]
    require(all(low <= value <= high for value in values), f"{values} are not in {low}..{high}")


def _direction(score: NamedMetric) -> None:
    right, wrong = (score.record().sign * value for value in _values(score))
    require(not wrong > right, "a worse map gets the better score; set higher_is_better")


def _numbering(score: NamedMetric) -> None:
    is_same = np.allclose(_values(score), _values(score, renumber=True), equal_nan=True)
    require(is_same, "it changes when the clusters are renumbered, or from call to call")


SCORE_CHECKS: Checks = {
    "within its bounds": _within_bounds,
    "a right map beats a wrong one": _direction,
    "numbering does not matter": _numbering,
}


def _population(objective: Objective) -> None:
    with guarded():
        task = problem(_three_classes()[0], 3, objective)
        rows = np.random.default_rng(0).uniform(task.lower, task.upper, (20, len(task.lower)))
        together, alone = task(rows), [task(row) for row in rows]
    require(np.isfinite(together).any(), "no candidate has a finite value")
    require(np.allclose(together, alone, rtol=1e-9), "a candidate's value depends on the others")


def _optimum(objective: Objective) -> None:
    image = _three_classes()[0]
    with guarded():
        task = problem(image, 3, objective)
        size, optimum = len(task.lower), task.optimum
        task(list(combinations(np.unique(image).tolist(), size)))
    is_beaten = optimum is not None and task.best < optimum - 1e-9 * abs(optimum)
    require(not is_beaten, f"brute force finds {task.best}, which beats its optimum of {optimum}")


OBJECTIVE_CHECKS: Checks = {
    "populations act like single calls": _population,
    "optimum unbeaten": _optimum,
}


def _search(optimizer: Optimizer, k: int, objective: str, budget: int, seed: int = 0) -> Any:
    image = np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8)
    return segment(image, k, optimizer=optimizer, objective=objective, budget=budget, seed=seed).fit


def _any_problem(optimizer: Optimizer) -> None:
    for k, objective, budget in ((2, "otsu", 200), (3, "sse", 200), (5, "kapur", 7)):
        _search(optimizer, k, objective, budget)


def _same_seed(optimizer: Optimizer) -> None:
    first, second = (_search(optimizer, 6, "sse", 300, seed=7).history for _ in range(2))
    is_same = np.array_equal(first, second)
    require(is_same, "one seed gave two searches; draw all randomness from it")


def _minimises(optimizer: Optimizer) -> None:
    fits = [_search(optimizer, 3, "otsu", 1000, seed) for seed in range(3)]
    gap = min(1 - fit.objective / fit.optimum for fit in fits)
    require(gap < 0.01, f"it ends {gap:.1%} from an easy optimum; a problem is always minimised")


OPTIMIZER_CHECKS: Checks = {
    "thresholds, centres and small budgets": _any_problem,
    "same seed, same search": _same_seed,
    "easy optimum approached": _minimises,
}
