"""From what a map stores (colours, channels, fractions) to one whole number for each class."""

import math

import numpy as np

from sigt_core.kernels.argmax import argmax
from sigt_core.kernels.arrays import Array, Mask, native
from sigt_core.kernels.tables import LABEL_TYPES
from sigt_core.kernels.tensors import without_bfloat
from sigt_core.support.errors import DataError

_FIRST_SPARE = 10**12
_FEW_VALUES, _MOST_CHANNELS = 256, 16
_SAMPLED_PIXELS = 600


def is_painted(values: Array) -> bool:
    """Bright bytes in threes are colours, not a volume of three slices."""
    is_rgb = values.ndim == 3 and values.shape[-1] == 3 and min(values.shape[:2]) > 4
    return is_rgb and values.dtype == np.uint8 and bool(values.max() >= 128)


def is_grey(values: Array) -> bool:
    first, *others = np.moveaxis(values, -1, 0)
    return all(np.array_equal(first, band) for band in others)


def _sample(values: Array) -> Array:
    """The channels of a few pixels from all over, as rows."""
    pixels = math.prod(grid := values.shape[:-1])
    places = np.arange(0, pixels, pixels // _SAMPLED_PIXELS | 1)
    return without_bfloat(values[np.unravel_index(places, grid)])


def _are_logits(rows: Array) -> bool:
    """A negative value in all of a pixel's channels may only mark it as missing."""
    return bool(((rows < 0) & (rows != rows[:, :1]).any(axis=1, keepdims=True)).any())


def are_scores(values: Array) -> bool:
    """Whether a few pixels show that the channels are logits or probabilities, and no picture."""
    rows = _sample(values)
    if _are_logits(rows):
        return True
    if rows.dtype.kind != "f" or np.array_equal(rows, rows.round(), equal_nan=True):
        return False
    if rows.shape[1] not in (3, 4):
        return True
    are_shares = np.allclose(rows.sum(axis=1), 1, atol=0.01)
    return not is_grey(rows[:, :3]) and (are_shares or len(np.unique(rows[:, 0])) > _FEW_VALUES)


def as_picture(values: Array) -> Array:
    """Without an alpha that is opaque throughout, and in bytes if floats are painted colours: a
    few rows, which are no shares of one, and which their largest channel would not tell apart.
    """
    is_float = values.dtype.kind == "f"
    if values.shape[-1] == 4 and (values[..., 3] == (1 if is_float else 255)).all():
        values = values[..., :3]
    if not is_float or values.shape[-1] != 3 or not values.min() >= 0:
        return values
    rows = values.reshape(-1, 3)
    rows = rows[:: 1 + len(rows) // 2**16]
    if np.allclose(rows.sum(axis=1), 1, atol=0.01):
        return values
    rows = np.unique(rows, axis=0)
    if not len(np.unique(rows.argmax(axis=1))) < len(rows) <= min(_FEW_VALUES, values.size // 24):
        return values
    return np.rint(values * (255 / max(values.max(), 1))).astype(np.uint8)


def are_colours(values: Array) -> bool:
    is_rgb = values.shape[-1] == 3 and values.dtype.kind in "ui" and values.min() >= 0
    return bool(is_rgb and 1 < values.max() < 2**16)


def pack_colours(values: Array) -> Array:
    """Each colour as the number 0xRRGGBB."""
    bits = 8 if values.itemsize == 1 or values.max() < 2**8 else 16
    packed: Array = values[..., 0].astype(np.uint32 if bits == 8 else np.int64)
    for band in (1, 2):
        packed <<= bits
        packed |= values[..., band].astype(packed.dtype)
    return packed


def one_hot_axis(values: Array) -> int | None:
    """The first or the last axis, if each pixel has a single 1 along it."""
    for axis in (0, -1) if values.ndim > 2 else ():
        channels = np.moveaxis(values, axis, -1)
        # A surface in a volume also has one voxel in each column, but the volume is deeper.
        if not 1 < channels.shape[-1] <= min(_MOST_CHANNELS, min(channels.shape[:-1]) // 2):
            continue
        # A look at one line spares an ordinary volume the full pass.
        line = channels[(0,) * (values.ndim - 2)][:_FEW_VALUES]
        parts = (line, channels)
        if all((np.count_nonzero(part, axis=-1) == 1).all() for part in parts):
            return axis if values.max() == 1 and values.min() == 0 else None
    return None


def largest_channel(values: Array) -> tuple[Array, Mask | None]:
    """The labels, from 0, and where they are defined. No channel at all is one class more."""
    count, valid = values.shape[-1], None
    labels, top = argmax(values)
    if top > count:
        valid = labels <= count
        labels[~valid] = 0
    if top >= count and _are_logits(_sample(values)):
        # Among logits, zero is a score like any other.
        labels[labels == count] = 0
    return labels, valid


def check_channels(values: Array, labels: Array) -> None:
    """Whole numbers must be one-hot, or shares of a fixed total such as 255."""
    count = values.shape[-1]
    if np.count_nonzero(values) == np.count_nonzero(labels < count):
        return
    if values.dtype.kind == "f" and not np.array_equal(values, values.round()):
        return
    totals = values.sum(axis=-1, dtype=np.float64)
    if not (totals.min() > 8 and np.ptp(totals) <= count):
        raise DataError(
            f"its {count} bands are not colours, one-hot or probabilities; give one label "
            "for each pixel or, if it is a volume, add --channel-axis none"
        )


def whole_numbers(values: Array) -> tuple[Array, Array | None]:
    """One integer for each distinct value, and the values themselves if they are fractions."""
    if values.dtype.newbyteorder("=") in LABEL_TYPES:
        return native(values), None
    if values.itemsize == 1:
        return native(values, np.uint8 if values.dtype.kind == "b" else np.int16), None
    if values.dtype.kind == "u":
        return native(values).view(np.int64), None
    with np.errstate(invalid="ignore"):
        whole = native(values, np.int32)
    if np.array_equal(whole, values):
        return whole, None
    distinct, codes = np.unique(values, return_inverse=True)
    numbers, fractions = np.rint(distinct.astype(np.float64)), None
    keeps_zero = np.array_equal(numbers == 0, distinct == 0)
    if not (keeps_zero and np.all(np.diff(numbers) > 0) and np.abs(numbers).max() < 2**62):
        # Rounding would merge classes. Whole labels keep their number, which `ignore` may name.
        is_whole = (numbers == distinct) & (np.abs(numbers) < _FIRST_SPARE)
        numbers = np.where(is_whole, numbers, _FIRST_SPARE + np.arange(len(distinct)))
        fractions = values
    return native(numbers.astype(np.int64)[codes].reshape(values.shape)), fractions
