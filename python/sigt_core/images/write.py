"""Writes arrays in the format that a file's name asks for."""

from importlib import import_module
from pathlib import Path

from numpy.typing import ArrayLike

from sigt_core.images.formats import FORMATS, suffix_of
from sigt_core.images.frame import Frame
from sigt_core.images.image import Image
from sigt_core.images.raster import Raster
from sigt_core.kernels.arrays import Array, as_samples, native, to_array
from sigt_core.support.errors import OutputError, about
from sigt_core.support.files import RESULT_MARK, PathLike, Writer, write_files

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

    Without `force`, another program's file is never replaced.
    """
    values, frame = to_array(image), image.frame if isinstance(image, Image) else None
    has_bands = image.axes == "bands" if isinstance(image, Image) else values.ndim > 2
    writer = array_writer(Path(path), values, has_bands=has_bands, frame=frame)
    write_files({Path(path): writer}, force=force)
