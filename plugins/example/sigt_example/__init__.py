"""Differential evolution as a clusterer, and a triangular distribution."""

import numpy as np
from numpy.typing import NDArray

import sigt_core as sigt
from sigt_core import kernels


class DifferentialEvolution(sigt.SpectralClusterer):
    """DE/rand/1/bin on the fitness that PSO minimises."""

    name = "de"

    population: int = 50
    generations: int = 50
    scale: float = 0.5
    crossover: float = 0.9

    def fit(self, points: kernels.Points, k: int, rng: np.random.Generator) -> sigt.Fit:
        members = kernels.random_swarm(points, k, self.population, rng)
        fitness = kernels.swarm_fitness(points, members)
        for _ in range(self.generations):
            order = rng.permutation(self.population)
            a, b, c = (members[np.roll(order, shift)] for shift in range(3))
            mutants = np.clip(a + self.scale * (b - c), *points.bounds)
            trials = np.where(rng.random(members.shape) < self.crossover, mutants, members)
            tried = kernels.swarm_fitness(points, trials)
            better = tried < fitness
            members[better], fitness[better] = trials[better], tried[better]
        return sigt.Fit(members[fitness.argmin()], objective=fitness.min())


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
