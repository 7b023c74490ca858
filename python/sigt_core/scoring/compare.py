"""Scores one label map against its reference: reads both, brings them to one grid, and counts."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sigt_core.images.axes import ChannelAxis, Shape
from sigt_core.images.frame import Frame, placement, preferred_frame
from sigt_core.images.labels import LabelMap, as_labels, is_blank, widened
from sigt_core.images.raster import Raster, intersect_masks
from sigt_core.images.regrid import on_lattice
from sigt_core.images.roles import (
    MOST_FRACTIONS,
    NO_LABEL,
    as_mask,
    as_references,
    check_not_continuous,
    check_not_levels,
    is_plain,
    windowed_mask,
)
from sigt_core.images.soft_edges import solid_labels
from sigt_core.images.windows import Held, Progress, Windows
from sigt_core.kernels.arrays import Mask, native
from sigt_core.kernels.tables import Table
from sigt_core.scoring.ground_truth import (
    GroundTruth,
    check_edges,
    without_blends,
)
from sigt_core.scoring.legend import NO_LEGEND
from sigt_core.scoring.maps import LazyMaps, Maps
from sigt_core.scoring.rules import MapRules, may_be_objects
from sigt_core.scoring.score import Score
from sigt_core.support.errors import DataError, about

# In the adjusted Rand index.
_CLEARLY_BETTER = 0.2


def compare_maps(
    reference: Any, result: Any, rules: MapRules | None = None, progress: Progress | None = None
) -> Score:
    """The maps are arrays, or files that have been opened. Large ones are read by windows."""
    rules, score = rules or MapRules(), None
    if isinstance(reference, Windows) and not rules.objects:
        score = _by_windows(reference, result, rules, progress)
    score = score or _compare_whole(reference, result, rules)
    are_clusters = rules.match != "none" and not rules.is_match_assumed
    if not (are_clusters or rules.legend.states_results):
        check_not_levels(score._pairing.result, score.table)
    if may_be_objects(score.table.rows(), score.left_out > 0) or (
        rules.match == "none" and may_be_objects(score.table.columns())
    ):
        from sigt_core.scoring.instances import with_warning

        score._pairing.reference = with_warning(score._pairing.reference, rules.legend)
    return score


def _by_windows(
    reference: Windows, result: Any, rules: MapRules, progress: Progress | None
) -> Score | None:
    """`None` if the maps must be read whole."""
    from sigt_core.scoring.windowed import WindowedMaps

    load = partial(_whole_maps, reference, result, rules)
    if isinstance(result, Raster) and len(result.grid) == 2:
        result = Held(result)
    if not (isinstance(result, Windows) and is_plain(reference.head) and is_plain(result.head)):
        return None
    grid, frame = reference.grid, reference.head.frame
    placed = on_lattice(result, "the result", grid, frame, f"the reference {reference.head.source}")
    beyond = _beyond(result.grid, result.head.frame, grid, frame)
    if (beyond and rules.background) or rules.legend.has_blends:
        return None
    mask = None if rules.mask is None else windowed_mask(rules.mask, grid, frame)
    maps = WindowedMaps(
        load, grid, rules.legend.ignore, reference, placed, mask, rules.on_grid(grid, frame)
    )
    score = maps.score(progress)
    return score and _with_left_out(score, beyond)


def _whole_maps(reference: Any, result: Any, rules: MapRules) -> Maps | LazyMaps:
    return _compare_whole(reference, result, rules).maps


def _beyond(shape: Shape, frame: Frame | None, grid: Shape, grid_frame: Frame | None) -> int:
    """How many pixels of a result the reference's grid does not cover."""
    place = frame and grid_frame and placement(frame, shape, grid_frame, grid)
    return place.beyond(shape) if place else 0


def _with_left_out(score: Score, beyond: int) -> Score:
    if beyond:
        reference = score._pairing.reference
        note = f"{beyond:,} pixels of the result lie beyond it, and are left out"
        reference = replace(reference, notes=(*reference.notes, note))
        for part in (score, *score.each):
            part.left_out += beyond
            part._pairing.reference = reference
    return score


def _covering(
    reference: LabelMap, shape: Shape, frame: Frame | None, background: tuple[int, ...]
) -> tuple[LabelMap, int]:
    """The reference, widened to the result if it is known what lies around it, and how many of the
    result's pixels it still does not cover.
    """
    if reference.outside is None:
        beyond = _beyond(shape, frame, reference.shape, reference.frame)
        if not (beyond and background):
            return reference, beyond
        note = f"{beyond:,} pixels of the result lie beyond it, where foreground is wrong"
        reference = replace(reference, outside=background[0], notes=(*reference.notes, note))
    return widened(reference, shape, frame), 0


