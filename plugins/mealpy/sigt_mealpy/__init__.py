"""Any of mealpy's optimisers, as `mealpy:NAME`."""

import math
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

import sigt_core as sigt

# mealpy's own limit.
_MAX_EPOCHS = 100_000
_PROBE_EPOCHS = 4


@cache
def optimizers() -> dict[str, Any]:
    """By name in lower case; "gwo" is OriginalGWO."""
    try:
        # Imported late: it takes a second.
        import mealpy
    except ImportError as error:
        remedy = "pip install --no-deps mealpy && pip install pandas tqdm"
        raise sigt.PluginError(f"mealpy cannot be imported ({error}); run: {remedy}") from error
    classes = {name.lower(): cls for name, cls in mealpy.get_all_optimizers(verbose=False).items()}
    return {name.removeprefix("original"): cls for name, cls in classes.items()} | classes


class Mealpy(sigt.Optimizer):
    """An optimiser of mealpy, as in mealpy:GWO; `params` is a JSON table of its parameters."""

    name = "mealpy"
    first_option = "algorithm"

    algorithm: str
    population: Annotated[int, Meta(ge=5, le=10_000)] = 50
    params: dict[str, Any] | None = None
    repair: bool = True

    def __post_init__(self) -> None:
        self._model(100)

    def _model(self, epochs: int) -> Any:
        if (cls := optimizers().get(self.algorithm.lower())) is None:
            close = get_close_matches(self.algorithm.lower(), optimizers(), cutoff=0.4)
            raise ValueError(f"mealpy has no {self.algorithm!r}; try {', '.join(close) or 'GWO'}")
        return cls(epoch=epochs, pop_size=self.population, **(self.params or {}))

    def optimize(self, problem: sigt.Problem, seed: int) -> None:
        # Many schedules run to the last epoch, which must come with the budget's end.
        per_epoch = _evaluations_per_epoch(self, len(problem.lower))
        remaining = (problem.budget or 0) - self.population
        model = self._model(min(max(math.ceil(remaining / per_epoch), _PROBE_EPOCHS), _MAX_EPOCHS))
        task = _task(problem, problem.lower, problem.upper)
        if self.repair:
            # mealpy passes each first member through the one, and each moved one through the other.
            generate = task.generate_solution
            task.generate_solution = lambda encoded=True: problem.repair(generate(encoded))
            task.correct_solution = problem.repair
        model.solve(task, seed=seed)


def _task(loss: Any, lower: Any, upper: Any) -> Any:
    from mealpy import FloatVar, Problem

    return Problem(FloatVar(lower, upper), "min", obj_func=loss, log_to=None)


_EVALUATIONS_PER_EPOCH: dict[tuple[str, int], float] = {}


def _evaluations_per_epoch(optimizer: Mealpy, size: int) -> float:
    """Some make one per member, others several. A few epochs on a sphere function tell how many."""
    if (key := (repr(optimizer), size)) not in _EVALUATIONS_PER_EPOCH:
        calls = 0

        def sphere(x: Any) -> float:
            nonlocal calls
            calls += 1
            return float(np.square(x - 0.3).sum())

        # Some draw from the global generator, which must be as it was for the trial.
        state = np.random.get_state()
        np.random.seed(0)
        optimizer._model(_PROBE_EPOCHS).solve(_task(sphere, np.zeros(size), np.ones(size)), seed=0)
        np.random.set_state(state)
        _EVALUATIONS_PER_EPOCH[key] = max((calls - optimizer.population) / _PROBE_EPOCHS, 1)
    return _EVALUATIONS_PER_EPOCH[key]


@sigt.hookimpl
def sigt_optimizers() -> list[type[Mealpy]]:
    return [Mealpy]
