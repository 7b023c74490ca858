"""Clustering by a gbest particle swarm (Omran, 2004)."""

from itertools import islice
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

import sigt_core as sigt
from sigt_core import kernels
from sigt_objectives import Omran
from sigt_optimizers.swarms import Swarm

Floats = NDArray[np.float64]
Weight = Annotated[float, Meta(ge=0)]
# Farthest-first starts differ only by their first pixel, so more of them would add little.
_MAX_FARTHEST_FIRST = 16


class ParticleSwarm(sigt.SpectralClusterer):
    """gbest PSO on the fitness w1 dmax + w2 (zmax - dmin) + w3 Je.

    Parameters
    ----------
    particles, generations : int
        The swarm's size, and its steps.
    w1, w2, w3 : float
        The weights of the fitness's three terms.
    w, c1, c2 : float
        The inertia, and the pulls toward a particle's own best and the swarm's.
    vmax : float or None
        The greatest speed; zmax by default.

    References
    ----------
    M. G. H. Omran, *Particle Swarm Optimization Methods for Pattern Recognition and Image
    Processing*, PhD thesis, University of Pretoria, 2004.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> image = np.array([[0, 2, 10, 12]], np.uint8)
    >>> sigt.segment(image, 2, "pso:w1=0,w2=0,w3=1").labels.tolist()
    [[1, 1, 2, 2]]
    """

    name = "pso"
    is_thread_safe = is_reproducible = runs_in_process = True

    particles: Annotated[int, Meta(ge=1)] = 50
    generations: Annotated[int, Meta(ge=0)] = 50
    w1: Weight = 0.3
    w2: Weight = 0.3
    w3: Weight = 0.4
    w: Weight = 0.72
    c1: Weight = 1.49
    c2: Weight = 1.49
    vmax: Annotated[float, Meta(gt=0)] | None = None

    def __post_init__(self) -> None:
        # Building the objective checks its weights.
        self._objective()

    def _objective(self) -> Omran:
        return Omran(self.w1, self.w2, self.w3)

    def goal(self) -> sigt.Goal:
        return self._objective().goal()

    def fit(self, points: kernels.Points, k: int, rng: np.random.Generator) -> sigt.Fit:
        start = _start(points, k, self.particles, rng).reshape(self.particles, -1)
        problem = sigt.problem(points, k, self._objective())
        swarm = Swarm(self.particles, self.w, self.c1, self.c2, self.vmax or points.zmax)
        generations = swarm.generations(problem, problem.repair(start), rng)
        history = [problem.best for _ in islice(generations, self.generations + 1)]
        fit = problem.fit()
        fit.history = history
        fit.iterations = self.generations
        fit.history_evaluations = self.particles * np.arange(1, len(history) + 1)
        return fit


def _start(points: kernels.Points, k: int, particles: int, rng: np.random.Generator) -> Floats:
    """A swarm that starts only where the pixels are dense never leaves, so most start elsewhere."""
    start = kernels.random_swarm(points, k, particles, rng)
    sketch = kernels.sketch(points, max(2048, 128 * k), k, rng)
    spread, farthest = start[1::5], start[2::5][:_MAX_FARTHEST_FIRST]
    spread[:] = kernels.spread_out_swarm(sketch, k, len(spread), rng)
    farthest[:] = _farthest_first(sketch.take(slice(None)), k, len(farthest), rng)
    edges = np.linspace(*points.bounds, k + 1)
    for stratified in (start[3::5], start[4::5]):
        stratified[:] = rng.uniform(edges[:-1], edges[1:], stratified.shape)
    start[5::10] = rng.uniform(*points.bounds, start[5::10].shape)
    return start


def _farthest_first(values: Floats, k: int, particles: int, rng: np.random.Generator) -> Floats:
    """For each particle any value, and then always the one farthest from those it has."""
    centred = values - values[0]
    norms = np.einsum("ij,ij->i", centred, centred)
    chosen = [rng.integers(len(values), size=particles)]
    nearest_squares = np.full((particles, len(values)), np.inf)
    for _ in range(k - 1):
        squares = norms[chosen[-1], None] - 2 * centred[chosen[-1]] @ centred.T + norms
        chosen.append(np.minimum(nearest_squares, squares, out=nearest_squares).argmax(axis=1))
    return values[np.transpose(chosen)]


@sigt.hookimpl
def sigt_clusterers() -> list[type[ParticleSwarm]]:
    return [ParticleSwarm]
