from pathlib import Path

import numpy as np

from sigt_core.images.formats import add_side_files, damaged
from sigt_core.images.raster import Raster, all_bands
from sigt_core.kernels.arrays import Array, look_up
from sigt_core.kernels.png import decode_png, encode_png
from sigt_core.support.errors import DataError, LimitError, OutputError
from sigt_core.support.limits import check_size, shape_text


def read(path: Path) -> Raster:
    header: list[int] = []

    def allocate(*layout: int) -> Array:
        rows, columns, channels, bits = layout
        check_size((rows, columns), channels)
        header.extend(layout)
        return np.empty(rows * -(-columns * channels * bits // 8), np.uint8)

    try:
        packed, palette, transparent, exif = decode_png(path.read_bytes(), allocate)
    except DataError as error:
        raise (error if isinstance(error, LimitError) else damaged(error)) from None
    rows, columns, channels, bits = header
    if bits == 16:
        packed = packed.view(">u2").astype(np.uint16)
    elif bits < 8:
        shifts = np.arange(8 - bits, -1, -bits)
        samples = (np.arange(256)[:, None] >> shifts & (1 << bits) - 1).astype(np.uint8)
        packed = samples.take(packed, axis=0).reshape(rows, -1)[:, :columns]
    if channels == 1:
        raster = Raster(packed.reshape(rows, columns), "grey", bits)
    else:
        raster = Raster(packed.reshape(rows, columns, channels), "bands", bits)
    if palette is not None:
        raster.palette, raster.bits = np.frombuffer(palette, np.uint8).reshape(-1, 3), 8
    if channels in (2, 4):
        raster.split_alpha()
    elif transparent and palette is not None:
        opacity = np.frombuffer(transparent.ljust(256, b"\xff"), np.uint8)
        raster.opacity = look_up(raster.values, opacity)
    elif transparent:
        colour = np.frombuffer(transparent, ">u2" if bits == 16 else "u1")[:channels]
        raster.opacity = ~all_bands(raster.values.reshape(rows, columns, -1) == colour)
    add_side_files(raster, path, "PNG")
    if exif:
        from sigt_core.images.formats.photo import orientation_in

        raster.turn_upright(orientation_in(exif))
    return raster


def encode(raster: Raster, software: str) -> bytes:
    values = raster.values
    bands = values.shape[-1] if raster.axes == "bands" else 1
    is_flat = values.ndim == 2 + (raster.axes == "bands")
    if not is_flat or bands not in (1, 3) or values.dtype not in (np.uint8, np.uint16):
        raise OutputError(
            f"PNG cannot hold {shape_text(values.shape)} {values.dtype}; use .tif or .npy"
        )
    values = raster.with_alpha()
    rows = np.ascontiguousarray(values, values.dtype.newbyteorder(">")).view(np.uint8)
    layout = (*values.shape, 8 * values.itemsize)
    transparent = None if raster.nodata is None else int(np.asarray(raster.nodata))
    has_table = raster.palette is not None and values.dtype == np.uint8
    palette = np.asarray(raster.palette).tobytes() if has_table else None
    return encode_png(rows, layout, transparent, palette, software)


def write(path: Path, raster: Raster, software: str) -> None:
    path.write_bytes(encode(raster, software))
