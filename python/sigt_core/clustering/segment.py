import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from sigt_core import kernels
from sigt_core.clustering.fitting import (
    Partition,
    check_distinct,
    fit_pixels,
    fit_points,
    guarded,
    renumber,
)
from sigt_core.clustering.model import Fixed, Model
from sigt_core.clustering.segmentation import Segmentation
from sigt_core.clustering.space import Space
from sigt_core.images.image import ChannelAxis, Image, ImageLike, as_image
from sigt_core.images.labels import LabelsLike
from sigt_core.plugins.api import SpatialClusterer, SpectralClusterer
from sigt_core.plugins.resolve import ClustererLike, label_of, resolve
from sigt_core.support.defaults import CLUSTERER
from sigt_core.support.errors import DataError, OptionError, SigtWarning, about, one_of
from sigt_core.support.limits import MAX_TRIALS, check_k, check_seed, whole_number
from sigt_core.support.seeds import derive_seed

_PLAIN = Space()


def segment(
    image: ImageLike,
    k: int | None = None,
    clusterer: ClustererLike | Model = CLUSTERER,
    *,
    seed: int = 0,
    mask: LabelsLike | None = None,
    channel_axis: ChannelAxis = "auto",
    space: str = "rgb",
    standardize: bool = False,
    restarts: int = 1,
    **options: Any,
) -> Segmentation:
    """Clusters the pixels of an array or a file. Other keywords are the clusterer's options.

    `space` is "rgb" (the values as they are) or "lab". Of `restarts` runs, the one with the
    lowest objective is kept. With a `Model` as the clusterer, its centres label the image.
    """
    if isinstance(clusterer, Model):
        if options or k not in (None, len(clusterer.centers)):
            raise OptionError("saved centres fix K and take no options")
        return _apply(clusterer, as_image(image, channel_axis, mask))
    k, seed = check_k(k), check_seed(seed)
    restarts = whole_number("restarts", restarts, 1, MAX_TRIALS)
    method, ready = resolve(clusterer, options), as_image(image, channel_axis, mask)
    with about(ready.source or "the image"):
        reduction = ready.reduce(distinct=isinstance(method, SpectralClusterer))
        chosen = _PLAIN if one_of("space", space, ("rgb", "lab")) == "rgb" else Space("lab")
        points = chosen.convert(reduction.points, ready)
        if standardize:
            chosen = chosen.standardized(points)
            points = chosen.convert(reduction.points, ready)
        check_distinct(points, k)
    with about(label_of(clusterer)):
        if isinstance(method, SpectralClusterer):
            runs = _spectral_runs(method, points, k, seed, restarts)
        else:
            seen = ready if chosen.is_plain else _with_values(ready, points)
            runs = _spatial_runs(method, seen, points, k, seed, restarts)
        best = next(runs) if restarts == 1 else min(runs, key=lambda run: _objective(run, points))
    for warning in best.fit.warnings:
        warnings.warn(warning, SigtWarning, stacklevel=2)
    return Segmentation(ready, reduction, chosen, points, best)


def _apply(model: Model, image: Image) -> Segmentation:
    if image.bands != len(model.centers[0]):
        raise DataError(
            f"{image.source or 'the image'}: it has {image.bands} band(s), but the centres have "
            f"{len(model.centers[0])}"
        )
    reduction = image.reduce()
    points = model.space.convert(reduction.points, image)
    partition = fit_points(Fixed(model), points, len(model.centers), np.random.default_rng(0))
    return Segmentation(image, reduction, model.space, points, partition, keep_order=True)


def _spectral_runs(
    method: SpectralClusterer, points: kernels.Points, k: int, seed: int, restarts: int
) -> Iterator[Partition]:
    with guarded():
        tuned = method.tune(points, k)
    rng = np.random.default_rng(seed)
    return (fit_points(tuned, points, k, rng) for _ in range(restarts))


def _spatial_runs(
    method: SpatialClusterer, image: Image, points: kernels.Points, k: int, seed: int, restarts: int
) -> Iterator[Partition]:
    """`points` are the pixels that have data, in order."""
    for restart in range(restarts):
        labels, fit = fit_pixels(method, image, k, derive_seed(seed, restart) if restart else seed)
        codes, count = renumber(labels.reshape(-1) if image.valid is None else labels[image.valid])
        if image.valid is not None and not method.takes_mask():
            fit = replace(fit, warnings=(*fit.warnings, "the clusterer was not given the mask"))
        yield Partition(codes, kernels.means(points, codes, count), replace(fit, memberships=None))


def _with_values(image: Image, points: kernels.Points) -> Image:
    pixels = np.zeros((*image.grid, image.bands), points.values.dtype)
    pixels[image.mask()] = points.values
    return replace(image, pixels=pixels.reshape(image.pixels.shape), bits=None)


def _objective(run: Partition, points: kernels.Points) -> float:
    if run.fit.objective is None:
        return float(kernels.spreads(points, run.labels, run.centers).squares.sum())
    return math.inf if math.isnan(run.fit.objective) else run.fit.objective
