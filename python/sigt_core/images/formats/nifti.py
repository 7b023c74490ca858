from pathlib import Path
from types import ModuleType

import numpy as np

from sigt_core.images.frame import Frame
from sigt_core.images.raster import Raster
from sigt_core.support.errors import import_extra
from sigt_core.support.limits import check_values


def _nibabel() -> ModuleType:
    return import_extra("nibabel", "nifti", "NIfTI")


def read(path: Path) -> Raster:
    file = _nibabel().load(path, mmap=False)
    check_values(file.shape)
    values = np.asarray(file.dataobj)
    if values.dtype.names:
        values = np.stack([values[name] for name in values.dtype.names[:3]], axis=-1)
    frame = Frame(file.affine, nifti_header=file.header)
    if values.ndim <= 3 and values.shape == file.shape:
        return Raster(values, "grey", frame=frame)
    # Whatever follows the three axes of space describes one voxel: echoes, times or colours.
    return Raster(values.reshape(*file.shape[:3], -1), "bands", frame=frame)


def write(path: Path, raster: Raster, software: str) -> None:
    values, source = raster.values, raster.frame.nifti_header if raster.frame else None
    if raster.axes == "bands":
        values = values.reshape(*(*values.shape[:-1], 1, 1)[:3], -1)
    affine = np.eye(4) if source is None else source.get_best_affine()
    file = _nibabel().Nifti1Image(values, affine)
    if source is not None:
        file.set_sform(*source.get_sform(coded=True))
        file.set_qform(*source.get_qform(coded=True))
        file.header.set_xyzt_units(*source.get_xyzt_units())
    file.header["descrip"] = software
    file.to_filename(path)
