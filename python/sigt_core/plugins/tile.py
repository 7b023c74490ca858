"""What a step or a clusterer that looks at neighbours is given."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sigt_core.images.image import Image
from sigt_core.kernels.arrays import Array, Mask, read_only
from sigt_core.support.cached import cached_property
from sigt_core.support.errors import DataError

_LARGEST = 1e36
# Values that differ by less than this share of their size have under 256 levels in float32.
_LEAST_SHARE = 2**-16


@dataclass(eq=False)
class Tile:
    """An image, or a window of a large one, as the steps so far have left it.

    Its arrays are shared, so write to none. Masked pixels hold 0 in them, and must not count.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> tile = sigt.Tile(sigt.Image(np.zeros((4, 6), np.uint8), "grey"))
    >>> tile.values.shape, tile.spacing, tile.origin, tile.whole
    ((4, 6, 1), (1.0, 1.0), (0, 0), (4, 6))
    """

    image: Image
    """The same pixels before any step, with their type, bit depth and colour model."""
    features: Array | None = None
    """The grid x features, in float32; `None` if no step has changed the values."""
    superpixels: Array | None = None
    """If a step made them: each pixel's, from 1 with no number unused, and 0 where masked."""
    spacing: tuple[float, ...] = ()
    """A pixel's side along each axis, in units of the shortest."""
    origin: tuple[int, ...] = ()
    """Where its first pixel lies in the whole image."""
    whole: tuple[int, ...] = ()
    """The whole image's grid."""
    scratch: dict[str, Any] = field(default_factory=dict)
    """Carries work from a step's `fit_tiles` to its `transform_tile`, if both get this tile."""

    def __post_init__(self) -> None:
        grid = self.grid
        sides = self.spacing or self.image.spacing or (1.0,) * len(grid)
        self.spacing = tuple(side / min(sides) for side in sides)
        self.origin = self.origin or (0,) * len(grid)
        self.whole = self.whole or grid

    @property
    def grid(self) -> tuple[int, ...]:
        """The shape without the features: two axes for a picture, and three for a volume."""
        return self.image.grid

    @property
    def valid(self) -> Mask | None:
        """Where there is data; `None` for everywhere."""
        return self.image.valid

    @property
    def stored(self) -> Array:
        """The `features` or, without any, the image's values in their own type: the grid x N."""
        return self.image.pixels.reshape(*self.grid, -1) if self.features is None else self.features

    @cached_property
    def values(self) -> Array:
        """`stored` in float32, in C order. An image that this would spoil raises `DataError`."""
        # A window may be nearly flat though the whole image is not.
        if self.grid == self.whole and not np.can_cast(self.stored.dtype, np.float32):
            _check_precision(self.stored if self.valid is None else self.stored[self.valid])
        return read_only(np.ascontiguousarray(self.stored, np.float32))


def _check_precision(values: Array) -> None:
    low, high = float(values.min()), float(values.max())
    size = max(abs(low), abs(high))
    if size > _LARGEST or 0 < high - low < max(size * _LEAST_SHARE, 1 / _LARGEST):
        raise DataError(
            f"single precision cannot hold values from {low!r} to {high!r}; put standardize first"
        )
