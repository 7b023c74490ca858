"""The legend, where it says more than that each value is its own class."""

from collections.abc import Mapping, Sequence

from sigt_core.reports.table import Table
from sigt_core.reports.text import class_text, name_list
from sigt_core.scoring.legend_record import LegendRow, Values

_MOST_VALUES = 12


def legend_tables(rows: Sequence[LegendRow], titles: Mapping[int, str]) -> list[Table]:
    if all(row.is_obvious for row in rows):
        return []
    methods = list(rows[0].results)
    if all(values == row.results[methods[0]] for row in rows for values in row.results.values()):
        del methods[1:]
    cells = [
        [
            "ignore" if row.label is None else class_text(row.label, titles),
            *map(_values_text, (row.reference, *(row.results[name] for name in methods))),
        ]
        for row in rows
    ]
    headers = ["Class", "Reference", *(methods if len(methods) > 1 else ["Result"] * len(methods))]
    return [Table("Legend", headers, cells, frozenset(headers), name="legend")]


def _values_text(values: Values) -> str:
    return name_list(map(str, values), _MOST_VALUES).replace(",", "") or "-"
