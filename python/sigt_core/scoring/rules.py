"""What the user says of how maps are read and scored."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, TypedDict

import numpy as np

from sigt_core.images.axes import ChannelAxis, Shape
from sigt_core.images.frame import Frame
from sigt_core.images.labels import LabelsLike
from sigt_core.kernels.arrays import Array
from sigt_core.scoring.geometry import SpacingLike, as_spacing, geometry_of
from sigt_core.scoring.legend import NO_LEGEND, ClassesLike, Legend
from sigt_core.scoring.stated_legend import read_legend, with_ignored
from sigt_core.support.errors import OptionError, one_of
from sigt_core.support.limits import whole_number
from sigt_core.support.parse import parse_label

if TYPE_CHECKING:
    from sigt_core.scoring.metrics import NamedMetric

MATCHES = ("optimal", "joint", "none", "majority")
OBJECTS = ("labels", "components")
NEEDS_OBJECTS = (
    "must know what an object is: add --objects labels if each has a label of its own, or "
    "--objects components for the connected regions of each class"
)
_MOST_UNNAMED_CLASSES, _MOST_REGIONS = 32, 256
MAY_BE_OBJECTS = (
    f"over {_MOST_UNNAMED_CLASSES} labels are each scored as a class; if they number objects, such "
    "as nuclei, add --objects labels, and if they are classes, name them with --classes"
)
LabelSet = int | str | Iterable[int | str] | None


class LimitOptions(TypedDict, total=False):
    fail_under: float | str | None
    """The worst mean accuracy that passes on any image, in percent."""
    limit: Mapping[str, float] | None
    """By score, the worst mean over the images that passes."""


class PointOptions(LimitOptions, total=False):
    """The keywords of `compare` that suit any reference, even some points."""

    classes: ClassesLike
    mask: LabelsLike | None
    unassigned: LabelSet
    threshold: float | None
    channel_axis: ChannelAxis


class MapOptions(PointOptions, total=False):
    background: LabelSet
    spacing: SpacingLike
    objects: str | None


class ObjectRecord(NamedTuple):
    """What an object is, and how tables and pictures match them. Run folders store it."""

    kind: str
    iou: float = 0.5
    connectivity: int = 3


def may_be_objects(labels: Array, has_gaps: bool = False) -> bool:
    """From a map's sorted labels. One that numbers every pixel from 1 has no background: it divides
    an image into regions, as those of BSDS500 do.
    """
    if len(labels) <= _MOST_UNNAMED_CLASSES:
        return False
    return bool(labels[0] != 1 or has_gaps or len(labels) > _MOST_REGIONS)


def object_record(kind: str | None, metrics: Iterable["NamedMetric"]) -> ObjectRecord | None:
    """As the first score of objects has it. Without a `kind`, such a score is refused."""
    named = next((named for named in metrics if named.metric.needs_objects), None)
    if kind is None:
        if named:
            raise OptionError(f"{named.text} {NEEDS_OBJECTS}")
        return None
    options = {
        name: getattr(named and named.metric, name, None) for name in ("iou", "connectivity")
    }
    return ObjectRecord(kind, **{n: value for n, value in options.items() if value is not None})


@dataclass(slots=True)
class MapRules:
    legend: Legend = NO_LEGEND
    """Which also knows what is ignored."""
    match: str = "optimal"
    unassigned: tuple[int, ...] = ()
    background: tuple[int, ...] = ()
    spacing: tuple[float, ...] | None = None
    threshold: float | None = None
    channel_axis: ChannelAxis = "auto"
    mask: LabelsLike | None = None
    is_match_assumed: bool = True
    background_values: tuple[int | str, ...] = ()
    """As the user gave them, since their labels may depend on the references."""
    objects: str | None = None
    no_object: tuple[int, ...] = (0,)
    ignored_objects: tuple[int, ...] = ()
    """Stored values, if each label is an object: the background's, and those that are left out."""
    shown_objects: ObjectRecord | None = None
    """As the scores of one comparison say."""

    def on_grid(self, grid: Shape, frame: Frame | None) -> "MapRules":
        """As a score keeps them: with a spacing for each of these axes, and without the mask."""
        if self.spacing is None and self.mask is None:
            return self
        spacing = self.spacing and geometry_of(grid, self.spacing, [frame]).spacing
        return replace(self, spacing=spacing, mask=None)


def map_rules(ignore: LabelSet, match: str | None, options: MapOptions) -> MapRules:
    if ignore is None and match is None and not options:
        # The checks would add to a small comparison's time.
        return MapRules()
    threshold = options.get("threshold")
    if threshold is not None and not math.isfinite(threshold):
        raise OptionError(f"the threshold must be a finite number, not {threshold}")
    legend = read_legend(options.get("classes"))
    objects = options.get("objects")
    # Objects, or a legend that says which values make up a class, leave nothing to match.
    is_literal = legend.remaps or objects is not None
    rules = class_rules(legend, ignore, options.get("background"), objects)
    rules.background = legend.labels_of(*rules.background_values)
    rules.match = one_of("match", match or ("none" if is_literal else "optimal"), MATCHES)
    rules.is_match_assumed = match is None and not is_literal
    rules.unassigned = _numbers("unassigned", options.get("unassigned"))
    rules.spacing, rules.threshold = as_spacing(options.get("spacing")), threshold
    rules.channel_axis, rules.mask = options.get("channel_axis", "auto"), options.get("mask")
    return rules


def class_rules(
    legend: Legend, ignore: LabelSet, background: LabelSet, objects: str | None
) -> MapRules:
    """Those that say what is ignored, what is background, and what an object is."""
    ignored, values = label_set("ignore", ignore), label_set("background", background)
    if objects is not None:
        objects, values = one_of("objects", objects, OBJECTS), values or (0,)
    if objects == "labels" and (legend.regions or (legend.names and not legend.remaps)):
        raise OptionError(
            "with --objects labels, a legend must list the labels of each class's objects, and "
            "none twice; for maps of classes, take --objects components"
        )
    if objects == "labels" and not legend.remaps:
        stored = _numbers("background", values), (*_numbers("ignore", ignored), *legend.ignore)
        rules = MapRules(background_values=(0,), objects=objects)
        rules.no_object, rules.ignored_objects = stored
        return rules
    legend = with_ignored(legend, ignored) if ignored else legend
    return MapRules(legend, background_values=values, objects=objects)


def label_set(name: str, labels: LabelSet) -> tuple[int | str, ...]:
    """Numbers, then colours and names."""
    if labels is None:
        return ()
    listed = labels if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
    whole = (int(v) if isinstance(v, float | np.floating) and v % 1 == 0 else v for v in listed)
    values = {
        v if isinstance(v, str) else whole_number(name, v, -(2**63), 2**63 - 1) for v in whole
    }
    return tuple(sorted(values, key=lambda value: (isinstance(value, str), value)))


def _numbers(name: str, labels: LabelSet) -> tuple[int, ...]:
    """As a result stores them."""
    values = label_set(name, labels)
    return tuple(parse_label(v, name) if isinstance(v, str) else v for v in values)
