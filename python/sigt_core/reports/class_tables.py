"""The tables of an experiment's classes."""

from statistics import median

from sigt_core.analysis.analysis import Analysis
from sigt_core.analysis.classes import ClassRow
from sigt_core.reports.table import Table, confusion_table, table_of
from sigt_core.reports.terms import standings
from sigt_core.reports.text import (
    best_places,
    class_code,
    class_text,
    class_title,
    heading,
    interval_text,
    mean_text,
    score_text,
)
from sigt_core.scoring.record import MetricRecord
from sigt_core.support.names import distinct_names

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


def class_figures(analysis: Analysis, method: str, text: str) -> dict[int, float | None]:
    """By label: the pooled score, or else its mean over the images."""
    rows = analysis.by_class[method].rows
    return {row.label: row.metrics[text].mean for row in rows if text in row.metrics}


def _by_class(analysis: Analysis, scores: dict[str, MetricRecord]) -> Table:
    methods = _methods(analysis)
    has_images = len(analysis.by_image) > 1
    ways = {s: "pooled" if s.is_pooled and has_images else "mean" for s in scores.values()}
    titles = [heading(s, f"{ways[s]} {class_title(s)}") for s in scores.values()]
    means = {
        (label, method, text): value
        for method in methods
        for text in scores
        for label, value in class_figures(analysis, method, text).items()
    }
    headers = distinct_names(["Class", *methods])
    table = Table(f"{titles[0]} by class", headers, [], frozenset(headers[:1]), fixed=1)
    table.name = "by-class-" + "-".join(score.key for score in scores.values())
    if len(scores) > 1:
        titles = [title for title in titles for _ in methods]
        table.title, table.headers = "Scores by class", ["Class", *titles]
        if len(methods) > 1:
            table.groups, table.headers[1:] = ["", *titles], headers[1:] * len(scores)
    for label in sorted({label for label, _, _ in means}):
        cells = [class_text(label, analysis._class_titles)]
        for text, score in scores.items():
            values = [means.get((label, method, text)) for method in methods]
            table.bold |= {(len(table.rows), len(cells) + at) for at in best_places(values, score)}
            cells += [score_text(value, score) for value in values]
        table.rows.append(cells)
    if "mean" in ways.values():
        unit = "images" if has_images else "trials"
        table.notes = [f"Means are over the {unit} in which either map has the class."]
    return table


def detailed_tables(analysis: Analysis) -> list[Table]:
    rows = [row for method in _methods(analysis) for row in analysis.by_class[method].rows]
    rows.sort(key=lambda row: row.label)
    scores = _scores(analysis).items()
    return [_of_score(analysis, rows, text, score) for text, score in scores if not score.is_pooled]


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
        if tables and not analysis.by_class[method].has_one_matching:
            tables[-1].notes.append("Each image had its own matching.")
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
    return table_of(
        f"{heading(score, class_title(score))} by class, in full",
        cells,
        notes,
        f"classes-{score.key}",
    )
