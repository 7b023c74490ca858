"""Images: pixels, the meaning of their axes, and where there is data."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from sigt_core.images.formats import read_raster
from sigt_core.images.formats.raw import RawLayout
from sigt_core.images.frame import Frame
from sigt_core.images.labels import LabelsLike, as_mask
from sigt_core.images.raster import Axes, all_bands, both
from sigt_core.kernels.arrays import Array, Mask, as_samples, native, to_array, unmasked
from sigt_core.kernels.points import finite_bounds
from sigt_core.kernels.reduction import Reduction
from sigt_core.support.errors import DataError, about
from sigt_core.support.files import PathLike
from sigt_core.support.limits import check_size, check_values, shape_text, whole_number

ChannelAxis = int | Literal["auto"] | None
# A last axis this short is taken for colours: nobody scans a volume of four slices.
_FEW_BANDS = 4


@dataclass(frozen=True, eq=False)
class Image:
    pixels: Array
    """The stored values, with any bands last."""
    axes: Axes
    bits: int | None = None
    valid: Mask | None = None
    """Where there is data; `None` for everywhere."""
    frame: Frame | None = None
    source: str | None = None
    colours: str | None = None
    """The name of the colour model, if three bands are not RGB."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype=dtype, copy=copy)

    @property
    def grid(self) -> tuple[int, ...]:
        """The shape without the bands."""
        if self.axes == "unknown" and self.pixels.ndim > 2:
            raise DataError(
                f"{self.source}: {shape_text(self.pixels.shape)} may be a volume or an image with "
                "bands; add --channel-axis none for a volume, or the bands' axis, such as "
                "--channel-axis -1 (channel_axis= in Python)"
            )
        return self.pixels.shape[:-1] if self.axes == "bands" else self.pixels.shape

    @property
    def bands(self) -> int:
        return self.pixels.shape[-1] if self.pixels.ndim > len(self.grid) else 1

    @property
    def masked(self) -> int:
        """The number of pixels without data."""
        return 0 if self.valid is None else self.valid.size - int(np.count_nonzero(self.valid))

    def mask(self) -> Mask:
        """A fresh array that is true where there is data."""
        return np.ones(self.grid, bool) if self.valid is None else self.valid.copy()

    def describe(self) -> str:
        kind = {1: "table of points", 2: "image"}.get(len(self.grid), "volume")
        bands = "1 band" if self.bands == 1 else f"{self.bands} bands"
        facts = [f"{shape_text(self.grid)} {kind}", f"{bands} of {self.pixels.dtype.name}"]
        facts += [str(fact) for fact in (self.colours, self.frame) if fact]
        facts += [f"{self.masked:,} pixels masked"] if self.valid is not None else []
        return ", ".join(facts)

    def reduce(self, *, distinct: bool = True) -> Reduction:
        """Without `distinct`, the points are the pixels that have data, in order."""
        valid = None if self.valid is None else self.valid.reshape(-1)
        return Reduction(
            as_samples(self.pixels).reshape(-1, self.bands), valid, self.bits, distinct
        )


ImageLike = Image | PathLike | ArrayLike


def read_image(
    path: PathLike,
    *,
    channel_axis: ChannelAxis = "auto",
    size: Sequence[int] | None = None,
    bits: int = 8,
    bands: int = 1,
    byte_order: str = "little",
) -> Image:
    """Reads an image with its values as they are stored.

    `channel_axis` is for files that do not say which axis holds the bands. The other arguments
    describe a raw file.
    """
    raster = read_raster(path, RawLayout(size, bits, bands, byte_order))
    values, axes, valid = raster.values, raster.axes, raster.valid
    with about(path):
        if raster.others:
            raise DataError("it holds reference maps, not an image")
        if raster.nodata is not None:
            valid = both(valid, has_data(values, raster.nodata, axes == "bands"))
        if raster.palette is not None:
            palette = np.pad(raster.palette, ((0, 256 - len(raster.palette)), (0, 0)))
            values, axes = palette.take(values, axis=0), "bands"
        if not values.dtype.isnative:
            values = native(values)
        valid = None if valid is None or valid.all() else valid
        image = Image(
            to_array(values), axes, raster.bits, valid, raster.frame, str(path), raster.colours
        )
        return _with_axis(image, channel_axis)


