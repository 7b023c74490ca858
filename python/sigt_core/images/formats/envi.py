from pathlib import Path

import numpy as np
import tifffile

from sigt_core.images.formats.tiff import frame_of
from sigt_core.images.raster import Raster
from sigt_core.support.errors import DataError, import_extra
from sigt_core.support.limits import check_size

_DATA_SUFFIXES = ("", ".img", ".dat", ".raw", ".bsq", ".bil", ".bip", ".bin", ".envi")


def read(path: Path) -> Raster:
    import warnings

    rasterio = import_extra("rasterio", "geo", "ENVI")
    data = _data_file(path) if path.suffix.lower() == ".hdr" else path
    with (
        warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
        rasterio.open(data.resolve(), driver="ENVI") as file,
    ):
        check_size(file.shape, file.count)
        values = np.empty((*file.shape, file.count), file.dtypes[0])
        # GDAL would fill a short file up with zeros.
        expected = values.nbytes + int(file.tags(ns="ENVI").get("header_offset", 0))
        if data.stat().st_size < expected:
            raise DataError(f"expected {expected} bytes, but found {data.stat().st_size}")
        file.read(out=np.moveaxis(values, -1, 0))
        raster = Raster(values, "bands", nodata=file.nodata)
        if file.crs or not file.transform.is_identity:
            # GDAL turns the map information into GeoTIFF tags, the one form that we keep.
            place = {"crs": file.crs, "transform": file.transform, "dtype": "uint8"}
            with rasterio.MemoryFile() as memory:
                memory.open(driver="GTiff", width=1, height=1, count=1, **place).close()
                with tifffile.TiffFile(memory) as tiff:
                    raster.frame = frame_of(tiff.pages.first)
    return raster


def _data_file(header: Path) -> Path:
    for suffix in _DATA_SUFFIXES:
        for spelling in (suffix, suffix.upper()):
            if (data := header.with_name(header.stem + spelling)).is_file():
                return data
    raise DataError("no data file lies beside this ENVI header; give the data file instead")
