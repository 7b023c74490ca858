"""Which stored map goes with which reference."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sigt_core.images.formats import FORMATS, stem_of, suffix_of
from sigt_core.runs import lists
from sigt_core.runs.records import Trial
from sigt_core.support.errors import DataError
from sigt_core.support.names import distinct_names

_COLUMNS = ("reference", "result", "method", "trial")
_MAP_SUFFIXES = {*FORMATS, ".raw"} - {".jpg", ".jpeg"}


@dataclass
class StoredPair:
    place: str
    reference: Path
    result: Path
    method: str
    number: int | None = None
    problem: str | None = None


def pairs_in_list(path: Path) -> list[StoredPair]:
    pairs, spellings = [], dict[str, str]()
    for row in lists.read_table(
        path, _COLUMNS, {"reference", "result"}.__le__, "reference and result"
    ):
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


def pairs_in_folders(references: Path, results: Path) -> list[StoredPair]:
    """Files pair up by their path inside the folder, without the ending or the letter case."""
    known, found = _maps_in(references), _maps_in(results)
    method, pairs = results.resolve().name, []
    for name in known | found:
        truths, maps = known.get(name, []), found.get(name, [])
        pair = StoredPair(name, (truths or maps)[0], (maps or truths)[0], method)
        for files, folder in ((truths, references), (maps, results)):
            if len(files) != 1:
                pair.problem = f"{folder} holds {len(files) or 'no'} files of this name"
        pairs.append(pair)
    return pairs


def _maps_in(folder: Path) -> dict[str, list[Path]]:
    maps: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if suffix_of(path) in _MAP_SUFFIXES and not is_hidden:
            maps[str(path.relative_to(folder).with_name(stem_of(path))).lower()].append(path)
    if not maps:
        raise DataError(f"{folder}: this is not a folder of label maps")
    return maps


def as_trials(pairs: Sequence[StoredPair]) -> list[Trial]:
    """An image is named after its reference. Rows without a number get the lowest free one."""
    paths = list(dict.fromkeys(pair.reference for pair in pairs))
    names = dict(
        zip(
            paths, distinct_names([stem_of(p) for p in paths], [str(p) for p in paths]), strict=True
        )
    )
    taken: dict[tuple[Path, str], set[int]] = defaultdict(set)
    for pair in (pair for pair in pairs if pair.number is not None):
        own = taken[pair.reference, pair.method]
        if pair.number in own or not 0 <= (pair.number or 0) < 2**62:
            pair.number, pair.problem = None, f"trial {pair.number} is repeated or out of range"
        else:
            own.add(pair.number or 0)
    free: dict[tuple[Path, str], int] = defaultdict(int)
    trials = []
    for pair in pairs:
        key, number = (pair.reference, pair.method), pair.number
        while number is None:
            number, free[key] = None if free[key] in taken[key] else free[key], free[key] + 1
        trials.append(Trial(names[pair.reference], pair.method, number))
    return trials
