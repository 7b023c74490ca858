"""Label maps, in which every distinct value is a class."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigt_core.images.formats import read_raster
from sigt_core.images.formats.raw import RawLayout
from sigt_core.images.frame import Frame, check_same_grid
from sigt_core.images.raster import Raster, all_bands, both
from sigt_core.kernels.arrays import Array, Mask, native, to_array, unmasked
from sigt_core.support.errors import DataError, about
from sigt_core.support.files import PathLike
from sigt_core.support.limits import check_size, shape_text

_FIRST_SPARE = 10**12
_LABEL_TYPES = frozenset(map(np.dtype, ["u1", "u2", "u4", "i2", "i4", "i8"]))


@dataclass(eq=False, slots=True)
class LabelMap:
    labels: Array
    valid: Mask | None = None
    """Where there is data; `None` for everywhere."""
    frame: Frame | None = None
    source: str | None = None
    others: tuple[Array, ...] = ()
    """More references for the same image; scores are averaged over all of them."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.labels, dtype=dtype, copy=copy)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.labels.shape

    def on_grid(
        self, role: str, shape: tuple[int, ...], frame: Frame | None, other: str
    ) -> "LabelMap":
        """This map in the given shape, from which it may differ only by axes of length one."""
        if self.labels.shape == shape and not (self.frame and frame):
            return self
        name = f"{role} {self.source}" if self.source else role
        if self.shape != shape and [n for n in self.shape if n != 1] != [
            n for n in shape if n != 1
        ]:
            hint = "transpose one" if self.shape == shape[::-1] else "they must match"
            raise DataError(
                f"{name} is {shape_text(self.shape)}, but {other} is {shape_text(shape)}; {hint}"
            )
        if self.frame and frame:
            with about(f"{name} and {other}"):
                check_same_grid(self.frame, frame, shape)
        if self.shape == shape:
            return self
        valid = None if self.valid is None else self.valid.reshape(shape)
        others = tuple(labels.reshape(shape) for labels in self.others)
        return LabelMap(self.labels.reshape(shape), valid, self.frame, self.source, others)


LabelsLike = LabelMap | PathLike | ArrayLike


def read_labels(
    path: PathLike, *, size: Sequence[int] | None = None, bits: int = 8, byte_order: str = "little"
) -> LabelMap:
    """Reads a label map: a palette's indices, one class per colour, or the values as they are.

    The other arguments describe a raw file.
    """
    raster = read_raster(path, RawLayout(size, bits, 1, byte_order, is_label_map=True))
    with about(path):
        if raster.is_lossy:
            raise DataError("JPEG is lossy and blurs labels into new ones; save the map as PNG")
        return _from_raster(raster, str(path))


def as_labels(source: LabelsLike) -> LabelMap:
    if isinstance(source, LabelMap):
        return source
    if type(source) is np.ndarray and source.ndim == 2 and source.dtype in _LABEL_TYPES:
        # The usual case needs no decoding, which would be most of the time on a small map.
        check_size(source.shape)
        return LabelMap(native(source))
    if isinstance(source, str | os.PathLike):
        return read_labels(source)
    return _from_raster(Raster(to_array(source), valid=unmasked(source)), None)


def as_references(source: LabelsLike | Sequence[LabelsLike]) -> LabelMap:
    """As `as_labels`; a list of files or of arrays is several references."""
    maps = (LabelMap, np.ndarray, str, os.PathLike)
    if not (isinstance(source, list | tuple) and source and isinstance(source[0], maps)):
        return as_labels(source)  # type: ignore[arg-type]
    first, *rest = map(as_labels, source)
    valid, others = first.valid, list(first.others)
    for each in rest:
        each = each.on_grid("the reference", first.shape, first.frame, "the first")
        valid = both(valid, each.valid)
        others += [each.labels, *each.others]
    return LabelMap(first.labels, valid, first.frame, first.source, tuple(others))


def as_mask(source: LabelsLike, shape: tuple[int, ...], frame: Frame | None) -> Mask:
    """Non-zero is inside."""
    found = as_labels(source).on_grid("the mask", shape, frame, "the image")
    inside: Mask = found.labels != 0
    return inside if found.valid is None else inside & found.valid


def _from_raster(raster: Raster, source: str | None) -> LabelMap:
    values, valid = raster.values, raster.valid
    has_bands = raster.axes == "bands" or (raster.axes == "unknown" and _is_painted(values))
    if has_bands and valid is not None and valid.ndim == values.ndim:
        valid = all_bands(valid)
    check_size(values.shape[: values.ndim - has_bands])
    if raster.nodata is not None:
        missing = values == raster.nodata
        valid = both(valid, ~(all_bands(missing) if has_bands else missing))
    if has_bands:
        values = _one_class_per_colour(values)
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        values, valid = np.where(finite, values, 0), both(valid, finite)
    if any(other.shape != values.shape for other in raster.others):
        raise DataError("its references differ in shape")
    valid = None if valid is None or valid.all() else native(np.atleast_1d(valid))
    others = tuple(map(_integers, raster.others))
    return LabelMap(_integers(np.atleast_1d(values)), valid, raster.frame, source, others)


def _is_painted(values: Array) -> bool:
    """Bright bytes in threes are colours, not a volume of three slices."""
    is_rgb = values.ndim == 3 and values.shape[-1] == 3 and min(values.shape[:2]) > 4
    return is_rgb and values.dtype == np.uint8 and bool(values.max() >= 128)


def _one_class_per_colour(values: Array) -> Array:
    """Grey pixels keep their level if all are grey; else a colour is the number 0xRRGGBB."""
    bands = np.moveaxis(values, -1, 0)
    if all(np.array_equal(bands[0], band) for band in bands[1:]):
        return values[..., 0]
    if len(bands) != 3 or values.dtype.kind != "u" or values.itemsize > 2:
        raise DataError(f"a label map needs one band or RGB colours, not {len(bands)} bands")
    packed = bands[0].astype(np.uint32 if values.itemsize == 1 else np.int64)
    for band in bands[1:]:
        packed <<= 8 * values.itemsize
        packed |= band
    return np.asarray(packed)


def _integers(values: Array) -> Array:
    """One integer for each distinct value: the value itself wherever it is whole."""
    if values.dtype.newbyteorder("=") in _LABEL_TYPES:
        return native(values)
    if values.itemsize == 1:
        return native(values, np.uint8 if values.dtype.kind == "b" else np.int16)
    if values.dtype.kind == "u":
        return native(values).view(np.int64)
    with np.errstate(invalid="ignore"):
        whole = native(values, np.int32)
    if np.array_equal(whole, values):
        return whole
    distinct, codes = np.unique(values, return_inverse=True)
    numbers = np.rint(distinct.astype(np.float64))
    keeps_zero = np.array_equal(numbers == 0, distinct == 0)
    if not (keeps_zero and np.all(np.diff(numbers) > 0) and np.abs(numbers).max() < 2**62):
        # Rounding would merge classes. Whole labels keep their number, which `ignore` may name.
        is_whole = (numbers == distinct) & (np.abs(numbers) < _FIRST_SPARE)
        numbers = np.where(is_whole, numbers, _FIRST_SPARE + np.arange(len(distinct)))
    return native(numbers.astype(np.int64)[codes].reshape(values.shape))
