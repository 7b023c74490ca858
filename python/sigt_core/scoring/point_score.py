"""A map against labelled points: its accuracy, each class's, and the classes' areas."""

import warnings
from dataclasses import dataclass, replace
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
from sigt_core.scoring.sample_points import SamplePoints, read_points
from sigt_core.scoring.scorer import MATCHES, LabelSet, label_set
from sigt_core.scoring.survey import Survey, survey, survey_windows
from sigt_core.scoring.windowed import is_plain
from sigt_core.support.errors import DataError, OptionError, SigtWarning, one_of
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
    """Each has a `label`, a `name`, its `points`, and four estimates with a `value` and a `ci`.

    Those are `users_accuracy`, `producers_accuracy` and `share`, in percent, and `area`.
    """

    def scalars(self) -> dict[str, Any]:
        """What `--json` prints."""
        return msgspec.to_builtins(self)  # type: ignore[no-any-return]


def usable(points: SamplePoints, inside: Mask, ignore: tuple[int, ...]) -> Mask:
    """Which points count, given for each whether it is `inside` the mask."""
    kept = ~np.isin(points.classes, ignore)
    if masked := np.count_nonzero(kept & ~inside):
        message = f"{points.source}: {masked} point(s) lie on masked pixels, and are not used"
        warnings.warn(message, SigtWarning, stacklevel=1)
        kept &= inside
    return kept


def check_match(points: SamplePoints, match: str) -> None:
    if match == "majority" or (match == "none" and points.names):
        rule = "take --match optimal or, if their classes are numbers, --match none"
        raise OptionError(f"{points.source}: points {rule}")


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
    match: str = "optimal",
    *,
    stratified: bool = False,
    mask: LabelsLike | None = None,
    unassigned: LabelSet = None,
    threshold: float | None = None,
    channel_axis: ChannelAxis = "auto",
) -> PointScore:
    """Estimates a map's accuracy, and its classes' areas, from labelled points.

    Parameters
    ----------
    points : path
        A CSV or GeoJSON file. They are taken for a simple random sample, unless they have the
        columns `stratum` and `weight`.
    result : array_like or path
        The label map.
    ignore : int or sequence of int, optional
        Labels of the reference that are left out of the score.
    match : {"optimal", "none"}, optional
        How clusters meet classes: one to one, or as they are numbered.
    stratified : bool, optional
        Says that the points were drawn from each of the map's classes.
    mask : array_like or path, optional
        Only the pixels where this map is not zero are used.
    unassigned : int or sequence of int, optional
        Labels of the result that mean no class, and so count as wrong.
    threshold : float, optional
        Takes a result of probabilities as 1 above this, and 0 elsewhere.
    channel_axis : int, None or "auto", optional
        The axis of the bands, or `None` for a grey volume. By default the file or the shape tells.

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
    reader, match = Reader(channel_axis=channel_axis), one_of("match", match, MATCHES)
    if isinstance(given := reader.labels(result), Windows) and is_plain(given.head):
        grid, frame = given.grid, given.head.frame
        windows = None if mask is None else windowed_mask(reader.labels(mask), grid, frame)
        listed = read_points(points, grid, frame)
        seen = survey_windows(given, windows, listed.places, threshold)
    else:
        found = as_labels(given, None, channel_axis, threshold)
        valid = None if mask is None else as_mask(mask, found.shape, found.frame)
        listed = read_points(points, found.shape, found.frame)
        seen = survey(found, valid, listed.places)
    listed = listed.only(kept := usable(listed, seen.inside, label_set("ignore", ignore)))
    check_match(listed, match)
    return _score(listed, seen.only(kept), match, label_set("unassigned", unassigned), stratified)


def _score(
    points: SamplePoints, seen: Survey, match: str, unassigned: tuple[int, ...], stratified: bool
) -> PointScore:
    """A point where the map has no data is wrong, but that place is in no area."""
    found, pixels = seen.found, seen.pixels
    is_assigned = ~np.isin(found, (*unassigned, *gap_labels(seen.labels))) & seen.covered
    if stratified:
        points = _by_map_class(points, found, pixels)
    matching, hits, unseen = _hits(points, found, is_assigned, match)

    def percent(chosen: Mask, among: Mask | None = None) -> Any:
        among = np.ones(len(found), bool) if among is None else among
        return (share := share_of(chosen, among, points.strata, points.weights)) and share.times(
            100
        )

    classes = []
    for label in np.unique(points.classes).tolist():
        is_true = points.classes == label
        is_given = is_assigned & np.isin(found, [c for c, own in matching.items() if own == label])
        share = percent(is_true, seen.covered) or percent(is_true)
        area = share.times(seen.area / 100)
        accuracies = percent(is_true, is_given), percent(is_given, is_true)
        name = points.names.get(label, str(label))
        classes.append(ClassEstimates(label, name, int(is_true.sum()), *accuracies, share, area))
    is_renumbered = not points.names and matching.keys() <= set(points.classes.tolist())
    is_renumbered &= any(cluster != own for cluster, own in matching.items())
    literal = percent(is_assigned & (found == points.classes)).value if is_renumbered else None
    accuracy, is_weighted = percent(hits), points.is_stratified
    ci = percent(unseen).ci[0], accuracy.ci[1]
    return PointScore(
        accuracy.value, ci, literal, len(found), is_weighted, matching, seen.unit, classes
    )


def _by_map_class(points: SamplePoints, found: Array, pixels: dict[int, int]) -> SamplePoints:
    if points.is_stratified:
        raise OptionError(f"{points.source}: it has weights of its own; leave --stratified out")
    labels, strata, counts = np.unique(found, return_inverse=True, return_counts=True)
    if lacking := sorted(pixels.keys() ^ set(labels.tolist())):
        cause = f"the map's class {lacking[0]} has no point, or a point has no class on the map"
        raise DataError(f"{points.source}: {cause}, so they are no sample of each class")
    weights = np.array([pixels[label] for label in labels.tolist()]) / counts
    return replace(points, strata=strata, weights=weights[strata])
