"""The files of `sigt segment`."""

import csv
import io
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from sigt_core.clustering.model import MODEL_MARK
from sigt_core.clustering.segmentation import Segmentation
from sigt_core.images.formats import FORMATS, files_behind, side_files, suffix_of
from sigt_core.images.image import Image
from sigt_core.images.write import array_output, check_writable, keeps_place, masked_output
from sigt_core.reports.text import spreadsheet
from sigt_core.segmenting.large import LargeSegmentation
from sigt_core.segmenting.large_image import LargeImage
from sigt_core.segmenting.pool import head_of
from sigt_core.segmenting.recipe import Opened
from sigt_core.support.errors import OutputError
from sigt_core.support.files import (
    Output,
    bears_mark,
    check_free,
    check_targets,
    is_path,
    is_untouched,
    result_mark,
    set_aside,
    text_output,
    write_files,
)

_ARRAYS = ("labels", "painted", "memberships")
_ONE_BAND, _FIGURES, _TIFFS = (".png", ".pgm"), (".png", ".svg", ".pdf"), (".tif", ".tiff")
_MEMBERSHIPS, _PAINTED = result_mark("memberships"), result_mark("painted")
_ENDINGS = {"centers": ".json", "figure": ".png"}
_EXTENTS = {"areas": "area_m2", "volumes": "volume_mm3"}
_SIZES_HEADER = "image,label,pixels,percent_of_labelled"
_MARKS = {role: result_mark(role) for role in (*_ARRAYS, "figure")}
_MARKS |= {"centers": MODEL_MARK, "sizes": _SIZES_HEADER}
# Matplotlib keeps its style in one place for all threads.
_ONE_FIGURE = threading.Lock()


def inputs_of(opened: Opened, *others: object) -> list[str]:
    head = head_of(opened.image)
    named: Any = filter(is_path, (*(head.files or [head.source]), *others))
    return [file for each in named for file in files_behind(each)]


def check_paths(paths: Mapping[str, Path], inputs: Iterable[str | None]) -> None:
    check_targets(paths.values(), inputs)
    for role, path in paths.items():
        if role in _ARRAYS:
            check_writable(path)
        elif role == "figure" and suffix_of(path) not in _FIGURES:
            raise OutputError(f"{path}: a figure's name must end in .png, .svg or .pdf")
        elif role == "sizes" and suffix_of(path) != ".csv":
            raise OutputError(f"{path}: the table of sizes must end in .csv")


def check_replaceable(paths: Mapping[str, Path]) -> None:
    """Before the work."""
    for role, path in paths.items():
        for file in _files_of(role, path):
            check_free(file, _MARKS[role])


def _files_of(role: str, path: Path) -> list[Path]:
    """Those that an earlier result may have left for this output."""
    if role != "memberships" or suffix_of(path) not in _ONE_BAND:
        return [path]
    pictures = (_numbered(path, label) for label in count(1))
    return list(takewhile(_is_memberships, pictures))


def _is_memberships(picture: Path) -> bool:
    return bears_mark(picture, _MEMBERSHIPS)


def set_aside_earlier(role: str, stem: Path, *, force: bool) -> list[Path]:
    """For an image that failed: renames what its result would have replaced. Returns the names."""
    endings = (".png", ".tif", ".nii", ".nrrd", ".npy") if role in _ARRAYS else (_ENDINGS[role],)
    paths = (stem.with_name(stem.name + each) for each in endings)
    earlier = [path for path in paths if path.is_file()]
    return [set_aside(path) for path in earlier if force or is_untouched(path, _MARKS[role])]


def names_a_file(path: Path) -> bool:
    return suffix_of(path) in (*FORMATS, *_FIGURES, ".json")


def ending(opened: Image | LargeImage, role: str) -> str:
    """For a folder of outputs: the simplest format that keeps all that there is to keep."""
    image = head_of(opened)
    if role not in _ARRAYS:
        return _ENDINGS[role]
    if image.frame and image.frame.is_scan:
        return ".nrrd" if image.frame.is_itk else ".nii"
    if len(image.grid) not in (2, 3):
        return ".npy"
    is_picture = role == "labels" or (
        role == "painted" and image.bands in (1, 3) and image.pixels.dtype in ("u1", "u2")
    )
    is_plain = len(image.grid) == 2 and not image.frame and not isinstance(opened, LargeImage)
    return ".png" if is_picture and is_plain else ".tif"


