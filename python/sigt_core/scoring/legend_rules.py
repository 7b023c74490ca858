"""Completes a legend from what the maps hold. The manual states each rule in a line."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache

from sigt_core.scoring.legend import GREY, UNLISTED, WHITE, Coding, Contents, Legend

_PRIMARIES = (0xFF0000, 0x00FF00, 0x0000FF)
# Beside a map that counts its classes, values that reach this high are taken for grey levels.
_MID_GREY = 127
_FEW_CLASSES, _LEAST_STEP = 16, 10
# With more levels than this beyond its classes, a result holds probabilities or objects.
_FEW_LEVELS = 6
_Maps = tuple[Contents, ...]
_TWO_WAYS = "some of the {} hold 0 and 1 and others 0 and 255, which may be one class or two"
_NO_CHANNELS = (
    "the result may have a channel for each region; save it as one map of the reference's values, "
    "or compare each channel with its region"
)


@lru_cache(32)
def with_references(legend: Legend, maps: _Maps) -> Legend:
    """Gives a name or a colour the same label in all the references."""
    coding = stated = legend.reference
    if not legend.remaps:
        names, by_name = _number_names(legend, maps)
        # A table's colours and a palette's need not be the same, and its indices are numbers.
        as_colours = coding.as_colours or _is_painted(maps, coding)
        coding = replace(coding, by_name=by_name, as_colours=as_colours)
        legend = replace(legend, names=names)
    is_painted = coding.as_colours or any(contents.is_colours for contents in maps)
    legend = replace(legend, reference=coding, references=maps)
    _check_kinds(legend, stated, is_painted=is_painted)
    if is_painted:
        legend = _numbers_as_greys(legend)
    elif not legend.remaps:
        legend = _with_one_foreground(legend)
    coding = _with_greys(legend.reference, maps)
    legend = replace(legend, reference=coding)
    labels = _labels(coding, maps)
    if UNLISTED in labels:
        values = legend.stored_as(coding, maps)[UNLISTED]
        # Each gets a row of its own.
        rows = {value: UNLISTED + place for place, value in enumerate(values)}
        colours = {int(v[1:], 16): label for v, label in rows.items() if isinstance(v, str)}
        coding = replace(coding, rest=None, by_colour=coding.by_colour | colours)
        raise replace(legend, reference=coding, result=Coding()).refusal(
            f"the legend does not list {' '.join(map(str, values[:20]))} of the reference (a row "
            "`ignore,*,` leaves out all that it does not list)",
            with_results=False,
        )
    if _has_two_ways(coding, maps, legend) and not legend.remaps:
        merged = replace(legend, reference=Coding({255: 1}))
        raise merged.refusal(_TWO_WAYS.format("references"), with_results=False)
    is_numbered = any(colour != label for colour, label in coding.by_colour.items())
    legend = replace(legend, is_colours=is_painted and not (is_numbered and coding.by_value))
    # What the options ignore had its label before the references were known.
    ignore = {*legend.ignore} - {*legend.ignored_values}
    ignore |= {*legend.labels_of(*legend.ignored_values)}
    return replace(legend, ignore=tuple(sorted(ignore)))


def _check_kinds(legend: Legend, stated: Coding, *, is_painted: bool) -> None:
    """Refuses a legend of numbers for maps of colours, and the reverse."""
    maps = legend.references
    if is_painted and not stated.has_colours and any(0 < n < 255 for n in stated.by_value):
        colours = Legend(reference=Coding(as_colours=True), references=maps)
        cause = "the legend lists numbers, but the reference's classes are colours"
        raise colours.refusal(cause, with_results=False)
    plain = {v for c in maps if not (c.is_colours or c.palette or c.names) for v in c.values}
    numbers = {v for v in plain - stated.by_value.keys() if v * GREY not in stated.by_colour}
    if stated.as_colours and any(0 < n <= len(stated.by_colour) for n in numbers):
        cause = "the legend lists colours, but the reference holds numbers (a table may have a "
        raise Legend(references=maps).refusal(f"{cause}column `label`)", with_results=False)


def _numbers_as_greys(legend: Legend) -> Legend:
    """Among colours, the legend's 255 is white."""
    coding = legend.reference
    if 255 not in coding.by_value or coding.by_value[255] in legend.colours:
        return legend
    if legend.remaps or coding.has_colours:
        by_colour = {WHITE: coding.by_value[255]} | coding.by_colour
        return replace(legend, reference=replace(coding, by_colour=by_colour))
    by_value = {value: label for value, label in coding.by_value.items() if value != 255}
    return _moved(replace(legend, reference=replace(coding, by_value=by_value)), 255, WHITE)


