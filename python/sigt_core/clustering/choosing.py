"""Chooses K for a spectral clusterer that has no way of its own: by trying each."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sigt_core.clustering.clusters import Clusters
from sigt_core.clustering.quality import hard_quality
from sigt_core.kernels import Points
from sigt_core.plugins.api import SpectralClusterer
from sigt_core.plugins.guard import guarded
from sigt_core.support.errors import UnsuitedError

MOST_CLUSTERS = 20
_USUAL_INDEX = "Davies-Bouldin"
# An index like BIC falls and then rises, so it is not followed far past its best. The usual one
# may drop only at the very K that parts the last two classes.
_PATIENCE = 5


def with_best_k(
    points: Points, clusterer: SpectralClusterer, fit: Callable[[int], Clusters]
) -> Clusters:
    """The fit with the lowest index; of equals, the first. Its time is that of them all."""
    best, lowest, index, seconds = None, math.inf, _USUAL_INDEX, 0.0
    refusal, best_k = None, 0
    for k in (*range(2, min(MOST_CLUSTERS, len(points)) + 1), 1):
        # The usual index compares clusters, so by that one alone is the last resort.
        if k == 1 and index == _USUAL_INDEX and lowest < math.inf:
            break
        if index != _USUAL_INDEX and k > best_k + _PATIENCE:
            continue
        try:
            clusters = fit(k)
        except UnsuitedError as error:
            refusal = refusal or error
            continue
        with guarded():
            index, value = clusterer.index_of_k(points, k, clusters.fit) or _usual_index(clusters)
            value = math.inf if math.isnan(value) else float(value)
        seconds += clusters.seconds
        if best is None or value < lowest:
            best, lowest, best_k = clusters, value, k
    if best is None:
        raise refusal or UnsuitedError("it suits no K")
    details: dict[str, float | str] = {"K chosen by": str(index)}
    # The usual index is among every fit's measures of quality already.
    if index != _USUAL_INDEX and lowest < math.inf:
        details[str(index)] = lowest
    warnings = [*best.fit.warnings]
    if best.k == MOST_CLUSTERS < len(points):
        warnings.append(f"{index} was best at K = {best.k}, the most that is tried; give K with -k")
    best.fit = replace(best.fit, details={**best.fit.details, **details}, warnings=warnings)
    best.seconds = seconds
    return best


def _usual_index(clusters: Clusters) -> tuple[str, float]:
    labels, centers = clusters.partition.labels, clusters.partition.centers
    counted = np.arange(clusters.partition.has_noise, len(centers))
    return _USUAL_INDEX, hard_quality(clusters.points, labels, centers, counted)["davies_bouldin"]
