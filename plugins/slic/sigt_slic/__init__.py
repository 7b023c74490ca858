"""SLIC superpixels (Achanta and others, 2012), as a step."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

import sigt_core as sigt
from sigt_core import kernels


class Slic(sigt.Step):
    """Groups the pixels into connected superpixels, which are then clustered in their place.

    Parameters
    ----------
    count : int
        About how many to make.
    compactness : float
        Higher makes them squarer, and lower makes them follow the values. It has no unit.
    iterations : int
        How often their centres move.

    References
    ----------
    Achanta and others (2012).

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> noisy = np.arange(64) // 32 + np.random.default_rng(0).normal(0, 0.5, (64, 64))
    >>> labels = sigt.segment(noisy, 2, "slic:count=16 | kmeans").labels
    >>> np.unique(labels[:, :20]).tolist(), np.unique(labels[:, -20:]).tolist()
    ([1], [2])
    """

    name = "slic"
    first_option = "count"
    is_thread_safe = is_reproducible = runs_in_process = True

    count: Annotated[int, Meta(ge=1, le=100_000_000)] = 600
    compactness: Annotated[float, Meta(ge=0.01, le=10_000)] = 10
    iterations: Annotated[int, Meta(ge=0, le=1000)] = 5

    def superpixels(
        self, tile: sigt.Tile, parameters: Mapping[str, NDArray[Any]]
    ) -> NDArray[np.uint32]:
        labels = self.labels(tile)
        labels += 1
        return labels.view(np.uint32)

    def labels(self, tile: sigt.Tile) -> NDArray[np.int32]:
        """As the kernels number them: from 0, and -1 where masked."""
        return kernels.slic(
            tile.stored,
            self.count,
            compactness=self.compactness,
            iterations=self.iterations,
            mask=tile.valid,
            spacing=tile.spacing,
            srgb=tile.features is None and is_photograph(tile.image),
        )

    def describe(self, parameters: Mapping[str, NDArray[Any]]) -> str:
        return f"as superpixels (count {self.count:,})"


def is_photograph(image: sigt.Image) -> bool:
    """Whether to take it for sRGB: a picture of three bands, with no other colour model named and
    no negative value.
    """
    if image.bands != 3 or len(image.grid) != 2 or image.colours:
        return False
    return image.pixels.dtype.kind == "u" or not (image.pixels < 0).any()


@sigt.hookimpl
def sigt_steps() -> list[type[sigt.Step]]:
    return [Slic]
