import struct
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import io

from sigt_core.images.formats.arrays import pick
from sigt_core.images.raster import Raster
from sigt_core.support.errors import DataError, import_extra
from sigt_core.support.limits import check_values

_MATRIX, _COMPRESSED = 14, 15
_VARIABLES, _NUMBERS = {_MATRIX, _COMPRESSED}, {*range(1, 8), 9, 12, 13, 16, 17, 18}


def read(path: Path, variable: str | None = None) -> Raster:
    with path.open("rb") as file:
        if file.read(12).startswith(b"# Created by"):
            raise DataError("this is Octave's text format; save it with `save -v7`")
        version = io.matlab.matfile_version(file)[0]
        if version == 2:
            return _raster(_read_hdf5(path, variable))
        if version == 1:
            file.seek(126)
            _check_tags(file, "<" if file.read(2) == b"IM" else ">", path.stat().st_size)
        listed = {name: (shape, kind) for name, shape, kind in io.whosmat(file)}
        arrays = [name for name, (shape, kind) in listed.items() if _is_array(shape, kind)]
        name = pick(path, listed if variable else arrays or listed, variable)
        shape, kind = listed[name]
        check_values(shape)
        content = io.loadmat(file, variable_names=[name], simplify_cells=kind in ("cell", "struct"))
        return _raster(content[name])


def _check_tags(file: IO[bytes], order: str, end: int, allowed: set[int] = _VARIABLES) -> None:
    """SciPy trusts each element's type code, and a damaged one crashes the interpreter."""
    while (start := file.tell()) + 8 <= end:
        kind, size = struct.unpack(f"{order}II", file.read(8))
        # A small element packs its size beside its type, and its data in the tag.
        kind, size = (kind & 0xFFFF, 0) if kind >> 16 else (kind, size)
        if kind not in allowed or start + 8 + size > end:
            raise ValueError(f"a damaged element at byte {start}")
        if kind == _MATRIX and size:
            kind_of_array = struct.unpack(f"{order}8xI", file.read(12))[0] & 0xFF
            file.seek(start + 8)
            inner = _NUMBERS if 4 <= kind_of_array <= 15 else _NUMBERS | {_MATRIX}
            _check_tags(file, order, start + 8 + size, inner)
        file.seek(start + 8 + (size if kind == _COMPRESSED else -(-size // 8) * 8))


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
