"""One module per file format, each imported only when a file of its kind turns up."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import islice
from pathlib import Path

from sigt_core.images.formats.raw import NO_LAYOUT, RawLayout, read_raw
from sigt_core.images.raster import Raster
from sigt_core.images.windows import Windows
from sigt_core.support.errors import DataError, SigtError, about
from sigt_core.support.files import PathLike, check_readable, split_variable

FORMATS = {
    ".png": "png",
    **dict.fromkeys([".jpg", ".jpeg", ".bmp", ".webp"], "photo"),
    **dict.fromkeys([".jp2", ".j2k"], "jpeg2000"),
    ".vrt": "vrt",
    **dict.fromkeys([".tif", ".tiff"], "tiff"),
    **dict.fromkeys([".pgm", ".ppm", ".pnm", ".pbm"], "netpbm"),
    **dict.fromkeys([".npy", ".npz"], "arrays"),
    ".mat": "matlab",
    **dict.fromkeys([".nii", ".nii.gz"], "nifti"),
    **dict.fromkeys([".nrrd", ".nhdr", ".mha", ".mhd"], "itk"),
    **dict.fromkeys([".dcm", ".dicom", ".ima"], "dicom"),
    ".hdr": "headers",
}
# Of the files in a folder whose names say nothing, this many are opened to look for DICOM.
_MOST_OPENED = 16
_WINDOWED = ("tiff", "jpeg2000", "vrt", "headers")


def suffix_of(path: Path) -> str:
    name = path.name.lower()
    return ".nii.gz" if name.endswith(".nii.gz") else path.suffix.lower()


def stem_of(path: PathLike) -> str:
    file, part = split_variable(path)
    stem = file.name[: len(file.name) - len(suffix_of(file))]
    return f"{stem}-{part}" if part and part.isdecimal() else part or stem


def band_names(files: Sequence[str]) -> list[str]:
    """What tells each file's name from the others', such as B04."""
    words = [re.split(r"[\W_]+", stem_of(file)) for file in files]
    shared = set.intersection(*map(set, words)) if words else set()
    names = ["_".join(word for word in file_words if word not in shared) for file_words in words]
    return [name or stem_of(file) for name, file in zip(names, files, strict=True)]


def band_in(name: str) -> str | None:
    """B2, if a word of the name says so: B02, b2 or band_2."""
    numbers = re.findall(r"(?<![a-z0-9])b(?:and[ _-]?)?0*(\d+a?)(?![a-z0-9])", name.lower())
    return f"B{numbers[-1].upper()}" if numbers else None


def are_other_bands(names: Sequence[str], others: Sequence[str]) -> bool:
    """Whether the files of two stacks are the same in another order, or name different bands."""
    if names != others and sorted(names) == sorted(others):
        return True
    first, second = (list(map(band_in, stack)) for stack in (names, others))
    return bool(first and second) and all((*first, *second)) and first != second


def side_files(path: Path) -> tuple[Path, ...]:
    """The picture's world file, GDAL's notes on it, its mask and its overviews."""
    world = path.with_suffix(_world_suffix(path.suffix))
    return world, *(Path(f"{path}{ending}") for ending in (".aux.xml", ".msk", ".ovr"))


def _world_suffix(suffix: str) -> str:
    return ".wld" if FORMATS.get(suffix.lower()) == "netpbm" else f".{suffix[1]}{suffix[-1]}w"


def has_side_files(path: Path) -> bool:
    stem, suffix = os.path.splitext(path)
    endings = (_world_suffix(suffix), f"{suffix}w", ".wld", ".tab")
    names = [stem + spell(ending) for ending in endings for spell in (str.lower, str.upper)]
    return any(os.access(name, os.F_OK) for name in (*names, f"{path}.aux.xml", f"{path}.msk"))


def is_series(path: Path) -> bool:
    """Whether it is a folder of DICOM files, which often have no ending. Beside other images, such
    as its masks, they must be slices of one series.
    """
    if not os.path.isdir(path):
        return False
    files = sorted(file for file in path.iterdir() if file.is_file() and file.name[0] != ".")
    kinds = {file: FORMATS.get(suffix_of(file)) for file in files if file.name != "DICOMDIR"}
    unnamed = islice((file for file, kind in kinds.items() if not kind), _MOST_OPENED)
    slices = [file for file, kind in kinds.items() if kind == "dicom"]
    slices = slices or list(filter(_is_dicom, unnamed))
    if set(kinds.values()) <= {None, "dicom"}:
        return bool(slices)
    if len(slices) < 2:
        return False
    from sigt_core.images.formats.dicom import are_one_series

    return are_one_series(slices[:2]) or are_one_series(slices[-2:])


def _is_dicom(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"
    return False


def format_of(path: Path) -> str | None:
    """`None` for a raw file."""
    if module := FORMATS.get(suffix_of(path)):
        return module
    if is_series(path) or (os.path.isfile(path) and _is_dicom(path)):
        return "dicom"
    from sigt_core.images.formats.headers import header_of

    return "headers" if path.name and header_of(path) else None


def files_behind(source: PathLike) -> list[str]:
    """The file and, for a VRT, the files that it refers to."""
    path = Path(source)
    if suffix_of(path) != ".vrt" or not path.is_file():
        return [str(source)]
    with decoding(path):
        return list(map(str, (source, *import_module(f"{__name__}.vrt").sources(path))))


def is_raw(source: PathLike) -> bool:
    return format_of(split_variable(source)[0]) is None


def read_raster(source: PathLike, raw: RawLayout = NO_LAYOUT) -> Raster:
    """`raw` serves only if the file is raw."""
    path, part = split_variable(source)
    if not (is_folder := is_series(path)):
        check_readable(path)
    module = "dicom" if is_folder else format_of(path)
    with decoding(path):
        if module is None:
            raster = read_raw(path, raw)
        else:
            reader = import_module(f"{__name__}.{module}").read
            raster = reader(path) if part is None else reader(path, part)
    raster.source = str(source)
    return raster


def open_windows(source: PathLike, *, only_large: bool) -> Windows | None:
    """`None` if the file must be read whole or, with `only_large`, may as well be."""
    path, part = split_variable(source)
    if part is not None or (module := format_of(path)) not in _WINDOWED or not os.path.isfile(path):
        return None
    with decoding(path):
        windows: Windows | None = import_module(f"{__name__}.{module}").windows(path, only_large)
    return windows if windows and (windows.is_large or not only_large) else None


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    with about(path):
        try:
            yield
        except SigtError:
            raise
        except MemoryError:
            raise DataError(
                "it does not fit in memory; save it as a tiled TIFF, if it is whole"
            ) from None
        # Each library has its own errors for a damaged file, and most of them leak others too.
        except Exception as error:
            raise damaged(error) from error


def add_side_files(raster: Raster, path: Path, driver: str) -> None:
    if has_side_files(path):
        from sigt_core.images.formats import gdal

        gdal.add_metadata(raster, path, driver)


def damaged(cause: object) -> DataError:
    detail = " ".join(str(getattr(cause, "strerror", None) or cause).split())[:200]
    return DataError(
        f"it cannot be read ({detail}); check that it is whole, and of the type that its name says"
    )
