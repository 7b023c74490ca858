"""NumPy's .npy and .npz."""

import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from sigt_core.images.raster import Raster
from sigt_core.support.errors import DataError, unknown
from sigt_core.support.limits import check_values


def pick(path: Path, names: Collection[str], variable: str | None) -> str:
    """The name of the array to read, in a file that can hold several."""
    if variable is not None:
        if variable not in names:
            raise DataError(unknown("array", variable, names))
        return variable
    if not names:
        raise DataError("it holds no array of numbers")
    first, *others = names
    if others:
        raise DataError(f"it holds several arrays ({', '.join(names)}); pick one as {path}:{first}")
    return first


def read(path: Path, variable: str | None = None) -> Raster:
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            return _read_array(file)
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        with archive.open(f"{pick(path, names, variable)}.npy") as member:
            return _read_array(member)


def _read_array(file: IO[bytes]) -> Raster:
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise DataError("it holds pickled objects, which are never loaded; save plain numbers")
    if dtype.kind not in "buif":
        raise DataError(f"the values must be real numbers, not {dtype}")
    check_values(shape)
    file.seek(0)
    return Raster(npy.read_array(file, allow_pickle=False))


def write(path: Path, raster: Raster, software: str) -> None:
    with path.open("wb") as file:
        np.save(file, raster.values, allow_pickle=False)
