"""What a clusterer is given: an image after its steps, as points or as pixels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sigt_core import kernels
from sigt_core.clustering.steps import FittedStep, fitted_step, transformed
from sigt_core.images.image import Image
from sigt_core.kernels.arrays import Floats, as_samples
from sigt_core.kernels.reduction import Reduction
from sigt_core.plugins.api import SpectralClusterer
from sigt_core.plugins.steps import Step
from sigt_core.support.cached import cached_property
from sigt_core.support.errors import DataError


class View(NamedTuple):
    """The pixels that have data, before and after the steps."""

    reduction: Reduction
    points: kernels.Points


class Features:
    """Whatever is costly is made on first use, and shared by all fits.

    A large raster, or many images, are stood for by an `image` that is a table of pixels. Its rows
    may have `weights`, and if they were drawn at random there is a `sample_seed`.
    """

    def __init__(
        self,
        image: Image,
        weights: Floats | None = None,
        sample_seed: int | None = None,
        steps: Sequence[FittedStep] = (),
    ) -> None:
        self.image = image
        self.weights = weights
        self.sample_seed = sample_seed
        self.steps = steps
        self.tuned: dict[tuple[int, int], tuple[SpectralClusterer, SpectralClusterer]] = {}
        """By a clusterer's id and K: what its `tune` gave for these points, and itself."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Features, (self.image, self.weights, self.sample_seed, self.steps)

    @cached_property
    def reduction(self) -> Reduction:
        if self.weights is None:
            return self.image.reduce()
        rows = as_samples(self.image.pixels).reshape(len(self.weights), -1)
        return Reduction.of_weighted(rows, self.weights, self.image.bits)

    @cached_property
    def distinct(self) -> View:
        """Each value once, where values repeat enough."""
        return self._view(self.reduction)

    @cached_property
    def pixels(self) -> View:
        """Every pixel, in order."""
        return self._view(self.image.reduce(distinct=False))

    def _view(self, reduction: Reduction) -> View:
        points = reduction.points
        points = transformed(points, self.steps, self.image) if self.steps else points
        return View(reduction, points)

    def then(self, steps: Sequence[FittedStep]) -> "Features":
        """After more steps, which have learnt what they need."""
        if not steps:
            return self
        features = Features(self.image, self.weights, self.sample_seed, (*self.steps, *steps))
        features.reduction = self.reduction
        return features

    def fit_steps(self, steps: Sequence[Step]) -> "Features":
        """After more steps, each of which learns from what those before it gave."""
        features = self
        for step in steps:
            points = features.distinct.points
            fitted = fitted_step(step, points)
            features = features.then([fitted])
            # Points that were rounded to single precision go through all the steps afresh.
            if points.rows.dtype == np.float64:
                features.distinct = View(self.reduction, transformed(points, [fitted], self.image))
            # So that an image which the step cannot do is refused at once.
            _ = features.distinct
        return features

    @cached_property
    def image_to_judge(self) -> Image:
        """For a clusterer's `unsuited`: the image, with as many bands as it would be given."""
        keeps_bands = not self.steps or self.distinct.points.bands == self.image.bands
        return self.image if keeps_bands else self.image_copy()

    def image_copy(self) -> Image:
        """For a spatial clusterer, which may write to it."""
        image = self.image
        if not self.steps:
            return replace(image, pixels=image.pixels.copy())
        values = self.pixels.points.values
        pixels = np.zeros((*image.grid, values.shape[1]), values.dtype)
        pixels[image.mask()] = values
        if values.shape[1] == 1:
            return replace(image, pixels=pixels[..., 0], axes="grey", bits=None)
        return replace(image, pixels=pixels, axes="bands", bits=None)

    def check_k(self, k: int, *, is_spectral: bool) -> None:
        if not is_spectral and self._count_some_values(k) >= k:
            return
        if k > (count := len(self.distinct.points)):
            held = f"there are only {count} distinct values" if count > 1 else "it holds one value"
            raise DataError(f"{k} clusters were asked for, but {held}; lower K")

    def _count_some_values(self, k: int) -> int:
        """Looks at enough pixels to pass most images without reducing them."""
        image = self.image
        stride = 1 + math.prod(image.grid) // (16 * k)
        sample = image.pixels.reshape(-1, image.bands)[::stride]
        sample = sample if image.valid is None else sample[image.valid.ravel()[::stride]]
        # Adding zero makes -0.0 the same bytes as 0.0.
        return len({row.tobytes() for row in sample + 0})
