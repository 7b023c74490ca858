"""The one way in which a clusterer is run, be it for `segment`, a trial or the conformance kit."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from sigt_core import kernels
from sigt_core.clustering import partition
from sigt_core.clustering.choosing import with_best_k
from sigt_core.clustering.model import Model
from sigt_core.clustering.prepared import Prepared
from sigt_core.clustering.segmentation import Segmentation
from sigt_core.plugins.api import Fit, SpectralClusterer
from sigt_core.plugins.guard import guarded, seeded
from sigt_core.plugins.resolve import Runnable
from sigt_core.support.errors import ClustererError, UnsuitedError
from sigt_core.support.seeds import derive_seed


def fit(
    prepared: Prepared, clusterer: Runnable, k: int | None, seed: int, restarts: int = 1
) -> Segmentation:
    """Of several restarts, the one with the lowest objective. Without `k`, the clusterer chooses
    or, if it cannot and is spectral, the best K by an index is kept.

    Raises `UnsuitedError` if the clusterer says that it cannot do this image.
    """
    with guarded():
        reason = clusterer.unsuited(prepared.shown, k)
    if reason:
        raise UnsuitedError(reason)
    if k is None and not clusterer.chooses_k:
        if not isinstance(clusterer, SpectralClusterer):
            raise UnsuitedError("it cannot choose K; give one with -k")
        fit_with = partial(fit, prepared, clusterer, seed=seed, restarts=restarts)
        return with_best_k(prepared.distinct.points, clusterer, fit_with)
    asked: Any = k
    with seeded(seed, clusterer):
        if isinstance(clusterer, SpectralClusterer):
            clusterer, rng = _tuned(prepared, clusterer, k), np.random.default_rng(seed)
            calls: Any = [partial(clusterer.fit, prepared.distinct.points, asked, rng)] * restarts
        else:
            seeds = (derive_seed(seed, n) if n else seed for n in range(restarts))
            calls = (partial(clusterer.fit_image, prepared.own_copy(), asked, s) for s in seeds)
        runs = (_run(prepared, clusterer, k, call) for call in calls)
        return next(runs) if restarts == 1 else min(runs, key=_loss)


def apply(prepared: Prepared, model: Model) -> Segmentation:
    """Labels an image with a saved model, keeping its numbers."""
    clusterer, centers, numbers = model.fitted_by(), *model.as_fitted()
    parameters = {name: np.array(value) for name, value in (model.parameters or {}).items()}
    if clusterer is None:
        cuts = model.thresholds
        labels = None if cuts is None else kernels.between(prepared.distinct.points, cuts)
        plain = Fit(centers, labels, iterations=0, thresholds=cuts)
        found = _run(prepared, _Plain(), len(centers), lambda: plain)
    else:
        is_spectral = isinstance(clusterer, SpectralClusterer)
        seen: Any = prepared.distinct.points if is_spectral else prepared.own_copy()

        def call() -> Fit:
            answer = clusterer.apply_model(seen, centers, parameters)
            given = answer if isinstance(answer, Fit) else Fit(labels=answer)
            return replace(given, centers=centers, parameters=parameters)

        found = _run(prepared, clusterer, len(centers), call)
    found.numbers = numbers
    return found


class _Plain(SpectralClusterer):
    """Stands for the clusterer of a model that is only centres or thresholds."""


def _tuned(prepared: Prepared, clusterer: SpectralClusterer, k: int | None) -> SpectralClusterer:
    if k is None:
        return clusterer
    # The clusterer is kept too, so that its id cannot pass to another.
    if (key := (id(clusterer), k)) not in prepared.tuned:
        with guarded():
            prepared.tuned[key] = clusterer.tune(prepared.distinct.points, k), clusterer
    return prepared.tuned[key][0]  # type: ignore[no-any-return]


def _run(
    prepared: Prepared, clusterer: Runnable, k: int | None, call: Callable[[], Any]
) -> Segmentation:
    started = perf_counter()
    with guarded():
        try:
            answer = call()
        except UnsuitedError as error:
            # Only `unsuited` may decline, or a method could skip the trials that it finds hard.
            raise ClustererError(str(error)) from error
        if isinstance(clusterer, SpectralClusterer):
            points = prepared.distinct.points
            given = partition.checked(partition.as_fit(answer, points, k))
            labels: Any = partition.of_points(given, points, k)
        else:
            image = prepared.image
            given = partition.checked(answer if isinstance(answer, Fit) else Fit(labels=answer))
            if given.labels is None or isinstance(given.labels, str | os.PathLike):
                raise ClustererError("it returned no labels; return one for each pixel")
            labels = partition.as_map(given.labels, image.grid, k, image.valid)
    seconds = perf_counter() - started
    return Segmentation(prepared, clusterer, replace(given, labels=None), labels, seconds)


def _loss(found: Segmentation) -> float:
    value = -found.objective if found.goal.higher_is_better else found.objective
    return math.inf if math.isnan(value) else value
