"""Opens an image and its maps as the keywords describe their files."""

from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

from sigt_core.images.axes import ChannelAxis
from sigt_core.images.formats import is_raw
from sigt_core.images.formats.raw import RawLayout
from sigt_core.images.opening import Reader, is_folder
from sigt_core.images.sources import as_raster
from sigt_core.support.errors import OptionError
from sigt_core.support.files import is_path, is_points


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


def open_with_maps(image: Any, maps: Sequence[Any], options: FileOptions) -> tuple[Any, list[Any]]:
    """A raw map has the image's size. Arrays and lists of points are left as they are."""
    files = files_of(image)
    reader = take_reader(options, [*files, *maps])
    if len(files) > 1 and not reader.stack:
        raise OptionError(f"give one image; if these {len(files)} are its bands, add --stack")
    image = reader.image(files[0] if len(files) == 1 else image)
    raster = as_raster(image) if files or reader.stack else None
    opened = [source if is_points(source) else reader.labels(source, raster) for source in maps]
    return image if raster is None else raster, opened
