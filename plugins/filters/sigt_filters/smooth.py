"""The step `smooth`."""

from typing import Annotated

import numpy as np
from msgspec import Meta

import sigt_core as sigt
from sigt_core import kernels
from sigt_filters.common import Floats32, Parameters


class Smooth(sigt.Step):
    """Smooths each band with a Gaussian, which quiets noise and rounds off thin things.

    Parameters
    ----------
    sigma : float
        The Gaussian's SD, in a pixel's shortest sides.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> speckled = [[0, 0, 9, 0, 0, 0, 9, 9, 9, 0, 9, 9]]
    >>> sigt.segment(speckled, 2, "smooth:sigma=2 | kmeans").labels.tolist()
    [[1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2]]
    """

    name = "smooth"
    first_option = "sigma"
    is_thread_safe = is_reproducible = runs_in_process = True

    sigma: Annotated[float, Meta(ge=0, le=1000)] = 2.0

    def transform_tile(self, tile: sigt.Tile, parameters: Parameters) -> Floats32:
        # The kernel converts the narrow types itself, which saves a copy.
        values = tile.stored if np.can_cast(tile.stored.dtype, np.float32) else tile.values
        return kernels.smooth(
            values, self.sigma, spacing=tile.spacing, mask=tile.valid, origin=tile.origin
        )

    def reach(self, spacing: tuple[float, ...]) -> int:
        return kernels.smooth_reach(self.sigma)

    def describe(self, parameters: Parameters) -> str:
        return f"after smoothing at sigma {self.sigma:g}"
