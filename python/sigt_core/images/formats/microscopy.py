"""The size of a pixel in ImageJ's and OME's TIFFs. A resolution alone is for printing."""

import math
from typing import Any
from uuid import UUID

from tifffile import OmeXml, TiffFile, TiffPageSeries

from sigt_core.images.frame import Frame
from sigt_core.images.units import MILLIMETRES, length_unit, millimetres

ORIENTATION_TAG = 274
_Lengths = dict[str, tuple[float, str]]
"""By axis, with the unit."""


def frame_of(file: TiffFile, series: TiffPageSeries, axes: str) -> Frame | None:
    """`axes` are those of the grid. A stack has a frame even without a size, to say that its pages
    are slices, unless we saved it from an array.
    """
    lengths = _of_ome(file, series) if file.is_ome else _of_imagej(file) if file.is_imagej else {}
    if series.keyframe.tags.valueof(ORIENTATION_TAG, 1) > 4:
        axes = axes.replace("YX", "XY")
    sides = tuple(millimetres(*lengths.get(axis, (0, ""))) for axis in axes)
    file_axes = tuple(range(len(axes)))[::-1]
    if len(axes) <= 3 and all(0 < side < math.inf for side in sides):
        unit = length_unit(lengths["X"][1]) or "mm"
        return Frame(None, sides=sides, unit=unit, file_axes=file_axes)
    is_array = series.kind == "shaped"
    if len(axes) != 3 or (is_array and series.keyframe.software.startswith("SIGT")):
        return None
    return Frame(None, file_axes=file_axes, is_array=is_array)


def _of_imagej(file: TiffFile) -> _Lengths:
    metadata, tags = file.imagej_metadata or {}, file.pages.first.tags
    unit, lengths = metadata.get("unit", ""), {}
    for axis in "XY":
        pixels, length = tags.valueof(f"{axis}Resolution", (1, 1))
        lengths[axis] = length / (pixels or math.nan), metadata.get(f"{axis.lower()}unit", unit)
    # ImageJ leaves out a spacing of 1.
    depth = abs(_number(metadata.get("spacing", 1))), metadata.get("zunit", unit)
    return lengths | {"Z": depth, "I": depth}


def _of_ome(file: TiffFile, series: TiffPageSeries) -> _Lengths:
    from xml.etree import ElementTree

    images = ElementTree.fromstring(file.ome_metadata or "<OME/>").findall("{*}Image/{*}Pixels")
    number = next((n for n, other in enumerate(file.series) if other is series), 0)
    sizes = images[number].attrib if number < len(images) else {}
    keys = {axis: f"PhysicalSize{axis}" for axis in "XYZ"}
    return {a: (_number(sizes.get(key)), sizes.get(f"{key}Unit", "um")) for a, key in keys.items()}


def _number(text: Any) -> float:
    try:
        return float(text)
    except (TypeError, ValueError):
        return math.nan


def calibration(frame: Frame, grid: tuple[int, ...]) -> dict[str, Any]:
    """tifffile's arguments that give the pixel size and the slices in ImageJ's way."""
    metadata: dict[str, object] = {"ImageJ": "1.11a"}
    metadata |= {"images": grid[0], "slices": grid[0]} if len(grid) == 3 else {}
    options: dict[str, Any] = {}
    if spacing := frame.spacing(len(grid)):
        *depth, height, width = (side / MILLIMETRES[frame.unit] for side in spacing)
        metadata |= {"unit": frame.unit} | ({"spacing": f"{depth[0]:.12g}"} if depth else {})
        options = {"resolution": (1 / width, 1 / height), "resolutionunit": "NONE"}
    return options | {"description": "".join(f"{key}={value}\n" for key, value in metadata.items())}


def tiled_calibration(frame: Frame, shape: tuple[int, ...], dtype: Any) -> dict[str, str]:
    """The same in OME's way, for a picture: ImageJ's knows neither tiles nor overviews."""
    if not (spacing := frame.spacing(2)):
        return {}
    height, width = (side / MILLIMETRES["um"] for side in spacing)
    # A fixed identifier, so that the same result always has the same bytes.
    ome = OmeXml(UUID=str(UUID(int=0)))
    stored = (1, 1, 1, shape[0], shape[1], math.prod(shape[2:]))
    sizes: dict[str, Any] = {"PhysicalSizeX": width, "PhysicalSizeY": height}
    ome.addimage(dtype, shape, stored, axes="YXS"[: len(shape)], **sizes)
    return {"description": ome.tostring(declaration=True)}
