"""The tables of an experiment's classes."""

from collections.abc import Mapping
from statistics import median

from sigt_core.analysis.analysis import Analysis
from sigt_core.analysis.classes import POOLED, ClassRow
from sigt_core.reports.headline import standings
from sigt_core.reports.table import Table, confusion_table, table_of
from sigt_core.reports.text import (
    best_places,
    class_code,
    class_text,
    heading,
    interval_text,
    mean_text,
    number,
    score_text,
    short_heading,
)
from sigt_core.scoring.record import MetricRecord
from sigt_core.support.names import distinct_names

_POOLED_HEADERS = ("Dice", "IoU", "Precision", "Recall", "Volume error")
_MOST_COLUMNS = 6


def _scores(analysis: Analysis) -> dict[str, MetricRecord]:
    """The scores of all classes that were asked for, or else Dice."""
    scores = {text: s for text, s in analysis._class_scores.items() if s.label is None}
    return {text: s for text, s in scores.items() if text in analysis.scores} or scores


def _methods(analysis: Analysis) -> list[str]:
    return [method for method in standings(analysis) if method in analysis.by_class]


def by_class_tables(analysis: Analysis) -> list[Table]:
    """Classes down and methods across. Scores share a table while it stays narrow."""
    if not analysis.by_class:
        return []
    scores = list(_scores(analysis).items())
    size = max(_MOST_COLUMNS // len(analysis.by_class), 1)
    size = -(-len(scores) // -(-len(scores) // size)) if scores else size
    return [_by_class(analysis, dict(scores[n : n + size])) for n in range(0, len(scores), size)]


def _by_class(analysis: Analysis, scores: dict[str, MetricRecord]) -> Table:
    methods, first = _methods(analysis), next(iter(scores.values()))
    means = {
        (row.label, method, text): figures.mean
        for method in methods
        for row in analysis.by_class[method].rows
        for text, figures in row.metrics.items()
        if text in scores
    }
    headers = distinct_names(["Class", *methods])
    table = Table(f"{heading(first)} by class", headers, [], frozenset(headers[:1]), fixed=1)
    table.name = "by-class-" + "-".join(score.key for score in scores.values())
    if len(scores) > 1:
        titles = [short_heading(text, score) for text, score in scores.items() for _ in methods]
        table.title, table.groups = "Scores by class", ["", *titles]
        table.headers = [headers[0], *headers[1:] * len(scores)]
    for label in sorted({label for label, _, _ in means}):
        cells = [class_text(label, analysis._class_titles)]
        for text, score in scores.items():
            values = [means.get((label, method, text)) for method in methods]
            table.bold |= {(len(table.rows), len(cells) + at) for at in best_places(values, score)}
            cells += [score_text(value, score) for value in values]
        table.rows.append(cells)
    unit = "images" if len(analysis.by_image) > 1 else "trials"
    table.notes = [f"Means over the {unit} in which either map has the class."]
    return table


def detailed_tables(analysis: Analysis) -> list[Table]:
    rows = [row for method in _methods(analysis) for row in analysis.by_class[method].rows]
    rows.sort(key=lambda row: row.label)
    tables = [_of_score(analysis, rows, text, score) for text, score in _scores(analysis).items()]
    return [*tables, _pooled(analysis, rows)] if rows else []


def confusion_tables(analysis: Analysis) -> list[Table]:
    names, tables = analysis._class_titles, []
    for method in () if analysis.plan.has_regions else _methods(analysis):
        confusion = analysis.by_class[method].confusion
        tables += confusion_table(
            f"Pooled confusion matrix: {method}",
            [class_text(label, names) for label in confusion.labels],
            [*(class_code(label, names) for label in confusion.labels), "none"],
            confusion.matrix.tolist(),
            in_percent=True,
        )
    return tables


def _of_score(analysis: Analysis, rows: list[ClassRow], text: str, score: MetricRecord) -> Table:
    scored = [(row, row.metrics[text]) for row in rows if text in row.metrics]
    cells = [
        {
            "Class": class_text(row.label, analysis._class_titles),
            "Method": row.clusterer,
            "Mean ± SD": mean_text(figures),
            "Median": score_text(median(figures.values), score),
            "95% interval": interval_text(figures),
            "Cases": str(row.cases),
            "Missed": str(row.missed),
            "Invented": str(row.invented),
        }
        for row, figures in scored
    ]
    worst = "the image's diagonal" if score.is_distance else "the worst score"
    unit = scored[0][1].unit if scored else "images"
    notes = [
        f"Over the {unit} in which either map has the class. One "
        f"that is missed or invented altogether takes {worst}."
    ]
    return table_of(f"{heading(score)} by class, in full", cells, notes, f"classes-{score.key}")


def _pooled(analysis: Analysis, rows: list[ClassRow]) -> Table:
    names = analysis._class_titles
    lines: list[tuple[str, str, Mapping[str, float | None]]]
    lines = [(class_text(row.label, names), row.clusterer, row.pooled) for row in rows]
    lines += [("mean", method, classes.pooled) for method, classes in analysis.by_class.items()]
    cells = [
        {"Class": side, "Method": method}
        | {
            header: number(values[key], 4)
            for header, key in zip(_POOLED_HEADERS, POOLED, strict=True)
        }
        for side, method, values in lines
    ]
    notes = ["From the summed confusion matrix, so a large case counts for more than a small one."]
    background = sorted({label for row in analysis.rows for label in row.facts.background})
    if background:
        listed = ", ".join(class_text(label, names) for label in background)
        notes.append(f"Means over classes leave out the background: {listed}.")
    return table_of("Pooled over all pixels", cells, notes, "pooled")


def worst_table(analysis: Analysis) -> Table:
    names, score = analysis._class_titles, analysis.score
    cells = [
        {
            "Method": method,
            "Image": f"{row.label} (failed)" if trial.failure else row.label,
            "Score": score_text(row.mean_or_worst, score),
            "Worst class": "-" if label is None else class_text(label, names),
        }
        for method, classes in analysis.by_class.items()
        for row, trial, label in classes.worst
        if len(analysis.by_image) > 1
    ]
    leading = next(iter(analysis._class_scores.values()), score)
    notes = [f"The worst class is that of the worst {leading.title}."]
    return table_of(f"Worst cases by {score.title}", cells, notes, "worst")
