"""Pixels reduced to their superpixels, as other images are reduced to their distinct values."""

import numpy as np

from sigt_core import kernels
from sigt_core.images.image import Image
from sigt_core.kernels.arrays import Array, look_up
from sigt_core.kernels.reduction import Reduction
from sigt_core.support.cached import cached_property


class Superpixels(Reduction):
    """`groups` is as a `Tile` holds them."""

    def __init__(self, image: Image, groups: Array) -> None:
        self._image, self._groups = image, groups

    @property
    def is_distinct(self) -> bool:
        return True

    @cached_property
    def points(self) -> kernels.Points:  # type: ignore[override]
        return self.means(self._image.pixels, self._image.bits)

    def means(self, values: Array, bits: int | None = None) -> kernels.Points:
        """Of values on the image's grid, weighted by the superpixels' sizes."""
        values = values.reshape(*self._groups.shape, -1)
        means, sizes = kernels.region_means(values, self._groups.view(np.int32) - 1)
        return kernels.Points._unchecked(means, sizes.astype(np.float64), bits)

    def spread(self, per_point: Array) -> Array:
        return look_up(self._groups.reshape(-1), np.insert(per_point, 0, 0))

    def point_of_pixel(self) -> Array:
        return np.maximum(self._groups.reshape(-1), 1) - 1
