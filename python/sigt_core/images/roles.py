"""What it takes for a label map to serve as a reference, a mask or a result."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sigt_core.images.axes import ChannelAxis, Shape
from sigt_core.images.frame import Frame
from sigt_core.images.labels import LabelMap, LabelsLike, as_labels, widened
from sigt_core.images.raster import Raster, intersect_masks
from sigt_core.images.regrid import on_lattice
from sigt_core.images.soft_edges import remove_antialiasing, solid_labels
from sigt_core.images.thematic import thematic_levels
from sigt_core.images.windows import Held, Windows
from sigt_core.kernels.arrays import Array, Mask, look_up
from sigt_core.kernels.tables import Table
from sigt_core.support.errors import DataError, about

NO_LABEL = -(2**31)
"""Stands in a result for a pixel to which it gives no class."""
MOST_FRACTIONS = 256
"""A reference with more distinct fractions than this holds probabilities."""
# More levels than the first, that reach past the second, may be probabilities in whole numbers.
_FEW_LEVELS, _LOW_LEVEL = 8, 64
_MAPS = (np.ndarray, LabelMap, Raster, Windows, str, os.PathLike)


def as_references(
    source: LabelsLike | Sequence[LabelsLike],
    ignore: tuple[int, ...],
    grid: Shape | None = None,
    channel_axis: ChannelAxis = "auto",
) -> LabelMap:
    """As `as_labels`; a list of files or of arrays is several references."""
    if not (isinstance(source, list | tuple) and source and _is_map(source[0])):
        return _with_ground(as_labels(source, grid, channel_axis), ignore)  # type: ignore[arg-type]
    first, *rest = (_with_ground(as_labels(other, grid, channel_axis), ignore) for other in source)
    for other in rest:
        with about(f"{first._named('the reference')} and {other._named('another')}"):
            first = widened(first, other.shape, other.frame)
    valid, others = first.valid, list(first.others)
    for other in rest:
        other = other._on_grid("the reference", first.shape, first.frame, "the first")
        valid = intersect_masks(valid, other.valid)
        others += [other.labels, *other.others]
    return replace(first, valid=valid, others=tuple(others))


def _is_map(item: object) -> bool:
    return isinstance(item, _MAPS) or hasattr(item, "getbands")


def _with_ground(label_map: LabelMap, ignore: tuple[int, ...]) -> LabelMap:
    """Were the ground of a one-class reference left out, no result could claim too much."""
    if (valid := label_map.valid) is None:
        return label_map
    if label_map.is_drawing:
        if not label_map.labels.any():
            # Black ink, or a palette's first colour, must differ from the ground.
            label_map = LabelMap(valid * np.uint8(255), None, label_map.frame, label_map.source)
        notes = ("its transparent ground is the class 0",)
        return replace(label_map, valid=None, is_drawing=True, notes=notes)
    if label_map.source and 0 not in ignore and not label_map.labels[~valid].any():
        classes = label_map.labels[valid]
        if len(classes) and classes.min() == classes.max():
            raise DataError(
                f"{label_map.source}: it holds one class, and declares the rest as no data; add "
                "--ignore 0 to leave the rest out, or save it with 0 as a class to score that too"
            )
    return label_map


def as_mask(source: LabelsLike, grid: Shape, frame: Frame | None) -> Mask:
    """Zero is outside; in a palette that shows black, black is."""
    if isinstance(source, Windows) and source.head.frame and frame:
        source = on_lattice(source, "the mask", grid, frame, "the image")
    label_map = as_labels(source, grid)
    # A mask has no thin classes, so what lies along its borders is antialiasing.
    if solid := solid_labels(label_map):
        label_map = remove_antialiasing(label_map, solid)
    label_map = label_map._on_grid("the mask", grid, frame, "the image")
    inside: Mask = (label_map.labels != 0) | label_map.is_drawing
    if label_map.palette is not None and not label_map.is_drawing:
        coloured = (
            look_up(label_map.labels, np.resize(label_map.palette != 0, 256).view(np.uint8)) != 0
        )
        inside = inside if coloured.all() or not coloured.any() else coloured
    return inside if label_map.valid is None else inside & label_map.valid


def is_plain(head: Raster) -> bool:
    """Whether each value is a label by itself, whatever the rest of the map holds."""
    return head.bands == 1 and head.opacity is None and not head.lossy and not head.others


def windowed_mask(source: LabelsLike, grid: Shape, frame: Frame | None) -> Windows:
    """A large mask stays in its file, if zero is all that is outside. Read it with `inside_of`."""
    if isinstance(source, Windows) and is_plain(source.head):
        palette = source.head.palette
        if palette is None or not palette[0].any():
            return on_lattice(source, "the mask", grid, frame, "the image")
    return Held(Raster(as_mask(source, grid, frame), "grey"))


def inside_of(mask: Raster) -> Mask:
    values = mask.scaled()
    inside: Mask = (values != 0) & np.isfinite(values) if values.dtype.kind == "f" else values != 0
    return inside if (valid := mask.has_data()) is None else inside & valid


def check_not_continuous(label_map: LabelMap, classes: int) -> None:
    """Fractions may name classes, but not more of them than there are."""
    if label_map.fractions is not None and len(levels := np.unique(label_map.fractions)) > max(
        classes, 2
    ):
        raise DataError(
            f"it holds {len(levels):,} values from {levels[0]:.3g} to {levels[-1]:.3g}, which are "
            "probabilities or scores, not labels; cut them at a threshold, as in `p > 0.5` or "
            "`sigt compare --threshold 0.5`"
        )


def check_not_levels(result: LabelMap, table: Table) -> None:
    """Refuses probabilities saved as whole numbers, by their table against a reference."""
    if len(levels := table.columns()) <= _FEW_LEVELS or len(table.rows()) > 2:
        return
    levels = levels[levels != NO_LABEL]
    top, count = int(levels[-1]), int(np.count_nonzero(levels))
    if top <= _LOW_LEVEL or result.palette is not None or result.is_colours or result.names:
        return
    if top in (255, 65535):
        is_labels = count <= _LOW_LEVEL and np.array_equal(
            levels[-count:], thematic_levels(count)[1:]
        )
    else:
        is_labels = (top == count and levels[0] == 1) or _fill_areas(result.labels, top)
    if not is_labels:
        half = 127 if 100 < top <= 255 else top // 2
        raise DataError(
            f"{result.source or 'the result'}: it holds {len(levels):,} levels from {levels[0]} to "
            f"{top} for two classes, as probabilities do; add --threshold {half} or, if they are "
            "clusters, --match optimal"
        )


def _fill_areas(labels: Array, top: int) -> bool:
    """Whether most pixels between the extremes equal the next, as in objects and superpixels."""
    line = labels.reshape(-1)
    is_between = (line != 0) & (line != top)
    repeats = np.count_nonzero((line[1:] == line[:-1]) & is_between[1:])
    return bool(2 * repeats > np.count_nonzero(is_between))


def with_gaps_marked(label_map: LabelMap) -> Array:
    """A result's labels, with `NO_LABEL` where it has no data."""
    if label_map.valid is None:
        return label_map.labels
    wide = np.result_type(label_map.labels, np.int32).type
    return np.where(label_map.valid, label_map.labels, wide(NO_LABEL))


def gap_labels(labels: Array) -> tuple[int, ...]:
    """Those of a result's rising distinct `labels` that are no cluster.

    A lone -1 is noise, as in scikit-learn; but -1 and 1 together are two signs.
    """
    if labels[0] >= 0:
        return ()
    listed = labels[:4].tolist()
    gaps = (listed.pop(0),) if listed[0] == NO_LABEL else ()
    return (*gaps, -1) if listed[:1] == [-1] and listed != [-1, 1] else gaps
