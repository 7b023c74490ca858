"""The tables of an experiment's classes."""

from collections.abc import Mapping
from statistics import median

from sigt_core.analysis.analysis import Analysis
from sigt_core.analysis.classes import POOLED, ClassRow
from sigt_core.reports.legend_table import legend_tables
from sigt_core.reports.table import Table, confusion_table, table_of
from sigt_core.reports.text import class_text, heading, interval_text, mean_text, number, score_text
from sigt_core.scoring.record import MetricRecord

_POOLED_HEADERS = ("Dice", "IoU", "Precision", "Recall", "Volume error")


def class_tables(analysis: Analysis) -> list[Table]:
    legend = legend_tables(analysis.plan.legend, analysis._class_titles)
    if not analysis.by_class:
        return legend
    methods, names = analysis.by_class, analysis._class_titles
    rows = sorted(
        (row for classes in methods.values() for row in classes.rows), key=lambda row: row.label
    )
    scores = analysis._class_scores.items()
    tables = [
        _of_score(analysis, rows, text, score) for text, score in scores if score.label is None
    ]
    tables.append(_pooled(analysis, rows))
    for method, classes in () if analysis.plan.has_regions else methods.items():
        sides = [class_text(label, names) for label in classes.confusion.labels]
        matrix = classes.confusion.matrix.tolist()
        tables += confusion_table(
            f"Pooled confusion matrix: {method}", sides, [*sides, "none"], matrix
        )
    return [table for table in (*legend, *tables, worst_table(analysis)) if table.rows]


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
    if score.is_distance:
        units = dict.fromkeys(row.facts.unit for row in analysis.rows if row.facts.unit)
        notes.append(f"Distances are in {' and, for other images, in '.join(units)}.")
    return table_of(f"{heading(score)} by class", cells, notes, f"classes-{score.key}")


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
    leading = next(iter(analysis._class_scores.values()))
    notes = [f"The worst class is that of the worst {leading.title}."]
    return table_of(f"Worst cases by {score.title}", cells, notes, "worst")
