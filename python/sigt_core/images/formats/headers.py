"""A data file beside a `.hdr`: ENVI, ESRI, or a NIfTI pair."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from sigt_core.images.raster import Raster
from sigt_core.images.windows import Windows
from sigt_core.support.errors import DataError

_DRIVERS = ("ENVI", "EHdr")
_DATA_SUFFIXES = ("", ".img", ".dat", ".raw", ".bsq", ".bil", ".bip", ".bin", ".envi", ".flt")
# A NIfTI header starts with its own length.
_NIFTI_STARTS = {n.to_bytes(4, order) for n in (348, 540) for order in ("little", "big")}


def header_of(data: Path) -> Path | None:
    bare = data.with_suffix("") if data.suffix.lower() == ".gz" else data
    names = (
        Path(f"{stem}{ending}")
        for stem in (data, data.with_suffix(""), bare.with_suffix(""))
        for ending in (".hdr", ".HDR", ".hdr.gz")
    )
    return next((header for header in names if header.is_file()), None)


def data_of(header: Path) -> Path | None:
    names = (
        header.with_name(header.stem + spelling + packing)
        for packing in ("", ".gz")
        for suffix in _DATA_SUFFIXES
        for spelling in (suffix, suffix.upper())
    )
    return next((data for data in names if data.is_file()), None)


def _header_and_data(path: Path) -> tuple[Path, Path, bool]:
    """The header, the data, and whether they are NIfTI."""
    is_header = path.suffix.lower() == ".hdr"
    header, data = (path, data_of(path)) if is_header else (header_of(path), path)
    if header is None or data is None:
        raise DataError("no data file lies beside this header; give the data file instead")
    with header.open("rb") as file:
        return header, data, file.read(4) in _NIFTI_STARTS or header.suffix == ".gz"


def windows(path: Path, only_large: bool) -> Windows | None:
    _, data, is_nifti = _header_and_data(path)
    if is_nifti or data.suffix.lower() == ".gz":
        return None
    from sigt_core.images.formats.gdal import GdalWindows

    return GdalWindows(data, _DRIVERS)


def read(path: Path) -> Raster:
    header, data, is_nifti = _header_and_data(path)
    if is_nifti:
        from sigt_core.images.formats import nifti

        return nifti.read(header)
    from sigt_core.images.formats import gdal

    if data.suffix.lower() != ".gz":
        return gdal.GdalWindows(data, _DRIVERS).whole()
    # GDAL finds no header for such a name, and unpacks only if the header says so.
    with TemporaryDirectory(prefix="sigt-") as folder:
        packed, text = Path(folder, "data.gz"), header.read_bytes()
        shutil.copyfile(data, packed)
        packed.with_suffix(".hdr").write_bytes(text + b"\nfile compression = 1\n")
        return gdal.GdalWindows(packed, _DRIVERS).whole()
