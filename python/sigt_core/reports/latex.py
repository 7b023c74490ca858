"""Tables for LaTeX. They fit the `article` class, and need only `booktabs`."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from sigt_core.reports.table import Table
from sigt_core.reports.text import plain
from sigt_core.support.names import distinct_names

_TEXT = {
    "\\": "backslash",
    "~": "asciitilde",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
}
_MATHS = {
    "±": "pm",
    "\u00d7": "times",
    "≤": "le",
    "≥": "ge",
    "≈": "approx",
    "∞": "infty",
    "→": "to",
}
_SYMBOLS = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    **{symbol: f"{{{symbol}}}" for symbol in "[]*"},
    **{symbol: f"\\text{name}{{}}" for symbol, name in _TEXT.items()},
    **{symbol: f"$\\{name}$" for symbol, name in _MATHS.items()},
    "…": r"\dots{}",
    "\u2212": "$-$",
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
for _place, _name in enumerate(_GREEK.split()):
    _SYMBOLS[chr(0x3B1 + _place)] = "o" if _name == "o" else f"$\\{_name}$"
    if _name in "gamma delta theta lambda xi pi sigma upsilon phi psi omega".split():  # noqa: SIM905
        _SYMBOLS[chr(0x391 + _place)] = f"$\\{_name.title()}$"
# The accents and the other letters that LaTeX's default font encoding has.
_ACCENTS = {*range(0x300, 0x305), 0x306, 0x307, 0x308, 0x30A, 0x30B, 0x30C, 0x327}
_LETTERS = "ßæÆœŒøØłŁ°µ²³–—‘’“”"  # noqa: RUF001

# In points: the `article` class's line, a column's padding, and for each size a digit's width.
_LINE_WIDTH, _PADDING = 345, 6
_SIZES = {r"\small": 4.7, r"\footnotesize": 4.3, r"\scriptsize": 4.0, r"\tiny": 3.4}
_SYMBOLS_BY_WIDTH = {
    0.67: " .,:;[]-ijlf!'",
    0.8: "()rstI",
    1.0: "0123456789aceogz/",
    1.12: "bdhknpquvxy",
    2.1: "MWm%",
}
_BOLD, _LONGEST_WORD = 1.17, 16
_WIDEST_TABLE = 110  # In letters, at the smallest size.
_NARROWEST, _LINES_PER_PAGE, _LETTERS_PER_LINE, _FLOATS_IN_A_ROW = 9, 40, 75, 8


def escaped(text: str) -> str:
    return "".join(
        _SYMBOLS.get(symbol, symbol) for symbol in unicodedata.normalize("NFC", plain(text))
    )


def foreign_letters(tables: Sequence[Table]) -> str:
    """The letters in the tables that pdfLaTeX cannot typeset."""
    texts = (
        text for t in tables for row in ([t.title], t.notes, t.headers, *t.rows) for text in row
    )
    symbols = {symbol for text in texts if not text.isascii() for symbol in escaped(text)}

    def is_known(symbol: str) -> bool:
        base, *marks = list(unicodedata.normalize("NFD", symbol))
        is_latin = ord(symbol) < 0x180 and base.isascii() and all(ord(m) in _ACCENTS for m in marks)
        return is_latin or symbol in _LETTERS

    return "".join(sorted(symbol for symbol in symbols if not is_known(symbol)))


def engine_note(letters: str) -> str:
    return (
        f"tables.tex holds {letters[:8]}, which pdfLaTeX cannot set; use XeLaTeX or LuaLaTeX, with "
        "fontspec and a font that has these letters"
    )


def document(tables: Sequence[Table]) -> str:
    tables = [part.ungrouped() for table in tables for part in table.in_parts(_WIDEST_TABLE)]
    names = distinct_names(
        [re.sub(r"[^a-z0-9]+", "-", table.name.lower()).strip("-") for table in tables]
    )
    floats = [
        block for table, name in zip(tables, names, strict=True) for block in _floats(table, name)
    ]
    # LaTeX can hold only so many floats that wait for a page.
    for index in range(_FLOATS_IN_A_ROW, len(floats), _FLOATS_IN_A_ROW):
        floats[index] = f"\\clearpage\n{floats[index]}"
    letters = foreign_letters(tables)
    head = ["% Needs the booktabs package.", *([f"% {engine_note(letters)}."] if letters else [])]
    return "\n\n".join(["\n".join(head), *floats]) + "\n"


def paper(captions: Mapping[str, str]) -> str:
    """A whole document around the tables, with a figure for each caption."""
    figures = (
        "\\begin{figure}[p]\n\\centering\n"
        f"\\includegraphics[width=\\linewidth,height=0.86\\textheight,keepaspectratio]{{figures/{name}.pdf}}\n"
        f"\\caption{{{_caption(words)}}}\\label{{fig:{name}}}\n\\end{{figure}}"
        for name, words in captions.items()
    )
    frame = (Path(__file__).parent / "templates" / "paper.tex").read_text()
    return frame.replace("FIGURES", "\n".join(figures))


def _widths(table: Table, *, is_tight: bool = False) -> tuple[str, list[float], list[bool]]:
    """The largest font size that fits, each column's width in digits, and whether it wraps."""
    natural, minimum, is_words = [], [], [name in table.words for name in table.headers]
    for col, (header, *cells) in enumerate(zip(table.headers, *table.rows, strict=True)):
        lengths = [
            _length(cell) * (_BOLD if (n, col) in table.bold else 1) for n, cell in enumerate(cells)
        ]
        natural.append(max([_length(header), *lengths]))
        # Text and headers may wrap; numbers such as "mean ± SD" only if nothing else fits.
        if is_tight:
            lengths = [_BOLD * _length(word) for cell in cells for word in cell.split()]
        pieces = [
            _length(piece) for text in (header, *cells * is_words[col]) for piece in _pieces(text)
        ]
        floor = min(natural[-1], _NARROWEST) if is_words[col] else max([0, *lengths])
        minimum.append(max(*pieces, floor))
    for size, digit in _SIZES.items():
        room = (_LINE_WIDTH - _PADDING * len(natural)) / digit
        if sum(natural) <= room:
            return size, natural, [False] * len(natural)
        if sum(minimum) <= room and digit < _SIZES[r"\small"]:
            break
    if sum(minimum) > room and not is_tight:
        return _widths(table, is_tight=True)
    wanted = [(n - m) * words for n, m, words in zip(natural, minimum, is_words, strict=True)]
    share = min(max(room - sum(minimum), 0) / (sum(wanted) or 1), 1)
    widths = [m + share * more for m, more in zip(minimum, wanted, strict=True)]
    return size, widths, [width < full for width, full in zip(widths, natural, strict=True)]


