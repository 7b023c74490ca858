"""Particle swarms."""

from collections.abc import Callable, Iterator
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

import sigt_core as sigt
from sigt_core import kernels

Floats = NDArray[np.float64]
Weight = Annotated[float, Meta(ge=0)]


class Flock(NamedTuple):
    """A row for each particle. All four change in place."""

    positions: Floats
    velocities: Floats
    own_best: Floats
    own_losses: Floats


Mover = Callable[[Flock, int], None]


class Swarm(sigt.Optimizer):
    """gbest PSO with inertia (Shi and Eberhart, 1998).

    Particles start sorted, and are too slow for their thresholds or centres to change places often.

    Parameters
    ----------
    particles : int
        The swarm's size.
    w, c1, c2 : float
        The inertia, and the pulls toward a particle's own best and the swarm's.
    vmax : float or None
        The greatest speed; by default the bounds' width over 2 K.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> round(sigt.bench("omran2004/image-04", optimizer="pso", objective="otsu", trials=2).mean)
    100
    """

    name = "pso"
    is_thread_safe = is_reproducible = runs_in_process = True

    particles: Annotated[int, Meta(ge=1, le=10**6)] = 50
    w: Weight = 0.72
    c1: Weight = 1.49
    c2: Weight = 1.49
    vmax: Annotated[float, Meta(gt=0)] | None = None

    def optimize(self, problem: sigt.Problem, seed: int) -> None:
        rng = np.random.default_rng(seed)
        start = rng.uniform(problem.lower, problem.upper, (self.particles, len(problem.lower)))
        for _ in self.generations(problem, problem.repair(start), rng):
            pass

    def generations(
        self, problem: sigt.Problem, start: Floats, rng: np.random.Generator
    ) -> Iterator[tuple[Flock, int]]:
        """The flock and its leader's place, from the start on. Particles start at rest."""
        speed = (
            (problem.upper - problem.lower) / (2 * problem.k)
            if self.vmax is None
            else np.full_like(problem.lower, self.vmax)
        )
        move = self._mover(rng, np.array([problem.lower, problem.upper, speed]))
        flock = Flock(start, np.zeros_like(start), start.copy(), problem(start))
        leader = int(flock.own_losses.argmin())
        while True:
            yield flock, leader
            move(flock, leader)
            leader = kernels.keep_bests(start, problem(start), flock.own_best, flock.own_losses)

    def _mover(self, rng: np.random.Generator, limits: Floats) -> Mover:
        pulls = self.w, self.c1, self.c2

        def move(flock: Flock, leader: int) -> None:
            x, v, own_best, _ = flock
            kernels.move_swarm(x, v, own_best, own_best[leader], rng, pulls, limits)

        return move


class ConvergentSwarm(Swarm):
    """Guaranteed convergence PSO (van den Bergh and Engelbrecht, 2002).

    The leader searches within a distance rho of the best, and rho follows its luck.

    Parameters
    ----------
    particles : int
        The swarm's size.
    w, c1, c2 : float
        The inertia, and the pulls toward a particle's own best and the swarm's.
    vmax : float or None
        The greatest speed; by default the bounds' width over 2 K.
    successes, failures : int
        Past so many in a row, rho doubles or halves.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> round(sigt.bench("omran2004/image-04", optimizer="gcpso", objective="otsu", trials=2).mean)
    100
    """

    name = "gcpso"

    successes: Annotated[int, Meta(ge=1)] = 15
    failures: Annotated[int, Meta(ge=1)] = 5

    def _mover(self, rng: np.random.Generator, limits: Floats) -> Mover:
        """The leader searches within rho of the best, and rho follows its luck."""
        as_usual, rho, streak, best = super()._mover(rng, limits), 1.0, 0, None

        def move(flock: Flock, leader: int) -> None:
            nonlocal rho, streak, best
            if best is not None:
                streak = (
                    max(streak, 0) + 1 if flock.own_losses[leader] < best else min(streak, 0) - 1
                )
                rho *= 2 if streak > self.successes else 0.5 if -streak > self.failures else 1
            best, before = flock.own_losses[leader], flock.positions[leader].copy()
            step = self.w * flock.velocities[leader] + rho * (1 - 2 * rng.random(len(before)))
            as_usual(flock, leader)
            flock.velocities[leader] = flock.own_best[leader] - before + step
            flock.positions[leader] = (before + flock.velocities[leader]).clip(*limits[:2])

        return move
