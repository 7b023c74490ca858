"""Steps for methods that depend less on their start than K-means does."""

import numpy as np
from numpy.typing import ArrayLike

from sigt_core import _native
from sigt_core.kernels.arrays import Floats, native, to_array
from sigt_core.kernels.clustering import Step, as_floats
from sigt_core.kernels.points import Points
from sigt_core.support.errors import DataError


def harmonic_step(points: Points, centers: ArrayLike, p: float) -> Step:
    """One K-harmonic means update.

    Parameters
    ----------
    points : Points
        The weighted points.
    centers : array_like
        K x bands.
    p : float
        The power, from 2.

    Returns
    -------
    Step
        Its objective is the sum of K / sum(d^-p).

    References
    ----------
    Zhang, Hsu and Dayal (1999).

    Examples
    --------
    >>> from sigt_core import kernels
    >>> points = kernels.Points([0, 2, 10, 12])
    >>> kernels.harmonic_step(points, [[1], [11]], 3.5).centers.round(1).tolist()
    [[1.0], [11.0]]
    """
    centers = as_floats(centers)
    ends = np.concatenate([*points.bounds, centers.ravel()])
    reach = float(np.ptp(ends)) * points.bands**0.5
    return Step(*_native.harmonic_step(points.native, centers, p, reach))


def subset_errors(points: Points, pool: ArrayLike, chosen: ArrayLike) -> Floats:
    """The squared error of many choices from one pool of centres, in one pass over the data.

    Parameters
    ----------
    points : Points
        The weighted points.
    pool : array_like
        Centres x bands.
    chosen : array_like of bool
        Choices x centres: true for the centres that a choice holds.

    Returns
    -------
    ndarray
        For each choice, the sum of squared distances to the nearest of its centres.

    Examples
    --------
    >>> from sigt_core import kernels
    >>> points = kernels.Points([0, 2, 10, 12])
    >>> kernels.subset_errors(points, [[1], [11]], [[True, True], [True, False]]).tolist()
    [4.0, 204.0]
    """
    pool, chosen = as_floats(pool), native(to_array(chosen), np.bool_)
    if chosen.shape[1:] != pool.shape[:1]:
        raise DataError("each choice needs a truth value for each centre of the pool")
    return _native.subset_errors(points.native, pool, chosen)
