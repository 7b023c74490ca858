"""Ward's hierarchical clustering of weighted points."""

import numpy as np
from numpy.typing import NDArray

import sigt_core as sigt
from sigt_core import kernels

MAX_POINTS = 5000
"""The time grows with the square of their number."""


class Ward(sigt.SpectralClusterer):
    """Keeps joining the two clusters that add least to the squared error, wherever they lie.

    It is exact, and needs no seed, for up to 5,000 points, such as the superpixels of `slic`. Of
    more, it joins a sketch of about 1,250, and labels by the nearest centre, as a saved model does.

    References
    ----------
    Ward (1963).

    Examples
    --------
    >>> import sigt_core as sigt
    >>> sigt.segment([[0, 2, 10, 12]], 2, "ward").centers.tolist()
    [[1.0], [11.0]]
    """

    name = "ward"
    is_thread_safe = is_reproducible = runs_in_process = True
    minimises = "squared error"

    def fit(self, points: kernels.Points, k: int, rng: np.random.Generator) -> sigt.Fit:
        # A sketch is made only of more than four times its size.
        joined = kernels.sketch(points, MAX_POINTS // 4, k, rng)
        if len(joined) > MAX_POINTS:
            raise sigt.DataError(
                f"a sketch of these {len(points):,} points holds fewer than {k:,} values; "
                'lower K, or make superpixels first, as in "slic | ward"'
            )
        labels = _cut(*joins(joined), k)
        centers = kernels.means(joined, labels, k)
        final = labels if joined is points else kernels.nearest(points, centers)
        return sigt.Fit(centers, final, kernels.squared_error(points, final, centers))


def joins(points: kernels.Points) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """For each point, the earlier one whose cluster its own joins, and what that adds to the error.

    A chain of nearest neighbours ends in two clusters that are each other's nearest. No other join
    can bring a third one nearer to either, so they may be joined at once.
    """
    # SciPy takes long to load, and listing the plugins should not wait for it.
    from scipy.spatial.distance import cdist

    # The clusters that are left fill the start of these; each is known by its first point.
    means, sizes = points.take(slice(None)).copy(), np.array(points.weights, np.float64)
    firsts = np.arange(len(points))
    parents, heights = firsts.copy(), np.full(len(points), np.inf)
    formed_at, chain = np.zeros(len(points)), [0]
    while (count := len(firsts)) > 1:
        top = chain[-1]
        squares = cdist(means[top, None], means[:count], "sqeuclidean")[0]
        costs = squares / (1 / sizes[:count] + 1 / sizes[top])
        costs[top] = np.inf
        if len(chain) == 1 or costs.min() < costs[chain[-2]]:
            chain.append(int(costs.argmin()))
            continue
        kept, gone = sorted(chain[-2:], key=firsts.__getitem__)
        # Rounding must not put a join before those that it builds on.
        formed_at[kept] = max(costs[chain[-2]], formed_at[kept], formed_at[gone])
        parents[firsts[gone]], heights[firsts[gone]] = firsts[kept], formed_at[kept]
        sizes[kept] += sizes[gone]
        means[kept] += (means[gone] - means[kept]) * (sizes[gone] / sizes[kept])
        for array in (means, sizes, formed_at, firsts):
            array[gone] = array[count - 1]
        firsts = firsts[:-1]
        chain = [gone if place == count - 1 else place for place in chain[:-2]] or [0]
    return parents, heights


def _cut(parents: NDArray[np.intp], heights: NDArray[np.float64], k: int) -> NDArray[np.intp]:
    """Labels the points, with the last K - 1 joins undone."""
    labels = np.full(len(parents), -1)
    labels[np.argsort(-heights, kind="stable")[:k]] = np.arange(k)
    for point in np.flatnonzero(labels < 0):
        labels[point] = labels[parents[point]]
    return labels


@sigt.hookimpl
def sigt_clusterers() -> list[type[Ward]]:
    return [Ward]
