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
_LINE, _PADDING = 345, 6
_SIZES = {r"\small": 4.7, r"\footnotesize": 4.3, r"\scriptsize": 4.0, r"\tiny": 3.4}
_WIDTHS = {
    0.67: " .,:;[]-ijlf!'",
    0.8: "()rstI",
    1.0: "0123456789aceogz/",
    1.12: "bdhknpquvxy",
    2.1: "MWm%",
}
_BOLD = 1.17
_NARROWEST, _LINES_A_PAGE, _LETTERS_A_LINE, _FLOATS_IN_A_ROW = 9, 40, 75, 8


def escaped(text: str) -> str:
    return "".join(
        _SYMBOLS.get(symbol, symbol) for symbol in unicodedata.normalize("NFC", plain(text))
    )


def foreign_letters(tables: Sequence[Table]) -> str:
    """Those that pdfLaTeX would stop at."""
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
    names = distinct_names(
        [re.sub(r"[^a-z0-9]+", "-", table.name.lower()).strip("-") for table in tables]
    )
    floats = [
        each for table, name in zip(tables, names, strict=True) for each in _floats(table, name)
    ]
    # LaTeX can hold only so many floats that wait for a page.
    for place in range(_FLOATS_IN_A_ROW, len(floats), _FLOATS_IN_A_ROW):
        floats[place] = f"\\clearpage\n{floats[place]}"
    letters = foreign_letters(tables)
    head = ["% Needs the booktabs package.", *[f"% {engine_note(letters)}."] * bool(letters)]
    return "\n\n".join(["\n".join(head), *floats]) + "\n"


def paper(captions: Mapping[str, str]) -> str:
    """A whole document around the tables, with a figure for each caption."""
    figures = (
        "\\begin{figure}[p]\n\\centering\n"
        f"\\includegraphics[width=\\linewidth,height=0.86\\textheight,keepaspectratio]{{figures/{name}.pdf}}\n"
        f"\\caption{{{_breakable(words)}}}\\label{{fig:{name}}}\n\\end{{figure}}"
        for name, words in captions.items()
    )
    frame = (Path(__file__).parent / "templates" / "paper.tex").read_text()
    return frame.replace("FIGURES", "\n".join(figures))


def _widths(table: Table, *, is_tight: bool = False) -> tuple[str, list[float], list[bool]]:
    """The largest size that fits, each column's width in digits, and whether it wraps."""
    natural, least, is_words = [], [], [name in table.words for name in table.headers]
    for at, (header, *cells) in enumerate(zip(table.headers, *table.rows, strict=True)):
        lengths = [
            _length(cell) * (_BOLD if (n, at) in table.bold else 1) for n, cell in enumerate(cells)
        ]
        natural.append(max([_length(header), *lengths]))
        # Words and headers may wrap, and a pair of figures only if nothing else fits.
        if is_tight:
            lengths = [_BOLD * _length(word) for cell in cells for word in cell.split()]
        pieces = [
            _length(piece) for text in (header, *cells * is_words[at]) for piece in _pieces(text)
        ]
        least.append(
            max(*pieces, *([min(natural[-1], _NARROWEST)] if is_words[at] else [0, *lengths]))
        )
    for size, digit in _SIZES.items():
        room = (_LINE - _PADDING * len(natural)) / digit
        if sum(natural) <= room:
            return size, natural, [False] * len(natural)
        if sum(least) <= room and digit < _SIZES[r"\small"]:
            break
    if sum(least) > room and not is_tight:
        return _widths(table, is_tight=True)
    wanted = [(n - m) * words for n, m, words in zip(natural, least, is_words, strict=True)]
    share = min(max(room - sum(least), 0) / (sum(wanted) or 1), 1)
    widths = [m + share * more for m, more in zip(least, wanted, strict=True)]
    return size, widths, [width < own for width, own in zip(widths, natural, strict=True)]


def _length(text: str) -> float:
    """In digits' widths, as Computer Modern sets it, and never less."""
    return sum(map(_width, text))


@cache
def _width(symbol: str) -> float:
    return next((w for w, own in _WIDTHS.items() if symbol in own), 1.6 if symbol.isascii() else 2)


def _floats(table: Table, name: str) -> Iterator[str]:
    """A long table goes on in further floats, which need no package to break across pages."""
    size, widths, wraps = _widths(table)
    kinds = "".join(
        f"p{{{width * _SIZES[size]:.1f}pt}}"
        if is_wrapped
        else "l"
        if header in table.words
        else "r"
        for header, width, is_wrapped in zip(table.headers, widths, wraps, strict=True)
    )

    def line(down: int) -> str:
        cells = []
        for at, text in enumerate(table.rows[down] if down >= 0 else table.headers):
            is_words = down < 0 or table.headers[at] in table.words
            cell = _breakable(text) if wraps[at] and is_words else escaped(text)
            cell = rf"\textbf{{{cell}}}" if (down, at) in table.bold else cell
            side = "right" if table.headers[at] in table.words else "left"
            cells.append(rf"\ragged{side} {cell}" if wraps[at] else cell)
        return " & ".join(cells) + r" \tabularnewline"

    caption = " ".join([f"{table.title}.", *table.notes])
    for page, rows in enumerate(_pages(table, widths, math.ceil(len(caption) / _LETTERS_A_LINE))):
        words = f"{table.title} (continued)." if page else caption
        label = f"tab:{name}-{page + 1}" if page else f"tab:{name}"
        yield "\n".join(
            [
                r"\begin{table}",
                rf"\centering{size}\setlength{{\tabcolsep}}{{{_PADDING // 2}pt}}",
                rf"\caption{{{_breakable(words)}}}\label{{{label}}}\medskip",
                rf"\begin{{tabular}}{{{kinds}}}",
                *(r"\toprule", line(-1), r"\midrule", *map(line, rows), r"\bottomrule"),
                *(r"\end{tabular}", r"\end{table}"),
            ]
        )


def _pages(table: Table, widths: list[float], used: float) -> Iterator[range]:
    """The rows of each. A page ends, if it can, before a row that names what the next ones are."""
    start, lines = 0, list[int]()
    for down, row in enumerate(table.rows):
        needs = (_length(cell) / width for cell, width in zip(row, widths, strict=True) if width)
        lines.append(max((math.ceil(1.2 * need) for need in needs if need > 1), default=1))
        if down > start and used + sum(lines[start:]) > _LINES_A_PAGE:
            heads = [
                at for at in range(start + 1, down + 1) if table.rows[at][0][:1] not in ("", "(")
            ]
            yield range(start, end := max(heads, default=down))
            start, used = end, 1
    yield range(start, len(table.rows))


def _breakable(text: str) -> str:
    """Names such as `pso:w1=0,w2=0` have no spaces to break at."""
    return r"\allowbreak{}".join(map(escaped, _pieces(text))).replace(r" \allowbreak{}", " ")


def _pieces(text: str) -> list[str]:
    return re.findall(r"[^\s:,=/_-]{0,10}[\s:,=/_-]?", text)[:-1] or [""]
