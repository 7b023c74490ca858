"""DICOM files and series, through SimpleITK."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sigt_core.images.formats.itk import affine_of, metadata, open_file, plain_errors, simple_itk
from sigt_core.images.frame import Frame
from sigt_core.images.raster import Raster
from sigt_core.images.scans import from_file_order, transposed
from sigt_core.kernels.arrays import Array, Floats, Mask
from sigt_core.support.errors import DataError
from sigt_core.support.limits import check_values

_DRIVER = "GDCMImageIO"
_SERIES, _POSITION, _FRAMES = "0020|000e", "0020|0032", "0028|0008"
# In the patient, and on the detector; then between slices, and their thickness.
_PIXEL_SPACINGS, _SLICE_SPACINGS = ("0028|0030", "0018|1164"), ("0018|0088", "0018|0050")
_PADDING, _PADDING_LIMIT = "0028|0120", "0028|0121"
_INTERCEPT, _SLOPE = "0028|1052", "0028|1053"
_BITS, _IS_SIGNED, _PHOTOMETRIC = "0028|0101", "0028|0103", "0028|0004"
_MOST_UNEVEN = 1 / 20
# ITK shows no tag that lies in a sequence, so these are sought in a multi-frame file's bytes.
_PIXEL_MEASURES, _LONGEST_HEADER = b"\x28\x00\x10\x91", 2**24
_RESCALING = re.compile(rb"\x28\x00([\x52\x53])\x10(?:DS.\0|.\0\0\0) *([-+.\deE]+)", re.DOTALL)


def are_one_series(files: Sequence[Path]) -> bool:
    try:
        return len({metadata(open_file(file, _DRIVER), _SERIES) for file in files}) == 1
    except RuntimeError:
        return False


def read(path: Path) -> Raster:
    with plain_errors():
        files = _series_in(path) if path.is_dir() else [path]
        first = open_file(files[0], _DRIVER)
        check_values((*first.GetSize(), first.GetNumberOfComponents(), len(files)))
        values, valid, positions = _slices(first, files)
        header = open_file(files[0], _DRIVER)
    is_measured = bool(metadata(header, _FRAMES)) and _check_frames(files[0])
    affine = _affine(header, files, positions, is_measured=is_measured)
    raster = Raster(values, "grey" if values.ndim == 3 else "bands", valid=valid)
    raster = raster.moved(lambda array: transposed(array, [2, 1, 0]))
    return from_file_order(raster, Frame(affine, is_itk=True))


def _series_in(folder: Path) -> list[Path]:
    """The series' files, sorted by slice position."""
    reader = simple_itk().ImageSeriesReader()
    if (count := len(reader.GetGDCMSeriesIDs(str(folder)))) != 1:
        raise DataError(f"it holds {count or 'no'} DICOM series; give a folder of exactly one")
    return list(map(Path, reader.GetGDCMSeriesFileNames(str(folder))))


def _slices(reader: Any, files: list[Path]) -> tuple[Array, Mask | None, list[list[float]]]:
    """Read one by one, as ITK would cast them all to the type that suits the first."""
    images, parts, masks = [], list[Array](), list[Mask | None]()
    for file in files:
        reader.SetFileName(str(file))
        # A view is valid only while its image lives.
        images.append(image := reader.Execute())
        parts.append(simple_itk().GetArrayViewFromImage(image))
        if parts[-1].shape != parts[0].shape or (len(files) > 1 and len(parts[0]) > 1):
            raise DataError(f"{file.name} is no slice like the others; give one of the files")
        masks.append(_valid_mask(image, parts[-1]))
    values, positions = np.concatenate(parts), [_numbers(image, _POSITION) for image in images]
    if all(mask is None for mask in masks):
        return values, None, positions
    whole = np.ones(parts[0].shape, bool)
    return values, np.concatenate([whole if m is None else m for m in masks]), positions


def _numbers(image: Any, tag: str) -> list[float]:
    return [float(word) for word in metadata(image, tag).split("\\") if word.strip()]


def _valid_mask(image: Any, values: Array) -> Mask | None:
    """False at padding. Its tags hold stored values, so they are rescaled as ITK did the pixels."""
    if not (declared := _numbers(image, _PADDING)) or values.ndim > 3:
        return None
    ends = np.array(declared + _numbers(image, _PADDING_LIMIT), np.int64)
    # A file need not say whether these tags are signed; they are if the pixels are.
    is_signed = metadata(image, _IS_SIGNED) == "1"
    ends = ends.astype(np.int16 if is_signed else np.uint16).astype(float)
    if metadata(image, _PHOTOMETRIC) == "MONOCHROME1":
        ends = (-1 if is_signed else 2 ** int(metadata(image, _BITS)) - 1) - ends
    (slope,), (intercept,) = _numbers(image, _SLOPE) or [1], _numbers(image, _INTERCEPT) or [0]
    low, high = np.sort(np.array([ends.min() - 0.5, ends.max() + 0.5]) * slope + intercept)
    return np.asarray((values < low) | (values > high))


def _check_frames(path: Path) -> bool:
    """Whether a file of many frames gives their size. ITK rescales them all alike."""
    with path.open("rb") as file:
        header = file.read(_LONGEST_HEADER)
    stated = {(tag, float(number)) for tag, number in _RESCALING.findall(header)}
    if len(stated) > len(dict(stated)):
        raise DataError(
            "its frames have different rescale slopes or intercepts; convert it to NIfTI or to "
            "one file for each slice"
        )
    return _PIXEL_MEASURES in header


def _affine(
    header: Any, files: list[Path], positions: list[list[float]], *, is_measured: bool
) -> Floats | None:
    """`None` unless the files give a pixel's size along each axis: ITK makes up a 1."""
    affine = affine_of(header)
    if sides := _first_spacing(header, _PIXEL_SPACINGS):
        affine[:3, :2] *= np.resize(sides, 2)[::-1] / header.GetSpacing()[:2]
    elif not is_measured and header.GetSpacing()[:2] == (1, 1):
        return None
    if len(files) > 1 and all(len(position) == 3 for position in positions):
        return _series_affine(affine, np.array(positions) * [-1, -1, 1], files)
    if is_measured or len(files) == header.GetSize()[2] == 1:
        return affine
    if step := _first_spacing(header, _SLICE_SPACINGS):
        affine[:3, 2] *= step[0] / header.GetSpacing()[2]
    return affine if step or header.GetSpacing()[2] != 1 else None


def _first_spacing(header: Any, tags: Sequence[str]) -> list[float]:
    lengths = (_numbers(header, tag) for tag in tags)
    return next((spacing for spacing in lengths if spacing and min(spacing) > 0), [])


def _series_affine(affine: Floats, positions: Floats, files: list[Path]) -> Floats:
    normal = affine[:3, 2] / np.linalg.norm(affine[:3, 2])
    step = (positions[-1] - positions[0]) @ normal / (len(files) - 1)
    if not step:
        raise DataError("its slices all lie in one place; give one of the files")
    even = positions[0] + np.outer(np.arange(len(files)), step * normal)
    gaps = np.linalg.norm(positions - even, axis=1)
    if gaps.max() > _MOST_UNEVEN * abs(step):
        raise DataError(
            f"its slices are unevenly spaced or tilted, by {gaps.max():.3g} mm at "
            f"{files[gaps.argmax()].name}; add any that are missing, or resample the series"
        )
    affine[:3, 2], affine[:3, 3] = step * normal, positions[0]
    return affine
