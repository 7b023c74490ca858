"""The files of `sigt segment`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sigt_core.clustering.segmentation import Segmentation
from sigt_core.images.formats import suffix_of
from sigt_core.images.write import array_writer, check_writable
from sigt_core.support.errors import OutputError
from sigt_core.support.files import Writer, check_targets, text_writer, write_files

_ARRAYS = ("labels", "painted", "memberships")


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
    image, writers = found.image, dict[Path, Writer]()
    placed = partial(array_writer, frame=image.frame)
    nodata = None if image.valid is None else 0
    if path := paths.get("labels"):
        writers[path] = found.labels_writer(path)
    if path := paths.get("painted"):
        painted, clear = found.painted, None
        if image.valid is not None and painted.dtype.kind == "f":
            painted[~image.valid] = clear = np.nan
        elif found.colors.round().any(axis=1).all():
            # Zero can stand for no data only if no cluster is painted with it.
            clear = nodata
        writers[path] = placed(path, painted, has_bands=image.bands > 1, nodata=clear)
    if path := paths.get("memberships"):
        shares = found.memberships_as(np.float32)
        if suffix_of(path) in (".png", ".pgm"):
            for label, share in enumerate(np.moveaxis(shares, -1, 0), 1):
                each = path.with_stem(f"{path.stem}-{label}")
                writers[each] = placed(each, np.rint(share * 255).astype(np.uint8))
        else:
            if is_map := image.valid is not None and suffix_of(path).startswith(".tif"):
                shares[found.labels == 0] = np.nan
            writers[path] = placed(path, shares, has_bands=True, nodata=np.nan if is_map else None)
    if path := paths.get("centers"):
        writers[path] = text_writer(found.model.to_json())
    if path := paths.get("figure"):
        from sigt_core.reports import canvas, segment_figures

        with canvas.styled():
            is_single = len(summaries) == 1
            figure = (
                segment_figures.side_by_side(found)
                if is_single
                else segment_figures.by_k(summaries)
            )
            writers[path] = partial(
                Path.write_bytes, data=canvas.render(figure, suffix_of(path)[1:])
            )
    check_targets(writers, inputs)
    write_files(writers, force=force)
    remarks = [f"Wrote {', '.join(map(str, writers))}"] if writers else []
    for role, path in paths.items():
        if image.frame and role in _ARRAYS and not suffix_of(path).startswith(image.frame.suffix):
            remarks.append(f"{path} cannot say where its pixels lie; {image.frame.suffix} can")
    return remarks
