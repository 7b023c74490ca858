from pathlib import Path
from typing import Any

import numpy as np
from scipy import io

from sigt_core.images.formats.arrays import pick
from sigt_core.images.raster import Raster
from sigt_core.support.errors import DataError, import_extra
from sigt_core.support.limits import check_values


def read(path: Path, variable: str | None = None) -> Raster:
    with path.open("rb") as file:
        if file.read(12).startswith(b"# Created by"):
            raise DataError("this is Octave's text format; save it with `save -v7`")
        if io.matlab.matfile_version(file)[0] == 2:
            return _raster(_read_hdf5(path, variable))
        listed = {name: (shape, kind) for name, shape, kind in io.whosmat(file)}
        arrays = [name for name, (shape, kind) in listed.items() if _is_array(shape, kind)]
        name = pick(path, listed if variable else arrays or listed, variable)
        shape, kind = listed[name]
        check_values(shape)
        content = io.loadmat(file, variable_names=[name], simplify_cells=kind in ("cell", "struct"))
        return _raster(content[name])


def _is_array(shape: tuple[int, ...], kind: str) -> bool:
    """Sizes and titles are often saved beside the image, and are not what anyone means."""
    return kind != "char" and (kind in ("cell", "struct") or max(shape, default=0) > 1)


def _read_hdf5(path: Path, variable: str | None) -> Any:
    reader = import_extra("pymatreader", "mat", "MATLAB's format 7.3")
    import h5py

    with h5py.File(path) as file:
        shapes = {name: getattr(file[name], "shape", (2,)) for name in file if name[0] != "#"}
    arrays = [name for name, shape in shapes.items() if _is_array(shape, "")]
    name = pick(path, shapes if variable else arrays or shapes, variable)
    check_values(shapes[name])
    return reader.read_mat(str(path), variable_names=[name])[name]


def _raster(content: Any) -> Raster:
    if isinstance(content, np.ndarray) and content.dtype.kind in "buif":
        return Raster(content)
    # The Berkeley layout: a cell of structs, one for each person who drew the regions.
    items = [content] if isinstance(content, dict) else content
    try:
        first, *others = (np.asarray(item["Segmentation"]) for item in items)
    except (TypeError, KeyError, IndexError, ValueError):
        raise DataError("it is not an array of real numbers; save a full numeric array") from None
    return Raster(first, "grey", others=tuple(others))


def write(path: Path, raster: Raster, software: str) -> None:
    with path.open("wb") as file:
        io.savemat(file, {"image": raster.values})
