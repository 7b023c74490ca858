"""GDAL's virtual rasters: mosaics, stacks and warps of other files.

Such a file can also hold code, and name servers. Ours may only lead to pictures on this machine.
"""

import os
from pathlib import Path
from xml.etree import ElementTree

from sigt_core.images.formats.gdal import GdalWindows
from sigt_core.images.raster import Raster
from sigt_core.support.errors import DataError, about
from sigt_core.support.files import check_readable, read_text

_SOURCES = ("sourcefilename", "sourcedataset")
# These hold code, or name further files in ways of their own.
_REFUSED = (
    *("pixelfunctioncode", "pixelfunctionlanguage", "processingsteps", "openoptions"),
    *("geoloctransformer", "rpctransformer", "verticalshiftgrids", "arraysource", "cutline"),
)
_KINDS = ("vrtwarpeddataset", "vrtwarpedrasterband", "vrtsourcedrasterband", "vrtderivedrasterband")
# GDAL tells a source's format by its first bytes: TIFF, JPEG 2000, PNG, JPEG and WebP.
_STARTS = (
    *(b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"\0\0\0\x0cjP", b"\xff\x4f\xff\x51\0"),
    *(b"\x89PNG\r\n\x1a\n\0", b"\xff\xd8\xff", b"RIFF"),
)
_REMEDY = "turn it into a GeoTIFF with gdal_translate, if you trust it"


def windows(path: Path, only_large: bool = False) -> GdalWindows:
    _check(path, [], set())
    return GdalWindows(path, ["VRT"])


def read(path: Path) -> Raster:
    return windows(path).whole()


def sources(path: Path) -> list[Path]:
    _check(path, [], checked := set[Path]())
    return sorted(checked)


def _check(path: Path, parents: list[Path], checked: set[Path]) -> None:
    text = read_text(path)
    if "<!" in text.replace("<!--", ""):
        raise DataError(f"it declares entities or holds raw text; {_REMEDY}")
    for element in ElementTree.fromstring(text).iter():
        # To GDAL, names have no letter case, and an attribute is as good as an element.
        tag = element.tag.rpartition("}")[2].lower()
        attributes = {name.lower(): value for name, value in element.attrib.items()}
        kind = element.text if tag == "subclass" else attributes.get("subclass")
        refused = {tag, *attributes} & {*_REFUSED} | attributes.keys() & {*_SOURCES}
        if refused or (kind and kind.lower() not in _KINDS):
            raise DataError(f"it uses {min(refused, default=kind)}, which is not read; {_REMEDY}")
        if tag in _SOURCES:
            name = element.text or ""
            if name.lower().startswith("/vsi") or ":" in os.path.splitdrive(name)[1] or "<" in name:
                raise DataError(f"its source {name} is not a plain file; {_REMEDY}")
            is_relative = attributes.get("relativetovrt", "0") != "0"
            source = path.resolve().parent / name if is_relative else Path(name)
            _check_source(source, [*parents, path.resolve()], checked)


def _check_source(path: Path, parents: list[Path], checked: set[Path]) -> None:
    check_readable(path)
    if path.resolve() in parents:
        raise DataError(f"{path} is a source of itself; build it again")
    if path not in checked:
        with path.open("rb") as file, about(path):
            # A driver that looks for XML reads up to the first zero byte.
            head = file.read(1024).partition(b"\0")
            if path.suffix.lower() == ".vrt" and b"<VRTDataset" in head[0]:
                _check(path, parents, checked)
            elif not (b"".join(head).startswith(_STARTS) and len(head[0]) < 12):
                raise DataError(f"a source must be TIFF, JPEG 2000, PNG, JPEG or WebP; {_REMEDY}")
        checked.add(path)
