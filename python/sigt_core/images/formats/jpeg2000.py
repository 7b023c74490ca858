"""JPEG 2000, as Sentinel-2 delivers its bands."""

from pathlib import Path

from sigt_core.images.formats.gdal import GdalWindows
from sigt_core.images.raster import Raster


def windows(path: Path, only_large: bool = False) -> GdalWindows:
    return GdalWindows(path, ["JP2OpenJPEG"])


def read(path: Path) -> Raster:
    return windows(path).whole()
