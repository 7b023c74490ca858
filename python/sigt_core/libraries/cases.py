"""Which files of two folders show the same case."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from sigt_core.libraries.case_patterns import ask_for_pattern, has_kinds
from sigt_core.libraries.listing import Entry, Listing, Words, folded, shared_start, words_of
from sigt_core.support.errors import SigtWarning


class Case(NamedTuple):
    """Either side has one file, none, or several that their types do not tell apart."""

    first: list[Entry]
    second: list[Entry]


class _Reading(NamedTuple):
    """One way to take the cases out of a listing's names."""

    folders: list[tuple[Words, ...]]
    names: list[Words]
    """Both are of each entry."""
    before: Words = ()
    after: Words = ()
    """The words that were left out."""


def pair_files(first: Listing, second: Listing) -> list[Case]:
    """Files pair up by name, without the ending, the letter case, subfolders that only one side
    has, and words that all the files of a side have. A pattern's `{case}` is the name itself.

    Where that leaves a doubt, the error gives the patterns to choose from.
    """
    sides = first, second
    keys = [[folded("/".join(parts)) for parts in _case_paths(side)] for side in sides]
    cases, by_words = _grouped(sides, keys), None
    is_given = all(side.entries[0].case for side in sides)
    if not is_given and _paired(cases) < min(len(set(side)) for side in keys):
        by_words = _by_words(first, second, _paired(cases))
        cases = by_words or cases
    paired, lacking = _paired(cases), sum(not case.second for case in cases)
    repeats = (entries for case in cases for entries in case if len(entries) > 1)
    is_crowded = any(len({folded("/".join(e.parts)) for e in entries}) > 1 for entries in repeats)
    if not paired or is_crowded or (2 * lacking >= paired and has_kinds(first, second)):
        raise ask_for_pattern(first, second)
    if by_words:
        example = " with ".join(entries[0].name for entries in next(filter(all, cases)))
        warnings.warn(f"the names differ, so files pair up as {example}", SigtWarning, stacklevel=1)
    usual = [Counter(entry.ending.lower() for entry in side.entries) for side in sides]
    return [Case(_likeliest(a, b, usual[0]), _likeliest(b, a, usual[1])) for a, b in cases]


def _case_paths(listing: Listing) -> list[tuple[str, ...]]:
    """The folders above a pattern's case count only if the case alone tells no file apart."""
    if listing.entries[0].case is None:
        return [entry.parts for entry in listing.entries]
    cases: list[tuple[str, ...]] = [(entry.case or "",) for entry in listing.entries]
    if len(set(cases)) == len({entry.parts for entry in listing.entries}):
        return cases
    return [(*e.parts[:-1], *case) for e, case in zip(listing.entries, cases, strict=True)]


def _grouped(sides: Sequence[Listing], keys: Sequence[Sequence[Hashable]]) -> list[Case]:
    cases: dict[Hashable, Case] = defaultdict(lambda: Case([], []))
    for at, side in enumerate(sides):
        for key, entry in zip(keys[at], side.entries, strict=True):
            cases[key][at].append(entry)
    return list(cases.values())


def _paired(cases: list[Case]) -> int:
    return sum(map(all, cases))


def _by_words(first: Listing, second: Listing, to_beat: int) -> list[Case] | None:
    """By the readings under which the most files pair up, if those are more than `to_beat`."""
    ways: list[tuple[_Reading, _Reading]] = []
    readings = [[(r, set(r.names)) for r in _readings(side)] for side in (first, second)]
    for (one, names), (other, other_names) in product(*readings):
        if names.isdisjoint(other_names) or _are_other_cases(one, other, names & other_names):
            continue
        keys, other_keys = _keys(one, other)
        if (paired := len(set(keys).intersection(other_keys))) > to_beat:
            to_beat, ways = paired, [(one, other)]
        elif ways and paired == to_beat:
            ways.append((one, other))
    if len({_partners(*way) for way in ways}) > 1:
        raise ask_for_pattern(first, second)
    return _grouped((first, second), _keys(*ways[0])) if ways else None


def _keys(one: _Reading, other: _Reading) -> list[Sequence[Hashable]]:
    if any(one.folders) and any(other.folders):
        return [list(zip(side.folders, side.names, strict=True)) for side in (one, other)]
    return [one.names, other.names]


def _partners(one: _Reading, other: _Reading) -> tuple[int | None, ...]:
    keys, other_keys = _keys(one, other)
    return tuple(map({key: at for at, key in enumerate(other_keys)}.get, keys))


def _readings(listing: Listing) -> Iterator[_Reading]:
    """The name is the file's or, where all files have one name, that of their folder."""
    paths = [tuple(map(words_of, parts)) for parts in _case_paths(listing)]
    below = Words()
    while all(paths):
        names = [path[-1] for path in paths]
        folders = [tuple(f for f in path[:-1] if not _is_within(f, path[-1])) for path in paths]
        above = sum(shared_start(folders), Words())
        start = shared_start(names)
        end = shared_start([name[::-1] for name in names])[::-1]
        shortest = min(map(len, names))
        for head, tail in product(range(len(start) + 1), range(len(end) + 1)):
            if head + tail < shortest:
                cases = [name[head : len(name) - tail] for name in names]
                yield _Reading(folders, cases, above + start[:head], end[len(end) - tail :] + below)
        if len(set(names)) > 1:
            return
        paths, below = [path[:-1] for path in paths], names[0] + below


def _is_within(folder: Words, name: Words) -> bool:
    return any(name[at : at + len(folder)] == folder for at in range(len(name)))


def _are_other_cases(one: _Reading, other: _Reading, shared: set[Words]) -> bool:
    """Whether what was left out tells cases apart, as in p1_s1 and p2_s1, or cat_gt and dog_gt."""
    numbered = [{w for w in side.before if re.search(r"\d", w)} for side in (one, other)]
    if numbered[0] - numbered[1] and numbered[1] - numbered[0]:
        return True
    left_out, other_left_out = ({*side.before, *side.after} for side in (one, other))
    forms = {re.sub(r"\d+", "0", word) for word in left_out - other_left_out}
    if any(re.sub(r"\d+", "0", word) in forms for word in other_left_out - left_out):
        return True
    # Of a single file, all words are shared, so what is left must look like a case.
    is_single = min(len(one.names), len(other.names)) == 1
    is_numbered = any(re.search(r"\d", word) for name in shared for word in name)
    return bool(is_single and left_out and other_left_out and not is_numbered)


def _likeliest(entries: list[Entry], partners: list[Entry], usual: Counter[str]) -> list[Entry]:
    """Of several files of one name: that of its partner's type, or else of its folder's."""
    if len(entries) < 2:
        return entries
    types = {partner.ending.lower() for partner in partners}

    def rank(entry: Entry) -> tuple[bool, int, bool]:
        ending = entry.ending.lower()
        return ending in types, usual[ending], ending != ".npz"

    return [entry for entry in entries if rank(entry) == max(map(rank, entries))]
