"""The space in which distances are measured: the image's own, CIELAB, or standardised bands."""

from collections.abc import Callable
from typing import Literal, Self

import msgspec
import numpy as np

from sigt_core import kernels
from sigt_core.images.image import Image
from sigt_core.kernels.arrays import Floats
from sigt_core.support.errors import DataError

# Linear sRGB to XYZ (IEC 61966-2-1), with each row divided by the D65 white.
_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
) / np.array([[0.95047], [1.0], [1.08883]])
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])


class Space(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    colour: Literal["rgb", "lab"] = "rgb"
    mean: tuple[float, ...] = ()
    sd: tuple[float, ...] = ()

    @property
    def is_plain(self) -> bool:
        return self.colour == "rgb" and not self.mean

    def standardized(self, points: kernels.Points) -> Self:
        """This space, scaled so that `points`, which lie in it, have mean 0 and SD 1."""
        weights, blocks = points.weights, points.blocks()

        def average(of: Callable[[Floats], Floats]) -> Floats:
            return np.asarray(sum(weights[b] @ of(points.take(b)) for b in blocks) / weights.sum())

        mean = average(lambda values: values)
        sd = np.sqrt(average(lambda values: np.square(values - mean)))
        # A constant band says nothing, and must not have its rounding noise blown up.
        sd[points.bounds[0] == points.bounds[1]] = 1
        return msgspec.structs.replace(self, mean=tuple(mean.tolist()), sd=tuple(sd.tolist()))

    def convert(self, points: kernels.Points, image: Image) -> kernels.Points:
        if self.is_plain:
            return points
        white = _white(points, image) if self.colour == "lab" else None
        # Single precision is finer than any image of these depths, and half the memory.
        is_wide = image.pixels.itemsize > 4 or len(points) < 2**20
        rows = np.empty((len(points), points.bands), np.float64 if is_wide else np.float32)
        for block in points.blocks():
            values = points.take(block) if white is None else to_lab(points.take(block) / white)
            rows[block] = (values - self.mean) / self.sd if self.mean else values
        return points.with_values(rows)


def _white(points: kernels.Points, image: Image) -> float:
    if points.bands != 3:
        raise DataError(f"CIELAB needs red, green and blue, but there are {points.bands} band(s)")
    if image.colours:
        raise DataError(f"its bands are {image.colours}, not RGB; leave the space out")
    low, high = points.bounds[0].min(), points.bounds[1].max()
    white = 2**image.bits - 1 if image.bits else 1 if image.pixels.dtype.kind == "f" else 255
    if low < 0 or high > white:
        raise DataError(
            f"CIELAB needs values from 0 to {white}, but they run from {low:g} to {high:g}; "
            "scale them, or give 8- or 16-bit integers"
        )
    return white


def to_lab(rgb: Floats) -> Floats:
    """From sRGB in 0..1, under the D65 white."""
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = linear @ _TO_XYZ.T
    curved = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz / (3 * (6 / 29) ** 2) + 4 / 29)
    return np.asarray(curved @ _TO_LAB.T - (16, 0, 0))