def _with_one_foreground(legend: Legend) -> Legend:
    """In masks, one bit's 1 is white, and a name for 1 or for 255 is a name for the other."""
    coding, maps = legend.reference, legend.references
    if _is_one_white(maps):
        legend = replace(legend, reference=replace(coding, by_value=coding.by_value | {1: 255}))
    stored, named = _labels(legend.reference, maps) - {0}, legend.names.keys() - {0}
    if (named, stored) in (({1}, {255}), ({255}, {1})) and not stored & {*legend.ignore}:
        return legend if coding.has_colours else _moved(legend, *named, *stored)
    return legend


def _moved(legend: Legend, old: int, new: int) -> Legend:
    """With what it says of one label said of another."""
    names = {new if label == old else label: name for label, name in legend.names.items()}
    ignore = tuple(new if label == old else label for label in legend.ignore)
    return replace(legend, names=names, ignore=ignore)


def _is_one_white(maps: _Maps) -> bool:
    """Whether these are masks of 0 and 255, and others of one bit."""
    values = _values(maps)
    return values - {0} == {1, 255} and all(c.is_one_bit for c in maps if 1 in c.values)


@lru_cache(32)
def with_results(legend: Legend, maps: _Maps) -> Legend:
    """Says which class each value of one method's results stands for, if they are classes."""
    legend = replace(legend, results=maps)
    values = _values(maps)
    if legend.remaps:
        numbers, listed = values - {0}, legend.reference.by_value.keys() - {0}
        if not legend.states_results and _are_apart(numbers, listed) and _counts(numbers, listed):
            cause = "the result holds none of the legend's values (clusters need --match optimal)"
            legend = replace(legend, problem=cause)
        if legend.regions and any(c.channels == len(legend.regions) for c in maps):
            legend = replace(legend, problem=_NO_CHANNELS)
        if any(c.is_colours for c in maps) and not legend.result.has_colours:
            cause = "the legend lists numbers, but the result holds colours"
            legend = replace(legend, problem=_NO_CHANNELS if legend.regions else cause)
        return replace(legend, result=_with_greys(legend.result, maps))
    classes = _labels(legend.reference, legend.references)
    if classes <= legend.names.keys() | legend.ignore:
        # The legend knows the classes that these references lack, too.
        classes |= legend.names.keys()
    if not (values and classes):
        return legend
    by_name = legend.reference.by_name
    if any(name.casefold() in by_name for contents in maps for _, name in contents.names):
        return _by_name(legend)

    if any(contents.channels for contents in maps):
        channels = max(contents.channels for contents in maps)
        legend = replace(legend, result=Coding(_of_channels(legend, classes, channels, values)))
    elif _meet_as_colours(legend, classes, values):
        legend = _by_colour(legend, classes)
    elif legend.is_colours:
        legend = _numbers_for_colours(legend, classes, values)
    elif _is_one_white(maps):
        legend = _by_number(legend, classes, values - {1})
        white = legend.result.by_value.get(255, 255)
        legend = replace(legend, result=Coding({1: white, 255: white}))
    else:
        legend = _by_number(legend, classes, values)

    if _has_two_ways(legend.result, maps, legend):
        merged = Coding(dict.fromkeys((1, 255), max(classes) or 1))
        return replace(legend, result=merged, problem=_TWO_WAYS.format("results"))
    if problem := _unlike_masks(legend):
        return replace(legend, problem=problem)
    if numbers_vary(maps) or (numbers_vary(legend.references) and not legend.reference.by_value):
        cause = "the files give one segment different numbers, and the two sides share no name"
        return replace(legend, problem=cause)
    return legend


