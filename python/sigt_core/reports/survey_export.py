"""The files of a survey's report."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from sigt_core.reports import text
from sigt_core.reports.html import environment
from sigt_core.reports.survey_tables import clusters_of, headline, matrix_rows, survey_tables
from sigt_core.reports.units import handy_unit
from sigt_core.scoring.estimates import Estimate
from sigt_core.scoring.point_score import PointScore
from sigt_core.support.files import Output, csv_text, result_mark, text_output

_Rows = list[list[object]]


def survey_outputs(score: PointScore, folder: Path, result: str, points: str) -> dict[Path, Output]:
    mark, matrix = result_mark("survey"), score.error_matrix
    page = environment().get_template("survey.html")
    context = {"headline": headline(score), "survey": survey_tables(score), "mark": mark}
    texts = {
        "report.html": page.render(context, score=score, result=result, points=points),
        "estimates.csv": _csv(_estimates(score)),
        "matrix-points.csv": _csv(_matrix(score, matrix.counts)),
        "matrix-percent.csv": _csv(_matrix(score, matrix.shares)),
        "results.json": msgspec.json.format(msgspec.json.encode(score.scalars())).decode(),
    }
    return {folder / name: text_output(body, mark) for name, body in texts.items()}


def _csv(rows: Iterable[Iterable[object]]) -> str:
    def cell(value: object) -> object:
        return f"{value:.10g}" if isinstance(value, float) else text.spreadsheet(value)

    return csv_text(map(cell, row) for row in rows)


def _estimates(score: PointScore) -> _Rows:
    """A row for each class, and one for the whole map."""
    unit, size = handy_unit(score.area, score.area_unit)
    # Excel misreads any other letters than ASCII.
    unit = unit.translate(str.maketrans("²³µ", "23u"))
    rows = [
        {"class": row.name, "label": row.label, "cluster": clusters_of(score, row.label)}
        | {"points": row.points, "unit": unit, "mapped_area": row.mapped_area / size}
        | _columns("area", row.area.times(1 / size))
        | _columns("share", row.share)
        | _columns("users_accuracy", row.users_accuracy)
        | _columns("producers_accuracy", row.producers_accuracy)
        | _columns("overall_accuracy", None)
        for row in score.classes
    ]
    whole = {
        "class": "Total",
        "points": score.points,
        "unit": unit,
        "mapped_area": score.area / size,
    }
    overall = _columns("overall_accuracy", Estimate(score.accuracy, score.ci, score.standard_error))
    header = list(rows[0])
    return [[*header], *([row.get(name) for name in header] for row in (*rows, whole | overall))]


def _columns(name: str, estimate: Estimate | None) -> dict[str, object]:
    numbers = (estimate.value, estimate.standard_error, *estimate.ci) if estimate else (None,) * 4
    return {name + end: n for end, n in zip(("", "_se", "_low", "_high"), numbers, strict=True)}


def _matrix(score: PointScore, cells: Sequence[Sequence[float]]) -> _Rows:
    down, across, numbers = matrix_rows(score, cells)
    rows: _Rows = [[name, *row] for name, row in zip(down, numbers, strict=True)]
    return [["map \\ reference", *across], *rows]
