"""How good a clustering looks without a reference."""

import math
from collections.abc import Callable

import numpy as np

from sigt_core import kernels
from sigt_core.kernels.arrays import Array, Floats, Labels


def hard_quality(
    points: kernels.Points, labels: Labels, centers: Floats, clusters: Array
) -> dict[str, float]:
    """Je, dmax and dmin are about the fit's centres; the other two, as defined, about the means.

    Only the labels in `clusters` count, unless they are empty, and an undefined index is NaN.
    """
    about_centers = kernels.spreads(points, labels, centers)
    used = (about_centers.weights > 0) & np.isin(np.arange(len(centers)), clusters)
    sizes, k = about_centers.weights[used], int(used.sum())
    radii = about_centers.distances[used] / sizes
    quality = {"je": float(radii.mean()), "dmax": float(radii.max())}
    quality |= dict.fromkeys(("dmin", "davies_bouldin", "calinski_harabasz"), math.nan)
    if k < 2:
        return quality
    means = np.nan_to_num(kernels.means(points, labels, len(centers)))
    spreads, means = kernels.spreads(points, labels, means), means[used]
    scatter, within = spreads.distances[used] / sizes, spreads.squares[used].sum()
    between = sizes @ np.square(means - np.average(means, axis=0, weights=sizes)).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        worst = [((scatter[i] + scatter) / _distances_from(i, means)).max() for i in range(k)]
    quality["dmin"] = min(float(_distances_from(i, centers[used]).min()) for i in range(k))
    quality["davies_bouldin"] = float(np.mean(worst))
    if within > 0:
        quality["calinski_harabasz"] = float(between * (sizes.sum() - k) / (within * (k - 1)))
    return quality


def _distances_from(index: int, centers: Floats) -> Floats:
    distances = np.linalg.norm(centers - centers[index], axis=1)
    distances[index] = np.inf
    return np.asarray(distances)


def fuzzy_quality(
    points: kernels.Points, memberships: Callable[[slice], Floats], k: int
) -> dict[str, float]:
    """Bezdek's partition coefficient, and his partition entropy in nats."""
    coefficient = entropy = 0.0
    for block in points.blocks(k):
        shares, weights = np.asarray(memberships(block), np.float64), points.weights[block]
        coefficient += (weights @ np.square(shares)).sum()
        entropy -= (weights @ (shares * np.log(np.maximum(shares, 1e-300)))).sum()
    pixels = float(points.weights.sum())
    return {
        "partition_coefficient": float(coefficient) / pixels,
        "partition_entropy": float(entropy) / pixels,
    }
