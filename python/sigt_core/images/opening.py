"""Finds a folder's images, and opens an image as one file or as a stack of them."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sigt_core.images.axes import ChannelAxis, likely_axis, with_axis
from sigt_core.images.formats import (
    FORMATS,
    band_in,
    is_raw,
    is_series,
    open_windows,
    read_raster,
    stem_of,
    suffix_of,
)
from sigt_core.images.formats.raw import RawLayout
from sigt_core.images.raster import Raster
from sigt_core.images.sources import as_raster
from sigt_core.images.windows import Held, Windows
from sigt_core.support.errors import DataError, OptionError, about
from sigt_core.support.files import RESULT_MARK, bears_mark, is_path
from sigt_core.support.limits import MAX_BANDS

_NO_LAYOUT = RawLayout()


def is_folder(source: Any) -> bool:
    """Of images; one of DICOM files is a single scan."""
    return is_path(source) and os.path.isdir(source) and not is_series(Path(source))


def images_in(folder: Path) -> list[Path]:
    """In the order that people count: B2 before B10."""
    files = (file for file in folder.iterdir() if file.name[0] != "." and not file.is_dir())
    return sorted((file for file in files if suffix_of(file) in FORMATS), key=counted_order)


def bands_in(folder: Path) -> list[Path]:
    """A product's folder also holds flags and previews, and soon the user's results."""
    files = images_in(folder)
    named = [file for file in files if band_in(stem_of(file))]
    return [
        file for file in (named if len(named) > 1 else files) if not bears_mark(file, RESULT_MARK)
    ]


def images_of(source: Any, *, stack: bool) -> list[Any] | None:
    """The images of a folder or of a list, or `None` if `source` is one image.

    With `stack`, files are the bands of one image, and so each of several folders is an image.
    """
    listed = source if isinstance(source, list | tuple) else [source]
    if not listed or not all(is_path(each) or hasattr(each, "pixels") for each in listed):
        return None
    if len(listed) == 1 and is_folder(listed[0]):
        folder = Path(listed[0])
        if files := images_in(folder):
            return None if stack else list(files)
        inner = (each for each in folder.iterdir() if each.is_dir() and each.name[0] != ".")
        found = [each for each in inner if is_series(each) or (stack and images_in(each))]
        if not found:
            raise DataError(f"{folder}: it holds no images; give the folder that does")
        return sorted(found, key=counted_order)
    if listed is not source or (stack and not all(map(is_folder, listed))):
        return None
    paths = [Path(each) if is_path(each) else each for each in listed]
    expanded = ([path] if stack or not is_folder(path) else images_in(path) for path in paths)
    return [each for own in expanded for each in own]


def counted_order(path: Path) -> tuple[list[Any], str]:
    pieces = re.split(r"(\d+)", path.name.lower())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], path.name


@dataclass(frozen=True)
class Reader:
    """Opens files as a command's options describe them. Large ones are left unread."""

    layout: RawLayout = _NO_LAYOUT
    channel_axis: ChannelAxis = "auto"
    stack: bool = False
    resample: bool = False
    has_raw: bool = False
    """Whether one of the command's files is raw, so that the layout need not suit the others."""

    def image(self, source: Any) -> Any:
        """Windows or a raster, from files. Anything else is left as it is."""
        check_resample(self.stack, self.resample)
        if self.stack and not isinstance(source, Windows):
            return open_stack(source, self.resample, self.channel_axis, self.layout)
        return self._read(source, self.layout) if is_path(source) else source

    def labels(self, source: Any, beside: Raster | Windows | None = None) -> Any:
        """A raw map beside an image has the image's size."""
        if not is_path(source):
            return source
        layout = replace(self.layout, bands=None, is_label_map=True)
        if beside is None:
            return self._read(source, layout)
        if is_raw(source):
            return read_raster(source, replace(layout, size=layout.size or beside.grid))
        return open_windows(source, only_large=True) or read_raster(source)

    def _read(self, path: Any, layout: RawLayout) -> Raster | Windows:
        is_plain = not layout.given and self.channel_axis == "auto"
        if is_plain and (found := open_windows(path, only_large=True)):
            return found
        raster = read_raster(path, layout)
        if not self.has_raw:
            with about(path):
                layout.check_agrees(raster)
        return raster


def open_stack(
    source: Any, resample: bool, axis: ChannelAxis = "auto", layout: RawLayout = _NO_LAYOUT
) -> Windows:
    """From a folder, or from a list of files or arrays. `axis` is that of each of them."""
    from sigt_core.images.stack import Stack

    listed: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    name = str(listed[0]) if listed and is_path(listed[0]) else "the stack"
    if len(listed) == 1 and is_folder(listed[0]):
        found, listed = len(images_in(Path(listed[0]))), bands_in(Path(listed[0]))
        name += f" ({len(listed)} of its {found} images)" * (len(listed) < found)
    elif is_path(listed and listed[0]):
        name += f" + {len(listed) - 1} more" * (len(listed) > 1)
    if not 2 <= len(listed) <= MAX_BANDS:
        wanted = f"give 2 to {MAX_BANDS:,} files of bands, or a folder of them"
        raise OptionError(f"{name}: --stack found {len(listed)} image(s); {wanted}")
    return Stack([_band(each, axis, layout) for each in listed], name, resample=resample)


def _band(source: Any, axis: ChannelAxis, layout: RawLayout) -> Windows:
    if is_path(source) and axis == "auto" and (found := open_windows(source, only_large=False)):
        return found
    raster = read_raster(source, layout) if is_path(source) else as_raster(source)
    with about(raster.source or "the band"):
        if raster.others:
            raise DataError("it holds reference maps, not a band")
        raster = with_axis(raster, axis)
        if raster.axes == "unknown":
            raster = with_axis(raster, likely_axis(raster.values.shape, None, is_file=True))
    return Held(raster)


def check_resample(stack: bool, resample: bool) -> None:
    if resample and not stack:
        raise OptionError("--resample brings the files of a stack to one grid; add --stack")
