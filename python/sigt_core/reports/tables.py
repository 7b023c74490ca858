"""The tables of an experiment."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sigt_core.analysis.analysis import Analysis
from sigt_core.analysis.significance import Pair, Ranking, lack_of_power
from sigt_core.analysis.summary import Row, Summary
from sigt_core.reports.class_tables import class_tables
from sigt_core.reports.paper_tables import has_searches, is_for_a_paper, optimum_grid, score_grid
from sigt_core.reports.table import Table, table_of
from sigt_core.reports.text import (
    counted,
    duration,
    heading,
    interval_text,
    mean_text,
    more_in_json,
    name_list,
    number,
    p_statement,
    p_value,
    score_text,
    shorten,
)
from sigt_core.reports.varied import varied_tables
from sigt_core.scoring.record import MetricRecord
from sigt_core.support.defaults import ACCURACY
from sigt_core.support.names import distinct_names, safe_file_names

UNITS = {
    "seeds": "seeds on one image",
    "realisations": "fresh realisations of the image",
    "images": "images",
    "points": "points and seeds",
}
_MOST_NOTES = 12
_HELD_OUT_NOTE = (
    "Each point is scored under a matching that never saw it, so these differences need not be "
    "those of the means."
)


def row_unit(analysis: Analysis) -> str:
    if not analysis.rows:
        return "seeds"
    return "points" if analysis.rows[0].is_on_points else analysis.rows[0].unit


def _trials_text(summary: Summary) -> str:
    if not summary.trials:
        return "skipped"
    return f"{summary.trials} ({summary.failed} failed)" if summary.failed else str(summary.trials)


def _mean_columns(analysis: Analysis, summary: Summary) -> dict[str, str]:
    has_gaps = summary.failed or (summary.mean is None and summary.mean_finished is not None)
    return {
        "Method" if analysis.plan.of_maps else "Clusterer": summary.clusterer,
        "Mean ± SD": mean_text(summary),
        "95% interval": interval_text(summary),
        "If finished": score_text(summary.mean_finished, summary.score) if has_gaps else "",
    }


def _mean_notes(analysis: Analysis, unit: str) -> list[str]:
    kind = "Student's t" if analysis.interval == "t" else "mean ± 1.96 SD / sqrt(n)"
    is_bounded = analysis.score.is_distance or math.isfinite(analysis.score.worst)
    cost = "takes the worst score" if is_bounded else "leaves no mean, as this score has no worst"
    failed = f'A failed trial {cost}; "If finished" is the mean of the others.'
    unit = "the maps of one image" if analysis.plan.of_maps and unit != "images" else unit
    spread = f"SD and interval ({kind}) are over {unit}."
    if unit != "images" and row_unit(analysis) == "points":
        spread = "The SD is over seeds. Accuracy's interval also covers the sampling of the points."
    return [spread, failed] if analysis.failed else [spread]


def _side_by_side_table(analysis: Analysis) -> Table:
    """A column for each method, as one map for each image leaves no spread to show."""
    score, methods = analysis.score, [summary.clusterer for summary in analysis.overall]
    cells = {
        (row.label, row.clusterer): "failed" if row.failed else score_text(row.mean, score)
        for row in analysis.rows
    }
    rows = [[label, *(cells.get((label, m), "-") for m in methods)] for label in analysis.by_image]
    headers = distinct_names(["Image", *methods])
    records = [dict(zip(headers, row, strict=True)) for row in rows]
    return table_of(heading(score), records, remarks(analysis), f"results-{score.key}")


def results_table(analysis: Analysis) -> Table:
    if analysis.plan.of_maps and all(row.trials <= 1 for row in analysis.rows):
        return _side_by_side_table(analysis)
    score, rows = analysis.score, []
    for label, image_rows in analysis.by_image.items():
        for index, row in enumerate(image_rows):
            lines = {"Ceiling": row.ceiling, "Baseline": row.facts.baseline}
            shows_lines, is_auto = not index and score.key == ACCURACY, row.k is None
            has_other_k = any(other.k_found not in (None, other.k) for other in image_rows)
            rows.append(
                {
                    "Image": "" if index else label,
                    **_mean_columns(analysis, row),
                    "Best": score_text(row.best, score),
                    **{name: number(line) if shows_lines else "" for name, line in lines.items()},
                    "K found": number(row.k_found, 1) if has_other_k else "",
                    "True K": number(row.facts.classes, 0) if is_auto and row.k_found else "",
                    "Trials": _trials_text(row),
                }
            )
    notes = _mean_notes(analysis, UNITS[row_unit(analysis)])
    notes[0] += " Best is picked with the score."
    return table_of(heading(score), rows, notes + remarks(analysis), f"results-{score.key}")


def overall_table(analysis: Analysis, summaries: Sequence[Summary] | None = None) -> Table:
    is_single = len(analysis.by_image) == 1
    ranks = analysis.ranking.mean_ranks if analysis.ranking and len(analysis.overall) > 1 else {}
    rows = [
        {
            **_mean_columns(analysis, summary),
            "Mean rank": "" if is_single else number(ranks.get(summary.clusterer)),
            "Images": "" if is_single else str(len(summary.values)),
            "Trials": _trials_text(summary),
            "Time": duration(summary.seconds),
        }
        for summary in summaries or analysis.overall
    ]
    notes = _mean_notes(analysis, "seeds" if is_single else "images")
    if any(summary.seconds for summary in analysis.overall):
        notes.append("Time is the median of a trial.")
    if len({len(summary.values) for summary in analysis.overall if summary.values}) > 1:
        notes.append("These means are over different images; the ranks are over the same ones.")
    score = analysis.score
    return table_of(f"Overall average: {score.title}", rows, notes, f"overall-{score.key}")


def _pair_columns(pair: Pair, score: MetricRecord) -> dict[str, str]:
    return {
        "Leader": pair.first,
        "Other": pair.second,
        "Mean difference": score_text(pair.difference, score),
        "Effect": number(pair.effect),
        "p (Holm)": p_value(pair.p_holm),
        "Verdict": pair.verdict,
    }


def _tests_table(
    analysis: Analysis, rows: list[dict[str, str]], unit: str, notes: list[str]
) -> Table:
    against = f", each against {analysis.control}" if analysis.control else ""
    method = (
        f"Two-sided Wilcoxon signed-rank tests at the 5% level{against}; the leader and the effect "
        "size (rank-biserial, from 0 to 1) follow the ranks."
    )
    score = analysis.score
    title = f"Differences in {score.title}, paired by {unit}"
    if unit == "point":
        notes = [_HELD_OUT_NOTE, *notes]
    rows = rows or [{"Verdict": "No difference to list"}]
    return table_of(title, rows, [method, *notes], f"tests-{score.key}")


def power_remark(analysis: Analysis, pairs: Sequence[Pair]) -> list[str]:
    """A note if the tests within an image have too few pairs to show any difference."""
    unit, most = row_unit(analysis), max((pair.pairs for pair in pairs), default=0)
    weak = lack_of_power(
        most,
        unit if unit in ("images", "points") else "trials",
        len(pairs),
        has_control=bool(analysis.control) or len(analysis.overall) < 3,
        tests="tests" if analysis.plan.sweep else "pairs of methods",
    )
    return [weak] if weak else []


def pairs_table(analysis: Analysis, label: str) -> Table:
    pairs, unit = analysis.comparisons[label], row_unit(analysis)[:-1]
    rows = [_pair_columns(pair, analysis.score) for pair in pairs]
    return _tests_table(analysis, rows, unit, power_remark(analysis, pairs))


def friedman_text(ranking: Ranking) -> list[str]:
    if ranking.friedman is None or ranking.friedman_p is None:
        return []
    p = p_statement(ranking.friedman_p)
    return [
        f"Friedman's test on {ranking.images} images: chi-squared {ranking.friedman:.2f}, {p}, "
        f"Kendall's W {number(ranking.kendall_w)}."
    ]


def significance_table(analysis: Analysis) -> Table | None:
    """Along a sweep, across images if there are several, or else on the one image."""
    ranking, score, sweep = analysis.ranking, analysis.score, analysis.plan.sweep
    if len(analysis.overall) < 2:
        return None
    if ranking and len({row.image for row in analysis.rows}) > 1:
        rows = [_pair_columns(pair, score) for pair in ranking.pairs]
        return _tests_table(analysis, rows, "image", friedman_text(ranking) + ranking.remarks)
    if len(analysis.by_image) == 1:
        return pairs_table(analysis, next(iter(analysis.by_image)))
    all_pairs = [(label, pair) for label, pairs in analysis.comparisons.items() for pair in pairs]
    is_grid = bool(sweep and sweep.second)
    listed = ((label, p) for label, p in all_pairs if (p.significant if is_grid else p.difference))
    rows = [{"Value": label, **_pair_columns(p, score)} for label, p in listed]
    family = [pair for _, pair in all_pairs] if sweep else next(iter(analysis.comparisons.values()))
    notes = ["Holm's correction covers all the values."] if sweep else []
    notes += power_remark(analysis, family)
    hidden = "that do not differ significantly" if is_grid else "with the same mean"
    notes.append(f"Pairs {hidden} are not listed.")
    return _tests_table(analysis, rows, row_unit(analysis)[:-1], notes)


def breaking_table(analysis: Analysis) -> Table:
    rows = [{"Clusterer": p.clusterer, "Verdict": p.verdict} for p in analysis.breaking_points]
    return table_of("Breaking points", rows, [], "breaking-points")


def summary_tables(analysis: Analysis) -> list[Table]:
    """All but the row-by-row results, for one score."""
    is_many = len(analysis.by_image) > 1 and not analysis.plan.sweep
    tests = significance_table(analysis)
    return [*([overall_table(analysis)] if is_many else []), *([tests] if tests else [])]


def further_scores(analysis: Analysis) -> dict[str, Analysis]:
    """The analysis of each score after the first, by a name that is safe for a file."""
    _, *names = analysis.by_metric
    _, *views = analysis.by_metric.values()
    return dict(zip(safe_file_names(names), views, strict=True))


def grids(analysis: Analysis) -> list[Table]:
    return varied_tables(analysis) or (score_grid(analysis) if is_for_a_paper(analysis) else [])


def optimum_tables(analysis: Analysis) -> list[Table]:
    return optimum_grid(analysis) if has_searches(analysis) else []


def main_tables(analysis: Analysis, most_rows: int | None = None) -> list[Table]:
    """The row-by-row table is left out if a grid shows the same, or if it passes `most_rows`."""
    tables = []
    for view in analysis.by_metric.values():
        of_score = [*grids(view), *summary_tables(view)]
        if grids(view) or (most_rows and len(view.rows) > most_rows and of_score):
            more = f"The JSON results give all {len(view.rows):,} rows in full."
            notes = [*of_score[0].notes, *remarks(view)]
            of_score[0].notes = notes if is_for_a_paper(view) else [*notes, more]
        else:
            of_score.insert(0, results_table(view))
        tables += of_score + (optimum_tables(analysis) if view is analysis else [])
    return tables + ([breaking_table(analysis)] if analysis.plan.sweep else class_tables(analysis))


def remarks(analysis: Analysis) -> list[str]:
    """What a reader must know before believing the means."""
    notes, firsts = [], [rows[0] for rows in analysis.by_image.values()]
    if analysis.missing:
        notes.append(f"The run is unfinished: {counted(analysis.missing, 'trial')} to go.")
    if analysis.plan.match != "optimal":
        notes.append(f"Clusters meet classes by the rule '{analysis.plan.match}'.")
    if shuffled := [row.image for row in firsts if row.facts.shuffled]:
        which = "Pixels" if len(shuffled) == len(firsts) else f"In {name_list(shuffled)}, pixels"
        notes.append(f"{which} are shuffled, so neighbours tell a spatial method nothing.")
    notes += _first_notes(
        f"{row.image}: {row.facts.compared:,} pixels compared, {row.facts.left_out:,} left out."
        for row in firsts
        if row.facts.left_out and not analysis.plan.sweep
    )
    images_by_note: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in analysis.rows:
        for note in row.notes:
            images_by_note[row.clusterer, note].append(row.label)
    return notes + _first_notes(
        f"{clusterer}{'' if len(images) == len(firsts) else f' on {name_list(images)}'}: {note}."
        for (clusterer, note), images in images_by_note.items()
    )


def failures(rows: Iterable[Row]) -> list[str]:
    """Each distinct failure once, with the images on which it happened."""
    images_by_failure: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in rows:
        for trial in row.records:
            if trial.failure:
                images_by_failure[row.clusterer, trial.failure].append(row.label)
    return _first_notes(
        f"{clusterer} failed {counted(len(images), 'trial')} on {name_list(images)}: "
        f"{shorten(failure, 600)}"
        for (clusterer, failure), images in images_by_failure.items()
    )


def _first_notes(notes: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(notes))
    return distinct[:_MOST_NOTES] + more_in_json(len(distinct) - _MOST_NOTES)