def has_data(values: Array, nodata: float, has_bands: bool) -> Mask:
    with np.errstate(over="ignore"):
        missing: Mask = values == (
            int(nodata) if nodata.is_integer() and abs(nodata) < 2**53 else nodata
        )
    if not has_bands:
        return ~missing
    # Zero, or any byte, is a real value in one band alone; a sentinel such as -9999 never is.
    return ~all_bands(missing) if nodata == 0 or values.itemsize == 1 else all_bands(~missing)


def as_image(
    source: ImageLike,
    channel_axis: ChannelAxis = "auto",
    mask: LabelsLike | None = None,
    reference_shape: tuple[int, ...] | None = None,
) -> Image:
    """An image that is ready to cluster: its axes known, and NaN and infinity masked."""
    if isinstance(source, str | os.PathLike):
        source = read_image(source)
    if not isinstance(source, Image):
        source = Image(np.atleast_1d(to_array(source)), "unknown", valid=unmasked(source))
    with about(source.source or "the image"):
        image = _with_axis(source, channel_axis)
        if image.axes == "unknown":
            image = _with_axis(image, _likely_axis(image, reference_shape))
        check_size(image.grid, image.bands)
        pixels, valid, bits = native(image.pixels), image.valid, image.bits
        if mask is not None:
            valid = both(valid, as_mask(mask, image.grid, image.frame))
        if pixels.dtype.kind == "f":
            valid = _without_nan(as_samples(pixels).reshape(*image.grid, -1), valid)
        elif bits is None and pixels.dtype.kind == "u" and pixels.itemsize <= 2:
            bits = 8 * pixels.itemsize
        if valid is not None and not valid.any():
            raise DataError("every pixel is masked or without data; check the mask")
        valid = None if valid is None or valid.all() else native(valid)
        return replace(image, pixels=pixels, bits=bits, valid=valid)


def _without_nan(pixels: Array, valid: Mask | None) -> Mask | None:
    if valid is None and finite_bounds(pixels.reshape(-1, pixels.shape[-1])) is not None:
        return None
    return both(valid, all_bands(np.isfinite(pixels)))


def _likely_axis(image: Image, reference_shape: tuple[int, ...] | None) -> ChannelAxis:
    shape = image.pixels.shape
    if reference_shape is not None:
        axes = [a for a in range(len(shape)) if shape[:a] + shape[a + 1 :] == reference_shape]
        if shape == reference_shape:
            return None
        if len(axes) == 1:
            return axes[0]
        if len(shape) == 2 and math.prod(reference_shape) == max(reference_shape) == shape[0]:
            return -1
    if len(shape) <= 2:
        return None
    if image.source is None or shape[-1] == 1 or shape[-1] <= _FEW_BANDS < min(shape[:-1]):
        return -1
    return "auto"


def _with_axis(image: Image, axis: ChannelAxis) -> Image:
    """A file that names its own band axis is believed."""
    pixels, valid = image.pixels, image.valid
    check_values(pixels.shape)
    if image.axes != "bands":
        if axis == "auto":
            return image
        if axis is None:
            return replace(image, axes="grey")
        axis = whole_number("the channel axis", axis, -pixels.ndim, pixels.ndim - 1)
        if pixels.ndim < 2 or (image.axes == "grey" and pixels.ndim == 2):
            return replace(image, axes="grey")
        pixels = np.moveaxis(pixels, axis, -1)
        valid = None if valid is None else all_bands(np.moveaxis(valid, axis, -1))
    if pixels.shape[-1] == 1:
        return replace(image, pixels=pixels[..., 0], axes="grey", valid=valid)
    return replace(image, pixels=pixels, axes="bands", valid=valid)
