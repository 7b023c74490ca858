import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sigt_core.images.axes import ChannelAxis, Shape
from sigt_core.images.frame import Frame, placement, preferred_frame
from sigt_core.images.labels import LabelMap, LabelsLike, as_labels, is_blank, widened
from sigt_core.images.opening import Reader
from sigt_core.images.raster import Raster, intersect_masks
from sigt_core.images.regrid import on_lattice
from sigt_core.images.roles import (
    MOST_FRACTIONS,
    as_mask,
    as_references,
    check_not_continuous,
    check_not_levels,
    windowed_mask,
)
from sigt_core.images.soft_edges import hardened
from sigt_core.images.windows import Held, Progress, Windows
from sigt_core.scoring.geometry import SpacingLike, as_spacing, geometry_of
from sigt_core.scoring.ground_truth import MATCHES, GroundTruth, LabelSet, label_set
from sigt_core.scoring.score import Score
from sigt_core.support.errors import OptionError, about, one_of
from sigt_core.support.files import is_path, is_points

if TYPE_CHECKING:
    from sigt_core.scoring.metrics import MetricsLike

_NO_MAP = LabelMap(np.empty(0, np.uint8))


def compare(
    reference: LabelsLike | Sequence[LabelsLike],
    result: LabelsLike,
    ignore: LabelSet = None,
    match: str | None = None,
    *,
    mask: LabelsLike | None = None,
    unassigned: LabelSet = None,
    threshold: float | None = None,
    channel_axis: ChannelAxis = "auto",
    metric: "MetricsLike | None" = None,
    background: LabelSet = None,
    spacing: SpacingLike = None,
    fail_under: float | str | None = None,
    limit: Mapping[str, float] | None = None,
    progress: Progress | None = None,
) -> Score:
    """Scores a label map against its reference.

    Pixels are left out where the reference has no data, and are wrong where the result has none.
    Large rasters are read by windows.

    Parameters
    ----------
    reference : array_like, path or a list of them
        The true map. With several, the scores are means. A file of points gives what
        `compare_points` does.
    result : array_like or path
        The map to score. If it has a channel for each class, the largest wins.
    ignore : int or sequence of int, optional
        Labels of the reference that are left out of the score.
    match : {"optimal", "none", "majority"}, optional
        How clusters meet classes: one to one (the default); as they are numbered; or many to one,
        learnt on half of the pixels and scored on the other half.
    mask : array_like or path, optional
        Only the pixels where this map is not zero are used.
    unassigned : int or sequence of int, optional
        Labels of the result that mean no class, and so count as wrong.
    threshold : float, optional
        Takes a result of probabilities as 1 above this, and 0 elsewhere.
    channel_axis : int, None or "auto", optional
        The axis of the result's channels, or `None` for a volume.
    metric : str, callable, Metric or a list of them, optional
        Further scores to put in `Score.metrics`.
    background : int or sequence of int, optional
        Classes that means over classes leave out. Their pixels still count.
    spacing : sequence of float, optional
        A pixel's side along each axis, in place of the files' own.
    fail_under : float, optional
        The worst accuracy that passes the gate, in percent. The verdict is in `Score.gate`.
    limit : dict, optional
        By score, the worst value that passes the gate.
    progress : callable, optional
        Is called as `progress(done, total)` as the work goes on.

    Returns
    -------
    Score
        Accuracy and other scores of the whole map, and any other by its name.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> score = sigt.compare([[1, 1, 2, 2]], [[2, 2, 2, 1]])
    >>> score.accuracy, round(score["dice"], 2)
    (75.0, 0.73)
    >>> sigt.compare([[1, 1, 2, 2]], [[2, 2, 2, 1]], match="none").accuracy
    25.0
    """
    if threshold is not None and not math.isfinite(threshold):
        raise OptionError(f"the threshold must be a finite number, not {threshold}")
    if is_points(reference):
        from sigt_core.scoring.point_score import compare_points

        if metric or background is not None or spacing is not None:
            raise OptionError("metric, background and spacing need a whole map as the reference")
        more: Any = {"unassigned": unassigned, "threshold": threshold, "channel_axis": channel_axis}
        more |= {"fail_under": fail_under, "limit": limit}
        return compare_points(str(reference), result, ignore, match, mask=mask, **more)  # type: ignore[return-value]
    gate = None
    if fail_under is not None or limit:
        from sigt_core.scoring.map_gate import MapGate

        gate = MapGate(fail_under, limit, metric, is_match_assumed=match is None)
    labels = label_set("unassigned", unassigned), label_set("background", background)
    ignored, match = label_set("ignore", ignore), one_of("match", match or "optimal", MATCHES)
    rules = GroundTruth(_NO_MAP, None, ignored, match, *labels, as_spacing(spacing))
    if any(map(is_path, (reference, result, mask))):
        reference, result, mask = map(
            Reader(channel_axis=channel_axis).labels, (reference, result, mask)
        )
    whole = partial(_compare_whole, reference, result, mask, rules, threshold, channel_axis)
    score = None
    if isinstance(reference, Windows):
        score = _by_windows(reference, result, mask, rules, threshold, whole, progress)
    score = score or whole()
    if metric is not None:
        from sigt_core.plugins.resolve import label_of

        listed: Any = metric if isinstance(metric, list | tuple) else [metric]
        score.metrics = {label_of(each): score[each] for each in listed}
    if gate:
        score.gate = gate.of_map(score)
    return score


