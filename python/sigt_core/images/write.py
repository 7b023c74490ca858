"""Writes arrays in the format that a file's name asks for."""

import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sigt_core.images.formats import FORMATS, suffix_of
from sigt_core.images.frame import Frame
from sigt_core.images.image import Image, has_data
from sigt_core.images.raster import Raster
from sigt_core.kernels.arrays import Array, Mask, as_samples, native, to_array, unmasked
from sigt_core.support.errors import OutputError, SigtWarning, about
from sigt_core.support.files import RESULT_MARK, PathLike, Writer, write_files

# Not the mark of a result: what users save may be a reference, which no command should replace.
_MARK = "SIGT image"
_WRITABLE = (".png", ".tif", ".tiff", ".npy", ".raw", ".pgm", ".ppm", ".mat", ".nii", ".nii.gz")


def check_writable(path: Path) -> None:
    if suffix_of(path) not in _WRITABLE:
        raise OutputError(f"{path}: the name must end in one of {', '.join(_WRITABLE)}")


def array_writer(
    target: Path,
    values: Array,
    *,
    has_bands: bool = False,
    frame: Frame | None = None,
    nodata: float | None = None,
    software: str = RESULT_MARK,
) -> Writer:
    check_writable(target)
    if FORMATS.get(suffix_of(target)) in ("png", "netpbm", "nifti") and values.dtype.kind in "bui":
        # These hold only narrow integers, which is all that most label maps need.
        values = as_samples(values)
    module = import_module(f"sigt_core.images.formats.{FORMATS.get(suffix_of(target), 'raw')}")
    raster = Raster(native(values), "bands" if has_bands else "grey", nodata=nodata, frame=frame)

    def write(path: Path) -> None:
        with about(target):
            module.write(path, raster, software)

    return write


def write_image(path: PathLike, image: Image | ArrayLike, *, force: bool = False) -> None:
    """Writes an image or a label map atomically. A bare 3-D array has its bands last.

    Without `force`, it replaces only a PNG or a TIFF that this function wrote.
    """
    target, values = Path(path), to_array(image)
    frame, valid, has_bands = None, unmasked(image), values.ndim > 2
    if isinstance(image, Image):
        frame, valid, has_bands = image.frame, image.valid, image.axes == "bands"
    nodata = None
    if valid is not None:
        values, nodata = _marked(target, values, valid)
    writer = array_writer(
        target, values, has_bands=has_bands, frame=frame, nodata=nodata, software=_MARK
    )
    write_files({target: writer}, force=force, mark=_MARK)


def _marked(target: Path, values: Array, valid: Mask) -> tuple[Array, float | None]:
    """The values, and the one of them that can stand for no data in this file."""
    inside = valid if valid.ndim == values.ndim else valid[..., None]
    if values.dtype.kind == "f":
        return np.where(inside, values, np.nan), np.nan
    nodata = int(values[~valid].flat[0])
    is_grey_png = suffix_of(target) == ".png" and values.ndim == 2 and nodata == 0
    marked = np.where(inside, values, nodata)
    has_bands = valid.ndim < values.ndim
    can_declare = is_grey_png or FORMATS.get(suffix_of(target)) == "tiff"
    if can_declare and np.array_equal(has_data(marked, float(nodata), has_bands), valid):
        return marked, nodata
    warnings.warn(f"{target} cannot keep the mask; write it as a map", SigtWarning, stacklevel=3)
    return values, None
