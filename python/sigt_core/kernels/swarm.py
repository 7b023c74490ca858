"""Steps for population methods. Positions are particles x K x bands."""

import numpy as np
from numpy.typing import ArrayLike

from sigt_core import _native
from sigt_core.kernels.arrays import Floats
from sigt_core.kernels.clustering import as_floats
from sigt_core.kernels.points import Points
from sigt_core.kernels.starts import draw_seed
from sigt_core.support.errors import OptionError
from sigt_core.support.limits import check_k

_MAX_COORDINATES = 2**26


def random_swarm(points: Points, k: int, particles: int, rng: np.random.Generator) -> Floats:
    """Starts each particle on K pixels of distinct values, drawn by frequency.

    Parameters
    ----------
    points : Points
        The weighted points.
    k : int
        The number of clusters.
    particles : int
        The size of the population.
    rng : numpy.random.Generator
        The source of all randomness.

    Returns
    -------
    ndarray
        Particles x K x bands.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> points = kernels.Points([0, 2, 10, 12])
    >>> kernels.random_swarm(points, 2, 30, np.random.default_rng(0)).shape
    (30, 2, 1)
    """
    if not 0 < particles * check_k(k) * points.bands <= _MAX_COORDINATES:
        raise OptionError(f"particles x K x bands must be 1 to {_MAX_COORDINATES:,}")
    drawn = points.native.draw_distinct(k, particles, draw_seed(rng))
    return drawn.reshape(particles, k, points.bands)


def spread_out_swarm(points: Points, k: int, particles: int, rng: np.random.Generator) -> Floats:
    """Starts each particle by greedy k-means++.

    Parameters
    ----------
    points : Points
        The weighted points.
    k : int
        The number of clusters.
    particles : int
        The size of the population.
    rng : numpy.random.Generator
        The source of all randomness.

    Returns
    -------
    ndarray
        Particles x K x bands.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> points = kernels.Points([0, 2, 10, 12])
    >>> kernels.spread_out_swarm(points, 2, 30, np.random.default_rng(0)).shape
    (30, 2, 1)
    """
    k, seeds = check_k(k), rng.bit_generator.random_raw(particles).tolist()
    drawn = [points.native.plus_plus(k, seed) for seed in seeds]
    return np.array(drawn).reshape(particles, k, points.bands)


def swarm_fitness(
    points: Points, positions: ArrayLike, weights: tuple[float, float, float] = (0.3, 0.3, 0.4)
) -> Floats:
    """`w1 * dmax + w2 * (zmax - dmin) + w3 * Je` for every particle, in one pass over the data.

    Parameters
    ----------
    points : Points
        The weighted points.
    positions : array_like
        Particles x K x bands.
    weights : tuple of float, optional
        w1, w2 and w3.

    Returns
    -------
    ndarray
        A fitness for each particle; lower is better. One with an empty cluster gets infinity.

    References
    ----------
    M. G. H. Omran, *Particle Swarm Optimization Methods for Pattern Recognition and Image
    Processing*, PhD thesis, University of Pretoria, 2004.

    Examples
    --------
    >>> from sigt_core import kernels
    >>> points = kernels.Points([0, 2, 10, 12])
    >>> kernels.swarm_fitness(points, [[[1], [11]], [[1], [99]]]).round(2).tolist()
    [1.3, inf]
    """
    w1, w2, w3 = weights
    return points.native.swarm_criteria(as_floats(positions), (w1, -w2, w3, w2 * points.zmax))


def swarm_criteria(points: Points, positions: ArrayLike) -> Floats:
    """The three terms of `swarm_fitness`, for a fitness of your own.

    Parameters
    ----------
    points : Points
        The weighted points.
    positions : array_like
        Particles x K x bands.

    Returns
    -------
    ndarray
        For each particle a row of dmax, dmin and Je; NaN if it has an empty cluster.

    Examples
    --------
    >>> from sigt_core import kernels
    >>> kernels.swarm_criteria(kernels.Points([0, 2, 10, 12]), [[[1], [11]]]).tolist()
    [[1.0, 10.0, 1.0]]
    """
    return points.native.swarm_criteria(as_floats(positions), None)


def nearest_squares(points: Points, positions: ArrayLike) -> Floats:
    """K-means' objective for every particle.

    Parameters
    ----------
    points : Points
        The weighted points.
    positions : array_like
        Particles x K x bands.

    Returns
    -------
    ndarray
        For each particle, the weighted sum of squared distances to its nearest centre.

    Examples
    --------
    >>> from sigt_core import kernels
    >>> kernels.nearest_squares(kernels.Points([0, 2, 10, 12]), [[[1], [11]]]).tolist()
    [4.0]
    """
    return points.native.pooled(as_floats(positions), None)


def harmonic_sums(points: Points, positions: ArrayLike, inner: float, outer: float) -> Floats:
    """For each particle, the weighted sum of (sum over its centres of d^-inner)^-outer.

    The objectives of FCM and of K-harmonic means both have this form.

    Parameters
    ----------
    points : Points
        The weighted points.
    positions : array_like
        Particles x K x bands.
    inner, outer : float
        The two powers.

    Returns
    -------
    ndarray
        A sum for each particle.

    Examples
    --------
    >>> from sigt_core import kernels
    >>> kernels.harmonic_sums(kernels.Points([2]), [[[0], [4]]], 2, 1).round(2).tolist()
    [2.0]
    """
    return points.native.pooled(as_floats(positions), (inner, outer))


def keep_bests(positions: Floats, losses: Floats, own_best: Floats, own_losses: Floats) -> int:
    """In place: moves each particle's own best to its position, if the loss there is lower.

    Parameters
    ----------
    positions : ndarray
        A row for each particle.
    losses : ndarray
        The loss at each position.
    own_best : ndarray
        Each particle's best position so far. It is updated.
    own_losses : ndarray
        The loss at each of those. It is updated.

    Returns
    -------
    int
        The index of the particle whose own best is lowest.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> best, lowest = np.zeros((2, 1)), np.array([5.0, 5.0])
    >>> kernels.keep_bests(np.ones((2, 1)), np.array([9.0, 3.0]), best, lowest)
    1
    >>> best.tolist()
    [[0.0], [1.0]]
    """
    return _native.keep_bests(positions, losses, own_best, own_losses)


def move_swarm(
    positions: Floats,
    velocities: Floats,
    own_best: Floats,
    leader: Floats,
    rng: np.random.Generator,
    pulls: tuple[float, float, float],
    limits: Floats,
) -> None:
    """In place: `v = w*v + c1*r1*(own_best - x) + c2*r2*(leader - x)`, then `x += v`.

    Parameters
    ----------
    positions, velocities : ndarray
        Of each particle, in float64 with the bands last. Both are updated.
    own_best : ndarray
        Each particle's best position so far.
    leader : ndarray
        The swarm's best position.
    rng : numpy.random.Generator
        The source of all randomness.
    pulls : tuple of float
        w, c1 and c2.
    limits : ndarray
        3 x bands: the least and the greatest position, and the greatest speed.

    References
    ----------
    Shi and Eberhart (1998).

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> x, v, limits = np.zeros((1, 1)), np.full((1, 1), 4.0), np.array([[0.0], [9], [9]])
    >>> rng = np.random.default_rng(0)
    >>> kernels.move_swarm(x, v, x.copy(), np.zeros(1), rng, (0.5, 1, 1), limits)
    >>> x.tolist()
    [[2.0]]
    """
    draws = rng.random(2 * positions.size)
    _native.move_swarm(positions, velocities, own_best, leader, draws, pulls, limits)
