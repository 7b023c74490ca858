"""The files of `sigt segment`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from sigt_core.clustering.segmentation import Segmentation
from sigt_core.images.formats import side_files, suffix_of
from sigt_core.images.write import check_writable, keeps_place, masked_output
from sigt_core.support.errors import OutputError
from sigt_core.support.files import (
    Output,
    bears_mark,
    bytes_output,
    check_targets,
    result_mark,
    write_files,
)

_ARRAYS = ("labels", "painted", "memberships")
_ONE_BAND = (".png", ".pgm")
_MEMBERSHIPS = result_mark("memberships")


def check_paths(paths: Mapping[str, Path], inputs: Iterable[str | None]) -> None:
    check_targets(paths.values(), inputs)
    for role, path in paths.items():
        if role in _ARRAYS:
            check_writable(path)
        elif role == "figure" and suffix_of(path) not in (".png", ".svg", ".pdf"):
            raise OutputError(f"{path}: a figure's name must end in .png, .svg or .pdf")


def write(
    found: Segmentation,
    summaries: Sequence[Mapping[str, Any]],
    paths: Mapping[str, Path],
    inputs: Iterable[str | None],
    *,
    force: bool,
) -> list[str]:
    """Writes all the files or none, and returns what the user should know about them."""
    outputs, left_over = dict[Path, Output](), list[Path]()
    if path := paths.get("labels"):
        outputs[path] = found.labels_output(path)
    if path := paths.get("painted"):
        image, mark = found.image, result_mark("painted")
        outputs[path] = masked_output(
            path, found.painted, image.valid, mark, has_bands=image.bands > 1, frame=image.frame
        )
    if path := paths.get("memberships"):
        outputs |= _memberships(found, path)
        left_over = _earlier_memberships(path, len(found.centers))
    if path := paths.get("centers"):
        outputs[path] = found.model.output()
    if path := paths.get("figure"):
        outputs[path] = _figure(found, summaries, path)
    check_targets([*outputs, *left_over], inputs)
    write_files(outputs, force=force)
    for path in left_over:
        for file in (path, *side_files(path)):
            file.unlink(missing_ok=True)
    remarks = [f"Wrote {', '.join(map(str, outputs))}"] if outputs else []
    for role, path in paths.items():
        if (frame := found.image.frame) and role in _ARRAYS and not keeps_place(path, frame):
            better = ".nii" if frame.is_scan else ".tif"
            remarks.append(f"{path} cannot say where its pixels lie; {better} can")
    return remarks


def _memberships(found: Segmentation, path: Path) -> dict[Path, Output]:
    shares, image = found.memberships_as(np.float32), found.image
    # Only these can declare no data; in any other, a masked pixel belongs to no cluster.
    valid = image.valid if suffix_of(path).startswith((".png", ".tif")) else None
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
    return list(takewhile(lambda each: bears_mark(each, _MEMBERSHIPS), later)) if is_split else []


def _figure(found: Segmentation, summaries: Sequence[Mapping[str, Any]], path: Path) -> Output:
    from sigt_core.reports import canvas, segment_figures

    with canvas.styled():
        if len(summaries) == 1:
            figure = segment_figures.side_by_side(found)
        else:
            figure = segment_figures.by_k(summaries)
        return bytes_output(canvas.render(figure, suffix_of(path)[1:]), canvas.FIGURE_MARK)
