"""Differential evolution as a clusterer, and a triangular distribution."""

import numpy as np
from numpy.typing import NDArray

import sigt_core as sigt
from sigt_core import kernels


class DifferentialEvolution(sigt.SpectralClusterer):
    """DE/current-to-best/1/bin on the fitness that PSO minimises."""

    name = "de"

    population: int = 50
    generations: int = 50
    scale: float = 0.5
    crossover: float = 0.9

    def fit(self, points: kernels.Points, k: int, rng: np.random.Generator) -> sigt.Fit:
        problem = sigt.problem(points, k, "omran")
        members = problem.repair(kernels.spread_out_swarm(points, k, self.population, rng))
        fitness = problem(members)
        for _ in range(self.generations):
            order = rng.permutation(self.population)
            a, b = members[order], members[np.roll(order, 1)]
            mutants = members + self.scale * (members[fitness.argmin()] - members + a - b)
            is_crossed = rng.random(members.shape) < self.crossover
            trials = problem.repair(np.where(is_crossed, mutants, members))
            tried = problem(trials)
            better = tried < fitness
            members[better], fitness[better] = trials[better], tried[better]
        return problem.fit()


class Triangular(sigt.Distribution):
    """Rises to a peak, given as a fraction of the width, and falls again."""

    name = "triangular"

    peak: float = 0.5

    def weights(self, width: int) -> NDArray[np.float64]:
        middles = np.linspace(0.5, width - 0.5, width)
        return np.asarray(np.interp(middles, [0, self.peak * width, width], [0, 1, 0]))


@sigt.hookimpl
def sigt_clusterers() -> list[type[DifferentialEvolution]]:
    return [DifferentialEvolution]


@sigt.hookimpl
def sigt_distributions() -> list[type[Triangular]]:
    return [Triangular]
