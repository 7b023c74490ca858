"""A map against labelled points: its accuracy, each class's, and the classes' areas."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from sigt_core.images.axes import ChannelAxis
from sigt_core.images.labels import LabelsLike, as_labels
from sigt_core.images.opening import Reader
from sigt_core.images.roles import as_mask, gap_labels, windowed_mask
from sigt_core.images.windows import Windows
from sigt_core.kernels.arrays import Array, Mask
from sigt_core.kernels.tables import labels_in
from sigt_core.scoring.estimates import Estimate, matched, share_of
from sigt_core.scoring.gate import Gate
from sigt_core.scoring.ground_truth import MATCHES, LabelSet, label_set
from sigt_core.scoring.map_gate import MapGate
from sigt_core.scoring.sample_design import weight_points
from sigt_core.scoring.sample_points import SamplePoints, read_points
from sigt_core.scoring.survey import Survey, survey, survey_windows
from sigt_core.scoring.windowed import is_plain
from sigt_core.support.class_names import ClassesLike, class_names
from sigt_core.support.errors import OptionError, SigtWarning, one_of
from sigt_core.support.files import PathLike


@dataclass
class ClassEstimates:
    """Accuracies and the share are in percent."""

    label: int
    name: str
    points: int
    users_accuracy: Estimate | None
    """Of the places that the map gives this class, those that have it."""
    producers_accuracy: Estimate | None
    """Of the places that have this class, those that the map gives it."""
    share: Estimate
    area: Estimate


@dataclass
class PointScore:
    """What `compare_points` returns. Intervals are at 95%, over the sampling of the points."""

    accuracy: float
    """In percent."""
    ci: tuple[float, float]
    """Its interval."""
    accuracy_as_numbered: float | None
    """The accuracy without the matching, if that renumbered labels that are the points' own."""
    points: int
    """The points that were used."""
    is_stratified: bool
    """Whether they were weighted by stratum."""
    matching: dict[int, int]
    """The class of each cluster that has one."""
    area_unit: str
    """"m²" for a projected map, "mm²" or "mm³" for a scan, and otherwise "pixels"."""
    classes: list[ClassEstimates]
    """Each has a `label`, a `name`, its `points`, and four estimates.

    Those are `users_accuracy`, `producers_accuracy` and `share`, in percent, and `area`. An
    estimate has a `value`, a `ci` and a `standard_error`.
    """
    gate: Gate | None = None
    """Whether it `passed`, if `fail_under` or `limit` was given."""

    def scalars(self) -> dict[str, Any]:
        """What `--json` prints."""
        scalars: dict[str, Any] = msgspec.to_builtins(self)
        del scalars["gate"]
        return scalars | ({"gate": self.gate.scalars()} if self.gate else {})


def usable(points: SamplePoints, inside: Mask) -> Mask:
    """Which points count, given for each whether it is `inside` the mask."""
    if masked := np.count_nonzero(~inside):
        message = f"{points.source}: {masked} point(s) lie on masked pixels, and are not used"
        warnings.warn(message, SigtWarning, stacklevel=1)
    return inside


def check_match(points: SamplePoints, match: str) -> None:
    if match == "majority":
        raise OptionError(f"{points.source}: points take --match optimal or --match none")
    if match == "none" and not points.is_numbered:
        raise OptionError(
            f"{points.source}: its classes are names, such as {max(points.names.values())!r}, so "
            "--match none needs --classes, with a line such as `1,water` for each"
        )


def _hits(
    points: SamplePoints, found: Array, is_assigned: Mask, match: str
) -> tuple[dict[int, int], Mask, Mask]:
    """The matching, the points that are right, and those that would be if it had not seen them."""
    if match == "none":
        matching = {label: label for label in np.unique(found[is_assigned]).tolist()}
        return matching, (hits := is_assigned & (found == points.classes)), hits
    matching, unseen = matched(points.classes, found, is_assigned, points.weights)
    given = np.array([matching.get(label, np.nan) for label in found.tolist()])
    return matching, is_assigned & (given == points.classes), unseen


def held_out(points: SamplePoints, labels: Array, unassigned: tuple[int, ...], match: str) -> Mask:
    found = labels[points.places]
    return _hits(
        points, found, ~np.isin(found, (*unassigned, *gap_labels(labels_in(labels)))), match
    )[2]


