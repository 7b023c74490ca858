"""Which scores an experiment takes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sigt_core.plugins.api import ClassMetric, Clusterer
from sigt_core.scoring.metrics import MetricsLike, NamedMetric, always_kept, as_metric, as_metrics
from sigt_core.scoring.record import MetricRecord
from sigt_core.support.defaults import ACCURACY, DICE, OBJECTIVE, UNREFERENCED
from sigt_core.support.errors import OptionError
from sigt_core.trials.method import Method


class Scores(NamedTuple):
    metrics: list[NamedMetric]
    records: list[MetricRecord]
    asked: dict[str, str]
    shown: list[str]
    """The texts of those that were named as scores, and not only by a limit."""


def choose_scores(
    given: MetricsLike | None,
    has_reference: Sequence[bool],
    methods: Sequence[Method],
    limited: Iterable[str] | None = None,
    *,
    by_class: bool = False,
) -> Scores:
    goals = {method.clusterer.goal() for method in methods}
    # Two methods that do not name their objectives may mean anything by them.
    is_named = all(goal.name != Clusterer.minimises for goal in goals)
    is_shared = len(goals) == 1 and (is_named or len(methods) == 1)
    if given is None:
        unreferenced = OBJECTIVE if is_shared and is_named else UNREFERENCED
        given = ACCURACY if all(has_reference) else unreferenced
    named = as_metrics(given)
    asked = [*named, *map(as_metric, limited or ())]
    for each in asked:
        if each.metric.needs_reference and not any(has_reference):
            raise OptionError(f"{each.text} needs a reference, and these images have none")
        if not (each.metric.needs_reference or methods):
            raise OptionError(f"{each.text} is of an image and its fit, not of two maps")
        if each.key == OBJECTIVE and not is_shared:
            kinds = "; ".join(f"{m.text}: {m.clusterer.goal().name}" for m in methods[:6])
            raise OptionError(
                f"objectives of different kinds cannot be ranked ({kinds}); "
                f"use --metric {UNREFERENCED}"
            )
    kept = always_kept() if any(has_reference) else []
    if kept and (by_class or any(isinstance(each.metric, ClassMetric) for each in asked)):
        kept.append(as_metric(DICE))
    metrics = {each.key: each for each in (*kept, *asked)}
    records = {key: each.record() for key, each in metrics.items()}
    if OBJECTIVE in records:
        (goal,) = goals
        records[OBJECTIVE] = MetricRecord(
            OBJECTIVE, goal.name, goal.higher_is_better, needs_reference=False
        )
    keys, shown = {each.text: each.key for each in asked}, [each.text for each in named]
    return Scores(list(metrics.values()), list(records.values()), keys, shown)
