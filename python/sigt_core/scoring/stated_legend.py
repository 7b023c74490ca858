"""The legend that the user states with `--classes`."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from sigt_core.images.roles import NO_LABEL
from sigt_core.scoring.legend import (
    NO_LEGEND,
    UNLISTED,
    UNSTORED,
    ClassesLike,
    Coding,
    Legend,
    colour_of,
)
from sigt_core.support.errors import DataError

if TYPE_CHECKING:
    from sigt_core.scoring.legend_record import LegendRow
    from sigt_core.support.class_files import ClassEntry, Value

_IGNORE, _BLEND, _REST = "ignore", "blend", "*"


def read_legend(classes: ClassesLike) -> Legend:
    if classes is None:
        return NO_LEGEND
    from sigt_core.support.class_files import read_classes

    listed = read_classes(classes)
    entries = [e for e in listed if (e.name.casefold(), e.reference) != (_BLEND, (_REST,))]
    has_blends = len(entries) < len(listed)
    ignored = [entry for entry in entries if entry.name.casefold() == _IGNORE]
    entries = _joined(entry for entry in entries if entry not in ignored)
    _check_repeats(entries, ignored)
    labels = _labels(entries)
    by_label = dict(zip(labels, entries, strict=True))
    references = _classes_by_value({label: e.reference for label, e in by_label.items()})
    results = _classes_by_value({label: e.result for label, e in by_label.items()})
    states_results = any(entry.result for entry in (*entries, *ignored))
    has_regions = any(len(shared) > 1 for shared in (*references.values(), *results.values()))

    # Values that are in the same classes become one part. Without regions, a part is a class.
    spare = itertools.count(_first_spare(listed, labels))
    parts: dict[tuple[int, ...], int] = {(label,): label for label in labels}
    for shared in (*references.values(), *results.values()):
        if shared not in parts:
            parts[shared] = next(spare)
    reference = {value: parts[shared] for value, shared in references.items()}
    result = {value: parts[shared] for value, shared in results.items()}
    ignore = []
    for value in (value for entry in ignored for value in entry.reference):
        is_free = value != _REST and _number(value) not in labels
        reference[value] = _number(value) if is_free else next(spare)
        ignore.append(reference[value])
    result |= {value: NO_LABEL for entry in ignored for value in entry.result}
    if has_regions:
        reference.setdefault(_REST, next(spare))
        result.setdefault(_REST, reference[_REST])
    elif states_results:
        # The two sides' numbers mean different things, so only 0 can go without saying.
        if 0 not in reference and 0 not in labels and _REST not in reference:
            reference[0] = 0
        if reference.get(0) == 0 and 0 not in (*labels, *ignore) and _REST not in result:
            result.setdefault(0, 0)
        reference.setdefault(_REST, UNLISTED)
        result.setdefault(_REST, NO_LABEL)

    merges = any(len(entry.reference) > 1 or _REST in entry.reference for entry in entries)
    # A segment's name cannot say in which other regions it lies.
    named = {} if has_regions else by_label
    painted = by_label | {reference[e.reference[0]]: e for e in ignored if e.reference}
    colours = {label: entry.colour for label, entry in painted.items() if entry.colour}
    coding = _coding(reference, named, {} if has_regions else colours)
    return Legend(
        {label: entry.name for label, entry in by_label.items()},
        coding,
        _coding(result, named, {n: c for n, c in colours.items() if n in named})
        if states_results
        else coding,
        {label: entry.colour for label, entry in by_label.items() if entry.colour},
        tuple(sorted(set(ignore))),
        {
            label: tuple(part for shared, part in parts.items() if label in shared)
            for label in (labels if has_regions else ())
        },
        remaps=states_results or has_regions or merges,
        states_results=states_results,
        has_blends=has_blends,
    )


@lru_cache(32)
def with_ignored(legend: Legend, values: tuple[int | str, ...]) -> Legend:
    """Also leaves out these classes or values of the references, but not others of their class."""
    for value in values:
        coding, colour = legend.reference, colour_of(value)
        labels = legend.labels_of(value)
        is_new_colour = isinstance(value, str) and colour not in coding.by_colour
        if colour is None:
            labels = legend.regions.get(labels[0], labels)
        elif legend.remaps or (is_new_colour and coding.has_colours):
            labels, coding = _set_apart(legend, value, colour)
        else:
            legend = replace(legend, ignored_values=(*legend.ignored_values, value))
            # Without a table, only the references can tell a colour's label.
            labels = () if is_new_colour else labels
        legend = replace(legend, reference=coding, ignore=tuple(sorted({*legend.ignore, *labels})))
    return legend


def _set_apart(legend: Legend, value: int | str, colour: int) -> tuple[tuple[int], Coding]:
    """Gives a value a label that neither a class nor a value that is not listed can have."""
    coding = legend.reference
    used = {*coding.by_value.values(), *coding.by_colour.values(), *legend.result.by_value.values()}
    if isinstance(value, str):
        return (UNSTORED,), replace(coding, by_colour=coding.by_colour | {colour: UNSTORED})
    is_taken = coding.has_colours or value in {*used, *legend.names, coding.rest}
    label = UNSTORED if is_taken else value
    by_colour = coding.by_colour
    if value not in coding.by_value:
        by_colour = by_colour | ({colour: label} if coding.has_colours or value == 0 else {})
    elif list(coding.by_value.values()).count(coding.by_value[value]) == 1:
        return (coding.by_value[value],), coding
    return (label,), replace(coding, by_value=coding.by_value | {value: label}, by_colour=by_colour)


def for_clusters(legend: Legend) -> Legend:
    """For results that are matched with the classes, whatever values the legend lists for them."""
    return replace(legend, result=Coding(), states_results=False) if legend.remaps else legend


def new_names(classes: ClassesLike, stored: list["LegendRow"]) -> dict[int, str]:
    """For a stored run, whose maps are gone, so that a legend can only rename its classes."""
    legend = read_legend(classes)
    labels = {row.label for row in stored if row.name and row.label is not None}
    if legend.remaps and not (labels and labels <= legend.names.keys()):
        raise DataError("a stored run's classes can only be renamed; score it again with --classes")
    return legend.names


def _number(value: "Value") -> int:
    return value if isinstance(value, int) else int(value[1:], 16)


def _first_spare(entries: list["ClassEntry"], labels: Iterable[int]) -> int:
    values = (value for entry in entries for value in entry.reference if isinstance(value, int))
    return max(0, *labels, *values, 0) + 1


def _joined(entries: Iterable["ClassEntry"]) -> list["ClassEntry"]:
    """A class may take several rows of a legend. In a list of labels, a row may only repeat."""
    joined: dict[object, ClassEntry] = {}
    for entry in entries:
        key = entry.name.casefold() if entry.may_share else (entry.name, entry.reference)
        first = joined.get(key, entry)
        reference = tuple(dict.fromkeys(first.reference + entry.reference))
        result = tuple(dict.fromkeys(first.result + entry.result))
        joined[key] = first._replace(reference=reference, result=result)
    return list(joined.values())


def _check_repeats(entries: list["ClassEntry"], ignored: list["ClassEntry"]) -> None:
    for side in ("reference", "result"):
        owners: dict[Value, ClassEntry] = {}
        for entry in (*entries, *ignored):
            for value in getattr(entry, side):
                first = owners.setdefault(value, entry)
                is_copy = (first.reference, first.result) == (entry.reference, entry.result)
                is_region = entry.may_share and not (is_copy or value == _REST or entry in ignored)
                if first is not entry and not (is_region or first in ignored):
                    cause = f"the label {value} is already {first.name!r}"
                    raise DataError(f"{entry.place}: {cause}; name it once")


def _labels(entries: list["ClassEntry"]) -> list[int]:
    """Each class takes the first of its values that no smaller class has taken."""
    labels: dict[int, int] = {}
    taken: set[int] = set()
    order = sorted(range(len(entries)), key=lambda n: len(entries[n].reference) or 2**31)
    for place in order:
        entry = entries[place]
        numbers = (_number(v) for v in entry.reference or entry.result if v != _REST)
        label = next((number for number in numbers if number not in taken), None)
        labels[place] = _first_spare(entries, taken) if label is None else label
        taken.add(labels[place])
    return [labels[place] for place in range(len(entries))]


def _classes_by_value(cells: Mapping[int, Iterable["Value"]]) -> dict["Value", tuple[int, ...]]:
    classes: dict[Value, tuple[int, ...]] = {}
    for label, values in cells.items():
        for value in values:
            classes[value] = (*classes.get(value, ()), label)
    return classes


def _coding(
    labels: Mapping["Value", int], classes: dict[int, "ClassEntry"], colours: dict[int, str]
) -> Coding:
    by_value = {value: label for value, label in labels.items() if isinstance(value, int)}
    listed = {_number(v): n for v, n in labels.items() if isinstance(v, str) and v != _REST}
    # Where a table paints two classes alike, the colour is the first one's.
    painted = {_number(colour): label for label, colour in reversed(colours.items())}
    by_name = {entry.name.casefold(): label for label, entry in classes.items()}
    if len(by_name) < len(classes):
        by_name = {}
    black = {0: by_value[0]} if 0 in by_value and by_value[0] not in colours else {}
    return Coding(by_value, black | painted | listed, by_name, bool(listed), labels.get(_REST))
