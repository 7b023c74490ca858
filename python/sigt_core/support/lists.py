"""Reads the lists that people type: CSV tables, and the thesis's library file."""

import csv
import io
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from sigt_core.support.errors import DataError, SigtWarning
from sigt_core.support.files import read_text
from sigt_core.support.parse import parse_label

THESIS_COLUMNS = ("image", "reference", "k", "width", "height", "bits")
_TITLE_LINES = 20
_SYNONYMS = {"algorithm": "method", "clusterer": "method", "clusters": "k"}


class NoHeaderError(DataError):
    """No line names the columns."""


@dataclass(frozen=True)
class Row:
    file: Path
    line: int
    cells: Mapping[str, str]
    """By column, without the empty ones."""
    problem: str | None = None
    columns: Sequence[str] = THESIS_COLUMNS

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"

    def check(self) -> None:
        if self.problem:
            raise DataError(self.problem)

    def path(self, column: str) -> Path:
        """Relative to the list, with either kind of slash."""
        if column not in self.cells:
            raise DataError(f"the {column} is missing")
        name = self.cells[column].replace("\\", "/")
        # An accent can be spelt in two ways, and a file system may have kept the other.
        forms = () if name.isascii() else (normalize("NFC", name), normalize("NFD", name))
        paths = [self.file.parent / spelling for spelling in (name, *forms)]
        return next(filter(os.path.exists, paths if forms else ()), paths[0])

    def number(self, column: str) -> int | None:
        return None if column not in self.cells else parse_label(self.cells[column], column)


def column_name(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().lower())


def read_table(
    path: Path, columns: tuple[str, ...], is_header: Callable[[set[str]], bool], needs: str
) -> list[Row]:
    """The rows under the first line that, split at commas, semicolons or tabs, is a header.

    If `columns` are given, any other column gets a warning.
    """
    lines = io.StringIO(read_text(path)).readlines()
    try:
        for skipped, line in enumerate(lines[:_TITLE_LINES]):
            for delimiter in ",;\t":
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                header = [_SYNONYMS.get(name, name) for name in map(column_name, cells)]
                if is_header(set(header)):
                    if columns:
                        _check_header(path, header, columns)
                    return _rows(path, lines, skipped + 1, delimiter, header)
    except csv.Error as error:
        raise DataError(f"{path}: this is not valid CSV ({error})") from None
    raise NoHeaderError(
        f"{path}: no header was found; the first line must name the columns {needs}"
    )


def _check_header(path: Path, header: list[str], columns: tuple[str, ...]) -> None:
    """Other columns are the user's own, unless they look like a misspelling of ours."""
    from difflib import get_close_matches

    absent = [column for column in columns if column not in header]
    for name in header:
        if name in columns and header.count(name) > 1:
            raise DataError(f"{path}: the column {name!r} appears twice")
        meant = [column for column in absent if column == name.split("_")[0]]
        if name not in columns and (meant := meant or get_close_matches(name, absent, cutoff=0.8)):
            raise DataError(
                f"{path}: unknown column {name!r}; did you mean {meant[0]!r}? Rename it"
            )
    if unused := [name for name in header if name and name not in columns]:
        message = f"{path}: columns not used: {', '.join(unused)}; known: {', '.join(columns)}"
        warnings.warn(message, SigtWarning, stacklevel=1)


def _rows(path: Path, lines: list[str], first: int, delimiter: str, header: list[str]) -> list[Row]:
    reader, rows = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True), []
    for cells in ([cell.strip() for cell in row] for row in reader):
        if any(cells) and cells[0].split()[:1] != ["#"]:
            is_long = any(cells[len(header) :])
            problem = (
                f"it has more cells than the header; quote any {delimiter!r}" if is_long else None
            )
            named = {column: cell for column, cell in zip(header, cells, strict=False) if cell}
            rows.append(Row(path, first + reader.line_num, named, problem, header))
    if not rows:
        raise DataError(f"{path}: there are no rows under the header")
    return rows


def read_thesis_list(path: Path) -> list[Row]:
    """The number of benchmarks, then a line of `THESIS_COLUMNS` for each."""
    count, rows = None, []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        words = re.findall(r""""([^"]*)"|'([^']*)'|(#.*)|([^\s,;]+)""", line)
        cells = [double or single or bare for double, single, comment, bare in words if not comment]
        is_entry = len(cells) == len(THESIS_COLUMNS) and cells[-1].isdecimal()
        if count is None and not is_entry:
            # Anything else before the count is a title.
            count = parse_label(cells[0]) if len(cells) == 1 and cells[0].isdecimal() else None
        elif cells:
            if len(cells) != len(THESIS_COLUMNS):
                raise DataError(
                    f"{path}, line {number}: expected `{' '.join(THESIS_COLUMNS)}`, but found "
                    f"{len(cells)} words; quote paths that hold spaces"
                )
            rows.append(Row(path, number, dict(zip(THESIS_COLUMNS, cells, strict=True))))
    if count != len(rows) or not rows:
        raise DataError(
            f"{path}: its first line must be the number of benchmarks; it gives {count or 'none'}, "
            f"and {len(rows)} follow"
        )
    return rows