def compare_points(
    points: PathLike,
    result: LabelsLike,
    ignore: LabelSet = None,
    match: str | None = None,
    *,
    stratified: bool = False,
    assume_random: bool = False,
    classes: ClassesLike = None,
    mask: LabelsLike | None = None,
    unassigned: LabelSet = None,
    threshold: float | None = None,
    channel_axis: ChannelAxis = "auto",
    fail_under: float | str | None = None,
    limit: Mapping[str, float] | None = None,
) -> PointScore:
    """Estimates a map's accuracy, and its classes' areas, from labelled points.

    Parameters
    ----------
    points : path
        A CSV or GeoJSON file. They are a simple random sample, unless they have a column
        `stratum` or `weight`. Points that the map shows to be no such sample are refused.
    result : array_like or path
        The label map.
    ignore : int or sequence of int, optional
        Labels of the reference that are left out of the score.
    match : {"optimal", "none"}, optional
        How clusters meet classes: one to one (the default), or as they are numbered.
    stratified : bool, optional
        Says that the points were drawn from each of the map's classes.
    assume_random : bool, optional
        Says that they are a random sample, with their weights if they have any, so that this is
        not tested.
    classes : path or dict, optional
        The classes' names, by the map's label. Points that have names get these labels.
    mask : array_like or path, optional
        Only the pixels where this map is not zero are used.
    unassigned : int or sequence of int, optional
        Labels of the result that mean no class, and so count as wrong.
    threshold : float, optional
        Takes a result of probabilities as 1 above this, and 0 elsewhere.
    channel_axis : int, None or "auto", optional
        The axis of the bands, or `None` for a grey volume. By default the file or the shape tells.
    fail_under : float, optional
        The worst accuracy that passes the gate, in percent. The verdict is in `PointScore.gate`.
    limit : dict, optional
        The same, as `{"accuracy": 90}`.

    Returns
    -------
    PointScore
        The estimates, with their intervals.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> with open("points.csv", "w") as file:
    ...     for line in ("row,column,class", "0,0,sea", "0,1,sea", "0,2,sea", "0,3,land"):
    ...         print(line, file=file)
    >>> sigt.compare_points("points.csv", [[1, 1, 2, 2]]).accuracy
    75.0
    """
    gate = MapGate(fail_under, limit, is_match_assumed=match is None)
    reader, match = Reader(channel_axis=channel_axis), one_of("match", match or "optimal", MATCHES)
    names = class_names(classes)
    if isinstance(given := reader.labels(result), Windows) and is_plain(given.head):
        grid, frame = given.grid, given.head.frame
        windows = None if mask is None else windowed_mask(reader.labels(mask), grid, frame)
        listed = read_points(points, grid, frame, names)
        seen = survey_windows(given, windows, listed.places, threshold)
    else:
        found = as_labels(given, None, channel_axis, threshold)
        valid = None if mask is None else as_mask(mask, found.shape, found.frame)
        listed = read_points(points, found.shape, found.frame, names)
        seen = survey(found, valid, listed.places)
    check_match(listed, match)
    ignored = label_set("ignore", ignore)
    # Ignored points are part of the sample: without them, their area would go to other classes.
    kept = usable(listed, seen.inside)
    listed, seen = listed.only(kept), seen.only(kept)
    listed = weight_points(listed, seen, stratified=stratified, assume_random=assume_random)
    score = _score(listed, seen, match, ignored, label_set("unassigned", unassigned))
    score.gate = gate.of_points(score.accuracy, score.accuracy_as_numbered)
    return score


def _score(
    points: SamplePoints,
    seen: Survey,
    match: str,
    ignore: tuple[int, ...],
    unassigned: tuple[int, ...],
) -> PointScore:
    """A point where the map has no data is wrong, but that place is in no area."""
    found, scored = seen.found, ~np.isin(points.classes, ignore)
    is_assigned = ~np.isin(found, (*unassigned, *gap_labels(seen.labels))) & seen.covered & scored
    hits, unseen = np.zeros((2, len(found)), bool)
    matching, hits[scored], unseen[scored] = _hits(
        points.only(scored), found[scored], is_assigned[scored], match
    )

    def percent(chosen: Mask, among: Mask = scored) -> Any:
        share = share_of(chosen, among, points.strata, points.weights)
        return share and share.times(100)

    classes = []
    for label in np.unique(points.classes[scored]).tolist():
        is_true = points.classes == label
        is_given = is_assigned & np.isin(found, [c for c, own in matching.items() if own == label])
        share = percent(is_true, seen.covered) or percent(is_true)
        area = share.times(seen.area / 100)
        accuracies = percent(is_true, is_given), percent(is_given, is_true)
        name = points.names.get(label, str(label))
        classes.append(ClassEstimates(label, name, int(is_true.sum()), *accuracies, share, area))
    is_renumbered = points.is_numbered and matching.keys() <= set(points.classes.tolist())
    is_renumbered &= any(cluster != own for cluster, own in matching.items())
    literal = percent(is_assigned & (found == points.classes)).value if is_renumbered else None
    accuracy, is_weighted = percent(hits), points.is_stratified
    ci = percent(unseen).ci[0], accuracy.ci[1]
    return PointScore(
        accuracy.value, ci, literal, int(scored.sum()), is_weighted, matching, seen.unit, classes
    )
