"""The one way in which a clusterer is fitted, for `segment`, a trial or the conformance kit."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from sigt_core.clustering.choosing import with_best_k
from sigt_core.clustering.clusters import Clusters
from sigt_core.clustering.features import Features
from sigt_core.plugins.api import Fit, SpectralClusterer
from sigt_core.plugins.guard import guarded, seeded
from sigt_core.plugins.resolve import Runnable
from sigt_core.support.errors import UnsuitedError
from sigt_core.support.seeds import derive_seed


def fit_clusterer(
    features: Features, clusterer: Runnable, k: int | None, seed: int, restarts: int = 1
) -> Clusters:
    """Of several restarts, the one with the lowest objective. Without `k`, the clusterer chooses
    or, if it cannot and is spectral, the best K by an index is kept.

    Raises `UnsuitedError` if the clusterer says that it cannot do this image.
    """
    with guarded():
        reason = clusterer.unsuited(features.image_to_judge, k)
    if reason:
        raise UnsuitedError(reason)
    if k is None and not clusterer.chooses_k:
        if not isinstance(clusterer, SpectralClusterer):
            raise UnsuitedError("it cannot choose K; give one with -k")
        fit_with_k = partial(fit_clusterer, features, clusterer, seed=seed, restarts=restarts)
        return with_best_k(features.distinct.points, clusterer, fit_with_k)
    # Only a clusterer that `chooses_k` gets `None`.
    asked = cast(int, k)
    calls: Iterable[Callable[[], Fit | ArrayLike]]
    with seeded(seed, clusterer):
        if isinstance(clusterer, SpectralClusterer):
            clusterer = _tuned(features, clusterer, k)
            rng = np.random.default_rng(seed)
            calls = [partial(clusterer.fit, features.distinct.points, asked, rng)] * restarts
        else:
            seeds = (derive_seed(seed, n) if n else seed for n in range(restarts))
            calls = (partial(clusterer.fit_image, features.image_copy(), asked, s) for s in seeds)
        runs = (Clusters(features, clusterer, k, call) for call in calls)
        return next(runs) if restarts == 1 else min(runs, key=_loss)


def _tuned(features: Features, clusterer: SpectralClusterer, k: int | None) -> SpectralClusterer:
    if k is None:
        return clusterer
    key = id(clusterer), k
    if key not in features.tuned:
        with guarded():
            # The clusterer is kept too, so that its id cannot pass to another.
            features.tuned[key] = clusterer.tune(features.distinct.points, k), clusterer
    return features.tuned[key][0]


def _loss(clusters: Clusters) -> float:
    loss = -clusters.objective if clusters.goal.higher_is_better else clusters.objective
    return math.inf if math.isnan(loss) else loss