def _by_windows(
    reference: Windows,
    result: Any,
    mask: Any,
    rules: GroundTruth,
    threshold: float | None,
    whole: Callable[[], Score],
    progress: Progress | None,
) -> Score | None:
    """`None` if the maps must be read whole."""
    from sigt_core.scoring.windowed import WindowedMaps, is_plain

    if isinstance(result, Raster) and len(result.grid) == 2:
        result = Held(result)
    if not (isinstance(result, Windows) and is_plain(reference.head) and is_plain(result.head)):
        return None
    grid, frame = reference.grid, reference.head.frame
    placed = on_lattice(result, "the result", grid, frame, f"the reference {reference.head.source}")
    if (beyond := _beyond(result.grid, result.head.frame, grid, frame)) and rules.background:
        return None
    inside = None if mask is None else windowed_mask(mask, grid, frame)
    rules = replace(rules, spacing=_spacing(rules, grid, frame))
    maps = WindowedMaps(reference, placed, inside, rules, threshold, whole)
    score = maps.score(progress)
    # It may have turned to the whole maps, which are counted already.
    return _with_left_out(score, beyond) if isinstance(score.maps, WindowedMaps) else score


def _spacing(rules: GroundTruth, grid: Shape, *frames: Frame | None) -> tuple[float, ...] | None:
    return rules.spacing and geometry_of(grid, rules.spacing, frames).spacing


def _beyond(shape: Shape, own: Frame | None, grid: Shape, frame: Frame | None) -> int:
    """How many pixels of a result the reference does not cover."""
    place = own and frame and placement(own, shape, frame, grid)
    return place.beyond(shape) if place else 0


def _with_left_out(score: Score, beyond: int) -> Score:
    if beyond:
        truth = score.pairing.truth
        note = f"{beyond:,} pixels of the result lie beyond it, and are left out"
        truth = replace(truth, notes=(*truth.notes, note))
        for each in (score, *score.each):
            each.left_out += beyond
            each.pairing.truth = truth
    return score


def _covering(
    truth: LabelMap, shape: Shape, frame: Frame | None, background: tuple[int, ...]
) -> tuple[LabelMap, int]:
    """The reference, widened to the result if it is known what lies around it, and how many of the
    result's pixels it still does not cover.
    """
    if truth.outside is None:
        beyond = _beyond(shape, frame, truth.shape, truth.frame)
        if not (beyond and background):
            return truth, beyond
        note = f"{beyond:,} pixels of the result lie beyond it, and are scored as background"
        truth = replace(truth, outside=background[0], notes=(*truth.notes, note))
    return widened(truth, shape, frame), 0


def _compare_whole(
    reference: Any,
    result: Any,
    mask: Any,
    rules: GroundTruth,
    threshold: float | None,
    channel_axis: ChannelAxis,
) -> Score:
    ignored = rules.ignore
    truth = as_references(reference, ignored, None, None if channel_axis is None else "auto")
    named, beyond = truth.named("the reference"), 0
    if isinstance(result, Windows) and result.head.frame and truth.frame:
        with about(f"the result {result.head.source} and {named}"):
            truth, beyond = _covering(truth, result.grid, result.head.frame, rules.background)
        # Only the part that the reference covers is read.
        result = on_lattice(result, "the result", truth.shape, truth.frame, named)
    found = as_labels(result, truth.shape, channel_axis, threshold)
    if found.is_drawing and truth.is_drawing:
        found = as_references(found, ignored)
    if found.frame and truth.frame and not (beyond or is_blank(found)):
        with about(f"{found.named('the result')} and {named}"):
            truth, beyond = _covering(truth, found.shape, found.frame, rules.background)
    found = found.on_grid("the result", truth.shape, truth.frame, named)
    if truth.frame and (frame := preferred_frame(truth.frame, found.frame)) is not truth.frame:
        truth = replace(truth, frame=frame)
    inside = None if mask is None else as_mask(mask, truth.shape, truth.frame or found.frame)
    labels = rules.unassigned, rules.background
    valid, sides = (
        intersect_masks(truth.valid, inside),
        _spacing(rules, truth.shape, truth.frame, found.frame),
    )
    scorer = GroundTruth(truth, valid, ignored, rules.match, *labels, sides)
    score = scorer.compare(found)
    # The table lists the reference's labels, which is enough to clear most of suspicion.
    if (hard := hardened(truth, None if truth.others else score.table.rows())) is not truth:
        # Beside a sharp reference, thin clusters along the borders are the result's own doing.
        truth, found = hard, found if found.fractions is not None else hardened(found)
        score = replace(scorer, map=truth).compare(found)
    if truth.fractions is not None or found.fractions is not None:
        with about(truth.source or "the reference"):
            check_not_continuous(truth, MOST_FRACTIONS)
        with about(found.source or "the result"):
            check_not_continuous(found, len(score.table.rows()) + len(ignored))
    if rules.match != "majority":
        check_not_levels(found, score.table)
    return _with_left_out(score, beyond)
