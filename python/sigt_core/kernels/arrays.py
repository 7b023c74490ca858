"""Brings arrays into the forms that the native code takes, without changing a value."""

from collections.abc import Iterable, Sequence
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

import sigt_core.kernels.threads  # noqa: F401  (sets the kernels' threads)
from sigt_core import _native
from sigt_core.kernels.tensors import BFLOAT16, from_tensor, without_bfloat
from sigt_core.support.errors import DataError

Array = NDArray[Any]
Floats = NDArray[np.float64]
Labels = NDArray[np.uint16]
Mask = NDArray[np.bool_]

_SAMPLE_TYPES = frozenset(map(np.dtype, ["u1", "u2", "i2", "f4", "f8"]))


def to_array(data: Any, *, keep_bfloat: bool = False) -> Array:
    try:
        array = from_tensor(data)
    except (TypeError, ValueError) as error:
        raise DataError(f"this is not an array of numbers: {error}") from error
    if array.dtype.kind not in "buif":
        if array.dtype == BFLOAT16:
            return array if keep_bfloat else without_bfloat(array)
        raise DataError(f"the values must be real numbers, not {array.dtype}")
    return array


def unmasked(data: Any) -> Mask | None:
    """Where a NumPy masked array has values; `None` for everywhere, or for any other data."""
    is_masked = hasattr(data, "mask") and np.ma.is_masked(data)
    return ~np.ma.getmaskarray(data) if is_masked else None


def native(array: Array, dtype: Any = None) -> Array:
    """C-contiguous, aligned and in this machine's byte order; a copy only if it must be."""
    if dtype is None and _is_fortran_volume(array):
        out, words = np.empty(array.shape, array.dtype), f"u{array.itemsize}"
        _native.from_fortran(array.T.view(words), array.shape, out.view(words))
        array = out
    array = np.asarray(array, dtype or array.dtype.newbyteorder("="), order="C")
    return array if array.flags.aligned else array.copy()


def _is_fortran_volume(array: Array) -> bool:
    """Whether to transpose it natively: NumPy takes longer to do that than scoring takes."""
    flags = array.flags
    is_fortran = array.ndim == 3 and flags.f_contiguous and not flags.c_contiguous
    return is_fortran and flags.aligned and type(array) is np.ndarray and array.itemsize <= 4


def as_samples(array: Array) -> Array:
    """The same values in a type that the kernels take."""
    if array.dtype.newbyteorder("=") in _SAMPLE_TYPES:
        return native(array)
    if array.dtype.kind == "f":
        return native(array, np.float32 if array.itemsize < 4 else np.float64)
    low, high = int(array.min()), int(array.max())
    for dtype in (np.uint8, np.uint16, np.int16):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return native(array, dtype)
    if max(-low, high) > 2**53:
        raise DataError("integers past 2^53 cannot be clustered exactly; subtract an offset")
    return native(array, np.float32 if max(-low, high) <= 2**24 else np.float64)


def label_type(k: int) -> type[np.unsignedinteger[Any]]:
    return np.uint8 if k < 2**8 else np.uint16 if k < 2**16 else np.uint32


def look_up(keys: Array, table: Array) -> Array:
    """`table[keys]` for unsigned arrays, without NumPy's eight-byte copy of the keys."""
    out = np.empty(keys.shape, table.dtype)
    _native.look_up(native(keys), native(table), out)
    return out


def checksum(arrays: Iterable[Array | None], start: str) -> str:
    """A CRC of shapes and values. It is fast and catches mistakes, but is not tamper-proof."""
    value = crc32(start.encode())
    for array in (native(array) for array in arrays if array is not None):
        value = _native.checksum(array.view(np.uint8), crc32(repr(array.shape).encode(), value))
    return f"{value:08x}"


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def as_volume(shape: Sequence[int]) -> tuple[int, ...]:
    """Three sides, as the native code takes any grid."""
    return (1, 1, 1, *shape)[-3:]
