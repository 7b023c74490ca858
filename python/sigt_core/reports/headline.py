"""The table that every report starts with: methods by the scores that were asked for."""

import math
from collections.abc import Sequence

from sigt_core.analysis.analysis import Analysis
from sigt_core.analysis.summary import Summary
from sigt_core.reports.table import Table
from sigt_core.reports.text import (
    bare_title,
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
_INTERVAL, _WIDTH = "95% interval", 80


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
    methods, headlines = standings(first), [analysis.headlines[text] for text in views]
    columns, bold = [("", method_header(analysis), methods)], set[tuple[int, int]]()
    for place, (text, view) in enumerate(views.items()):
        figures, score = list(map(summaries(view).__getitem__, methods)), view.score
        way, other_way = ("pooled", "mean") if is_pooled(view) else ("mean", "pooled")
        bold |= {(row, len(columns)) for row in best_places([f.mean for f in figures], score)}
        cells = {way: [score_text(f.mean, score) for f in figures]}
        if is_alone and any(f.sd is not None for f in figures):
            cells = {"mean ± SD": list(map(mean_text, figures))}
        cells[_INTERVAL] = list(map(interval_text, figures))
        # If the score was asked for both ways, each has its own columns.
        other = headlines[place].other
        if other and not any(
            other == h.values for h in headlines if h.over != headlines[place].over
        ):
            cells[other_way] = [score_text(other.get(method), score) for method in methods]
        if is_alone:
            cells["if finished"] = list(map(finished_text, figures))
        group = "" if is_alone else short_heading(text, score, bare_title(score))
        columns += [(group, header, column) for header, column in cells.items()]
    columns += [("", *column) for column in _about_methods(first, methods, is_alone).items()]
    where = analysis.rows[0].label if len(analysis.by_image) == 1 else extent(analysis)
    table = Table(
        f"{heading(first.score, bare_title(first.score)) if is_alone else 'Scores'} on {where}",
        [header if group else header[0].upper() + header[1:] for group, header, _ in columns],
        [list(row) for row in zip(*(cells for _, _, cells in columns), strict=True)],
        frozenset([method_header(analysis)]),
        name=f"overall-{first.metric}" if is_alone else "scores",
        bold=bold,
        fixed=1,
        groups=[] if is_alone else [group for group, _, _ in columns],
    )
    if methods:
        table = _narrowed(table.without_blank_columns())
        table.notes = _notes(list(views.values()), table)
    return table


def _narrowed(table: Table) -> Table:
    """Several scores give up their intervals, the last first, to stay one table in a terminal."""
    while table.groups and _INTERVAL in table.headers and len(table.in_parts(_WIDTH)) > 1:
        last = max(at for at, header in enumerate(table.headers) if header == _INTERVAL)
        table = table.with_columns([at for at in range(len(table.headers)) if at != last])
    return table


def is_pooled(analysis: Analysis) -> bool:
    """On a single image there is nothing to pool, and the figures are means of the trials."""
    return analysis.score.is_pooled and (len(analysis.by_image) > 1 or bool(analysis.plan.sweep))


def image_title(analysis: Analysis) -> str:
    """The score on one image, or at one value of a sweep."""
    return analysis.score.title if analysis.plan.sweep else bare_title(analysis.score)


def finished_text(figures: Summary) -> str:
    has_gaps = figures.failed or (figures.mean is None and figures.mean_finished is not None)
    return score_text(figures.mean_finished, figures.score) if has_gaps else ""


def _about_methods(analysis: Analysis, methods: list[str], is_alone: bool) -> dict[str, list[str]]:
    overall = {method.clusterer: method for method in analysis.overall}
    figures, columns = [overall[name] for name in methods], {}
    has_ranks = len(methods) > 1 and len(analysis.by_image) > 1 and not is_pooled(analysis)
    if is_alone and has_ranks and analysis.ranking:
        columns["Mean rank"] = [number(analysis.ranking.mean_ranks.get(name)) for name in methods]
    if len({len(f.values) for f in figures}) > 1 and not is_pooled(analysis):
        columns["Images"] = [str(len(f.values)) for f in figures]
    columns["Failed"] = [f"{f.failed} of {f.trials}" if f.failed else "" for f in figures]
    return columns | {"Time": [duration(f.seconds if is_alone else None) for f in figures]}


def _notes(views: list[Analysis], table: Table) -> list[str]:
    analysis, headers = views[0], {h.lower().removesuffix(" ± sd") for h in table.headers}
    if len(analysis.by_image) == 1:
        notes, facts = [trials_note(analysis, _INTERVAL in headers)], analysis.rows[0].facts
        lines = {"The ceiling is": facts.ceiling, "One label for all pixels gets": facts.baseline}
        known = [f"{words} {number(value)}%." for words, value in lines.items() if value]
        notes += [" ".join(known)] if known and analysis.metric == ACCURACY else []
    else:
        trials = max(row.trials for row in analysis.rows)
        ways = ["Means are over the images." if "mean" in headers else "Pooled over the images."]
        ways += ["Pooled scores sum their counts."] if headers >= {"mean", "pooled"} else []
        notes = [" ".join(ways + [f"Each has {trials} trials."] * (trials > 1))]
        shown = views[: table.headers.count(_INTERVAL)]
        kinds = sorted({interval_kind(view, is_pooled(view)) for view in shown})
        methods = [f"Intervals: {' or, if pooled, '.join(kinds)}."] if kinds else []
        if len(table.rows) > 1 and len({row.image for row in analysis.rows}) > 1:
            methods.append(f"Tests: {kind_of_test(analysis, is_pooled(analysis))}.")
        notes += [" ".join(methods)] if methods else []
    if "time" in headers:
        notes[-1] += " Time: the median trial."
    if "images" in headers:
        notes.append("These means are over different images; the ranks are over the same ones.")
    return notes + failure_notes(analysis, table)


def interval_kind(analysis: Analysis, of_pooled: bool) -> str:
    of_means = "Student's" if analysis.interval == "t" else "mean ± 1.96 SD / sqrt(n)"
    return "the jackknife's" if of_pooled else of_means


def kind_of_test(analysis: Analysis, of_pooled: bool) -> str:
    if not of_pooled:
        return "Wilcoxon signed-rank"
    return "paired jackknife" if analysis.score.pooling == "table" else "paired permutation"


def trials_note(analysis: Analysis, has_intervals: bool) -> str:
    """What the figure of one method on one image is made of."""
    if row_unit(analysis) == "points":
        return "Means over seeds; accuracy's interval also covers the sampling of the points."
    trials = counted(max((row.trials for row in analysis.rows), default=0), "trial")
    of_pooled = analysis.score.is_pooled and bool(analysis.plan.sweep)
    note = f"{'Pooled' if of_pooled else 'Means'} over {row_unit_text(analysis)} ({trials})."
    return f"{note} Intervals: {interval_kind(analysis, of_pooled)}." if has_intervals else note


def failure_notes(analysis: Analysis, table: Table) -> list[str]:
    is_bounded = analysis.score.is_distance or math.isfinite(analysis.score.worst)
    cost = "takes the worst score" if is_bounded else "leaves no mean, as this score has no worst"
    cost = "counts as wholly wrong" if is_pooled(analysis) else cost
    rest = '; "If finished" leaves it out' if "If finished" in table.headers else ""
    return [f"A failed trial {cost}{rest}."] if analysis.failed else []