def write(
    found: Segmentation,
    paths: Mapping[str, Path],
    inputs: Iterable[str | None],
    by_k: Sequence[Mapping[str, Any]] = (),
    *,
    force: bool,
) -> list[Path]:
    """Writes all the files or none. With the scalars `by_k`, the figure compares those."""
    outputs, left_over = dict[Path, Output](), list[Path]()
    if path := paths.get("labels"):
        outputs[path] = found.labels_output(path)
    if path := paths.get("painted"):
        outputs[path] = _painted(found, path)
    if path := paths.get("memberships"):
        outputs |= _memberships(found, path)
        left_over = _earlier_memberships(path, len(found.centers))
    if path := paths.get("centers"):
        outputs[path] = found.model.output()
    # These two are made in their turn, when a large image's labels have been counted.
    if path := paths.get("sizes"):
        name = found.image.source or "image"
        outputs[path] = Output(
            lambda at: sizes_output({name: found.scalars()}).write(at), _SIZES_HEADER
        )
    if path := paths.get("figure"):
        outputs[path] = Output(partial(_write_figure, found, by_k), _MARKS["figure"])
    check_targets([*outputs, *left_over], inputs)
    for path in () if force else left_over:
        if not is_untouched(path, _MEMBERSHIPS):
            cause = "this picture of a larger K has been edited, or was written elsewhere"
            raise OutputError(f"{path}: {cause}; move it, or add --force")
    write_files(outputs, force=force, is_large=isinstance(found, LargeSegmentation))
    for path in left_over:
        for file in (path, *side_files(path)):
            file.unlink(missing_ok=True)
    return list(outputs)


def lost_places(found: Segmentation, paths: Mapping[str, Path]) -> list[str]:
    frame = found.image.frame
    return [
        f"{path} cannot say where its pixels lie; {'.nii' if frame.is_scan else '.tif'} can"
        for role, path in paths.items()
        if frame and role in _ARRAYS and not keeps_place(path, frame)
    ]


def sizes_output(scalars: Mapping[str, Mapping[str, Any]]) -> Output:
    """A row for each image and label. The centre tells what the label means in that image."""
    extents = [name for name in _EXTENTS if any(name in fit for fit in scalars.values())]
    bands = max(len(fit["colors"][0]) for fit in scalars.values())
    centers = [f"center_{band}" for band in range(1, bands + 1)] if bands > 1 else ["center"]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow([*_SIZES_HEADER.split(","), *map(_EXTENTS.get, extents), *centers])
    for image, fit in scalars.items():
        for at, (size, center) in enumerate(zip(fit["sizes"], fit["colors"], strict=True)):
            share = f"{100 * size / max(sum(fit['sizes']), 1):.4f}"
            extent = (f"{fit[name][at]:.12g}" if name in fit else "" for name in extents)
            values = [f"{value:.8g}" if value == value else "" for value in center]
            values += [""] * (bands - len(values))
            writer.writerow([spreadsheet(image), at + 1, size, share, *extent, *values])
    return text_output(text.getvalue(), _SIZES_HEADER)


def _painted(found: Segmentation, path: Path) -> Output:
    image = found.image
    placed: Any = {"has_bands": image.bands > 1, "frame": image.frame}
    if not isinstance(found, LargeSegmentation):
        return masked_output(path, found.painted, image.valid, _PAINTED, **placed)
    outside = np.nan if image.pixels.dtype.kind == "f" else _spare_value(found)
    return array_output(path, found.painted_blocks(outside), _PAINTED, nodata=outside, **placed)


def _spare_value(found: Segmentation) -> int:
    """One that no class has in any band, if there is one."""
    limits, used = np.iinfo(found.image.pixels.dtype), set(np.round(found.colors).ravel().tolist())
    return next((v for v in range(limits.min, limits.max + 1) if v not in used), 0)


def _memberships(found: Segmentation, path: Path) -> dict[Path, Output]:
    image = found.image
    if isinstance(found, LargeSegmentation) and suffix_of(path) in _TIFFS:
        blocks, place = found.membership_blocks(np.float32, np.nan), image.frame
        return {
            path: array_output(
                path, blocks, _MEMBERSHIPS, has_bands=True, frame=place, nodata=np.nan
            )
        }
    shares = found.memberships_as(np.float32)
    valid = np.asarray(shares.any(axis=-1)) if isinstance(found, LargeSegmentation) else image.valid
    # Only these can declare no data; in any other, a masked pixel belongs to no cluster.
    valid = valid if suffix_of(path).startswith((".png", ".tif")) else None
    placed = partial(masked_output, valid=valid, mark=_MEMBERSHIPS, frame=image.frame)
    if suffix_of(path) not in _ONE_BAND:
        return {path: placed(path, shares, has_bands=True)}
    pictures = np.rint(np.moveaxis(shares, -1, 0) * 255).astype(np.uint8)
    named = {_numbered(path, label): share for label, share in enumerate(pictures, 1)}
    return {each: placed(each, share, has_bands=False) for each, share in named.items()}


def _numbered(path: Path, label: int) -> Path:
    return path.with_stem(f"{path.stem}-{label}")


def _earlier_memberships(path: Path, k: int) -> list[Path]:
    """The pictures of a larger K, which would pass for part of this result."""
    later = (_numbered(path, label) for label in count(k + 1))
    is_split = suffix_of(path) in _ONE_BAND
    return list(takewhile(_is_memberships, later)) if is_split else []


def _write_figure(found: Segmentation, by_k: Sequence[Mapping[str, Any]], path: Path) -> None:
    from sigt_core.reports import canvas, segment_figures

    with _ONE_FIGURE, canvas.styled():
        figure = segment_figures.by_k(by_k) if by_k else segment_figures.side_by_side(found)
        path.write_bytes(canvas.render(figure, suffix_of(path)[1:]))
