import math
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from sigt_core.images.frame import Frame
from sigt_core.images.raster import Raster
from sigt_core.images.scans import NO_SIZE, from_file_order, to_file_order
from sigt_core.images.units import MILLIMETRES
from sigt_core.kernels.arrays import Array, Floats
from sigt_core.support.errors import import_extra
from sigt_core.support.limits import check_values

# By NIfTI's codes for metres and for micrometres.
_UNITS = {1: "m", 3: "um"}
_LONGEST_HEADER = 2**20


def _nibabel() -> ModuleType:
    return import_extra("nibabel", "nifti", "NIfTI")


def read(path: Path) -> Raster:
    file = _nibabel().load(path, mmap=False)
    check_values(file.shape)
    values = _unzipped(path, file.dataobj) if path.suffix.lower() == ".gz" else None
    values = np.asarray(file.dataobj) if values is None else values
    if values.dtype.names:
        values = np.stack([values[name] for name in values.dtype.names[:3]], axis=-1)
    if values.ndim <= 3 and values.shape == file.shape:
        return from_file_order(Raster(values, "grey"), _frame(file))
    # Whatever follows the three axes of space describes one voxel: echoes, times or colours.
    return from_file_order(Raster(values.reshape(*file.shape[:3], -1), "bands"), _frame(file))


def _unzipped(path: Path, stored: Any) -> Array | None:
    """In one call of libdeflate, which takes a third of nibabel's time. Scaled values, and a file
    that is not one whole stream of just this size, are left to nibabel.
    """
    from imagecodecs import DeflateError, gzip_decode

    if (stored.slope, stored.inter) != (1, 0) or stored.offset > _LONGEST_HEADER:
        return None
    whole = np.empty(stored.offset + math.prod(stored.shape) * stored.dtype.itemsize, np.uint8)
    with suppress(DeflateError):
        if len(gzip_decode(path.read_bytes(), out=whole.data)) == len(whole):
            return np.ndarray(stored.shape, stored.dtype, whole, stored.offset, order="F")
    return None


def _frame(file: Any) -> Frame:
    """A file without an affine gets none, rather than nibabel's guess. An affine that only scales
    marks a bare array, which does not tell rows from columns.
    """
    header = file.header
    unit = _UNITS.get(int(header.get("xyzt_units", 0)) & 7, "mm")
    factor, zooms = MILLIMETRES[unit], header.get_zooms()[:3]
    affine, sides = None, tuple(factor * float(side) for side in zooms)
    if header.get("sform_code") or header.get("qform_code"):
        affine = np.diag([factor, factor, factor, 1]) @ file.affine
    is_array = affine is None or np.array_equal(affine, np.diag(abs(affine.diagonal())))
    if header.get("intent_name") == NO_SIZE.encode():
        return Frame(None, nifti_header=header, is_array=is_array)
    return Frame(affine, nifti_header=header, sides=sides, unit=unit, is_array=is_array)


def write(path: Path, raster: Raster, software: str) -> None:
    frame, values, affine = raster.frame, raster.values, np.eye(4)
    if frame and (frame.is_scan or not frame.is_array):
        values, affine = to_file_order(raster, frame)
    if raster.axes == "bands":
        values = values.reshape(*(*values.shape[:-1], 1, 1)[:3], -1)
    source = frame.nifti_header if frame else None
    # The original header no longer applies if the grid was padded or turned.
    if frame and source is not None and not _matches_header(source, frame, affine):
        source = None
    file = _nibabel().Nifti1Image(values, affine if source is None else source.get_best_affine())
    if not (frame and frame.spacing(len(raster.grid))):
        file.header["intent_name"] = NO_SIZE
    elif source is None:
        file.header.set_xyzt_units("mm")
    from nibabel import Nifti1Header

    # An Analyze header has none of these.
    if isinstance(source, Nifti1Header):
        file.set_sform(*source.get_sform(coded=True))
        file.set_qform(*source.get_qform(coded=True))
        file.header.set_xyzt_units(*source.get_xyzt_units())
    file.header["descrip"] = software
    file.to_filename(path)


def _matches_header(header: Any, frame: Frame, affine: Floats) -> bool:
    stated = header.get_best_affine()[:3] * MILLIMETRES[frame.unit]
    return frame.affine is None or np.allclose(stated, affine[:3], atol=0)
