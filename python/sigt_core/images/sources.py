"""Files, Pillow images and arrays, all as rasters."""

import os
import sys
from typing import Any

import numpy as np

from sigt_core.images.formats import read_raster
from sigt_core.images.raster import Raster
from sigt_core.images.windows import Held, Windows
from sigt_core.images.xarrays import from_xarray, is_xarray
from sigt_core.kernels.arrays import to_array, unmasked
from sigt_core.support.errors import DataError, about


def as_raster(source: Any) -> Raster:
    if isinstance(source, Raster):
        return source
    if isinstance(source, str | os.PathLike):
        return read_raster(source)
    if isinstance(source, Windows):
        with about(source.head.source):
            return source.whole()
    if (pillow := sys.modules.get("PIL.Image")) and isinstance(source, pillow.Image):
        from sigt_core.images.formats.photo import from_pillow

        return from_pillow(source)
    if is_xarray(source):
        return _from_dataset(source) if hasattr(source, "data_vars") else from_xarray(source)
    return Raster(np.atleast_1d(to_array(source)), valid=unmasked(source))


def _from_dataset(source: Any) -> Raster:
    """Its variables are the bands."""
    from sigt_core.images.stack import Stack

    bands = [variable for variable in source.data_vars.values() if variable.ndim]
    if len({frozenset(band.dims) for band in bands}) != 1:
        raise DataError("the dataset's variables must have the same axes; choose some of them")
    parts = [Held(from_xarray(band.transpose(*bands[0].dims), source.attrs)) for band in bands]
    return Stack(parts, None, resample=False).whole()
