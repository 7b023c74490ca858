"""Evolutionary optimisers, and blind search as the floor."""

import warnings
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

import sigt_core as sigt


class Random(sigt.Optimizer):
    """Uniform random search, which any optimiser should beat.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> round(sigt.bench("omran2004/image-01", optimizer="random", objective="otsu").mean)
    100
    """

    name = "random"
    is_thread_safe = is_reproducible = runs_in_process = True

    def optimize(self, problem: sigt.Problem, seed: int) -> None:
        rng = np.random.default_rng(seed)
        while True:
            problem(rng.uniform(problem.lower, problem.upper, (250, len(problem.lower))))


class DifferentialEvolution(sigt.Optimizer):
    """Differential evolution (Storn and Price, 1997), with sorted members.

    Parameters
    ----------
    population : int
        The number of members.
    scale : float
        F, the weight of the difference of two members.
    crossover : float
        CR, the chance that a coordinate comes from the mutant.
    strategy : str
        `current-to-pbest` moves each member toward one of the best tenth (Zhang and Sanderson,
        2009). `rand` is the original DE/rand/1/bin, which needs several times the budget.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> round(sigt.bench("omran2004/image-04", optimizer="de", objective="otsu", trials=2).mean)
    100
    """

    name = "de"
    is_thread_safe = is_reproducible = runs_in_process = True

    population: Annotated[int, Meta(ge=4, le=10**4)] = 50
    scale: Annotated[float, Meta(gt=0, le=2)] = 0.5
    crossover: Annotated[float, Meta(ge=0, le=1)] = 0.9
    strategy: Literal["current-to-pbest", "rand"] = "current-to-pbest"

    def optimize(self, problem: sigt.Problem, seed: int) -> None:
        rng = np.random.default_rng(seed)
        rows = np.arange(self.population)
        start = rng.uniform(problem.lower, problem.upper, (self.population, len(problem.lower)))
        members = problem.repair(start)
        losses = problem(members)
        steps = np.arange(1, 4)[:, None]
        elite = max(self.population // 10, 1)
        while True:
            # For each member three others, all different: the next three in a random ring.
            ring = rng.permutation(self.population)
            a, b, c = members[ring.take(ring.argsort() + steps, mode="wrap")]
            if self.strategy == "current-to-pbest":
                a = members + self.scale * (members[losses.argsort()[ring % elite]] - members)
            is_crossed = rng.random(members.shape) < self.crossover
            is_crossed[rows, rng.integers(members.shape[1], size=self.population)] = True
            trials = problem.repair(np.where(is_crossed, a + self.scale * (b - c), members))
            # A trial that ties replaces its member, which lets the population cross a plateau.
            trial_losses = problem(trials)
            members = np.where((trial_losses <= losses)[:, None], trials, members)
            losses = np.minimum(losses, trial_losses)


class CovarianceAdaptation(sigt.Optimizer):
    """Hansen's CMA-ES, restarted with twice the population whenever it stops (IPOP).

    It is that of the `cma` package. Each run starts from a sorted candidate.

    Parameters
    ----------
    sigma : float or None
        The first step's size, as a share of the bounds' width. By default 1 / K, and at most 0.3,
        as longer steps would shuffle the thresholds or centres.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> search = {"optimizer": "cma-es", "objective": "otsu", "budget": 100}
    >>> round(sigt.bench("omran2004/image-01", trials=1, **search).mean)
    100
    """

    name = "cma-es"
    is_thread_safe = is_reproducible = runs_in_process = True

    sigma: Annotated[float, Meta(gt=0, le=1)] | None = None

    def optimize(self, problem: sigt.Problem, seed: int) -> None:
        with warnings.catch_warnings(action="ignore"):
            import cma

            # The library needs two coordinates, and its own seed would be NumPy's global one.
            rng = np.random.default_rng(seed)
            size = len(problem.lower)
            options: dict[str, Any] = {
                "bounds": [0, 1],
                "verbose": -9,
                "seed": np.nan,
                "signals_filename": "",
            }
            options["randn"] = lambda *shape: rng.standard_normal(shape)
            sigma = self.sigma or min(1 / problem.k, 0.3)
            width = problem.upper - problem.lower
            while True:
                start = problem.repair(rng.uniform(problem.lower, problem.upper)) - problem.lower
                mean = np.resize(start / np.where(width > 0, width, 1), max(size, 2))
                strategy = cma.CMAEvolutionStrategy(mean, sigma, options)
                while not strategy.countiter or not strategy.stop():
                    candidates = strategy.ask()
                    losses = problem(problem.lower + np.array(candidates)[:, :size] * width)
                    strategy.tell(candidates, np.minimum(losses, 1e300).tolist())
                options["popsize"] = 2 * strategy.popsize