def _values(maps: _Maps) -> set[int]:
    return {value for contents in maps for value in contents.values}


def _labels(coding: Coding, maps: _Maps) -> set[int]:
    return {label for contents in maps for label in coding.labels(contents).values()}


def _has_two_ways(coding: Coding, maps: _Maps, legend: Legend) -> bool:
    """Masks of 0 and 1 among masks of 0 and 255."""
    kinds = _values(maps)
    is_said = 255 in legend.ignore or {1, 255} <= legend.names.keys() or coding.as_colours
    is_said = is_said or _is_one_white(maps)
    return (
        kinds - {0} == {1, 255} and not is_said and not any({1, 255} <= {*c.values} for c in maps)
    )


def _unlike_masks(legend: Legend) -> str | None:
    """Why two sides of black and one other value cannot be paired as they stand."""
    if legend.reference.has_colours:
        return None
    for one, other in itertools.permutations((legend.references, legend.results)):
        if any(contents.is_colours or contents.palette for contents in other):
            continue
        plain, colours = _values(other), _colours(one)
        if len(colours) != 2 or 0 not in colours:
            continue
        is_by_colour = legend.result.as_colours
        if is_by_colour and plain == {0, 255} and WHITE not in colours:
            return "one side's masks are white, and the other's of another colour"
        is_inverted = any(c.palette and 0 in c.values and c.colour(0) for c in one)
        if is_inverted and not is_by_colour and plain <= {0, 1}:
            return "a palette's black is not its index 0, so either may be the other side's 0"
    return None


# Names


def _number_names(legend: Legend, maps: _Maps) -> tuple[dict[int, str], dict[str, int]]:
    """A segment keeps the number that it first has, unless another has taken it."""
    segments = [segment for contents in maps for segment in contents.names]
    by_name = dict(legend.reference.by_name)
    if not segments:
        return legend.names, by_name
    is_shared = any(name.casefold() in by_name for _, name in segments)
    names = dict(legend.names) if is_shared else {}
    unnamed = {value for c in maps if c.names for value in {*c.values} - dict(c.names).keys()}
    spare = itertools.count(max([*names, *unnamed, *(value for value, _ in segments)]) + 1)
    for value, name in segments:
        if name.casefold() not in by_name:
            label = next(spare) if value in names or value in unnamed else value
            by_name[name.casefold()], names[label] = label, name
    return names | legend.names, by_name


def _by_name(legend: Legend) -> Legend:
    """A name that no reference has is a new class."""
    names, by_name = dict(legend.names), dict(legend.reference.by_name)
    spare = itertools.count(max(_labels(legend.reference, legend.references) | names.keys()) + 1)
    for _, name in (segment for contents in legend.results for segment in contents.names):
        if name.casefold() not in by_name:
            label = legend.label_named(name) or next(spare)
            by_name[name.casefold()], names[label] = label, name
    return replace(legend, names=names, result=Coding(by_name=by_name))


def numbers_vary(maps: _Maps) -> bool:
    segments = {(value, name.casefold()) for contents in maps for value, name in contents.names}
    return len(dict(segments)) < len(segments) or len({n for _, n in segments}) < len(segments)


# Colours


def _is_painted(maps: _Maps, coding: Coding) -> bool:
    """Whether these maps are known by their colours, as some have nothing else."""
    if any(contents.is_colours for contents in maps):
        return not coding.by_value or not coding.has_colours
    return _palettes_differ(maps)


def _palettes_differ(maps: Sequence[Contents]) -> bool:
    """Whether they give one colour different indices."""
    if len({contents.palette for contents in maps if contents.palette}) < 2:
        return False
    indices: dict[int, set[int]] = {}
    for contents in (contents for contents in maps if contents.palette):
        for value in contents.values:
            indices.setdefault(contents.colour(value), set()).add(value)
    # One palette may itself hold a colour twice.
    return any(
        contents.colour(index) != contents.colour(value)
        for contents in maps
        for value in (contents.values if contents.palette else ())
        for index in indices[contents.colour(value)]
    )


