"""Headerless files: row by row, with the bands of each pixel together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sigt_core.images.raster import Axes, Raster
from sigt_core.support.errors import DataError, OptionError, one_of
from sigt_core.support.limits import MAX_BANDS, check_size, shape_text, whole_number


@dataclass(frozen=True)
class RawLayout:
    size: Sequence[int] | None = None
    bits: int | None = None
    """1 to 16 for unsigned integers; 32 or 64 for floats."""
    bands: int | None = None
    byte_order: str | None = None
    is_label_map: bool = False
    """A label map beside a deep image may still have one byte a pixel."""

    @property
    def given(self) -> list[str]:
        return [n for n in ("size", "bits", "bands", "byte_order") if getattr(self, n) is not None]

    @property
    def keywords(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.given}

    def check_agrees(self, raster: Raster) -> None:
        """Other formats state their own layout, so an option that contradicts it is refused."""
        if raster.is_raw:
            return
        values, grid = raster.values, raster.grid
        if self.bands is not None:
            raise not_raw("bands")
        if self.byte_order is not None:
            raise not_raw("byte_order")
        if self.size is not None and tuple(self.size) != grid:
            raise not_raw("size")
        if self.bits not in (None, 8 * values.itemsize) and not self.is_label_map:
            self.apply_bit_depth(raster)
            if raster.bits != self.bits:
                raise not_raw("bits")

    def apply_bit_depth(self, raster: Raster) -> None:
        """A file may hold fewer bits than it has room for, as a PNG does with 12."""
        values, bits = raster.values, self.bits or 0
        is_narrower = values.dtype.kind == "u" and 0 < bits < min(8 * values.itemsize, 17)
        if is_narrower and raster.palette is None and not int(values.max()) >> bits:
            raster.bits = bits


NO_LAYOUT = RawLayout()


def not_raw(option: str) -> OptionError:
    remedies = {"bands": "to choose bands, use --use-bands; for the number of clusters, -k"}
    flag = option.replace("_", "-")
    return OptionError(
        f"--{flag} describes raw files, and this is none; {remedies.get(option, 'leave it out')}"
    )


def read_raw(path: Path, layout: RawLayout) -> Raster:
    if layout.size is None:
        raise DataError(
            "this is not a known image type; save it as PNG or TIFF or, if it is raw, give its "
            "size (--size ROWSxCOLS)"
        )
    grid = tuple(whole_number("a side", side, 1, 2**62) for side in layout.size)
    bits = 8 if layout.bits is None else layout.bits
    bits = bits if bits in (32, 64) else whole_number("bits", bits, 1, 16)
    bands = 1 if layout.bands is None else whole_number("bands", layout.bands, 1, MAX_BANDS)
    actual = path.stat().st_size
    check_size(grid, bands)
    if layout.is_label_map:
        bits = 16 if bits > 8 and actual == 2 * math.prod(grid) else 8
    orders = {"little": "<", "big": ">"}
    order = orders[one_of("byte order", layout.byte_order or "little", orders)]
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
    axes: Axes = "grey" if bands == 1 else "bands"
    return Raster(values, axes, bits if bits <= 16 else None, is_raw=True)


def write(path: Path, raster: Raster, software: str) -> None:
    with path.open("wb") as file:
        file.write(np.ascontiguousarray(raster.values, raster.values.dtype.newbyteorder("<")).data)
