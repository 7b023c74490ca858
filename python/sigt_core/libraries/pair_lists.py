"""Which stored map goes with which reference."""

import os
import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, filterfalse, product
from pathlib import Path

from sigt_core.images.formats import FORMATS, stem_of, suffix_of
from sigt_core.store.records import Trial
from sigt_core.support import lists
from sigt_core.support.errors import DataError, OptionError, SigtWarning
from sigt_core.support.files import PathLike, split_variable
from sigt_core.support.names import distinct_names

_COLUMNS = ("reference", "result", "method", "trial")
_MAP_SUFFIXES = {*FORMATS, ".raw"} - {".jpg", ".jpeg"}
# Of a prefix or a suffix, counting what parts them.
_MOST_WORDS = 10
_Maps = dict[str, list[Path]]
FoldersLike = PathLike | Sequence[PathLike] | Mapping[str, PathLike]


@dataclass
class StoredPair:
    place: str
    reference: Path
    result: Path
    method: str
    number: int | None = None
    problem: str | None = None
    is_stray: bool = False
    """A result that no reference asks for, which is no fault of the method."""


def pairs_in_list(path: Path) -> list[StoredPair]:
    pairs, spellings = [], dict[str, str]()
    for row in lists.read_table(
        path, _COLUMNS, {"reference", "result"}.__le__, "reference and result"
    ):
        _check_names_a_map(row)
        method = row.cells.get("method", "result")
        # "Ours" and "ours" are one method, under the first spelling.
        method = spellings.setdefault(unicodedata.normalize("NFKC", method).casefold(), method)
        pair = StoredPair(str(row), Path(f"line {row.line}"), Path(), method)
        try:
            pair.reference = row.path("reference")
            row.check()
            pair.result, pair.number = row.path("result"), row.number("trial")
        except DataError as error:
            pair.problem = str(error)
        pairs.append(pair)
    return pairs


def _check_names_a_map(row: lists.Row) -> None:
    """A total or a remark is no pair. As a failed trial, it would count against some method."""
    paths = [split_variable(row.path(c))[0] for c in ("reference", "result") if c in row.cells]
    if not any(suffix_of(path) in _MAP_SUFFIXES or os.path.exists(path) for path in paths):
        cells = ", ".join(row.cells.values())
        raise DataError(f"{row}: this row ({cells}) names no map; correct it, or delete it")


def pairs_in_folders(references: Path, results: FoldersLike) -> list[StoredPair]:
    reference_maps, methods = _maps_in(references), _named(results).items()
    return [
        pair
        for name, folder in methods
        for pair in _in_folder(references, reference_maps, folder, name)
    ]


def _named(results: FoldersLike) -> dict[str, Path]:
    """A method is called after its folder, unless that is written `LABEL=FOLDER`."""
    if isinstance(results, Mapping):
        named = [(str(name), Path(folder)) for name, folder in results.items()]
    else:
        named = []
        for text in [results] if isinstance(results, str | os.PathLike) else results:
            label, _, rest = str(text).partition("=")
            is_labelled = label and rest and not os.path.exists(text)
            named.append((label, Path(rest)) if is_labelled else ("", Path(text)))
    labels = [label for label, _ in named if label]
    if not named or len(set(labels)) < len(labels):
        raise OptionError("name at least one folder of results, and give each its own label")
    short = [label or folder.resolve().name for label, folder in named]
    longer = [label or folder.as_posix() for label, folder in named]
    return dict(zip(distinct_names(short, longer), (folder for _, folder in named), strict=True))


def _in_folder(
    references: Path, reference_maps: _Maps, results: Path, method: str
) -> list[StoredPair]:
    """Files pair up by their path inside the folder, without the ending or the letter case, and
    without any words that a folder adds to its names throughout.
    """
    (reference_maps, result_maps), pairs = _paired_up(reference_maps, _maps_in(results)), []
    usual = [
        Counter(suffix_of(f) for files in m.values() for f in files)
        for m in (reference_maps, result_maps)
    ]
    for name in reference_maps | result_maps:
        truths, maps = reference_maps.get(name, []), result_maps.get(name, [])
        truths, maps = _likeliest(truths, maps, usual[0]), _likeliest(maps, truths, usual[1])
        pair = StoredPair(name, (truths or maps)[0], (maps or truths)[0], method)
        for files, folder in ((truths, references), (maps, results)):
            if len(files) != 1:
                pair.problem = (
                    f"{folder} holds {len(files) or 'no'} files of this name; rename them, or "
                    "list the pairs for --pairs"
                )
        pair.is_stray = not truths
        pairs.append(pair)
    return pairs


