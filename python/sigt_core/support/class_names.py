"""Reads the file that names the classes."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from sigt_core.support import lists
from sigt_core.support.errors import DataError, SigtWarning, about, printable
from sigt_core.support.files import PathLike, read_text
from sigt_core.support.parse import parse_label

ClassesLike = PathLike | Mapping[int, str] | None
_LABELS, _NAMES = ("label", "id", "value", "index", "class"), ("name", "class_name", "class")
_LINE = re.compile(r"""["']?([+-]?\d[\d.eE+]*|#[0-9a-fA-F]{6})["']?[\s,;:=]+(.*[^\s,;])[\s,;]*""")
_Entry = tuple[object, object, object]
"""Where it stands, the label and the name."""


def class_names(given: ClassesLike) -> dict[int, str]:
    """From a dict, a table with the columns label and name, lines such as `1 liver`, or JSON."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return _checked(("the classes", label, name) for label, name in given.items())
    path = Path(given)
    names = _checked(_of_json(path) if path.suffix.lower() == ".json" else _of_text(path))
    if not names:
        raise DataError(f"{path}: it names no class; write a line such as `1,liver` for each")
    return names


def _checked(entries: Iterable[_Entry]) -> dict[int, str]:
    names: dict[int, str] = {}
    for place, label, name in entries:
        with about(place):
            number, text = (
                parse_label(str(label).removesuffix(".")),
                printable(" ".join(str(name).split())),
            )
            if not text:
                raise DataError(f"the label {number} has no name; give it one")
            if names.setdefault(number, text) != text:
                raise DataError(f"the label {number} is already {names[number]!r}; name it once")
    return names


def _columns(header: Iterable[str]) -> tuple[str, str] | None:
    name = next((column for column in _NAMES if column in header), None)
    label = next((column for column in _LABELS if column in header and column != name), None)
    return (label, name) if label and name else None


def _of_text(path: Path) -> Iterator[_Entry]:
    try:
        rows = lists.read_table(path, (), lambda header: bool(_columns(header)), "label and name")
    except lists.NoHeaderError:
        yield from _of_lines(path)
        return
    for row in rows:
        with about(row):
            row.check()
        label, name = (row.cells.get(column, "") for column in _columns(row.columns) or ())
        yield row, label, name


def _of_lines(path: Path) -> Iterator[_Entry]:
    """Whatever comes before the first class is a title."""
    has_begun = False
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if found := _LINE.fullmatch(line):
            has_begun = True
            yield f"{path}, line {number}", found[1], found[2].strip("\"'")
        elif has_begun and line.strip(',;\t" ') and not line.startswith("#"):
            raise DataError(f"{path}, line {number}: write a label and its name, as in `1,liver`")
        elif re.search(r"[,;\t]\s*[^\s,;]", line) and not line.startswith("# "):
            message = f"{path}, line {number}: it starts with no label, and was taken for a title"
            warnings.warn(message, SigtWarning, stacklevel=1)


def _of_json(path: Path) -> Iterator[_Entry]:
    """Either way round, and under "labels" as in nnU-Net's dataset.json."""
    text = read_text(path)
    try:
        found: Any = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path}: this is not valid JSON ({error})") from None
    found = found.get("labels", found) if isinstance(found, dict) else found
    if not isinstance(found, dict):
        raise DataError(f'{path}: write the classes as {{"1": "liver"}} or {{"liver": 1}}')
    for key, value in found.items():
        yield (path, key, value) if isinstance(value, str) else (path, value, key)
