"""What a run shows, in a few sentences."""

from sigt_core.reports.text import score_text
from sigt_core.runs.analysis import Analysis
from sigt_core.runs.summary import Figures, sign_of
from sigt_core.scoring.score import METRICS


def standings(analysis: Analysis) -> list[Figures]:
    """Best first: by mean rank across images, or by the mean on a single one."""
    ranks = analysis.ranking.mean_ranks if analysis.ranking else {}
    figures: list[Figures] = list(
        analysis.rows if len(analysis.by_image) == 1 else analysis.overall
    )
    return sorted(
        figures,
        key=lambda f: (
            ranks.get(f.clusterer, len(figures) + 1),
            -sign_of(f.metric) * (f.mean or 0),
        ),
    )


def verdict(analysis: Analysis) -> list[str]:
    if analysis.run.plan.sweep:
        return [f"{point.clusterer} {point.verdict}." for point in analysis.breaking_points]
    scored = [each for each in standings(analysis) if each.mean is not None]
    ranking, metric = analysis.ranking, analysis.metric
    if not scored or ranking is None:
        return ["No trial has given a score."]
    leader, is_single = scored[0], len(analysis.by_image) == 1
    unit = "%" if metric == "accuracy" else ""
    mean = f"a mean {METRICS[metric]} of {score_text(leader.mean, metric)}{unit}"
    if len(scored) == 1:
        return [f"{leader.clusterer} reaches {mean}."]
    if not ranking.mean_ranks:
        return ["No image has a result from every clusterer, so there is no ranking."]
    tied = [
        n for n, rank in ranking.mean_ranks.items() if rank == ranking.mean_ranks[leader.clusterer]
    ]
    first = f"{leader.clusterer} ranks first, with {mean}."
    if len(tied) > 1:
        first = f"{_listed(tied)} share first place."
    pairs = next(iter(analysis.comparisons.values())) if is_single else ranking.pairs
    beaten: dict[str, list[str]] = {}
    for pair in pairs:
        if pair.significant:
            beaten.setdefault(pair.first, []).append(pair.second)
    scope = "on this image" if is_single else f"across the {ranking.images} images"
    if beaten:
        wins = [
            f"{name} is significantly better than {_listed(others)}."
            for name, others in beaten.items()
        ]
        rest = [f"No other difference is significant {scope}."] * (
            sum(map(len, beaten.values())) < len(pairs)
        )
        return [first, *wins, *rest]
    if any(pair.p is not None for pair in pairs):
        return [first, f"No difference is significant {scope}."]
    return [first, f"No difference could be tested {scope}; the table says why."]


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
