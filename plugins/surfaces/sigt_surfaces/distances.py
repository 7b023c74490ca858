"""Distances between a class's two surfaces, as in MONAI and Metrics Reloaded."""

from __future__ import annotations

import math
from typing import Annotated
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike, NDArray

import sigt_core as sigt
from sigt_core import kernels

Distances = NDArray[np.float64]
# Files hold their spacing in single precision: three voxels of 0.1 must still lie within 0.3.
_SLACK = 1e-6
# In mm. With finer pixels than this, a tolerance of 1 mm would forgive nearly anything.
_MICROSCOPIC = 0.05


class _SurfaceDistances(dict[int, tuple[Distances, Distances] | None]):
    """For each class, from each surface to the other; `None` if a map lacks it."""

    def __init__(self, score: sigt.Score) -> None:
        score.geometry.check_even()
        shape, spacing, *_ = score.geometry.flat
        self._grid = shape, spacing
        if len(shape) > 3:
            raise sigt.DataError("surfaces need pictures or volumes; give maps of 2 or 3 axes")
        self._surfaces = [kernels.surfaces(labels.reshape(shape)) for labels in score.in_classes()]

    def __missing__(self, label: int) -> tuple[Distances, Distances] | None:
        reference, result = (surfaces.get(label) for surfaces in self._surfaces)
        if reference is None or result is None:
            return None
        to_result = kernels.nearest_distances(reference, result, *self._grid)
        self[label] = to_result, kernels.nearest_distances(result, reference, *self._grid)
        return self[label]

    def size(self, label: int) -> int:
        """The pixels on the class's two surfaces."""
        return sum(len(surfaces.get(label, ())) for surfaces in self._surfaces)


# The four scores share one comparison's distances, for as long as that lives.
_CACHE: WeakKeyDictionary[sigt.Score, _SurfaceDistances] = WeakKeyDictionary()


def _distances_of(score: sigt.Score) -> _SurfaceDistances:
    if score not in _CACHE:
        _CACHE[score] = _SurfaceDistances(score)
    return _CACHE[score]


class _SurfaceScore(sigt.ClassMetric):
    is_thread_safe = is_reproducible = runs_in_process = True
    higher_is_better = False
    bounds = (0.0, math.inf)
    digits = 3
    needs_whole_maps = True
    is_distance = True

    def summarise(self, to_result: Distances, to_reference: Distances, score: sigt.Score) -> float:
        raise NotImplementedError

    def per_class(self, found: sigt.Score) -> ArrayLike:
        distances, values = _distances_of(found), np.full(len(found.classes), np.nan)
        worst = found.geometry.diagonal
        for index in np.flatnonzero(self.chosen(found)):
            pair = distances[int(found.classes[index])]
            values[index] = worst if pair is None else self.summarise(*pair, found)
        return values


class Hausdorff(_SurfaceScore):
    """The largest distance from either surface to the other.

    Parameters
    ----------
    label : int or None
        One class, instead of the mean over the classes.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> round(sigt.compare([[1, 1, 1, 2, 2, 2]], [[1, 1, 2, 2, 2, 2]])["hd"], 2)
    1.0
    """

    name = "hd"
    title = "Hausdorff distance"

    def summarise(self, to_result: Distances, to_reference: Distances, score: sigt.Score) -> float:
        return float(max(to_result.max(), to_reference.max()))


class Hausdorff95(_SurfaceScore):
    """The larger of the two directions' 95th percentiles of the surface distances.

    Parameters
    ----------
    label : int or None
        One class, instead of the mean over the classes.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> round(sigt.compare([[1, 1, 1, 2, 2, 2]], [[1, 1, 2, 2, 2, 2]])["hd95"], 2)
    0.87
    """

    name = "hd95"
    title = "HD95"

    def summarise(self, to_result: Distances, to_reference: Distances, score: sigt.Score) -> float:
        return float(max(np.percentile(to_result, 95), np.percentile(to_reference, 95)))


class MeanDistance(_SurfaceScore):
    """The average symmetric surface distance: the mean over both surfaces together.

    Parameters
    ----------
    label : int or None
        One class, instead of the mean over the classes.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> round(sigt.compare([[1, 1, 1, 2, 2, 2]], [[1, 1, 2, 2, 2, 2]])["assd"], 2)
    0.17
    """

    name = "assd"
    title = "ASSD"

    def summarise(self, to_result: Distances, to_reference: Distances, score: sigt.Score) -> float:
        return float((to_result.sum() + to_reference.sum()) / (len(to_result) + len(to_reference)))


class SurfaceDice(sigt.ClassMetric):
    """The normalised surface distance: the share of both surfaces within the tolerance.

    Parameters
    ----------
    label : int or None
        One class, instead of the mean over the classes.
    tolerance : float or None
        In the unit of distances. By default 1, but one pixel where that is under 0.05 mm.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> score = sigt.compare([[1, 1, 1, 2, 2, 2]], [[1, 1, 2, 2, 2, 2]])
    >>> round(score["nsd:tolerance=0.5"], 2)
    0.83
    """

    name = "nsd"
    title = "NSD"
    is_thread_safe = is_reproducible = runs_in_process = True
    needs_whole_maps = True
    bounds = (0.0, 1.0)

    tolerance: Annotated[float, Meta(ge=0)] | None = None

    def _tolerance(self, score: sigt.Score) -> float:
        geometry = score.geometry.flat
        pixel = min(geometry.spacing)
        is_microscopic = geometry.unit == "mm" and pixel < _MICROSCOPIC
        if self.tolerance is None:
            return pixel if is_microscopic else 1.0
        if is_microscopic and self.tolerance >= geometry.diagonal:
            raise sigt.OptionError(
                f"a tolerance of {self.tolerance:g} mm spans the whole image; for as many "
                f"micrometres, write nsd:tolerance={self.tolerance / 1000:g}"
            )
        return self.tolerance

    def tally(self, found: sigt.Score) -> ArrayLike:
        distances, tallies = _distances_of(found), np.zeros((len(found.classes), 2))
        tolerance = self._tolerance(found) * (1 + _SLACK)
        for index in np.flatnonzero(self.chosen(found)):
            label = int(found.classes[index])
            within = sum(np.count_nonzero(side <= tolerance) for side in distances[label] or ())
            tallies[index] = within, distances.size(label)
        return tallies

    def from_tallies(self, tallies: NDArray[np.float64]) -> ArrayLike:
        return tallies[..., 0] / tallies[..., 1]
