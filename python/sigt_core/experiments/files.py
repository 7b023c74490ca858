"""Opens an image and its maps as the keywords describe their files."""

from collections.abc import Sequence
from typing import Any

from sigt_core.images.opening import FileOptions, files_of, take_reader
from sigt_core.images.sources import as_raster
from sigt_core.support.errors import OptionError
from sigt_core.support.files import is_points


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
