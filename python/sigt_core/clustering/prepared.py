"""An image made ready for any number of fits."""

import math
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from sigt_core import kernels
from sigt_core.clustering.space import Space, SpaceChoice
from sigt_core.images.image import Image
from sigt_core.kernels.arrays import Floats, as_samples
from sigt_core.kernels.reduction import Reduction
from sigt_core.support.cached import cached_property
from sigt_core.support.errors import DataError

_PLAIN = Space()


class View(NamedTuple):
    """The pixels that have data, as points in the space that is clustered."""

    reduction: Reduction
    points: kernels.Points


class Prepared:
    """Whatever is costly is made on first use, and shared by the fits."""

    def __init__(
        self, image: Image, space: Space | None = None, weights: Floats | None = None
    ) -> None:
        """With `weights`, the image is a table whose rows stand for so many pixels each."""
        self.image, self.space, self._weights = image, space or _PLAIN, weights
        self.tuned: dict[Any, Any] = {}
        """Each spectral clusterer after it has seen this image."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Prepared, (self.image, self.space, self._weights)

    @cached_property
    def _reduction(self) -> Reduction:
        if self._weights is None:
            return self.image.reduce()
        rows = as_samples(self.image.pixels).reshape(len(self._weights), -1)
        return Reduction.of_weighted(rows, self._weights, self.image.bits)

    @cached_property
    def distinct(self) -> View:
        """Each value once, where values repeat enough."""
        return self._view(self._reduction)

    @cached_property
    def pixels(self) -> View:
        """Every pixel, in order."""
        return self._view(self.image.reduce(distinct=False))

    def _view(self, reduction: Reduction) -> View:
        return View(reduction, self.space.convert(reduction.points, self.image))

    def in_space(self, choice: SpaceChoice) -> Self:
        """Takes the means and the axes that `choice` needs from the image. Call it before a fit."""
        self.space = _PLAIN if choice.colour == "rgb" else Space(choice.colour)
        if choice.standardize:
            self.space = self.space.standardized(self._view(self._reduction).points)
        if choice.pca:
            self.space = self.space.projected(self._view(self._reduction).points, choice.pca)
        if not self.space.is_plain:
            # So that an image which does not suit the space is refused at once.
            _ = self.distinct
        return self

    @cached_property
    def shown(self) -> Image:
        """For a clusterer to judge: the image, with as many bands as it would be given."""
        return self.own_copy() if self.space.axes else self.image

    def own_copy(self) -> Image:
        """For a spatial clusterer, which may write to it."""
        image = self.image
        if self.space.is_plain:
            return replace(image, pixels=image.pixels.copy())
        values = self.pixels.points.values
        pixels = np.zeros((*image.grid, values.shape[1]), values.dtype)
        pixels[image.mask()] = values
        if values.shape[1] == 1:
            return replace(image, pixels=pixels[..., 0], axes="grey", bits=None)
        return replace(image, pixels=pixels, bits=None)

    def check_k(self, k: int, *, is_spectral: bool = True) -> None:
        if not is_spectral and self._sampled_values(k) >= k:
            return
        if k > (count := len(self.distinct.points)):
            held = f"there are only {count} distinct values" if count > 1 else "it holds one value"
            raise DataError(f"{k} clusters were asked for, but {held}; lower K")

    def _sampled_values(self, k: int) -> int:
        """Enough to pass most images without reducing them."""
        image, step = self.image, 1 + math.prod(self.image.grid) // (16 * k)
        sample = image.pixels.reshape(-1, image.bands)[::step]
        sample = sample if image.valid is None else sample[image.valid.ravel()[::step]]
        return len({row.tobytes() for row in sample + 0})
