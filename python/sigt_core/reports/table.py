"""A table of text, which each output renders in its own way."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sigt_core.reports import text

_TEXT_COLUMNS = frozenset(
    ["Image", "Clusterer", "Method", "Leader", "Other", "Verdict", "Value", "Class", "Worst class"]
)
_LARGEST_MATRIX = 24
_MOST_COLUMNS = 7


@dataclass
class Table:
    title: str
    headers: list[str]
    rows: list[list[str]]
    words: frozenset[str] = frozenset()
    """The columns that hold words rather than numbers, and so are aligned left."""
    notes: list[str] = field(default_factory=list)
    name: str = "table"
    """Becomes the table's LaTeX label."""
    bold: set[tuple[int, int]] = field(default_factory=set)
    """The row and the column of each cell that stands out."""

    def in_parts(self, fixed: int) -> list["Table"]:
        """Splits a wide table into some that fit a page. Each repeats the first `fixed` columns."""
        parts, others = [], len(self.headers) - fixed
        size = -(-others // -(-others // _MOST_COLUMNS))
        for start in range(fixed, fixed + others, size):
            columns = [*range(fixed), *range(start, min(start + size, fixed + others))]
            headers, *rows = ([row[at] for at in columns] for row in (self.headers, *self.rows))
            bold = {(row, columns.index(at)) for row, at in self.bold if at in columns}
            parts.append(replace(self, headers=headers, rows=rows, bold=bold))
        return parts

    def cells(self, escape: Callable[[str], str], bold_format: str) -> list[list[str]]:
        """The headers and the rows. `bold_format` is applied to the bold cells."""
        return [
            [
                bold_format.format(escape(cell)) if (index, column) in self.bold else escape(cell)
                for column, cell in enumerate(row)
            ]
            for index, row in enumerate((self.headers, *self.rows), -1)
        ]

    def without_blank_columns(self) -> "Table":
        filled = (
            any(row[at] not in ("", "-") for row in self.rows) for at in range(len(self.headers))
        )
        columns = [at for at, is_filled in enumerate(filled) if is_filled]
        self.headers = [self.headers[at] for at in columns]
        self.rows = [[row[at] for at in columns] for row in self.rows]
        return self

    def _padded(self, cells: list[list[str]], least: int, most: int) -> list[list[str]]:
        widths = [
            min(max(least, *map(_width, column)), most) for column in zip(*cells, strict=True)
        ]
        sides = [name in self.words for name in self.headers]

        def pad(cell: str, width: int, is_left: bool) -> str:
            room = " " * (width - _width(cell))
            return cell + room if is_left else room + cell

        return [list(map(pad, row, widths, sides)) for row in cells]

    def plain(self) -> str:
        cells = self.cells(text.plain, "*{}")
        head, *rows = map("  ".join, self._padded(cells, 1, 200))
        lines = [
            text.plain(self.title),
            head,
            "-" * _width(head),
            *rows,
            *map(text.plain, self.notes),
        ]
        return "\n".join(line.rstrip() for line in lines)

    def markdown(self) -> str:
        cells = self._padded(self.cells(text.markdown, "**{}**"), 3, 48)
        rule = [
            ":".ljust(len(cell), "-") if name in self.words else ":".rjust(len(cell), "-")
            for name, cell in zip(self.headers, cells[0], strict=True)
        ]
        body = "\n".join(f"| {' | '.join(row)} |" for row in (cells[0], rule, *cells[1:]))
        notes = "\n".join(f"- {text.markdown(note)}" for note in self.notes)
        return "\n\n".join(filter(None, [f"**{text.markdown(self.title)}**", body, notes]))


def table_of(title: str, rows: Sequence[Mapping[str, str]], notes: list[str], name: str) -> Table:
    headers, cells = list(rows[0]) if rows else [], [list(row.values()) for row in rows]
    return Table(title, headers, cells, _TEXT_COLUMNS, notes, name).without_blank_columns()


def confusion_table(
    title: str, classes: Sequence[str], columns: Sequence[str], matrix: Sequence[Sequence[int]]
) -> list[Table]:
    """Without empty rows or an empty last column; nothing if it would be too large to read."""
    used = range(len(columns) - (not any(counts[-1] for counts in matrix)))
    if not matrix or max(len(classes), len(used)) > _LARGEST_MATRIX:
        return []
    by_class = zip(classes, matrix, strict=True)
    rows = [[name, *(f"{counts[at]:,}" for at in used)] for name, counts in by_class if any(counts)]
    notes = ["Pixels, with the reference down and the result across."]
    headers = ["Class", *(columns[at] for at in used)]
    return [Table(title, headers, rows, _TEXT_COLUMNS, notes, "confusion")]


def _width(cell: str) -> int:
    """In a terminal, where Chinese takes two columns and an accent none."""
    if cell.isascii():
        return len(cell)
    wide = sum(unicodedata.east_asian_width(symbol) in "WF" for symbol in cell)
    return len(cell) + wide - sum(map(bool, map(unicodedata.combining, cell)))
