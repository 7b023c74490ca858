"""The tables of a run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sigt_core.reports.table import Table
from sigt_core.reports.text import (
    counted,
    duration,
    metric_name,
    number,
    p_value,
    score_text,
    shorten,
)
from sigt_core.runs.analysis import Analysis
from sigt_core.runs.significance import Pair, Ranking
from sigt_core.runs.summary import Figures, Row
from sigt_core.scoring.score import METRICS

WORDS = frozenset(["Image", "Clusterer", "Leader", "Other", "Verdict"])
_MOST_NOTES = 12


def mean_text(figures: Figures) -> str:
    mean, sd = (score_text(value, figures.metric) for value in (figures.mean, figures.sd))
    return mean if figures.sd is None else f"{mean} ± {sd}"


def interval_text(figures: Figures) -> str:
    ci = figures.ci
    return (
        "-" if ci is None else "[{}, {}]".format(*(score_text(end, figures.metric) for end in ci))
    )


def _trials_text(figures: Figures) -> str:
    return f"{figures.trials} ({figures.failed} failed)" if figures.failed else str(figures.trials)


def _interval_note(analysis: Analysis, unit: str) -> str:
    kind = "Student's t" if analysis.interval == "t" else "mean ± 1.96 SD / sqrt(n)"
    return f"SD and interval ({kind}) are over {unit}."


def results_table(analysis: Analysis) -> Table:
    metric, rows = analysis.metric, []
    for image, own in analysis.by_image.items():
        for place, row in enumerate(own):
            lines = (row.ceiling, row.facts.baseline if metric == "accuracy" else None)
            rows.append(
                [
                    "" if place else image,
                    row.clusterer,
                    mean_text(row),
                    interval_text(row),
                    score_text(row.best, metric),
                    *("" if place else number(line) for line in lines),
                    _trials_text(row),
                ]
            )
    headers = [
        "Image",
        "Clusterer",
        "Mean ± SD",
        "95% interval",
        "Best",
        "Ceiling",
        "Baseline",
        "Trials",
    ]
    unit = "fresh realisations of the image" if analysis.run.plan.sweep else "seeds on one image"
    notes = [
        f"{_interval_note(analysis, unit)} Best is picked with the reference.",
        *remarks(analysis),
    ]
    return Table(metric_name(metric), headers, rows, WORDS, notes).without_blank_columns()


def overall_table(analysis: Analysis, figures: Sequence[Figures] | None = None) -> Table:
    figures, is_single = figures or analysis.overall, len(analysis.by_image) == 1
    ranks = analysis.ranking.mean_ranks if analysis.ranking and len(analysis.overall) > 1 else {}
    rows = [
        [
            each.clusterer,
            mean_text(each),
            interval_text(each),
            "" if is_single else number(ranks.get(each.clusterer)),
            "" if is_single else str(len(each.values)),
            _trials_text(each),
            duration(each.seconds),
        ]
        for each in figures
    ]
    headers = ["Clusterer", "Mean ± SD", "95% interval", "Mean rank", "Images", "Trials", "Time"]
    notes = [_interval_note(analysis, "seeds" if is_single else "images")]
    notes += ["Time is the median of a trial."] * any(each.seconds for each in analysis.overall)
    title = f"Overall average: {METRICS[analysis.metric]}"
    return Table(title, headers, rows, WORDS, notes).without_blank_columns()


def pairs_table(pairs: Sequence[Pair], metric: str, title: str) -> Table:
    rows = [
        [
            p.first,
            p.second,
            score_text(p.difference, metric),
            number(p.effect),
            p_value(p.p_holm),
            p.verdict,
        ]
        for p in pairs
    ]
    headers = ["Leader", "Other", "Mean difference", "Effect", "p (Holm)", "Verdict"]
    note = (
        "Two-sided Wilcoxon signed-rank tests at the 5% level; the leader and the effect size "
        "(rank-biserial, from 0 to 1) follow the ranks."
    )
    return Table(title, headers, rows, WORDS, [note])


def friedman_text(ranking: Ranking) -> list[str]:
    if ranking.friedman is None:
        return []
    p = p_value(ranking.friedman_p)
    return [
        f"Friedman's test on {ranking.images} images: chi-squared {ranking.friedman:.2f}, "
        f"p {p if p[0] == '<' else f'= {p}'}, Kendall's W {number(ranking.kendall_w)}."
    ]


def significance_table(analysis: Analysis) -> Table | None:
    """Across images if there are several, else on the one image."""
    ranking = analysis.ranking
    if ranking is None or len(analysis.overall) < 2:
        return None
    if len(analysis.by_image) == 1:
        (pairs,) = analysis.comparisons.values()
        return pairs_table(pairs, analysis.metric, "Differences, paired by seed")
    table = pairs_table(ranking.pairs, analysis.metric, "Differences, paired by image")
    table.notes += friedman_text(ranking) + ranking.remarks
    return table


def breaking_table(analysis: Analysis) -> Table:
    rows = [[point.clusterer, point.verdict] for point in analysis.breaking_points]
    return Table("Breaking points", ["Clusterer", "Verdict"], rows, WORDS)


def main_tables(analysis: Analysis) -> list[Table]:
    tables = [results_table(analysis)]
    if analysis.run.plan.sweep:
        return [*tables, breaking_table(analysis)]
    tables += [overall_table(analysis)] * (len(analysis.by_image) > 1)
    return tables + ([table] if (table := significance_table(analysis)) else [])


def remarks(analysis: Analysis) -> list[str]:
    """What a reader must know before believing the means."""
    notes, firsts = [], [rows[0] for rows in analysis.by_image.values()]
    if analysis.missing:
        notes.append(f"The run is unfinished: {counted(analysis.missing, 'trial')} to go.")
    if analysis.run.plan.match != "optimal":
        notes.append(f"Clusters meet classes by the rule '{analysis.run.plan.match}'.")
    if shuffled := [row.image for row in firsts if row.facts.shuffled]:
        which = (
            "Pixels are" if len(shuffled) == len(firsts) else f"In {_some(shuffled)}, pixels are"
        )
        notes.append(f"{which} shuffled, so neighbours tell a spatial method nothing.")
    notes += _capped(
        f"{row.image}: {row.facts.compared:,} pixels compared, {row.facts.left_out:,} left out."
        for row in firsts
        if row.facts.left_out
    )
    places: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in analysis.rows:
        for note in row.notes:
            places[row.clusterer, note].append(row.image)
    for (clusterer, note), images in places.items():
        where = "" if len(images) == len(firsts) else f" on {_some(images)}"
        notes.append(f"{clusterer}{where}: {note}.")
    return notes


def failures(rows: Iterable[Row]) -> list[str]:
    """Each distinct failure once, with where it struck."""
    struck: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in rows:
        for trial in row.records:
            if trial.failure:
                struck[row.clusterer, trial.failure].append(row.image)
    return _capped(
        f"{clusterer} failed {counted(len(images), 'trial')} on {_some(images)}: "
        f"{shorten(failure, 600)}"
        for (clusterer, failure), images in struck.items()
    )


def _some(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:3]) + f" and {len(distinct) - 3} more" * (len(distinct) > 3)


def _capped(notes: Iterable[str]) -> list[str]:
    listed = list(notes)
    rest = len(listed) - _MOST_NOTES
    return listed[:_MOST_NOTES] + [f"The JSON results hold {rest:,} more like these."] * (rest > 0)
