"""Initial centres, and a weighted sample to find them on."""

import numpy as np
from numpy.typing import ArrayLike

from sigt_core.kernels.arrays import Floats
from sigt_core.kernels.points import Points
from sigt_core.support.errors import DataError, OptionError
from sigt_core.support.limits import check_k


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.bit_generator.random_raw())


def random_centers(points: Points, k: int, rng: np.random.Generator) -> Floats:
    """Draws K pixels of distinct values, by frequency.

    Parameters
    ----------
    points : Points
        The weighted points.
    k : int
        The number of clusters.
    rng : numpy.random.Generator
        The source of all randomness.

    Returns
    -------
    ndarray
        K x bands.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> points = kernels.Points([0, 2, 10, 12])
    >>> kernels.random_centers(points, 2, np.random.default_rng(0)).shape
    (2, 1)
    """
    return points.native.draw_distinct(check_k(k), 1, draw_seed(rng))


def spread_out_centers(points: Points, k: int, rng: np.random.Generator) -> Floats:
    """Draws K pixels that lie far apart, by greedy k-means++.

    Parameters
    ----------
    points : Points
        The weighted points.
    k : int
        The number of clusters.
    rng : numpy.random.Generator
        The source of all randomness.

    Returns
    -------
    ndarray
        K x bands.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> points = kernels.Points([0, 0, 0, 90])
    >>> np.sort(kernels.spread_out_centers(points, 2, np.random.default_rng(0)).ravel())
    array([ 0., 90.])
    """
    return points.native.plus_plus(check_k(k), draw_seed(rng))


def sketch(points: Points, size: int, k: int, rng: np.random.Generator) -> Points:
    """About `size` of the points, weighted to stand for all of them in sums of distances.

    Points far from the mean are likelier to be drawn, so a small, distinct class is kept.

    Parameters
    ----------
    points : Points
        The weighted points.
    size : int
        About how many to keep.
    k : int
        The fewest distinct values that the sketch must hold.
    rng : numpy.random.Generator
        Draws them.

    Returns
    -------
    Points
        The sketch; or `points` itself, where one would save little or hold too few values.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> points = kernels.Points(np.arange(100_000))
    >>> smaller = kernels.sketch(points, 1000, 2, np.random.default_rng(0))
    >>> len(smaller) < 2000, round(smaller.total / points.total)
    (True, 1)
    """
    if len(points) <= 4 * size:
        return points
    smaller = points._subset(*points.native.sketch(size, draw_seed(rng)))
    try:
        random_centers(smaller, k, rng)
    except DataError:
        return points
    return smaller if 2 * len(smaller) < len(points) else points


def starting_centers(
    points: Points, k: int, rng: np.random.Generator, init: str | ArrayLike
) -> Floats:
    """The centres that a clusterer's `init` option asks for.

    Parameters
    ----------
    points : Points
        The weighted points.
    k : int
        The number of clusters.
    rng : numpy.random.Generator
        The source of all randomness.
    init : {"k-means++", "random"} or array_like
        A way to draw them, or the K x bands centres themselves.

    Returns
    -------
    ndarray
        K x bands.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> points = kernels.Points([0, 2, 10, 12])
    >>> kernels.starting_centers(points, 2, np.random.default_rng(0), [3, 9]).tolist()
    [[3.0], [9.0]]
    """
    if isinstance(init, str):
        return {"k-means++": spread_out_centers, "random": random_centers}[init](points, k, rng)
    try:
        centers = np.array(init, dtype=np.float64)
    except (TypeError, ValueError):
        centers = np.empty(0)
    if centers.shape == (k,) and points.bands == 1:
        centers = centers[:, None]
    if centers.shape != (k, points.bands) or not np.isfinite(centers).all():
        raise OptionError(f"init must be {k} x {points.bands} finite numbers (K x bands)")
    return centers
