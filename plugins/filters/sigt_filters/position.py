"""The step `position`."""

import math
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

import sigt_core as sigt
from sigt_core import kernels
from sigt_filters.common import Floats32, Parameters


class Position(sigt.Step):
    """Appends each pixel's coordinates, so that clusters keep together.

    They are measured from the image's middle, and in proportion to its size.

    Parameters
    ----------
    weight : float
        The spread of the coordinates over that of the values. At 1, both count equally.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> two_spots = [[9, 9, 0, 0, 0, 0, 9, 9]]
    >>> labels = sigt.segment(two_spots, 3, "position | kmeans").labels
    >>> bool(labels[0, 0] != labels[0, -1])
    True
    """

    name = "position"
    first_option = "weight"
    is_thread_safe = is_reproducible = runs_in_process = True

    weight: Annotated[float, Meta(ge=0, le=1e6)] = 1.0

    def fit(self, points: kernels.Points) -> Mapping[str, ArrayLike]:
        return {"spread": kernels.deviation(points) if np.ptp(points.bounds, axis=0).any() else 1}

    def transform_tile(self, tile: sigt.Tile, parameters: Parameters) -> Floats32:
        whole, sides, bands = np.array(tile.whole), np.array(tile.spacing), tile.stored.shape[-1]
        # The variance of n equal steps is (n^2 - 1) / 12.
        spread = math.sqrt(np.sum(sides**2 * (whole**2 - 1)) / 12) or 1
        units = sides * self.weight * parameters["spread"] / spread
        features = np.empty((*tile.grid, bands + len(whole)), np.float32)
        features[..., :bands] = tile.values
        for axis, places in enumerate(np.indices(tile.grid, sparse=True)):
            middle = (whole[axis] - 1) / 2
            features[..., bands + axis] = (places + tile.origin[axis] - middle) * units[axis]
        return features

    def reach(self, spacing: tuple[float, ...]) -> int:
        return 0

    def describe(self, parameters: Parameters) -> str:
        return f"with position at weight {self.weight:g}"
