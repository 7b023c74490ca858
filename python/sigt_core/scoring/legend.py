"""What each stored value or colour means, for all the maps of one comparison.

A class goes by its label, which is one of the values by which the references store it.
`stated_legend.py` reads what the user says of that, and `legend_rules.py` fills in the rest.
"""

import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sigt_core.images.labels import LabelMap
from sigt_core.images.roles import NO_LABEL
from sigt_core.kernels.arrays import Array, look_up
from sigt_core.kernels.tables import labels_in
from sigt_core.support.errors import LegendError, OptionError, unknown
from sigt_core.support.files import PathLike

ClassesLike = PathLike | Mapping[Any, Any] | list[str] | None
GREY = 0x010101
"""Times a grey level, its colour."""
WHITE = 255 * GREY
UNLISTED = NO_LABEL + 1
"""The label of a reference's value that a legend should have listed."""
UNSTORED = NO_LABEL + 2
"""A label that no stored value has by itself."""
_MOST_ROWS_TO_EDIT = 40


def colour_text(colour: int) -> str:
    return f"#{colour:06x}"


def colour_titles(names: Mapping[int, str], labels: Iterable[int]) -> dict[int, str]:
    """For labels that are colours: any name, and then the colour."""
    return {n: f"{names.get(n, '')} {colour_text(n)}".strip() for n in labels}


def colour_of(value: int | str) -> int | None:
    """Of `#rrggbb`, or of a number among colours, where a grey level is that grey."""
    if isinstance(value, int):
        return value * GREY if 0 <= value < 256 else value
    return int(value[1:], 16) if re.fullmatch(r"#[0-9a-fA-F]{6}", value) else None


@lru_cache(8)
def _shared(palette: tuple[int, ...]) -> tuple[int, ...]:
    """One copy for all the files that have it."""
    return palette


class Contents(NamedTuple):
    """All that a legend needs to know of one map."""

    values: tuple[int, ...]
    """The distinct ones, rising."""
    is_colours: bool = False
    palette: tuple[int, ...] = ()
    channels: int = 0
    names: tuple[tuple[int, str], ...] = ()
    """Those of its segments, if no two are the same."""
    is_one_bit: bool = False

    @classmethod
    def of(cls, labels: LabelMap, values: Array, unassigned: Iterable[int] = ()) -> "Contents":
        gaps = {NO_LABEL, *unassigned}
        listed = tuple(value for value in values.tolist() if value not in gaps)
        palette = () if labels.palette is None else _shared(tuple(labels.palette.tolist()))
        names = tuple(labels.names.items())
        if names and len({name.casefold() for _, name in names}) < len(names):
            names = ()
        return cls(listed, labels.is_colours, palette, labels.channels, names, labels.is_one_bit)

    def colour(self, value: int) -> int:
        """In which the value is shown."""
        if self.palette:
            return self.palette[min(value, len(self.palette) - 1)]
        return value if self.is_colours or not 0 <= value < 256 else value * GREY


@dataclass(frozen=True)
class Coding:
    """How the references, or one method's results, store the classes."""

    by_value: dict[int, int] = field(default_factory=dict)
    by_colour: dict[int, int] = field(default_factory=dict)
    by_name: dict[str, int] = field(default_factory=dict)
    """In folded case."""
    as_colours: bool = False
    """Whether a palette's index or a grey level stands for its colour."""
    rest: int | None = None
    """The label of whatever is not listed; `None` if that stands for itself."""

    @property
    def is_identity(self) -> bool:
        return not (self.by_value or self.by_name or self.as_colours) and self.rest is None

    @property
    def has_colours(self) -> bool:
        """Black alone goes without saying."""
        return bool(self.by_colour.keys() - {0})

    def labels(self, contents: Contents) -> dict[int, int]:
        """The label of each of a map's values."""
        if self.is_identity and not self.by_colour:
            return dict(zip(contents.values, contents.values, strict=True))
        names = {value: name.casefold() for value, name in contents.names}
        return {value: self._label(value, names.get(value), contents) for value in contents.values}

    def _label(self, value: int, name: str | None, contents: Contents) -> int:
        if name in self.by_name:
            return self.by_name[name]
        is_listed = value in self.by_value and not contents.is_colours
        if contents.is_colours or (self.as_colours and (contents.palette or not is_listed)):
            colour = contents.colour(value)
            if colour in self.by_colour:
                return self.by_colour[colour]
            if not is_listed and self.rest is None and colour in self.by_value.values():
                # As its own label, black would be taken for the class that has the number 0.
                return UNLISTED
            value = value if is_listed else colour
        if is_listed:
            return self.by_value[value]
        return value if self.rest is None else self.rest


