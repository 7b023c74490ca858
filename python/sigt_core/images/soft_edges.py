"""Maps that were drawn or resized with antialiasing, so that blends lie along their borders."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from sigt_core.images.labels import LabelMap
from sigt_core.images.thematic import thematic_levels
from sigt_core.kernels.arrays import Array, Mask
from sigt_core.kernels.tables import labels_in

_FEWEST_BLENDS, _MOST_CLASSES, _LINES = 3, 64, 128
# The least shares: of pixels that equal the next, of a class's pixels that are surrounded by it,
# and of blends that lie between a lower and a higher neighbour.
_FLAT, _INTERIOR, _SLOPING = 0.6, 0.25, 0.4
# How far a blend looks for the classes that it may belong to.
_REACH = 3


def solid_labels(drawing: LabelMap, labels: Array | None = None) -> list[int] | None:
    """The labels that fill areas, if the others lie only along their borders, as blends would.

    `labels` are its distinct ones, if they are known.
    """
    labels = labels_in(drawing.labels) if labels is None else labels
    if not _are_levels(drawing, labels) or not _has_slopes(values := _tones(drawing)):
        return None
    _, first, codes, counts = np.unique(values, True, True, True)
    codes = codes.reshape(values.shape)
    interior, sloping = _interior_and_sloping(values)
    is_solid = np.bincount(codes[interior], minlength=len(counts)) >= _INTERIOR * counts
    # The far tail of a blur has plateaus too, but few pixels.
    is_solid &= counts * 8 >= counts[~is_solid].sum() / _MOST_CLASSES
    if is_solid.sum() < 2:
        is_solid[[0, -1]] = True
    solid, blends = is_solid.sum(), (~is_solid).sum()
    if blends <= max(solid, _FEWEST_BLENDS - 1) or solid > _MOST_CLASSES:
        return None
    if sloping[~is_solid[codes]].mean() < _SLOPING:
        return None
    return [int(drawing.labels.flat[place]) for place in first[is_solid]]


def remove_antialiasing(drawing: LabelMap, classes: Collection[int]) -> LabelMap:
    """Gives each other value to the one of these labels nearby that it is most like."""
    from scipy.ndimage import maximum_filter

    values, is_blend = _tones(drawing), ~np.isin(drawing.labels, list(classes))
    classes = [label for label in labels_in(drawing.labels).tolist() if label in classes]
    if not (classes and is_blend.any()):
        return drawing

    def bands(levels: Array) -> Array:
        parts = levels[..., None] >> [16, 8, 0] & 255 if drawing.is_colours else levels[..., None]
        return np.asarray(parts, np.float64)

    blends, gaps, is_far = bands(values[is_blend]), [], []
    for label in classes:
        gaps.append(np.square(blends - bands(np.asarray(label))).sum(axis=-1))
        is_far.append(~maximum_filter(drawing.labels == label, 2 * _REACH + 1)[is_blend])
    # With fewer than two classes near, as in a wide blur or a thin stroke, any may be meant.
    is_excluded = np.array(is_far) & (len(classes) - np.sum(is_far, axis=0) > 1)
    labels = drawing.labels.copy()
    labels[is_blend] = np.array(classes)[np.where(is_excluded, np.inf, gaps).argmin(axis=0)]
    note = "its soft edges were given to the classes beside them"
    return replace(drawing, labels=labels, fractions=None, notes=(*drawing.notes, note))


def _tones(drawing: LabelMap) -> Array:
    return drawing.labels if drawing.fractions is None else drawing.fractions


def _are_levels(drawing: LabelMap, labels: Array) -> bool:
    """By the rising distinct `labels` alone. Numbered classes and indices are never blends."""
    if len(labels) < 2 + _FEWEST_BLENDS or drawing.palette is not None or drawing.labels.ndim < 2:
        return False
    is_high = labels[-1] >= 255 or labels[-1] > max(len(labels), _MOST_CLASSES)
    return bool(is_high) and not np.array_equal(labels, thematic_levels(len(labels))[1:])


def _has_slopes(values: Array) -> bool:
    """A look at some lines, which spares most maps the full test."""
    lines = values.reshape(
        -1, max(values.shape[-2:]) if 1 in values.shape[-2:] else values.shape[-1]
    )
    lines = lines[:: 1 + len(lines) // _LINES]
    rises, falls = lines[:, 1:] > lines[:, :-1], lines[:, 1:] < lines[:, :-1]
    slopes = np.count_nonzero(rises[:, 1:] & rises[:, :-1] | falls[:, 1:] & falls[:, :-1])
    steps = np.count_nonzero(rises | falls)
    return bool(steps <= (1 - _FLAT) * rises.size and 16 * slopes >= steps)


def _interior_and_sloping(values: Array) -> tuple[Mask, Mask]:
    interior, sloping = np.ones(values.shape, bool), np.zeros(values.shape, bool)
    for axis in range(values.ndim):
        line, inner, slope = (np.moveaxis(array, axis, 0) for array in (values, interior, sloping))
        rises, falls = line[1:] > line[:-1], line[1:] < line[:-1]
        inner[1:] &= ~(rises | falls)
        inner[:-1] &= ~(rises | falls)
        slope[1:-1] |= rises[1:] & rises[:-1] | falls[1:] & falls[:-1]
    return interior, sloping
