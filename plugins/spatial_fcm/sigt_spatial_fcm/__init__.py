"""Fuzzy C-means on each pixel blended with its neighbours."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

import sigt_core as sigt
from sigt_core import kernels


class SpatialFuzzyCMeans(sigt.SpatialClusterer):
    """FCM on each pixel blended with the mean of its window; alpha is the window's weight.

    Parameters
    ----------
    alpha : float
        The window's weight.
    radius : int
        The window's reach, in a pixel's shortest sides. Along a longer side it is the nearest whole
        number of pixels.
    m : float or None
        The fuzzifier. Without it, as for `fcm`.
    max_iter : int
        The most iterations.
    tol : float
        As for `fcm`.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> scene = sigt.generate("regions/07-gaussian-noise")
    >>> found = sigt.segment(scene.image, 3, "spatial-fcm")
    >>> round(sigt.compare(scene.labels, found.labels).accuracy)
    98
    """

    name = "spatial-fcm"
    is_thread_safe = is_reproducible = runs_in_process = True
    minimises = "fuzzy squared error of the blended image"

    alpha: Annotated[float, Meta(ge=0, le=1e6)] = 4.0
    radius: Annotated[int, Meta(ge=1, le=50)] = 1
    m: Annotated[float, Meta(gt=1, le=30)] | None = None
    max_iter: Annotated[int, Meta(ge=0)] = 300
    tol: Annotated[float, Meta(ge=0)] = 1e-5

    def goal(self) -> sigt.Goal:
        window = f"alpha={self.alpha:g}, radius={self.radius}"
        return sigt.Goal(f"{self.minimises} ({window}, m={self.m or 'its own'})")

    def fit_image(self, image: sigt.Image, k: int, seed: int) -> sigt.Fit:
        segmentation = sigt.segment(
            self._blended(image),
            k,
            "fcm",
            seed=int(np.random.default_rng(seed).integers(2**31)),
            m=self.m,
            max_iter=self.max_iter,
            tol=self.tol,
        )
        return replace(
            segmentation.fit,
            centers=segmentation.centers,
            labels=segmentation.labels,
            memberships=_Memberships(
                segmentation.image, segmentation.centers, float(segmentation.details["m"])
            ),
        )

    def apply_model(
        self,
        image: sigt.Image,
        centers: NDArray[np.float64],
        parameters: Mapping[str, NDArray[Any]],
    ) -> sigt.Fit:
        blended = self._blended(image)
        labels = np.zeros(image.grid, np.uint16)
        labels[image.mask()] = kernels.nearest(blended.reduce(distinct=False).points, centers) + 1
        memberships = _Memberships(blended, centers, float(parameters["m"]))
        return sigt.Fit(labels=labels, memberships=memberships)

    def _blended(self, image: sigt.Image) -> sigt.Image:
        radii = kernels.window_radii(image.grid, self.radius, image.spacing)
        pixels = kernels.blend_neighbours(image.pixels, image.mask(), radii, self.alpha)
        return sigt.Image(pixels, image.axes, valid=image.valid)


@dataclass
class _Memberships:
    """The memberships of a slice of the unmasked pixels, computed only when asked for."""

    blended: sigt.Image
    centers: NDArray[np.float64]
    m: float

    @cached_property
    def _pixels(self) -> kernels.Points:
        return self.blended.reduce(distinct=False).points

    def __call__(self, rows: slice) -> NDArray[np.float64]:
        return kernels.memberships(self._pixels, self.centers, self.m, rows)


@sigt.hookimpl
def sigt_clusterers() -> list[type[SpatialFuzzyCMeans]]:
    return [SpatialFuzzyCMeans]
