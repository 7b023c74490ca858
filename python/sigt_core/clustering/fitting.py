"""Calls a clusterer, and checks what comes back."""

import errno
import math
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sigt_core import _native, kernels
from sigt_core.images.image import Image
from sigt_core.images.labels import as_labels
from sigt_core.kernels.arrays import Array, Floats, Labels, native
from sigt_core.plugins.api import Fit, SpatialClusterer, SpectralClusterer
from sigt_core.support.errors import ClustererError, DataError, SigtError
from sigt_core.support.limits import MAX_CLUSTERS, shape_text


@dataclass
class Partition:
    """A checked answer for points."""

    labels: Labels
    centers: Floats
    fit: Fit

    def numbers(self, colors: Floats | None = None) -> Array:
        """The number of each label, from 1, by rising brightness of its centre."""
        brightness = (self.centers if colors is None else colors).sum(axis=1)
        return np.argsort(brightness.argsort(kind="stable")) + 1


def check_distinct(points: kernels.Points, k: int) -> None:
    if k > len(points):
        raise DataError(
            f"{k} clusters were asked for, but there are only {len(points)} distinct values; "
            "lower K"
        )


@contextmanager
def guarded() -> Iterator[None]:
    """Turns whatever a clusterer's own code raises into a `ClustererError`.

    A full disk is no fault of the clusterer, and stays an `OSError`.
    """
    try:
        yield
    except (Exception, SystemExit) as error:
        if os.strerror(errno.ENOSPC) in str(error):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
        if isinstance(error, SigtError):
            raise
        frames = traceback.extract_tb(error.__traceback__)[1:]
        theirs = [frame for frame in frames if "sigt_core" not in frame.filename]
        place = f" (at {theirs[0].filename}, line {theirs[0].lineno})" if theirs else ""
        raise ClustererError(f"{type(error).__name__}: {error}{place}") from error


def fit_points(
    clusterer: SpectralClusterer, points: kernels.Points, k: int, rng: np.random.Generator
) -> Partition:
    with guarded():
        answer = clusterer.fit(points, k, rng)
        fit = _checked(
            answer if isinstance(answer, Fit) else _as_fit(np.asarray(answer), points, k)
        )
        centers = None if fit.centers is None else _centers(fit.centers, points)
        if fit.labels is None:
            if centers is None:
                raise ClustererError("it returned neither centres nor labels")
            return Partition(kernels.nearest(points, centers), centers, fit)
        labels = np.asarray(fit.labels)
        if labels.shape != (len(points),):
            raise ClustererError(
                f"it returned {shape_text(labels.shape)} labels for {len(points)} points"
            )
        if centers is None:
            codes, count = renumber(as_labels(labels).labels)
            return Partition(codes, kernels.means(points, codes, count), fit)
        if labels.dtype.kind not in "ui" or labels.min() < 0 or labels.max() >= len(centers):
            raise ClustererError("beside centres, labels must be their indices, from 0")
        return Partition(native(labels, np.uint16), centers, fit)


def _as_fit(answer: Array, points: kernels.Points, k: int) -> Fit:
    if answer.dtype.kind not in "buif":
        raise ClustererError("it must return centres, labels or a Fit")
    is_line = points.bands == 1 and answer.shape == (k,)
    are_labels = answer.ndim == 1 and not (
        is_line and (answer.dtype.kind == "f" or k != len(points))
    )
    return Fit(labels=answer) if are_labels else Fit(centers=answer)


def _checked(fit: Fit) -> Fit:
    objective = None if fit.objective is None else float(fit.objective)
    iterations = None if fit.iterations is None else int(fit.iterations)
    details = {str(n): v if isinstance(v, str) else float(v) for n, v in fit.details.items()}
    warnings = tuple(map(str, fit.warnings))
    return replace(
        fit, objective=objective, iterations=iterations, details=details, warnings=warnings
    )


def _centers(given: Any, points: kernels.Points) -> Floats:
    centers = np.array(given, np.float64, order="C")
    centers = centers[:, None] if centers.ndim == 1 and points.bands == 1 else centers
    if centers.shape[1:] != (points.bands,) or not len(centers) or not np.isfinite(centers).all():
        raise ClustererError(f"its centres must be finite, and K x {points.bands}")
    return centers


def renumber(labels: Array) -> tuple[Labels, int]:
    """Any integer labels as 0..count-1, in their order."""
    used = _native.Table(labels, labels, None).rows()
    if len(used) > MAX_CLUSTERS:
        raise ClustererError(f"it returned {len(used):,} labels; the limit is {MAX_CLUSTERS:,}")
    return np.searchsorted(used, labels).astype(np.uint16), len(used)


def fit_pixels(clusterer: SpatialClusterer, image: Image, k: int, seed: int) -> tuple[Array, Fit]:
    """An integer label for each pixel, as the clusterer numbered them."""
    with guarded():
        answer = clusterer.fit_image(replace(image, pixels=image.pixels.copy()), k, seed)
        fit = _checked(answer if isinstance(answer, Fit) else Fit(labels=answer))
        if fit.labels is None or isinstance(fit.labels, str | os.PathLike):
            raise ClustererError("it returned no labels; return an array with one for each pixel")
        found = as_labels(fit.labels)
        if found.shape == (math.prod(image.grid),):
            valid = None if found.valid is None else found.valid.reshape(image.grid)
            found = replace(found, labels=found.labels.reshape(image.grid), valid=valid)
        try:
            found = found.on_grid("its map", image.grid, None, "the image")
        except DataError as error:
            raise ClustererError(str(error)) from None
        if found.valid is not None and (image.mask() & ~found.valid).any():
            raise ClustererError("its map holds NaN or masked values at pixels that have data")
        return found.labels, replace(fit, labels=None)
