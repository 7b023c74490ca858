"""A clusterer's answer, checked: a label for each point, and a centre for each label."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sigt_core import kernels
from sigt_core.images.labels import LabelMap, as_labels
from sigt_core.images.roles import check_not_continuous, gap_labels, with_gaps_marked
from sigt_core.kernels.arrays import Array, Floats, Labels, Mask, native
from sigt_core.kernels.tables import labels_in
from sigt_core.plugins.api import Fit
from sigt_core.support.errors import ClustererError, DataError
from sigt_core.support.limits import MAX_CLUSTERS, shape_text

# A model stands for its fit if it moves at most these shares of all pixels, and of a cluster.
MOST_MOVED = 0.01
_MOST_MOVED_OF_ONE = 0.1


@dataclass
class Partition:
    labels: Labels
    centers: Floats
    has_noise: bool = False
    """Whether label 0 stands for the points that the clusterer put in no cluster."""
    is_by_distance: bool = False
    """Whether the clusterer gave centres alone, and left each point to the nearest."""

    def numbers(self, points: kernels.Points, colors: Floats | None = None) -> Array:
        """The number of each label, from 1 by rising brightness, and 0 for noise.

        Equally bright clusters go by their first band, then their second, and so on.
        """
        if colors is None and points.bands > 1 and self.is_by_distance:
            # The same partition may come from other centres, but it has the same means.
            means = kernels.means(points, self.labels, len(self.centers))
            colors = np.where(np.isnan(means), self.centers, means)
        colors = self.centers if colors is None else colors
        keys: Array = colors.T
        if points.bands > 1:
            keys = np.vstack([keys[::-1], colors.sum(axis=1)])
            keys = np.round(keys / (np.nanmax(np.abs(keys)) or 1), 9)
        if self.has_noise:
            keys = np.vstack([keys, np.arange(len(colors)) > 0])
        return np.argsort(np.lexsort(keys)) + (not self.has_noise)

    def moved_by_centers(self, points: kernels.Points) -> float | None:
        """The share of the pixels that the nearest centre labels otherwise, or `None` if that is
        so few that the centres alone will do as a model.
        """
        if self.is_by_distance:
            return None
        k, first = len(self.centers), int(self.has_noise)
        nearest = kernels.nearest(points, self.centers[first:]) + first
        moved, weights = nearest != self.labels, points.weights
        sizes = np.bincount(self.labels, weights, k)
        lost = np.bincount(self.labels[moved], weights[moved], k)
        gained = np.bincount(nearest[moved], weights[moved], k)
        share = float(lost.sum() / sizes.sum())
        upsets_one = (np.maximum(lost, gained) > _MOST_MOVED_OF_ONE * sizes).any()
        return share if share > MOST_MOVED or upsets_one else None


def checked(fit: Fit) -> Fit:
    """A copy with plain numbers and text, which can be stored and sent."""
    plain = type(fit)(**vars(fit))
    plain.objective = None if fit.objective is None else float(fit.objective)
    plain.iterations = None if fit.iterations is None else int(fit.iterations)
    plain.history = np.array(fit.history, np.float64).reshape(-1)
    plain.details = {str(n): v if isinstance(v, str) else float(v) for n, v in fit.details.items()}
    plain.warnings = tuple(map(str, fit.warnings))
    return plain


def as_fit(answer: Any, points: kernels.Points, k: int | None) -> Fit:
    """From whatever a spectral clusterer may return."""
    if isinstance(answer, Fit):
        return answer
    array = np.asarray(answer)
    if array.dtype.kind not in "buif":
        raise ClustererError("it must return centres, labels or a Fit")
    is_line = points.bands == 1 and array.shape == (k or array.size,)
    are_centers = is_line and (array.dtype.kind == "f" or array.size != len(points))
    return Fit(labels=array) if array.ndim == 1 and not are_centers else Fit(centers=array)


def of_points(fit: Fit, points: kernels.Points, k: int | None) -> Partition:
    centers = None if fit.centers is None else as_centers(fit.centers, points.bands)
    if fit.labels is None:
        if centers is None:
            raise ClustererError("it returned neither centres nor labels")
        return Partition(kernels.nearest(points, centers), centers, is_by_distance=True)
    labels = np.asarray(fit.labels)
    if labels.shape != (len(points),):
        raise ClustererError(
            f"it returned {shape_text(labels.shape)} labels for {len(points)} points"
        )
    if centers is None:
        return of_labels(points, as_map(labels, labels.shape, k))
    if labels.dtype.kind not in "ui" or labels.min() < 0 or labels.max() >= len(centers):
        raise ClustererError("beside centres, labels must be their indices, from 0")
    return Partition(native(labels, np.uint16), centers)


def of_labels(points: kernels.Points, labels: Array, centers: Floats | None = None) -> Partition:
    """From any integer label for each point. Labels count the centres from 1, or from 0 if that
    occurs. Where there are no centres that they could count, those are the clusters' means.
    """
    used = labels_in(labels)
    if len(used) > MAX_CLUSTERS:
        raise ClustererError(f"it returned {len(used):,} labels; the limit is {MAX_CLUSTERS:,}")
    first = int(used[0] > 0)
    if centers is not None and used[0] >= 0 and used[-1] - first < len(centers):
        return Partition(native(labels - first, np.uint16), centers)
    codes, gaps = np.searchsorted(used, labels).astype(np.uint16), gap_labels(used)
    if len(gaps) > 1:
        codes[codes > 0] -= 1
    return Partition(codes, kernels.means(points, codes, len(used) - len(gaps[1:])), bool(gaps))


def as_centers(answer: Any, bands: int) -> Floats:
    centers = np.array(answer, np.float64, order="C")
    centers = centers[:, None] if centers.ndim == 1 and bands == 1 else centers
    if centers.shape[1:] != (bands,) or not len(centers) or not np.isfinite(centers).all():
        raise ClustererError(f"its centres must be finite, and K x {bands}")
    return centers


def as_map(answer: Any, grid: tuple[int, ...], k: int | None, valid: Mask | None = None) -> Array:
    """A label for each pixel, or a channel for each cluster; as the image, or as a list."""
    pixels = math.prod(grid)
    try:
        is_listed = np.shape(answer)[:1] == (pixels,) and np.ndim(answer) <= 2
        label_map = as_labels(answer, (pixels,) if is_listed else grid)
        label_map = label_map._reshaped(grid) if label_map.shape == (pixels,) else label_map
        label_map = label_map._on_grid("its map", grid, None, "the image")
        check_not_continuous(label_map, (k or 255) + (valid is not None))
    except DataError as error:
        raise ClustererError(str(error)) from None
    labelled = label_map.valid
    if labelled is None or (labelled if valid is None else labelled[valid]).all():
        return label_map.labels
    if not isinstance(answer, np.ma.MaskedArray | LabelMap):
        raise ClustererError("its map holds NaN at pixels that have data")
    return with_gaps_marked(label_map)
