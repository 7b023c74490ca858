"""JPEG and BMP, through Pillow."""

from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin

from sigt_core.images.raster import Raster
from sigt_core.kernels.arrays import Array
from sigt_core.support.limits import check_size

# For each EXIF orientation, how the stored pixels lie in the upright picture:
# whether they are transposed, and the steps along their rows and columns.
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, -1, 1),
    7: (True, -1, -1),
    8: (True, 1, -1),
}


def read(path: Path) -> Raster:
    is_jpeg = path.suffix.lower() != ".bmp"
    # The classes skip Pillow's own size limit, which is below ours.
    with (JpegImagePlugin.JpegImageFile if is_jpeg else BmpImagePlugin.BmpImageFile)(path) as file:
        check_size((file.height, file.width), len(file.getbands()))
        values = _upright(file, "RGB" if file.mode == "CMYK" else file.mode)
        raster = Raster(values, "grey" if values.ndim == 2 else "bands", 8, is_lossy=is_jpeg)
        if file.mode == "P":
            raster.palette = np.array(file.getpalette(), np.uint8).reshape(-1, 3)
        elif file.mode == "RGBA":
            raster.split_alpha()
    return raster


def _upright(file: Image.Image, mode: str) -> Array:
    """Copies strip by strip: `np.asarray` would hold three copies of a large photograph."""
    orientation = file.getexif().get(ExifTags.Base.Orientation, 1)
    transposed, down, across = _ORIENTATIONS.get(orientation, (False, 1, 1))
    bands = (len(mode),) if mode.startswith("RGB") else ()
    values = np.empty((*(file.size if transposed else file.size[::-1]), *bands), np.uint8)
    stored = (values.swapaxes(0, 1) if transposed else values)[::down, ::across]
    rows = 1 + 2**18 // file.width
    for top in range(0, file.height, rows):
        strip = file.crop((0, top, file.width, min(top + rows, file.height)))
        stored[top : top + rows] = np.asarray(strip if strip.mode == mode else strip.convert(mode))
    return values
