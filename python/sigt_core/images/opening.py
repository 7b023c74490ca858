"""Finds a folder's images, and opens an image as one file or as a stack of them."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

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
from sigt_core.images.formats.raw import NO_LAYOUT, RawLayout
from sigt_core.images.raster import Raster
from sigt_core.images.sources import as_raster
from sigt_core.images.windows import Held, Windows
from sigt_core.support.errors import DataError, OptionError, about
from sigt_core.support.files import RESULT_MARK, bears_mark, is_path
from sigt_core.support.limits import MAX_BANDS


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


def images_of(source: Any, *, stack: bool, takes_arrays: bool = False) -> list[Any] | None:
    """The images of a folder or of a list, or `None` if `source` is one image.

    With `stack`, files are the bands of one image, and so each of several folders is an image.
    A list of arrays is one array, unless `takes_arrays` says that each is a picture or a volume.
    """

    if isinstance(source, np.ndarray):
        return None

    def is_image(item: object) -> bool:
        is_array = takes_arrays and getattr(item, "ndim", 0) > 1
        return is_array or is_path(item) or hasattr(item, "pixels")

    listed = source if isinstance(source, list | tuple) else [source]
    if not listed or not all(map(is_image, listed)):
        return None
    if len(listed) == 1 and is_folder(listed[0]):
        folder = Path(listed[0])
        if files := images_in(folder):
            return None if stack else list(files)
        inner = (path for path in folder.iterdir() if path.is_dir() and path.name[0] != ".")
        folders = [path for path in inner if is_series(path) or (stack and images_in(path))]
        if not folders:
            raise DataError(f"{folder}: it holds no images; give the folder that does")
        return sorted(folders, key=counted_order)
    if listed is not source or (stack and not all(map(is_folder, listed))):
        return None
    paths = [Path(item) if is_path(item) else item for item in listed]
    expanded = ([path] if stack or not is_folder(path) else images_in(path) for path in paths)
    return [image for images in expanded for image in images]


def counted_order(path: Path) -> tuple[list[Any], str]:
    pieces = re.split(r"(\d+)", path.name.lower())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], path.name


@dataclass(frozen=True)
class Reader:
    """Opens files as a command's options describe them. Large ones are left unread."""

    layout: RawLayout = NO_LAYOUT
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
        if is_plain and (windows := open_windows(path, only_large=True)):
            return windows
        raster = read_raster(path, layout)
        if not self.has_raw:
            with about(path):
                layout.check_agrees(raster)
        return raster


class FileOptions(TypedDict, total=False):
    channel_axis: ChannelAxis
    stack: bool
    resample: bool
    size: Sequence[int] | None
    bits: int | None
    bands: int | None
    byte_order: str | None


def take_reader(options: FileOptions, files: Iterable[object]) -> Reader:
    """Takes its keywords out of `options`, but for the axis, which arrays need too."""
    layout = RawLayout(
        options.pop("size", None),
        options.pop("bits", None),
        options.pop("bands", None),
        options.pop("byte_order", None),
    )
    has_raw = bool(layout.given) and any(
        is_path(file) and not is_folder(file) and is_raw(file) for file in files
    )
    axis = options.get("channel_axis", "auto")
    return Reader(
        layout, axis, options.pop("stack", False), options.pop("resample", False), has_raw
    )


def files_of(source: object) -> list[Any]:
    """The paths, if it is one or a list of them."""
    listed = source if isinstance(source, list | tuple) else [source]
    return list(listed) if all(map(is_path, listed)) else []


def open_stack(
    source: Any, resample: bool, axis: ChannelAxis = "auto", layout: RawLayout = NO_LAYOUT
) -> Windows:
    """From a folder, or from a list of files or arrays. `axis` is that of each of them."""
    from sigt_core.images.stack import Stack

    listed: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    name = str(listed[0]) if listed and is_path(listed[0]) else "the stack"
    if len(listed) == 1 and is_folder(listed[0]):
        folder = Path(listed[0])
        listed = bands_in(folder)
        if len(listed) < (images := len(images_in(folder))):
            name += f" ({len(listed)} of its {images} images)"
    elif len(listed) > 1 and is_path(listed[0]):
        name += f" + {len(listed) - 1} more"
    if not 2 <= len(listed) <= MAX_BANDS:
        wanted = f"give 2 to {MAX_BANDS:,} files of bands, or a folder of them"
        raise OptionError(f"{name}: --stack found {len(listed)} image(s); {wanted}")
    return Stack([_band(band, axis, layout) for band in listed], name, resample=resample)


def _band(source: Any, axis: ChannelAxis, layout: RawLayout) -> Windows:
    if is_path(source) and axis == "auto" and (windows := open_windows(source, only_large=False)):
        return windows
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