@dataclass(frozen=True, eq=False)
class Legend:
    names: dict[int, str] = field(default_factory=dict)
    """By label."""
    reference: Coding = field(default_factory=Coding)
    result: Coding = field(default_factory=Coding)
    colours: dict[int, str] = field(default_factory=dict)
    """In which a table of labels paints the classes."""
    ignore: tuple[int, ...] = ()
    """The labels whose pixels are left out."""
    regions: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """If classes share values: by class, the labels of the parts that it is made of."""
    ignored_values: tuple[int | str, ...] = ()
    """The numbers and colours that are to be ignored, whose labels depend on the references."""
    remaps: bool = False
    """Whether the user's legend does more than name and ignore, and so says what results mean."""
    states_results: bool = False
    """Whether it lists the results' own values."""
    has_blends: bool = False
    """Whether the values that it does not list are the blends of antialiased edges."""
    references: tuple[Contents, ...] = ()
    results: tuple[Contents, ...] = ()
    """The maps that it has been completed for."""
    is_colours: bool = False
    """Whether the labels are colours."""
    pairs_levels: bool = False
    """Whether one side's numbers stand for the other's grey levels."""
    problem: str | None = None
    """Why the results' values cannot be taken for classes without asking."""

    @property
    def titles(self) -> dict[int, str]:
        """For `class_text`: a class whose label is a colour is printed with that colour."""
        if not self.is_colours:
            return self.names
        labels = {*self.stored_as(self.reference, self.references)}
        labels |= {*self.stored_as(self.result, self.results)}
        return colour_titles(self.names, sorted(labels))

    def may_change(self, reference: LabelMap, background: Iterable[int | str] = ()) -> bool:
        """Whether its values may differ from their labels, which takes a pass to find out."""
        coding = self.reference
        if self.remaps or self.has_blends or self.references or coding.as_colours:
            return True
        if reference.is_colours or coding.has_colours:
            return True
        if any(isinstance(value, str) for value in (*self.ignored_values, *background)):
            return True
        return bool(reference.names and coding.by_name)

    def names_classes(self, meant: Set[int], classes: Set[int]) -> bool:
        """Whether results with these labels seem to give those classes, rather than clusters."""
        # 1..K beside grey levels is what any clusterer gives.
        if self.problem or (self.pairs_levels and 0 not in classes):
            return False
        if meant <= classes | self.names.keys() or classes - set(self.ignore) <= meant:
            return True
        # Clusters that are counted from another start than the classes also have a label too many.
        return min(meant) == min(classes) and len(meant & classes) > 1

    def label_named(self, name: str) -> int | None:
        folded = " ".join(name.split()).casefold()
        return next((n for n, known in self.names.items() if known.casefold() == folded), None)

    def labels_of(self, *values: int | str) -> tuple[int, ...]:
        """Of the numbers, colours and names that an option gives."""
        return tuple(sorted({label for value in values for label in self._labels_of(value)}))

    def _labels_of(self, value: int | str) -> set[int]:
        coding, colour = self.reference, colour_of(value)
        if colour is None:
            if (label := self.label_named(str(value))) is None:
                cause = unknown("class", str(value), self.names.values())
                remedy = f"give a whole number, #rrggbb or a name from --classes, not {value!r}"
                raise OptionError(cause if self.names else remedy)
            return {label}
        if isinstance(value, int):
            if value in coding.by_value:
                return {value if value in self.names else coding.by_value[value]}
            if not self.is_colours and not any(c.is_colours for c in self.references):
                return {value if value in self.names else coding.by_colour.get(value, value)}
            if shown := {
                c.colour(value) for c in self.references if c.palette and value in c.values
            }:
                if len(shown) > 1:
                    raise OptionError(f"the palettes give {value} several colours; write #rrggbb")
                (colour,) = shown
        if colour in coding.by_colour or self.is_colours or not self.references:
            return {coding.by_colour.get(colour, colour)}
        return {
            label
            for contents in self.references
            for stored, label in coding.labels(contents).items()
            if contents.colour(stored) == colour
        } or {UNSTORED}

    def stored_as(self, coding: Coding, maps: tuple[Contents, ...]) -> dict[int, list[int | str]]:
        """By label, the values or colours that stand for it in these maps."""
        stored: dict[int, dict[int | str, None]] = {}
        has_colours = any(contents.is_colours for contents in maps)
        for contents in maps:
            is_coloured = contents.is_colours or (
                coding.as_colours and (has_colours or contents.palette)
            )
            for value, label in coding.labels(contents).items():
                shown = colour_text(contents.colour(value)) if is_coloured else value
                stored.setdefault(label, {})[shown] = None
        return {label: list(values) for label, values in stored.items()}

    def refusal(self, cause: str, *, with_results: bool = True) -> LegendError:
        """Asks for a legend, and shows this one as a start."""
        sides = [self.stored_as(self.reference, self.references)]
        if with_results:
            sides.append(self.stored_as(self.result, self.results))
        lines = ["name,reference,result" if with_results else "name,reference"]
        for place, label in enumerate(sorted({label for side in sides for label in side})):
            name = "ignore" if label in self.ignore else self.names.get(label, f"class {place}")
            cells = (" ".join(map(str, side.get(label, ()))) for side in sides)
            lines.append(",".join([name.replace(",", " "), *cells]))
        return ask_for_legend(lines, cause)


def ask_for_legend(lines: list[str], cause: str) -> LegendError:
    """An error is one line, so the legend is also a note, with a line for each row."""
    if len(lines) > _MOST_ROWS_TO_EDIT:
        lines = [*lines[:_MOST_ROWS_TO_EDIT], "..."]
    error = LegendError(
        f"{cause}; edit this legend, save it with a line for each row, and give it to --classes: "
        + " / ".join(lines)
    )
    error.add_note("\n".join(lines))
    return error


def relabel(labels: Array, changes: Mapping[int, int]) -> Array:
    """With these values replaced; the array itself if none changes."""
    if all(old == new for old, new in changes.items()):
        return labels
    low, high = min(changes.values()), max(changes.values())
    if labels.dtype in ("u1", "u2"):
        size = 2 ** (8 * labels.itemsize)
        is_narrow = low >= 0 and high < 2**16
        kind = np.min_scalar_type(max(high, size - 1)) if is_narrow else np.dtype(np.int64)
        table = np.arange(size, dtype=kind)
        known = {old: new for old, new in changes.items() if 0 <= old < size}
        table[list(known)] = list(known.values())
        return look_up(labels, table) if is_narrow else table.take(labels)
    values = labels_in(labels)
    table = np.array([changes.get(value, value) for value in values.tolist()])
    if table.min() >= 0 and table.max() < 2**32:
        table = table.astype(np.min_scalar_type(table.max()))
    return table.take(np.searchsorted(values, labels))


NO_LEGEND = Legend()
