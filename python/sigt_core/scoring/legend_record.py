"""A legend as it is printed and stored: a change here is a change of the run folder's format."""

from collections.abc import Mapping

from msgspec import Struct

from sigt_core.images.roles import NO_LABEL
from sigt_core.scoring.legend import Coding, Contents, Legend, colour_text
from sigt_core.support.limits import MAX_LISTED_CLASSES

Values = list[int | str]


class LegendRow(Struct):
    label: int | None
    """`None` for what is ignored in the references, and has no class in the results."""
    name: str | None
    colour: str | None
    reference: Values
    results: dict[str, Values]
    """By method, if the results' labels were taken as classes."""

    @property
    def is_obvious(self) -> bool:
        """Whether all the maps store the class as its label."""
        plain: tuple[object, ...] = ([], [self.label], [colour_text(self.label or 0)])
        if self.label is None:
            # To ignore one value says no more than the option that did it.
            plain = ([], self.reference[:1])
        return all(values in plain for values in (self.reference, *self.results.values()))


def legend_rows(legends: Mapping[str, Legend], *, with_results: bool) -> list[LegendRow]:
    """From the legend of each method, which differ only in the results. None, if they are many."""
    legend = next(iter(legends.values()))
    names = {label: name for other in legends.values() for label, name in other.names.items()}
    reference = _by_class(legend, legend.reference, legend.references)
    results = {
        method: _by_class(other, other.result, other.results)
        for method, other in legends.items()
        if with_results or other.states_results
    }
    labels = {label for side in (reference, *results.values()) for label in side}
    if len(labels) > MAX_LISTED_CLASSES:
        return []
    return [
        LegendRow(
            label,
            "ignore" if label is None else names.get(label),
            None if label is None else legend.colours.get(label),
            reference.get(label, []),
            {method: side.get(label, []) for method, side in results.items()},
        )
        for label in sorted(labels, key=lambda label: (label is None, label))
    ]


def _by_class(
    legend: Legend, coding: Coding, maps: tuple[Contents, ...]
) -> dict[int | None, Values]:
    """The values that these maps hold or, without maps, those that the legend lists."""
    maps = maps or (Contents(tuple(coding.by_value)),)
    by_class: dict[int | None, Values] = {}
    for part, values in legend.stored_as(coding, maps).items():
        classes: list[int | None] = [part]
        if part in (NO_LABEL, *legend.ignore):
            classes = [None]
        elif legend.regions:
            classes = [label for label, parts in legend.regions.items() if part in parts]
        for label in classes:
            by_class.setdefault(label, []).extend(values)
    return {
        label: sorted(values, key=lambda v: (isinstance(v, str), v))
        for label, values in by_class.items()
    }
