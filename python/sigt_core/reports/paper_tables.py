"""The tables that papers on optimisers print: images and K down, and methods across."""

from collections import Counter
from statistics import fmean

from sigt_core.analysis.analysis import Analysis
from sigt_core.analysis.searches import SUCCESS
from sigt_core.analysis.summary import Row
from sigt_core.reports.table import Table
from sigt_core.reports.text import bare_title, best_places, heading, number, score_text
from sigt_core.support.defaults import OBJECTIVE
from sigt_core.support.names import distinct_names

_WORSE = "\u2212"
_ROW_HEADERS = ["Image", "K", ""]


def is_for_a_paper(analysis: Analysis) -> bool:
    has_ks = any(part.k for part in analysis.plan.parts)
    is_grid = len(analysis.overall) > 1 and len(analysis.by_image) > 1 and not analysis.plan.sweep
    has_trials = any(row.trials > 1 for row in analysis.rows)
    return is_grid and bool(has_ks or (analysis.control and has_trials) or has_searches(analysis))


def has_searches(analysis: Analysis) -> bool:
    """Whether the experiment compares optimisers, rather than merely including one, such as PSO."""
    is_asked = any(score.key == OBJECTIVE for score in analysis.scores.values())
    searches = analysis.searches.values()
    return bool(searches) and (
        is_asked
        or len({search.row.clusterer for search in searches}) > 1
        or any(s.optimum is not None for s in searches)
    )


def _control_marks(analysis: Analysis, label: str) -> dict[str, str]:
    """For each method, whether it is better than the control, worse, or not told apart."""
    rows, marks = {row.clusterer: row for row in analysis.by_image[label]}, {}
    for pair in analysis.comparisons[label] if analysis.control else ():
        is_certain = (
            pair.difference and rows[pair.first].is_constant and rows[pair.second].is_constant
        )
        other, mark = (pair.second, _WORSE) if pair.first == analysis.control else (pair.first, "+")
        marks[other] = mark if pair.significant or (is_certain and pair.pairs > 1) else "="
    return marks


def _row_header(rows: list[Row], previous_image: str | None, statistic: str) -> list[str]:
    image = "" if rows[0].image == previous_image else rows[0].image
    return [image, str(rows[0].k or ""), statistic]


def _table(
    analysis: Analysis,
    title: str,
    name: str,
    body: list[list[str]],
    bold: set[tuple[int, int]],
    notes: list[str],
) -> Table:
    headers = distinct_names([*_ROW_HEADERS, *(summary.clusterer for summary in analysis.overall)])
    words, fixed = frozenset(["Image", ""]), len(_ROW_HEADERS)
    return Table(title, headers, body, words, notes, name, bold, fixed)


def score_grid(analysis: Analysis) -> Table:
    score, methods = analysis.score, [summary.clusterer for summary in analysis.overall]
    body, bold, image = list[list[str]](), set[tuple[int, int]](), None
    counts = {method: Counter[str]() for method in methods}
    for label, rows in analysis.by_image.items():
        by_method, marks = {row.clusterer: row for row in rows}, _control_marks(analysis, label)
        means = [by_method[m].mean if m in by_method else None for m in methods]
        bold |= {(len(body), len(_ROW_HEADERS) + at) for at in best_places(means, score)}
        cells = [
            f"{score_text(mean, score)} {marks.get(method, '')}".strip()
            for method, mean in zip(methods, means, strict=True)
        ]
        body.append(_row_header(rows, image, "mean") + cells)
        sds = (score_text(by_method[m].sd if m in by_method else None, score) for m in methods)
        body.append(["", "", "SD", *sds])
        image = rows[0].image
        for method, mark in marks.items():
            counts[method][mark] += 1
    spent = max((search.spent for search in analysis.searches.values()), default=0)
    notes = [
        f"Over {max(row.trials for row in analysis.rows)} trials"
        + (f" of up to {spent:,} evaluations" if spent else "")
        + "; K counts the classes. The best mean of each row is marked."
    ]
    if analysis.control:
        tallies = (
            "/".join(str(tally[mark]) for mark in ("+", "=", _WORSE)) if tally else ""
            for tally in counts.values()
        )
        body.append(["Wins/ties/losses", "", "", *tallies])
        notes.append(
            f"Against {analysis.control}, + is better, {_WORSE} is worse and = is not told apart, "
            "by Wilcoxon's test on the trials with Holm's correction within each row."
        )
    if analysis.ranking and not score.is_pooled:
        body.append(
            ["Mean rank", "", "", *(number(analysis.ranking.mean_ranks.get(m)) for m in methods)]
        )
    return _table(
        analysis,
        f"{heading(score, bare_title(score))} by image and K",
        f"grid-{score.key}",
        body,
        bold,
        notes,
    )


def optimum_grid(analysis: Analysis) -> list[Table]:
    """Each method's gap to the true optimum, its success rate, and what success took."""
    methods = [summary.clusterer for summary in analysis.overall]
    body, image = list[list[str]](), None
    rates, bold = {method: list[float]() for method in methods}, set[tuple[int, int]]()
    for label, rows in analysis.by_image.items():
        searches = [analysis.searches.get((label, method)) for method in methods]
        results = [search.scalars() if search else {} for search in searches]
        gaps = [result.get("gap") for result in results]
        if (least := min((gap for gap in gaps if gap is not None), default=None)) is None:
            continue
        bold |= {
            (len(body), column)
            for column, gap in enumerate(gaps, len(_ROW_HEADERS))
            if gap == least
        }
        optimum = next(result["optimum"] for result in results if result.get("optimum") is not None)
        body.append(
            _row_header(rows, image, "gap")
            + ["-" if gap is None else f"{gap:.1e}" if gap else "0" for gap in gaps]
        )
        successes = (_percent(result.get("success")) for result in results)
        body.append([f"({optimum:.7g})", "", "success", *successes])
        body.append(
            ["", "", "evals", *(number(result.get("evaluations"), 0) for result in results)]
        )
        image = rows[0].image
        for method, result in zip(methods, results, strict=True):
            rates[method] += [rate] if (rate := result.get("success")) is not None else []
    if not body:
        return []
    mean_rates = (fmean(shares) if shares else None for shares in rates.values())
    body.append(["All", "", "success", *map(_percent, mean_rates)])
    note = (
        "The true optimum is in brackets. The gap is the mean distance from it; success is the "
        f"share of trials within {SUCCESS:g} of it, relatively; evals is the mean number of "
        "evaluations that those took."
    )
    return [_table(analysis, "Against the true optimum", "optimum", body, bold, [note])]


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.0f}%"
