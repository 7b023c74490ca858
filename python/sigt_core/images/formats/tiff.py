"""TIFF and GeoTIFF. The georeferencing is carried as its tags, so it needs no GDAL."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tifffile

from sigt_core import _native
from sigt_core.images.frame import Frame
from sigt_core.images.raster import Raster, both
from sigt_core.support.errors import OutputError
from sigt_core.support.limits import check_size

_SCALE, _TIEPOINTS, _TRANSFORM, _KEYS, _NODATA = 33550, 33922, 34264, 34735, 42113
_GEO_TAGS = (_SCALE, _TIEPOINTS, _TRANSFORM, _KEYS, 34736, 34737, 50844)
_ALPHAS = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)
_LOSSY = (6, 7, 34892)
_NOT_RGB = {6: "YCbCr", 8: "CIELAB", 9: "CIELAB", 10: "CIELAB"}
_USER_DEFINED = 32767


def read(path: Path) -> Raster:
    with _errors_raised(), tifffile.TiffFile(path) as file:
        images = [each for each in file.series if not each.keyframe.subfiletype]
        series = (images or file.series)[0]
        page, shape, axes = series.keyframe, series.shape, series.axes
        # Pages that were saved one by one are series of their own, but still one stack.
        stack = [each for each in images if each.shape == shape] or [series]
        if len(stack) > 1:
            shape, axes = (len(stack), *shape), f"I{axes}"
        band_axes = [axis for axis, letter in enumerate(axes) if letter in "CSE"]
        grid = [side for axis, side in enumerate(shape) if axis not in band_axes]
        check_size(grid, math.prod(shape) // max(math.prod(grid), 1))
        # Each tile is allocated at its stated size, however small the image is.
        if math.prod(page.tile or ()) > max(2**24, 4 * math.prod(grid)):
            raise ValueError("its tiles are far larger than the image")
        # tifffile would fill in the missing ones with zeros.
        if page.is_tiled and len(page.dataoffsets) < math.prod(page.chunked):
            raise ValueError("it has fewer tiles than its size needs")
        parts = [each.asarray(maxworkers=_native.threads()) for each in stack]
        values = np.stack(parts) if len(parts) > 1 else parts[0]
        raster = Raster(values, "unknown" if "Q" in axes else "grey", frame=frame_of(page))
        if band_axes:
            last = range(-len(band_axes), 0)
            raster.values = np.moveaxis(values, band_axes, last).reshape(*grid, -1)
            raster.axes = "bands"
        _describe(raster, page)
        for each in file.series:
            if each.keyframe.is_mask and each.shape == tuple(grid):
                raster.valid = both(raster.valid, each.asarray() != 0)
    if (beside := Path(f"{path}.msk")).is_file():
        raster.valid = both(raster.valid, tifffile.imread(beside, key=0).reshape(grid) != 0)
    return raster


@contextmanager
def _errors_raised() -> Iterator[None]:
    """Of a damaged file, tifffile logs an error and returns the pages that it could read."""
    thread, errors = threading.get_ident(), []

    def note(record: logging.LogRecord) -> bool:
        if record.thread == thread and (
            record.levelno >= logging.ERROR or "missing" in record.getMessage().lower()
        ):
            errors.append(record.getMessage())
        return record.thread != thread

    tifffile.logger().addFilter(note)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(note)
    if errors:
        raise ValueError(errors[0])


def _describe(raster: Raster, page: tifffile.TiffPage) -> None:
    raster.is_lossy = page.compression in _LOSSY
    if raster.values.dtype.kind in "bu" and isinstance(page.bitspersample, int):
        raster.bits = page.bitspersample if page.bitspersample <= 16 else None
    if (nodata := page.tags.valueof(_NODATA)) is not None:
        raster.nodata = float(nodata)
    # Some programs attach a grey ramp or a display table to what are measurements, not indices.
    is_measured = page.parent.is_imagej or page.bitspersample > 8
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not is_measured:
        colours = np.asarray(page.colormap).T
        raster.palette, raster.bits = (colours >> 8 * (colours.max() > 255)).astype(np.uint8), 8
    # tifffile turns YCbCr into RGB only while it undoes JPEG.
    if page.photometric in _NOT_RGB and not raster.is_lossy:
        raster.colours = _NOT_RGB[page.photometric]
    # GDAL and tifffile call any fourth band alpha unless they are told otherwise, be it infrared
    # or a stain. A real one is mostly opaque wherever it is not clear.
    if len(page.extrasamples) == 1 and page.extrasamples[0] in _ALPHAS and raster.bits:
        opacity = raster.values[..., -1]
        top = opacity.max()
        is_opaque = top in (255, 2**raster.bits - 1)
        if is_opaque and 2 * np.count_nonzero(opacity == top) >= np.count_nonzero(opacity):
            raster.split_alpha()


def frame_of(page: tifffile.TiffPage) -> Frame | None:
    tags = {code: page.tags[code] for code in _GEO_TAGS if code in page.tags}
    if not tags:
        return None
    affine = None
    if _TRANSFORM in tags:
        affine = np.reshape(tags[_TRANSFORM].value, (4, 4))[np.ix_([0, 1, 3], [0, 1, 3])]
    elif _SCALE in tags and _TIEPOINTS in tags:
        (dx, dy, *_), (column, row, _, x, y, *_) = tags[_SCALE].value, tags[_TIEPOINTS].value
        affine = np.array([[dx, 0, x - column * dx], [0, -dy, y + row * dy], [0, 0, 1]])
    directory = tags[_KEYS].value if _KEYS in tags else ()
    keys = dict(zip(directory[4::4], directory[7::4], strict=False))
    if affine is not None and keys.get(1025) == 2:
        # The coordinates are those of the pixels' centres, not of their corners.
        affine[:2, 2] -= affine[:2, :2].sum(axis=1) / 2
    code = keys.get(3072, keys.get(2048, _USER_DEFINED))
    kept = tuple((t.code, int(t.dtype), t.count, t.value, True) for t in tags.values())
    return Frame(affine, None if code == _USER_DEFINED else f"EPSG:{code}", kept)


def write(path: Path, raster: Raster, software: str) -> None:
    values, has_bands = raster.values, raster.axes == "bands"
    axes = {2: "YX", 3: "ZYX"}.get(values.ndim - has_bands)
    if axes is None:
        raise OutputError("TIFF holds pictures and volumes only; use .npy")
    tags = list(raster.frame.tiff_tags if raster.frame else ())
    if raster.nodata is not None:
        tags.append((_NODATA, 2, 0, f"{raster.nodata:g}", True))
    is_rgb = has_bands and values.shape[-1] == 3 and values.dtype.kind == "u"
    tifffile.imwrite(
        path,
        values,
        photometric="rgb" if is_rgb else "minisblack",
        planarconfig="contig" if has_bands else None,
        metadata={"axes": axes + "S" * has_bands},
        software=software,
        extratags=tags,
    )
