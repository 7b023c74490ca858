"""The tables of a map that was scored on labelled points."""

import math
from collections.abc import Sequence

import numpy as np

from sigt_core.reports import text
from sigt_core.reports.legend_table import legend_tables
from sigt_core.reports.table import Table
from sigt_core.reports.units import handy_unit
from sigt_core.scoring.estimates import Estimate
from sigt_core.scoring.point_score import PointScore

NO_CLASS = "No class"
_ESTIMATE = ("Estimate", "SE", "95% interval")
_WORDS = frozenset(["Class", "Map"])
# The margin of error that surveys publish, in standard errors.
_MARGIN = 1.96
_LARGEST_MATRIX, _MOST_DIGITS = 40, 4


def headline(score: PointScore) -> str:
    low, high, error = map(text.number, (*score.ci, score.standard_error))
    design = "stratified" if score.is_stratified else "simple random"
    return (
        f"Overall accuracy {text.number(score.accuracy)}% [{low}, {high}], with a standard error "
        f"(SE) of {error}, on {score.points:,} points as a {design} sample."
    )


def survey_tables(score: PointScore) -> list[Table]:
    names = {row.label: row.name for row in score.legend if row.name and row.label is not None}
    legends = legend_tables(score.legend, names)
    return [_accuracy_table(score), _area_table(score), *_matrix_tables(score), *legends]


def clusters_of(score: PointScore, label: int) -> str:
    return " ".join(str(cluster) for cluster, other in score.matching.items() if other == label)


def _cells(estimate: Estimate | None, digits: int) -> list[str]:
    if estimate is None:
        return ["-"] * len(_ESTIMATE)
    numbers = estimate.value, estimate.standard_error, *estimate.ci
    value, error, low, high = (f"{number:,.{digits}f}" for number in numbers)
    return [value, error, f"[{low}, {high}]"]


def _accuracy_table(score: PointScore) -> Table:
    rows = [
        [
            text.shorten(row.name),
            clusters_of(score, row.label) or "-",
            f"{row.points:,}",
            *_cells(row.users_accuracy, 1),
            *_cells(row.producers_accuracy, 1),
        ]
        for row in score.classes
    ]
    headers = ["Class", "Cluster", "Points", *_ESTIMATE * 2]
    groups = [""] * 3 + ["User's"] * 3 + ["Producer's"] * 3
    return Table("Accuracy by class (%)", headers, rows, _WORDS, fixed=1, groups=groups)


def _area_table(score: PointScore) -> Table:
    unit, size = handy_unit(score.area, score.area_unit)
    # Three digits of the smallest class.
    least = min((row.area.value for row in score.classes if row.area.value), default=size) / size
    digits = 0 if unit == "pixels" else min(max(2 - math.floor(math.log10(least)), 0), _MOST_DIGITS)
    rows = [
        [
            text.shorten(row.name),
            f"{row.mapped_area / size:,.{digits}f}",
            *_cells(row.area.times(1 / size), digits),
            f"{_MARGIN * row.area.standard_error / size:,.{digits}f}",
            *_cells(row.share, 1),
        ]
        for row in score.classes
    ]
    note = f"The map covers {score.area / size:,.{digits}f} {unit}"
    if (rest := score.area - sum(row.mapped_area for row in score.classes)) > 1e-9 * score.area:
        note += f", and gives {rest / size:,.{digits}f} to none of these classes"
    measure = "Volume" if score.area_unit.endswith("³") else "Area"
    headers = ["Class", "Mapped", *_ESTIMATE, f"{_MARGIN} SE", *_ESTIMATE]
    groups = ["", *[f"{measure} ({unit})"] * 5, *["Share (%)"] * 3]
    return Table(f"{measure} by class", headers, rows, _WORDS, [f"{note}."], fixed=1, groups=groups)


def matrix_rows(
    score: PointScore, cells: Sequence[Sequence[float]]
) -> tuple[list[str], list[str], list[list[float]]]:
    """The names of the rows and of the columns, and the cells, each with a total."""
    names = {row.label: row.name for row in score.classes}
    columns = [names[label] for label in score.error_matrix.labels]
    rows = [*columns, NO_CLASS] if any(score.error_matrix.counts[-1]) else columns
    matrix = np.array(cells[: len(rows)])
    matrix = np.column_stack([matrix, matrix.sum(axis=1)])
    return [*rows, "Total"], [*columns, "Total"], np.vstack([matrix, matrix.sum(axis=0)]).tolist()


def _matrix_tables(score: PointScore) -> list[Table]:
    matrix, tables = score.error_matrix, []
    if len(matrix.labels) > _LARGEST_MATRIX:
        return []
    kinds: dict[str, tuple[Sequence[Sequence[float]], str]] = {
        "points": (matrix.counts, ",d"),
        "% of the whole": (matrix.shares, ".2f"),
    }
    for kind, (cells, form) in kinds.items():
        down, across, numbers = matrix_rows(score, cells)
        rows = [
            [text.shorten(name), *(f"{number:{form}}" for number in row)]
            for name, row in zip(down, numbers, strict=True)
        ]
        headers, groups = (
            ["Map", *map(text.shorten, across)],
            ["", *["Reference"] * len(matrix.labels), ""],
        )
        tables.append(
            Table(f"Error matrix ({kind})", headers, rows, _WORDS, fixed=1, groups=groups)
        )
    return tables