def _with_greys(coding: Coding, maps: _Maps) -> Coding:
    """A picture of greys alone is read as grey levels, but its white is still white."""
    greys = {c // GREY: label for c, label in coding.by_colour.items() if c and c % GREY == 0}
    if not (greys and coding.by_value):
        return coding
    plain = {v for c in maps if not (c.is_colours or c.palette) for v in c.values}
    if any(contents.is_colours for contents in maps) or not plain <= coding.by_value.keys():
        return replace(coding, by_value=greys | coding.by_value)
    return coding


def _meet_as_colours(legend: Legend, classes: set[int], values: set[int]) -> bool:
    references, results = legend.references, legend.results
    if _is_painted(results, Coding()):
        return True
    has_palette = any(contents.palette for contents in results)
    if legend.is_colours:
        return has_palette or not _counts(values, classes)
    is_painted = legend.reference.as_colours or any(contents.is_colours for contents in references)
    if _colours(results) <= legend.reference.by_colour.keys():
        # The legend's table knows all of them.
        return (has_palette and is_painted) or not values <= classes
    if is_painted:
        return False
    if has_palette and any(contents.palette for contents in references):
        return _palettes_differ(references + results)
    # Grey levels beside a palette that shows those very greys.
    plain, other = (references, results) if has_palette else (results, references)
    shown = {colour for contents in other for colour in contents.palette}
    return _colours(plain) <= shown and any(_colours(plain) & _colours(other))


def _colours(maps: _Maps) -> set[int]:
    return {contents.colour(value) for contents in maps for value in contents.values}


def _by_colour(legend: Legend, classes: set[int]) -> Legend:
    """A colour that no reference shows is a new class."""
    coding, colours = legend.reference, _colours(legend.results)
    by_colour = {
        contents.colour(value): label
        for contents in legend.references
        for value, label in coding.labels(contents).items()
    }
    by_colour |= coding.by_colour
    new = sorted(colours - by_colour.keys())
    has_colours = legend.is_colours or any(c.palette or c.is_colours for c in legend.references)
    problem = None
    if not has_colours and len(new) == len(colours - {0}) > 0:
        if colours <= {*_PRIMARIES}:
            # Three one-hot channels of 0 and 255.
            channels = _of_channels(legend, classes, 3, {_PRIMARIES.index(c) for c in colours})
            by_colour = {colour: channels.get(n, n) for n, colour in enumerate(_PRIMARIES)}
        elif len(new) == 1 and classes <= {0, 1}:
            by_colour[new[0]] = 1
        else:
            problem = "nothing says which of the result's colours is which class"
    taken = classes | coding.by_value.keys()
    spare = itertools.count(max(taken | colours) + 1)
    for colour in new:
        by_colour.setdefault(colour, next(spare) if colour in taken else colour)
    return replace(legend, result=Coding({}, by_colour, {}, True), problem=problem)


def _numbers_for_colours(legend: Legend, classes: set[int], values: set[int]) -> Legend:
    """Black and one other colour are 0 and 1."""
    colours = sorted(classes - {0, *legend.ignore})
    if values <= {0} or (len(colours) == 1 and values <= {0, 1}):
        return replace(legend, result=Coding(dict(zip([1], colours, strict=False))))
    return replace(legend, problem="nothing says which of the result's numbers is which colour")


# Numbers


def _of_channels(legend: Legend, labels: set[int], count: int, values: set[int]) -> dict[int, int]:
    """Channels are numbered as the classes are, or else follow their order. Where no channel
    claims a pixel, its value is `count`.
    """
    if count in values and labels >= set(range(count + 1)):
        return {value: (value + 1) % (count + 1) for value in values}
    if labels - {*legend.ignore} <= set(range(count)) and labels != set(range(1, count + 1)):
        # An ignored label must not stand in for a class that these references lack.
        return {}
    classes = sorted(labels if len(labels) == count else labels - {*legend.ignore})
    if len(classes) == count and not values <= {*classes}:
        return dict(enumerate([*classes, max(labels) + 1]))
    return {}


def _counts(values: Collection[int], others: Collection[int]) -> bool:
    """Whether they number the classes from 0 or 1, rather than being grey levels."""
    return min(values) >= 0 and max(values) <= max(len({*values} - {0}), len({*others} - {0}))


def _by_number(legend: Legend, classes: set[int], values: set[int]) -> Legend:
    """Beside K evenly spaced grey levels, the number n is the level 255 n / K."""
    numbers = {label for label in classes if label > 0 and label not in legend.ignore}
    greys = values - {0}
    if sorted([*numbers, *greys]) == [255, 65535] and numbers and greys:
        return replace(legend, result=Coding({max(greys): max(numbers)}), pairs_levels=True)
    if _are_apart(numbers, greys) and _counts(numbers, greys):
        # A result may lack a class, or have one too many.
        if by_value := _spaced(greys, max(len(greys), *numbers)) or _spaced(greys, len(greys)):
            return replace(legend, result=Coding(by_value), pairs_levels=True)
        is_unclear = _look_grey(greys) and len(numbers) <= len(greys) <= _FEW_LEVELS + len(numbers)
        brightest = set(sorted(greys)[-len(numbers) :])
        return _unclear(legend, brightest, numbers) if is_unclear else legend

    numbers, greys = values - {0}, classes - {0}
    is_known = greys <= {*legend.ignore} or numbers | greys <= legend.names.keys()
    if is_known or not _are_apart(numbers, greys):
        return legend
    k, is_counted = max(len(greys), *numbers), _counts(numbers, greys)
    spaced, are_all_steps = _spaced(greys, k), bool(_spaced(greys, len(greys)))
    if is_counted and spaced and (k == len(greys) or not are_all_steps):
        by_value = {n: _white(greys) * n // k for n in numbers}
        by_value |= {number: grey for grey, number in spaced.items()}
        return replace(legend, result=Coding(by_value), pairs_levels=True)
    if is_counted and _look_grey(greys):
        return _unclear(legend, numbers, greys)
    is_alike = are_all_steps and len(numbers) == len(greys) and k < _FEW_CLASSES
    return _unclear(legend, set(), greys) if is_alike else legend


def _unclear(legend: Legend, values: set[int], classes: set[int]) -> Legend:
    """With the values and the classes paired in order, for the user to correct."""
    in_order = Coding(dict(zip(sorted(values), sorted(classes), strict=False)))
    cause = "one side has numbers and the other grey levels, which pair up in no one way"
    return replace(legend, result=in_order, pairs_levels=True, problem=cause)


def _are_apart(numbers: Collection[int], greys: Collection[int]) -> bool:
    """Whether all the numbers lie below all the levels, so that none can mean itself."""
    return bool(numbers and greys) and 0 < min(numbers) <= max(numbers) < min(greys)


def _look_grey(values: set[int]) -> bool:
    """Whether they are bright, or rise in wide and equal steps, as classes' numbers seldom do."""
    step = min(values)
    has_steps = len(values) > 1 and values == {step * (n + 1) for n in range(len(values))}
    return _MID_GREY <= max(values) <= 255 or (has_steps and step >= _LEAST_STEP)


def _white(greys: Collection[int]) -> int:
    return 255 if max(greys) <= 255 else 65535


def _spaced(greys: Collection[int], k: int) -> dict[int, int]:
    """The number of each, if they are all among K even steps up to white, rounded either way."""
    white = _white(greys)
    numbers = {grey: round(grey * k / white) for grey in greys}
    is_level = all(n <= k and abs(n * white / k - grey) < 1 for grey, n in numbers.items())
    return numbers if is_level and len({*numbers.values()}) == len(numbers) else {}
