"""The table that every report starts with: methods by the scores that were asked for."""

import math
from collections.abc import Sequence

from sigt_core.analysis.analysis import Analysis
from sigt_core.analysis.summary import Summary
from sigt_core.reports.table import Table
from sigt_core.reports.text import (
    best_places,
    counted,
    duration,
    heading,
    interval_text,
    mean_text,
    number,
    score_text,
    short_heading,
)
from sigt_core.support.defaults import ACCURACY

_UNITS = {
    "seeds": "seeds",
    "realisations": "fresh realisations of the image",
    "images": "images",
    "points": "points and seeds",
}
# With this many scores, 80 columns have no room for an interval. Each one fewer makes room for one.
_CROWDED = 4


def row_unit(analysis: Analysis) -> str:
    if not analysis.rows:
        return "seeds"
    return "points" if analysis.rows[0].is_on_points else analysis.rows[0].unit


def row_unit_text(analysis: Analysis) -> str:
    """What one method's mean on one image is over."""
    return "the maps of one image" if analysis.plan.of_maps else _UNITS[row_unit(analysis)]


def extent(analysis: Analysis) -> str:
    if analysis.plan.sweep:
        return counted(len(analysis.by_image), "value")
    images = len({row.image for row in analysis.rows})
    at_ks = f" at {len({row.k for row in analysis.rows})} values of K"
    return counted(images, "image") + (at_ks if images < len(analysis.by_image) else "")


def loss(figures: Summary) -> float:
    return math.inf if figures.mean is None else -figures.score.sign * figures.mean


def summaries(analysis: Analysis) -> dict[str, Summary]:
    """Each method's figures: over the images or, on a single one, over its trials."""
    figures = analysis.rows if len(analysis.by_image) == 1 else analysis.overall
    return {method.clusterer: method for method in figures}


def standings(analysis: Analysis) -> list[str]:
    """The methods, best first. A sweep has no best."""
    figures = summaries(analysis)
    return list(figures) if analysis.plan.sweep else sorted(figures, key=lambda m: loss(figures[m]))


def method_header(analysis: Analysis) -> str:
    return "Method" if analysis.plan.of_maps else "Clusterer"


def scores_table(analysis: Analysis, texts: Sequence[str] = ()) -> Table:
    """Of all the scores that were asked for, or of those with these `texts`."""
    views = {text: analysis.by_metric[text] for text in texts or analysis.by_metric}
    first, is_alone = next(iter(views.values())), len(views) == 1
    methods, is_single = standings(first), len(analysis.by_image) == 1
    columns, bold = [("", method_header(analysis), methods)], set[tuple[int, int]]()
    for place, (text, view) in enumerate(views.items()):
        figures, score = list(map(summaries(view).__getitem__, methods)), view.score
        bold |= {(row, len(columns)) for row in best_places([f.mean for f in figures], score)}
        cells = {"mean": [score_text(f.mean, score) for f in figures]}
        if is_alone and any(f.sd is not None for f in figures):
            cells = {"mean ± SD": list(map(mean_text, figures))}
        if place < _CROWDED - len(views):
            cells["95% interval"] = list(map(interval_text, figures))
        if is_alone:
            cells["if finished"] = list(map(finished_text, figures))
        group = "" if is_alone else short_heading(text, score)
        columns += [(group, header, column) for header, column in cells.items()]
    columns += [("", *column) for column in _about_methods(first, methods, is_alone).items()]
    where = analysis.rows[0].label if is_single else extent(analysis)
    table = Table(
        f"{heading(first.score) if is_alone else 'Scores'} on {where}",
        [header if group else header[0].upper() + header[1:] for group, header, _ in columns],
        [list(row) for row in zip(*(cells for _, _, cells in columns), strict=True)],
        frozenset([method_header(analysis)]),
        name=f"overall-{first.metric}" if is_alone else "scores",
        bold=bold,
        fixed=1,
        groups=[] if is_alone else [group for group, _, _ in columns],
    )
    is_unscored = all(f.mean is None for f in summaries(first).values())
    table = table.without_blank_columns() if table.rows else table
    table.notes = [] if is_unscored and not analysis.failed else _notes(first, table)
    return table


def finished_text(figures: Summary) -> str:
    has_gaps = figures.failed or (figures.mean is None and figures.mean_finished is not None)
    return score_text(figures.mean_finished, figures.score) if has_gaps else ""


def _about_methods(analysis: Analysis, methods: list[str], is_alone: bool) -> dict[str, list[str]]:
    overall = {method.clusterer: method for method in analysis.overall}
    figures, columns = [overall[name] for name in methods], {}
    if is_alone and analysis.ranking and len(methods) > 1 and len(analysis.by_image) > 1:
        columns["Mean rank"] = [number(analysis.ranking.mean_ranks.get(name)) for name in methods]
    if len({len(f.values) for f in figures}) > 1:
        columns["Images"] = [str(len(f.values)) for f in figures]
    columns["Failed"] = [f"{f.failed} of {f.trials}" if f.failed else "" for f in figures]
    return columns | {"Time": [duration(f.seconds) for f in figures]}


def _notes(analysis: Analysis, table: Table) -> list[str]:
    is_single = len(analysis.by_image) == 1
    trials = max(row.trials for row in analysis.rows)
    over = "images" if trials < 2 else f"images, each of {trials} trials"
    notes = spread_notes(analysis, over if not is_single else "", table)
    if "Time" in table.headers:
        notes[0] += " Time is the median of a trial."
    if len({len(method.values) for method in analysis.overall if method.values}) > 1:
        notes.append("These means are over different images; the ranks are over the same ones.")
    if is_single and analysis.metric == ACCURACY:
        facts = analysis.rows[0].facts
        lines = {"The ceiling is": facts.ceiling, "One label for all pixels gets": facts.baseline}
        notes += filter(None, [" ".join(f"{a} {number(b)}%." for a, b in lines.items() if b)])
    return notes


def spread_notes(analysis: Analysis, over: str, table: Table) -> list[str]:
    """What the means are `over`, by default the trials on one image, and what a failure costs."""
    trials = max((row.trials for row in analysis.rows), default=0)
    of_trials = f"{row_unit_text(analysis)} ({counted(trials, 'trial')})"
    note = f"Means over {over or of_trials}"
    if not over and row_unit(analysis) == "points":
        note = "Means over seeds; accuracy's interval also covers the sampling of the points"
    elif "95% interval" in table.headers:
        is_t = analysis.interval == "t"
        note += ", with Student's intervals" if is_t else "; intervals are ± 1.96 SD / sqrt(n)"
    is_bounded = analysis.score.is_distance or math.isfinite(analysis.score.worst)
    cost = "takes the worst score" if is_bounded else "leaves no mean, as this score has no worst"
    rest = '; "If finished" is the mean of the others' if "If finished" in table.headers else ""
    return [f"{note}.", *([f"A failed trial {cost}{rest}."] if analysis.failed else [])]
