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


class Particles(NamedTuple):
    """A row for each particle. All four change in place."""

    positions: Floats
    velocities: Floats
    best_positions: Floats
    best_losses: Floats


Mover = Callable[[Particles, int], None]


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
    ) -> Iterator[tuple[Particles, int]]:
        """Yields the particles and the leader's index, for ever. Particles start at rest."""
        speed = (
            (problem.upper - problem.lower) / (2 * problem.k)
            if self.vmax is None
            else np.full_like(problem.lower, self.vmax)
        )
        move = self._mover(rng, np.array([problem.lower, problem.upper, speed]))
        particles = Particles(start, np.zeros_like(start), start.copy(), problem(start))
        leader = int(particles.best_losses.argmin())
        while True:
            yield particles, leader
            move(particles, leader)
            leader = kernels.keep_bests(
                start, problem(start), particles.best_positions, particles.best_losses
            )

    def _mover(self, rng: np.random.Generator, limits: Floats) -> Mover:
        coefficients = self.w, self.c1, self.c2

        def move(particles: Particles, leader: int) -> None:
            x, v, best_positions, _ = particles
            kernels.move_swarm(
                x, v, best_positions, best_positions[leader], rng, coefficients, limits
            )

        return move


class ConvergentSwarm(Swarm):
    """Guaranteed convergence PSO (van den Bergh and Engelbrecht, 2002).

    The leader searches within rho of the best. Successes widen it, and failures narrow it.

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
        move_all = super()._mover(rng, limits)
        rho = 1.0
        # Successes in a row or, if negative, failures.
        streak = 0
        best = None

        def move(particles: Particles, leader: int) -> None:
            nonlocal rho, streak, best
            if best is not None:
                has_improved = particles.best_losses[leader] < best
                streak = max(streak, 0) + 1 if has_improved else min(streak, 0) - 1
                if streak > self.successes:
                    rho *= 2
                elif -streak > self.failures:
                    rho /= 2
            best = particles.best_losses[leader]
            before = particles.positions[leader].copy()
            step = self.w * particles.velocities[leader] + rho * (1 - 2 * rng.random(len(before)))
            move_all(particles, leader)
            particles.velocities[leader] = particles.best_positions[leader] - before + step
            particles.positions[leader] = (before + particles.velocities[leader]).clip(*limits[:2])

        return move
