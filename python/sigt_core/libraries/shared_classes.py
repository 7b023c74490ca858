"""Checks that a label means one class throughout a library, whose images are read one by one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sigt_core.kernels.tables import labels_in
from sigt_core.libraries.image import LibraryImage
from sigt_core.libraries.library import Source
from sigt_core.scoring.legend import Coding, Contents, Legend
from sigt_core.scoring.legend_rules import numbers_vary, with_references
from sigt_core.scoring.metrics import NamedMetric
from sigt_core.support.errors import LegendError


def with_shared_classes(
    sources: Sequence[Source], legend: Legend, metrics: Sequence[NamedMetric]
) -> dict[Source, Source]:
    """For each source, one that refuses to load if the references so far disagree."""
    maps: dict[Contents, None] = {}

    def load(place: int, source: Source, name: str) -> LibraryImage:
        entry = source.loader(name)
        if (truth := entry.truth) and not (entry.scene or entry.sample):
            labels = (labels_in(array, truth.map.valid) for array in truth.arrays)
            contents = truth.legend.references or (Contents.of(truth.map, n) for n in labels)
            for reference in contents:
                scored = tuple(v for v in reference.values if v not in truth.legend.ignore)
                maps[reference._replace(values=scored)] = None
        # A check goes through all the maps, so a long library has ever fewer.
        if place.bit_count() == 1 or place == len(sources):
            _check(legend, tuple(maps), metrics)
        return entry

    return {
        source: replace(source, loader=partial(load, place, source))
        for place, source in enumerate(sources, 1)
    }


def _check(stated: Legend, maps: tuple[Contents, ...], metrics: Sequence[NamedMetric]) -> None:
    if stated.remaps or stated.reference.as_colours:
        return
    legend = with_references(stated, maps)
    if legend.reference.by_value.get(1) == 255:
        cause = "some of the references have one bit, and so hold 1 where others hold 255"
        raise legend.refusal(cause, with_results=False)
    if legend.reference.as_colours and any(contents.palette for contents in maps):
        colours = Legend(reference=Coding(as_colours=True), references=maps)
        cause = "the references' palettes do not give each colour one label"
        raise colours.refusal(cause, with_results=False)
    masks = (c for c in maps if stated.names and not c.names and {*c.values} - {0} in ({1}, {255}))
    is_by_name = any(named.class_name for named in metrics)
    if is_by_name and any(with_references(stated, (mask,)).names != stated.names for mask in masks):
        # A run records its classes' labels before it reads any reference.
        raise legend.refusal("the legend's numbers are not the masks' own", with_results=False)
    is_by_number = any(named.label is not None and not named.class_name for named in metrics)
    if is_by_number and numbers_vary(maps) and not stated.names:
        raise LegendError(
            "the references give one segment different numbers; list the segments' names in "
            "--classes, with a line such as `1,liver` for each"
        )
