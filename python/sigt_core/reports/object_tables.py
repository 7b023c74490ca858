"""The tables of what became of the objects, for one map and for an experiment."""

from collections.abc import Mapping
from typing import Any

from sigt_core.reports.table import Table
from sigt_core.reports.text import class_text
from sigt_core.scoring.object_outcomes import COUNTS
from sigt_core.scoring.rules import ObjectRecord

_WORDS = frozenset(["Method", "Class", "Pixels"])


def object_tables(
    by_method: Mapping[str, Mapping[str, Any]], rule: ObjectRecord | None, names: Mapping[int, str]
) -> list[Table]:
    """In all, by size and by class, from `summed` counts. A lone method is not named."""
    if not (rule and by_method):
        return []
    totals = [
        ({"Method": method if len(by_method) > 1 else ""}, counts)
        for method, counts in by_method.items()
    ]
    sizes = [
        (part["min_size"], {"Pixels": f"{part['min_size']:,} to {part['max_size']:,}"} | who, part)
        for who, counts in totals
        for part in counts["by_size"]
    ]
    classes = [
        (part["label"], {"Class": class_text(part["label"], names)} | who, part)
        for who, counts in totals
        for part in counts["by_class"]
    ]
    tables = [_table("Objects", totals, COUNTS)]
    tables[0].notes.append(
        f"A match needs an IoU of {rule.iou:g}. Found or not, a true object is split if it holds "
        "most of two of the result's, and merged if one of those holds most of it and of another."
    )
    for title, rows, shown in (("size", sizes, COUNTS[:4]), ("class", classes, COUNTS)):
        if len({key for key, _, _ in rows}) > 1:
            ordered = [row[1:] for row in sorted(rows, key=lambda row: row[0])]
            tables.append(_table(f"Objects by {title}", ordered, shown))
    return tables


def _table(
    title: str, rows: list[tuple[dict[str, str], Mapping[str, Any]]], shown: tuple[str, ...]
) -> Table:
    headers = [*rows[0][0], *map(str.capitalize, shown)]
    cells = [
        [*words.values(), *(f"{counts[name]:,.1f}".removesuffix(".0") for name in shown)]
        for words, counts in rows
    ]
    name = title.lower().replace(" ", "-")
    return Table(title, headers, cells, _WORDS, name=name).without_blank_columns()
