"""One module per file format, each imported only when a file of its kind turns up."""

from importlib import import_module
from pathlib import Path

from sigt_core.images.formats.raw import RawLayout, read_raw
from sigt_core.images.raster import Raster
from sigt_core.support.errors import DataError, SigtError, about
from sigt_core.support.files import PathLike, check_readable, split_variable

FORMATS = {
    ".png": "png",
    **dict.fromkeys([".jpg", ".jpeg", ".bmp"], "photo"),
    **dict.fromkeys([".tif", ".tiff"], "tiff"),
    **dict.fromkeys([".pgm", ".ppm", ".pnm", ".pbm"], "netpbm"),
    **dict.fromkeys([".npy", ".npz"], "arrays"),
    ".mat": "matlab",
    **dict.fromkeys([".nii", ".nii.gz"], "nifti"),
    ".hdr": "envi",
}


def suffix_of(path: Path) -> str:
    name = path.name.lower()
    return ".nii.gz" if name.endswith(".nii.gz") else path.suffix.lower()


def stem_of(path: PathLike) -> str:
    file, variable = split_variable(path)
    return variable or file.name[: len(file.name) - len(suffix_of(file))]


def read_raster(source: PathLike, raw: RawLayout) -> Raster:
    path, variable = split_variable(source)
    check_readable(path)
    module = FORMATS.get(suffix_of(path))
    if module is None and any(
        header.is_file()
        for ending in (".hdr", ".HDR")
        for header in (path.with_suffix(ending), Path(f"{path}{ending}"))
    ):
        module = "envi"
    with about(path):
        try:
            if module is None:
                return read_raw(path, raw)
            reader = import_module(f"{__name__}.{module}").read
            raster: Raster = reader(path) if variable is None else reader(path, variable)
        except SigtError:
            raise
        except MemoryError:
            raise DataError(
                "it does not fit in memory; cut it into tiles, if it is whole"
            ) from None
        # Each library has its own errors for a damaged file, and most of them leak others too.
        except Exception as error:
            raise damaged(error) from error
    return raster


def damaged(cause: object) -> DataError:
    detail = " ".join(str(getattr(cause, "strerror", None) or cause).split())[:200]
    return DataError(
        f"it cannot be read ({detail}); check that it is whole, and of the type that its name says"
    )