def _length(text: str) -> float:
    """An upper bound for Computer Modern, in widths of a digit."""
    return sum(map(_symbol_width, text))


@cache
def _symbol_width(symbol: str) -> float:
    widths = (width for width, symbols in _SYMBOLS_BY_WIDTH.items() if symbol in symbols)
    return next(widths, 1.6 if symbol.isascii() else 2)


def _floats(table: Table, name: str) -> Iterator[str]:
    """A long table goes on in further floats, which need no package to break across pages."""
    size, widths, wraps = _widths(table)
    alignments = ["l" if header in table.words else "r" for header in table.headers]
    column_specs = "".join(
        f"p{{{width * _SIZES[size]:.1f}pt}}" if is_wrapped else alignment
        for alignment, width, is_wrapped in zip(alignments, widths, wraps, strict=True)
    )

    def line(row: int) -> str:
        cells = []
        for column, text in enumerate(table.rows[row] if row >= 0 else table.headers):
            is_words = row < 0 or table.headers[column] in table.words
            cell = _breakable(text) if wraps[column] and is_words else escaped(text)
            cell = rf"\textbf{{{cell}}}" if (row, column) in table.bold else cell
            side = "right" if table.headers[column] in table.words else "left"
            cells.append(rf"\ragged{side} {cell}" if wraps[column] else cell)
        return " & ".join(cells) + r" \tabularnewline"

    caption = " ".join([f"{table.title}.", *table.notes])
    for page, rows in enumerate(_pages(table, widths, math.ceil(len(caption) / _LETTERS_PER_LINE))):
        title = f"{table.title} (continued)." if page else caption
        label = f"tab:{name}-{page + 1}" if page else f"tab:{name}"
        yield "\n".join(
            [
                r"\begin{table}",
                rf"\centering{size}\setlength{{\tabcolsep}}{{{_PADDING // 2}pt}}",
                rf"\caption{{{_caption(title)}}}\label{{{label}}}\medskip",
                rf"\begin{{tabular}}{{{column_specs}}}",
                *(r"\toprule", line(-1), r"\midrule", *map(line, rows), r"\bottomrule"),
                *(r"\end{tabular}", r"\end{table}"),
            ]
        )


def _pages(table: Table, widths: list[float], header_lines: float) -> Iterator[range]:
    """The rows of each page. If it can, a page ends before a row that starts a new group."""
    start, lines = 0, list[int]()
    for index, row in enumerate(table.rows):
        needs = (_length(cell) / width for cell, width in zip(row, widths, strict=True) if width)
        lines.append(max((math.ceil(1.2 * need) for need in needs if need > 1), default=1))
        if index > start and header_lines + sum(lines[start:]) > _LINES_PER_PAGE:
            group_starts = [
                at for at in range(start + 1, index + 1) if table.rows[at][0][:1] not in ("", "(")
            ]
            yield range(start, end := max(group_starts, default=index))
            start, header_lines = end, 1
    yield range(start, len(table.rows))


def _caption(text: str) -> str:
    words = text.split(" ")
    return " ".join(_breakable(w) if len(w) > _LONGEST_WORD else escaped(w) for w in words)


def _breakable(text: str) -> str:
    """Names such as `pso:w1=0,w2=0` have no spaces to break at."""
    return r"\allowbreak{}".join(map(escaped, _pieces(text))).replace(r" \allowbreak{}", " ")


def _pieces(text: str) -> list[str]:
    return re.findall(r"[^\s:,=/_-]{0,10}[\s:,=/_-]?", text)[:-1] or [""]
