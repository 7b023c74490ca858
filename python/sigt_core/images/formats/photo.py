"""JPEG, BMP and WebP through Pillow, and the images that users have opened with it."""

from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin

from sigt_core.images.formats import add_side_files
from sigt_core.images.raster import Raster
from sigt_core.kernels.arrays import Array
from sigt_core.support.errors import DataError
from sigt_core.support.limits import check_size

_CONVERTED = {"CMYK": "RGB", "RGBX": "RGB", "RGBa": "RGBA", "La": "LA"}
_NOT_RGB = {"YCbCr": "YCbCr", "LAB": "CIELAB", "HSV": "HSV"}


def read(path: Path) -> Raster:
    if path.suffix.lower() == ".webp":
        return _read_webp(path)
    is_jpeg = path.suffix.lower() != ".bmp"
    # The classes skip Pillow's own size limit, which is below ours.
    with (JpegImagePlugin.JpegImageFile if is_jpeg else BmpImagePlugin.BmpImageFile)(path) as file:
        return from_pillow(file, path, "JPEG" if is_jpeg else "BMP")


def _read_webp(path: Path) -> Raster:
    from PIL.WebPImagePlugin import WebPImageFile

    with WebPImageFile(path) as file:
        if file.n_frames > 1:
            raise DataError(f"it is an animation of {file.n_frames} pictures; save one of them")
        raster = from_pillow(file, path, "WEBP")
    with path.open("rb") as file:
        file.seek(12)
        while (head := file.read(8)) and not head.startswith((b"VP8 ", b"VP8L")):
            file.seek(int.from_bytes(head[4:], "little") + 1 & ~1, 1)
    raster.lossy = None if head.startswith(b"VP8L") else "WebP"
    return raster


def from_pillow(picture: Image.Image, path: Path | None = None, driver: str = "") -> Raster:
    """With a `path`, GDAL's `driver` reads any side files."""
    raster = _as_stored(picture)
    if path:
        add_side_files(raster, path, driver)
    raster.turn_upright(_orientation(picture.getexif()))
    return raster


def orientation_in(exif: bytes) -> int:
    (tags := Image.Exif()).load(exif)
    return _orientation(tags)


def _orientation(tags: Image.Exif) -> int:
    return tags.get(ExifTags.Base.Orientation, 1)  # type: ignore[no-any-return]


def _as_stored(picture: Image.Image) -> Raster:
    check_size((picture.height, picture.width), len(picture.getbands()))
    picture.load()
    mode = _CONVERTED.get(picture.mode, picture.mode)
    values = _values(picture, mode)
    raster = Raster(values, "grey" if values.ndim == 2 else "bands", colours=_NOT_RGB.get(mode))
    raster.bits = 8 if values.dtype == np.uint8 else None
    raster.lossy = "JPEG" if picture.format in ("JPEG", "MPO") else None
    if mode in ("P", "PA"):
        raster.palette = np.array(picture.getpalette(), np.uint8).reshape(-1, 3)
    if mode in ("RGBA", "LA", "PA"):
        raster.split_alpha()
    elif picture.has_transparency_data:
        raster.opacity = np.asarray(picture.convert("RGBA").getchannel("A"))
    return raster


def _values(picture: Image.Image, mode: str) -> Array:
    """Copies strip by strip: `np.asarray` would hold three copies of a large photograph."""
    rows, values = 1 + 2**18 // picture.width, np.empty(0)
    for top in range(0, picture.height, rows):
        strip = picture.crop((0, top, picture.width, min(top + rows, picture.height)))
        part = np.asarray(strip if strip.mode == mode else strip.convert(mode))
        if not top:
            dtype = "u1" if mode == "1" else part.dtype
            values = np.empty((picture.height, *part.shape[1:]), dtype)
        values[top : top + rows] = part
    return values