def _likeliest(files: list[Path], partners: list[Path], usual: Counter[str]) -> list[Path]:
    """Of several files of one name: that of its partner's type, or else of its folder's."""
    kinds = set(map(suffix_of, partners))

    def rank(file: Path) -> tuple[bool, int, bool]:
        return suffix_of(file) in kinds, usual[suffix_of(file)], suffix_of(file) != ".npz"

    return [file for file in files if rank(file) == max(map(rank, files))]


def _paired_up(reference_maps: _Maps, result_maps: _Maps) -> tuple[_Maps, _Maps]:
    """Both by the names under which the most pair up, if there is only one such way."""
    best, ways = len(reference_maps.keys() & result_maps.keys()), list[tuple[_Maps, _Maps]]()
    if best == min(len(reference_maps), len(result_maps)):
        return reference_maps, result_maps
    for (first, truths), (second, maps) in product(
        _bare(reference_maps).items(), _bare(result_maps).items()
    ):
        # Other numbers are other cases, such as the slices of another patient.
        if all(re.search(r"\d", prefix) for prefix, _ in (first, second)) and first[0] != second[0]:
            continue
        matched = len(truths.keys() & maps.keys())
        if matched > best:
            best, ways = matched, [(truths, maps)]
        elif ways and matched == best:
            ways.append((truths, maps))
    pairings = {frozenset((*t[n], *m[n]) for n in t.keys() & m.keys()) for t, m in ways}
    if len(pairings) != 1:
        return reference_maps, result_maps
    truths, maps = ways[0]
    name = min(truths.keys() & maps.keys())
    example = f"{truths[name][0].name} with {maps[name][0].name}"
    warnings.warn(f"the names differ, so files pair up as {example}", SigtWarning, stacklevel=1)
    paired = {file for files in truths.values() for file in files}
    # A reference that follows another pattern still needs its result.
    return truths | {
        f"/{n}": files for n, files in reference_maps.items() if files[0] not in paired
    }, maps


def _bare(maps: _Maps) -> dict[tuple[str, str], _Maps]:
    """For each prefix and suffix that at least half of the names have: the rest of those names."""
    groups: dict[tuple[str, str], _Maps] = defaultdict(dict)
    for name, files in maps.items():
        folder, slash, stem = name.rpartition("/")
        words = re.split(r"([\W_]+)", stem)
        for start, end in product(range(0, _MOST_WORDS, 2), repeat=2):
            if rest := "".join(words[start : max(len(words) - end, 0)]):
                affixes = "".join(words[:start]), "".join(words[len(words) - end :])
                groups[affixes][folder + slash + rest] = files
    return {affixes: group for affixes, group in groups.items() if 2 * len(group) >= len(maps)}


def _maps_in(folder: Path) -> _Maps:
    maps: _Maps = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        inside = path.relative_to(folder)
        if suffix_of(path) in _MAP_SUFFIXES and not any(p.startswith(".") for p in inside.parts):
            name = inside.with_name(stem_of(path)).as_posix()
            maps[unicodedata.normalize("NFC", name.casefold())].append(path)
    if not maps:
        raise DataError(f"{folder}: this is not a folder of label maps")
    return maps


def as_trials(pairs: Sequence[StoredPair]) -> list[Trial]:
    """An image is named after its reference. Rows without a number get the lowest free one."""
    paths = list(dict.fromkeys(pair.reference for pair in pairs))
    names = distinct_names([stem_of(path) for path in paths], [str(path) for path in paths])
    images = dict(zip(paths, names, strict=True))
    taken: dict[tuple[Path, str], set[int]] = defaultdict(set)
    for pair in pairs:
        numbers = taken[pair.reference, pair.method]
        if pair.number in numbers or not 0 <= (pair.number or 0) < 2**62:
            pair.number, pair.problem = None, f"trial {pair.number} is repeated or out of range"
        elif pair.number is not None:
            numbers.add(pair.number)
    free = {key: filterfalse(numbers.__contains__, count()) for key, numbers in taken.items()}
    trials = []
    for pair in pairs:
        number = next(free[pair.reference, pair.method]) if pair.number is None else pair.number
        trials.append(Trial(images[pair.reference], pair.method, number))
    return trials
