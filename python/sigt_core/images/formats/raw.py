"""Headerless files: row by row, with the bands of each pixel together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sigt_core.images.raster import Raster
from sigt_core.support.errors import DataError, one_of
from sigt_core.support.limits import MAX_BANDS, check_size, shape_text, whole_number


@dataclass(frozen=True)
class RawLayout:
    size: Sequence[int] | None = None
    bits: int = 8
    """1 to 16 for unsigned integers; 32 or 64 for floats."""
    bands: int = 1
    byte_order: str = "little"
    is_label_map: bool = False
    """A label map beside a deep image may still have one byte a pixel."""


def read_raw(path: Path, layout: RawLayout) -> Raster:
    if layout.size is None:
        raise DataError(
            "this is not a known image type; save it as PNG or TIFF or, if it is raw, give its "
            "size (--size ROWSxCOLS)"
        )
    grid = tuple(whole_number("a side", side, 1, 2**62) for side in layout.size)
    bits = layout.bits if layout.bits in (32, 64) else whole_number("bits", layout.bits, 1, 16)
    bands, actual = whole_number("bands", layout.bands, 1, MAX_BANDS), path.stat().st_size
    check_size(grid, bands)
    if layout.is_label_map:
        bits = 16 if bits > 8 and actual == 2 * math.prod(grid) else 8
    order = "<" if one_of("byte order", layout.byte_order, ("little", "big")) == "little" else ">"
    dtype = np.dtype(f"{order}{'f' if bits > 16 else 'u'}{-(-bits // 8)}")
    expected = math.prod(grid) * bands * dtype.itemsize
    if actual != expected:
        raise DataError(
            f"expected {expected} bytes for {shape_text(grid)} pixels of {bands} band(s) and "
            f"{bits} bits, but found {actual}; check the size, the bits and the bands"
        )
    values = np.fromfile(path, dtype).reshape(grid if bands == 1 else (*grid, bands))
    if bits % 8 and int(values.max()) >> bits:
        raise DataError(
            f"it holds {values.max()}, which needs over {bits} bits; check the bits and byte order"
        )
    return Raster(values, "grey" if bands == 1 else "bands", bits if bits <= 16 else None)


def write(path: Path, raster: Raster, software: str) -> None:
    with path.open("wb") as file:
        file.write(np.ascontiguousarray(raster.values, raster.values.dtype.newbyteorder("<")).data)
