"""A table of text, which each output renders in its own way."""

from dataclasses import dataclass, field

from sigt_core.reports import text


@dataclass
class Table:
    title: str
    headers: list[str]
    rows: list[list[str]]
    words: frozenset[str] = frozenset()
    """The columns that hold words rather than figures."""
    notes: list[str] = field(default_factory=list)

    def without_blank_columns(self) -> "Table":
        kept = [
            at for at in range(len(self.headers)) if any(r[at] not in ("", "-") for r in self.rows)
        ]
        self.headers, self.rows = (
            [self.headers[at] for at in kept],
            [[r[at] for at in kept] for r in self.rows],
        )
        return self

    def markdown(self) -> str:
        cells = [[text.markdown(cell) for cell in row] for row in (self.headers, *self.rows)]
        widths = [min(max(map(len, (*column, "---"))), 48) for column in zip(*cells, strict=True)]
        columns = [
            (width, name in self.words) for width, name in zip(widths, self.headers, strict=True)
        ]
        cells.insert(1, [":".ljust(n, "-") if left else ":".rjust(n, "-") for n, left in columns])
        lines = [
            " | ".join(
                cell.ljust(n) if left else cell.rjust(n)
                for cell, (n, left) in zip(row, columns, strict=True)
            )
            for row in cells
        ]
        body = "\n".join(f"| {line} |" for line in lines)
        notes = (f"- {text.markdown(note)}" for note in self.notes)
        return "\n\n".join(
            filter(None, [f"**{text.markdown(self.title)}**", body, "\n".join(notes)])
        )

    def latex(self) -> str:
        """Needs the booktabs package."""
        head, *rows = (
            " & ".join(map(text.latex, row)) + r" \\" for row in (self.headers, *self.rows)
        )
        caption = " ".join(map(text.latex, [f"{self.title}.", *self.notes]))
        columns = "".join("l" if name in self.words else "r" for name in self.headers)
        top = [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}"]
        body = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *rows]
        return "\n".join([*top, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"])
