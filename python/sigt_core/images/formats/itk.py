"""NRRD and MetaImage, through SimpleITK. Their affines become those of NIfTI."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from sigt_core.images.formats import nrrd
from sigt_core.images.frame import Frame
from sigt_core.images.raster import Raster
from sigt_core.images.scans import LPS, NO_SIZE, from_file_order, to_file_order, transposed
from sigt_core.images.units import MILLIMETRES, length_unit, millimetres
from sigt_core.kernels.arrays import Floats
from sigt_core.support.errors import DataError, import_extra
from sigt_core.support.limits import check_values

# Our metadata key that marks a file's geometry as made up, and its value for a bare array.
_GRID, _ARRAY = "sigt_grid", "array"


def simple_itk() -> ModuleType:
    itk = import_extra("SimpleITK", "medical", "NRRD, MetaImage or DICOM")
    itk.ProcessObject.SetGlobalWarningDisplay(False)
    return itk


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # ITK's message starts with where in its source it was raised.
        raise ValueError(str(error).strip().splitlines()[-1].rpartition("): ")[2]) from error


def open_file(path: Path | str, driver: str = "") -> Any:
    """A reader that has read the header."""
    reader = simple_itk().ImageFileReader()
    reader.SetImageIO(driver)
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    check_values((*reader.GetSize(), reader.GetNumberOfComponents()))
    return reader


def metadata(image: Any, key: str) -> str:
    return str(image.GetMetaData(key)).strip(" \0") if image.HasMetaDataKey(key) else ""


def affine_of(image: Any) -> Floats:
    axes, affine = image.GetDimension(), np.eye(4)
    n = min(axes, 3)
    steps = np.reshape(image.GetDirection(), (axes, axes)) * image.GetSpacing()
    affine[:n, :n], affine[:n, 3] = steps[:n, :n], image.GetOrigin()[:n]
    return LPS @ affine


def read(path: Path) -> Raster:
    with plain_errors():
        image = open_file(path).Execute()
    axes = image.GetDimension()
    values = transposed(simple_itk().GetArrayFromImage(image), list(range(axes))[::-1])
    raster = Raster(values, "grey")
    if not values.ndim == axes <= 3:
        raster = Raster(values.reshape(*values.shape[: min(axes, 3)], -1), "bands")
    frame = Frame(affine_of(image), is_itk=True)
    if path.suffix.lower() in (".nrrd", ".nhdr"):
        header = nrrd.read_header(path)
        raster, frame = nrrd.with_segments(raster, header), _in_millimetres(frame, header)
    if grid_mark := metadata(image, _GRID):
        frame = Frame(None, is_itk=True, is_array=grid_mark == _ARRAY)
    return from_file_order(raster, frame)


def _in_millimetres(frame: Frame, header: nrrd.Header) -> Frame:
    units = nrrd.units(header)[:3] or ["mm"]
    factors = [millimetres(1, unit) for unit in (units + units[-1:] * 2)[:3]]
    if not nrrd.is_sized(header) or np.isnan(factors).any():
        return replace(frame, affine=None)
    affine = np.diag([*factors, 1]) @ np.asarray(frame.affine)
    return replace(frame, affine=affine, unit=length_unit(units[0]) or "mm")


def write(path: Path, raster: Raster, software: str) -> None:
    if not 2 <= (axes := len(raster.grid)) <= 3:
        raise DataError("this format is for pictures and volumes; use .npy")
    frame = raster.frame or Frame(None, file_axes=(0, 1, 2)[:axes], is_array=True)
    if axes == 2 and frame.is_array:
        frame = replace(frame, file_axes=(1, 0, 2)[: len(frame.file_axes)], is_array=False)
    elif axes == 2 and frame.affine is not None and frame.affine[2, [0, 1, 3]].any():
        # Only a volume can say where a slice lies in space.
        frame = replace(frame, file_axes=(*frame.file_axes, 2)[:3])
    values, affine = to_file_order(raster, replace(frame, is_array=False))
    has_bands, is_nrrd = raster.axes == "bands", path.suffix.lower() == ".nrrd"
    order = list(range(values.ndim - has_bands))[::-1]
    image = simple_itk().GetImageFromArray(transposed(values, order), isVector=has_bands)
    # Many programs ignore the unit, so a result overlays its NRRD only if it has the same one.
    unit = frame.unit if is_nrrd and frame.is_itk else "mm"
    _set_geometry(image, LPS @ affine / MILLIMETRES[unit])
    image.SetMetaData("software", software)
    if not (is_sized := frame.spacing(axes) is not None):
        image.SetMetaData(_GRID, _ARRAY if frame.is_array and frame.file_axes[0] == 0 else NO_SIZE)
    try:
        simple_itk().WriteImage(image, str(path), useCompression=True)
    except RuntimeError as error:
        raise OSError(0, str(error).strip().splitlines()[-1]) from error
    if is_nrrd and is_sized:
        nrrd.add_units(path, unit, len(order))


def _set_geometry(image: Any, affine: Floats) -> None:
    axes = image.GetDimension()
    spacing = np.linalg.norm(affine[:3, :axes], axis=0)
    if abs(np.linalg.det(direction := affine[:axes, :axes] / spacing)) <= 0.999:
        raise DataError("its grid is sheared, which this format cannot hold; use .nii")
    image.SetSpacing(spacing.tolist())
    image.SetDirection(direction.ravel().tolist())
    image.SetOrigin(affine[:axes, 3].tolist())