def _on_one_grid(
    reference: LabelMap, result: Any, rules: MapRules
) -> tuple[LabelMap, LabelMap, int]:
    """Both maps, and how many of the result's pixels lie beyond the reference."""
    ignore, axis = rules.legend.ignore, rules.channel_axis
    name, beyond = reference._named("the reference"), 0
    if isinstance(result, Windows) and result.head.frame and reference.frame:
        with about(f"the result {result.head.source} and {name}"):
            reference, beyond = _covering(
                reference, result.grid, result.head.frame, rules.background
            )
        # Only the part that the reference covers is read.
        result = on_lattice(result, "the result", reference.shape, reference.frame, name)
    result = as_labels(result, reference.shape, axis, rules.threshold)
    if result.is_drawing and reference.is_drawing:
        result = as_references(result, ignore)
    if result.frame and reference.frame and not (beyond or is_blank(result)):
        with about(f"{result._named('the result')} and {name}"):
            reference, beyond = _covering(reference, result.shape, result.frame, rules.background)
    is_unplaced = (result.frame or reference.frame) and _may_be_transposed(reference, result)
    result = result._on_grid("the result", reference.shape, reference.frame, name)
    if is_unplaced:
        _check_not_transposed(reference, result)
    if (
        reference.frame
        and (frame := preferred_frame(reference.frame, result.frame)) is not reference.frame
    ):
        reference = replace(reference, frame=frame)
    return reference, result, beyond


def _may_be_transposed(reference: LabelMap, result: LabelMap) -> bool:
    """A scan or a stack beside a map without a place, where either order of the axes would fit."""
    frames = [frame for frame in (reference.frame, result.frame) if frame and not frame.is_map]
    is_placed = len(frames) == 2 and all(frame.affine is not None for frame in frames)
    return bool(frames) and not is_placed and reference.shape == reference.shape[::-1]


def _check_not_transposed(reference: LabelMap, result: LabelMap) -> None:
    """nibabel and pynrrd list an array's axes one way, and ITK and tifffile the other."""
    direct, transposed = (
        Table(reference.labels, native(labels), None).agreement(None, ())[2][0]
        for labels in (result.labels, result.labels.T)
    )
    if transposed > max(direct, 0) + _CLEARLY_BETTER:
        raise DataError(
            f"{result._named('the result')} fits {reference._named('the reference')} far better "
            "with its axes reversed, and the files do not say which is right; transpose one, or "
            "save both in one format"
        )


def _without_padding(truth: GroundTruth, result: LabelMap, stored: LabelMap) -> Mask:
    """Beyond the `stored` reference only foreground counts, or a result could gain by its size."""
    valid = np.ones(truth.map.shape, bool) if truth.valid is None else truth.valid
    covered: Mask = np.zeros_like(valid)
    if not is_blank(stored):
        box = LabelMap(np.ones(stored.shape, np.uint8), frame=stored.frame)
        covered = box._on_grid("it", valid.shape, truth.map.frame, "its surroundings").labels > 0
    if result.outside is not None:
        is_claimed: Mask = result.labels != result.outside
        return valid & (covered | is_claimed)
    inner = replace(truth, valid=valid & covered).compare(result)
    # The reference's own part may hold no background to match.
    meaning = {label: label for label in truth.rules.background} | inner.matching
    background = [cluster for cluster, label in meaning.items() if label in truth.rules.background]
    is_claimed = ~np.isin(inner.maps.result_map(), [*background, NO_LABEL])
    return valid & (covered | is_claimed)


def _compare_whole(reference: Any, result: Any, rules: MapRules) -> Score:
    axis: ChannelAxis = None if rules.channel_axis is None else "auto"
    stored = as_references(reference, rules.legend.ignore, None, axis)
    if rules.objects:
        from sigt_core.scoring import instances

        stored = instances.with_background(stored)
    reference, result, beyond = _on_one_grid(stored, result, rules)
    if rules.objects:
        reference = instances.reference_instances(reference, rules)
        result = instances.result_instances(instances.with_background(result), rules, result.valid)
        if instances.numbers_of(result) and not rules.legend.remaps:
            rules = replace(rules, unassigned=())
    legend, frame = rules.legend, reference.frame or result.frame
    inside = None if rules.mask is None else as_mask(rules.mask, reference.shape, frame)
    valid = intersect_masks(reference.valid, inside)
    truth = GroundTruth(reference, valid, rules.on_grid(reference.shape, frame))
    if legend is not NO_LEGEND or rules.background:
        truth = truth.in_classes()
        if legend.has_blends and result.fractions is None and solid_labels(result):
            result = without_blends(result, legend)
    # A whole result shows the grid from which its reference was cropped.
    is_cropped_alone = stored.outside is not None and result.outside is None
    if reference.shape != stored.shape and not is_cropped_alone:
        truth.valid = _without_padding(truth, result, stored)
    score = truth.compare(result)
    if not (legend.remaps or legend.has_blends):
        # The table's labels clear most references at once.
        check_edges(truth.map, truth.legend, score.table.rows())
    if truth.map.fractions is not None or result.fractions is not None:
        with about(reference.source or "the reference"):
            check_not_continuous(truth.map, MOST_FRACTIONS)
        with about(result.source or "the result"):
            check_not_continuous(result, len(score.table.rows()) + len(legend.ignore))
    return _with_left_out(score, beyond)
