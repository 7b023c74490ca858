"""What the user says of how maps are read and scored."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from sigt_core.images.axes import ChannelAxis, Shape
from sigt_core.images.frame import Frame
from sigt_core.images.labels import LabelsLike
from sigt_core.scoring.geometry import SpacingLike, as_spacing, geometry_of
from sigt_core.scoring.legend import NO_LEGEND, ClassesLike, Legend
from sigt_core.scoring.stated_legend import read_legend, with_ignored
from sigt_core.support.errors import OptionError, one_of
from sigt_core.support.limits import whole_number
from sigt_core.support.parse import parse_label

MATCHES = ("optimal", "joint", "none", "majority")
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
    background = label_set("background", options.get("background"))
    return MapRules(
        legend if ignore is None else with_ignored(legend, label_set("ignore", ignore)),
        # A legend that says which values make up a class leaves nothing to match.
        one_of("match", match or ("none" if legend.remaps else "optimal"), MATCHES),
        _numbers("unassigned", options.get("unassigned")),
        legend.labels_of(*background) if background else (),
        as_spacing(options.get("spacing")),
        threshold,
        options.get("channel_axis", "auto"),
        options.get("mask"),
        match is None and not legend.remaps,
        background,
    )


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
