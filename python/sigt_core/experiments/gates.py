"""Applies the gate to an experiment: its limits, and the comparison with a baseline."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sigt_core.analysis import baseline
from sigt_core.analysis.analysis import Analysis, stored_score
from sigt_core.analysis.evidence import measurements
from sigt_core.analysis.regression import regressions
from sigt_core.analysis.summary import Row, group
from sigt_core.experiments.options import GateOptions
from sigt_core.experiments.stored_scores import add_score, installed
from sigt_core.scoring.gate import Change, Gate, Limit, finite_number, gaps_in, judge, limits_of
from sigt_core.scoring.metrics import MetricsLike
from sigt_core.store.experiment import Experiment
from sigt_core.store.memory import Store
from sigt_core.store.records import Plan
from sigt_core.support.errors import DataError, OptionError, about
from sigt_core.support.files import PathLike
from sigt_core.support.limits import MAX_LISTED_CLASSES


class ExperimentGate:
    """Made before any trial, so that a mistake costs no time, and the baseline is read before
    the new run can be written beside it. `itself` is the folder and number of a stored run.
    """

    def __init__(self, options: GateOptions, itself: tuple[Path, int | None] | None = None) -> None:
        self._options = options
        against, tolerance = options.get("against"), options.get("tolerance")
        if against is None and tolerance is not None:
            raise OptionError("--tolerance is for --against; name the earlier run")
        self._tolerance: Mapping[str | None, float] = (
            tolerance if isinstance(tolerance, Mapping) else {None: tolerance or 0}
        )
        self._old = None if against is None else _baseline(against, itself)
        self._name = "the earlier run" if isinstance(against, Analysis) else str(against)
        self._limits: list[Limit] = []
        self._tolerances: dict[str, float] = {}

    def baseline_scores(self) -> list[str]:
        """What is checked if the user names no score: the baseline's, and any with a tolerance."""
        stored = self._old.plan.asked.values() if self._old else ()
        return list(dict.fromkeys([*stored, *filter(None, self._tolerance)]))

    def scores_for(self, metric: MetricsLike | None) -> MetricsLike | None:
        """Of a new run: the user's, or else `baseline_scores`, which must be installed ones."""
        if metric is not None or self._old is None:
            return metric
        for key in self._old.plan.asked.values():
            if installed(key) is None:
                raise OptionError(
                    f"{self._name} was scored by {key}; name the scores to check, with --metric"
                )
        return self.baseline_scores()

    def prepare(self, plan: Plan, checked: Sequence[str], *, are_named: bool) -> str:
        """`checked` are the scores for `against`. Returns what the gate asks, if anything."""
        keys = list(dict.fromkeys(stored_score(plan, text).key for text in checked))
        named = keys if are_named or not self._old else []
        self._limits = limits_of(self._options, lambda text: stored_score(plan, text), named)
        asked = [
            f"{score.key} {value:g}{' on each image' if on_each else ''}"
            for score, value, on_each in self._limits
        ]
        if self._old:
            self._tolerances = _tolerances(plan, keys, self._tolerance)
            with about(self._name):
                for key in keys:
                    add_score(self._old, key)
                baseline.check_plans(self._old, plan, keys)
            asked.append(f"against {self._name} {self._tolerances}")
        return "; ".join(asked)

    def require_baseline_methods(self, plan: Plan) -> None:
        """Where a file lists the methods, one whose rows were lost must not drop out unseen."""
        if self._old:
            with about(self._name):
                paired = baseline.counterparts(self._old.plan, plan).values()
                if gone := [name for name in self._old.plan.methods if name not in paired]:
                    raise DataError(
                        f"its method {gone[0]} has no row in {plan.title}; add its rows, or make "
                        "that run again without it"
                    )

    def judge_and_save(self, results: Analysis, store: Store) -> None:
        """Gives new results their verdict, and stores it."""
        results.experiment.gate = gate = self.judge(results)
        if gate:
            store.save_gate(gate)

    def judge(self, results: Analysis) -> Gate | None:
        """`None` if nothing was asked."""
        keys = dict.fromkeys([*self._tolerances, *(limit.score.key for limit in self._limits)])
        if not keys:
            return None
        baseline.check_finished(results.experiment)
        views = {key: results.on(key) for key in keys}
        measured = [m for view in views.values() for m in view._measurements()]
        if self._old is None:
            return judge(measured, self._limits)
        methods = baseline.counterparts(self._old.plan, results.plan)
        lacking = {gap.clusterer for gap in gaps_in(measured)}
        with about(self._name):
            baseline.check_images(self._old, results.experiment)
            before = [
                self._old_rows(type(results)(self._old, key), methods) for key in self._tolerances
            ]
            after = [views[key]._gated_rows() for key in self._tolerances]
            changes: list[Change] = []
            for name, old_name in methods.items():
                if name not in lacking:
                    old, new = [rows[old_name] for rows in before], [rows[name] for rows in after]
                    changes += regressions(old, new, list(self._tolerances.values()))
        gate = judge(measured, self._limits, changes)
        gone = (name for name in self._old.plan.methods if name not in methods.values())
        gate.remarks = [f"{name} is only in {self._name}." for name in gone]
        most = max(facts.classes or 0 for facts in results.experiment.facts.values())
        if most > MAX_LISTED_CLASSES and any(views[k].score.is_per_class for k in self._tolerances):
            gate.remarks.append(f"Past {MAX_LISTED_CLASSES} classes, only their mean is checked.")
        return gate

    @staticmethod
    def _old_rows(view: Analysis, methods: Mapping[str, str]) -> dict[str, list[Row]]:
        """Refuses a baseline with gaps, which would lower the bar. Unpaired maps are no gaps."""
        unpaired = {part.label for part in view.plan.parts if not part.is_asked}
        rows = [row for row in view.rows if row.label not in unpaired]
        for gap in gaps_in(measurements(view.plan, rows, view.score)):
            if gap.clusterer in methods.values():
                raise DataError(
                    f"{gap.clusterer} on {gap.images[0]}: {gap.cause} there, and a baseline must "
                    "be whole; make that run again"
                )
        return view._gated_rows() if view.score.is_pooled else group(rows, "clusterer")


def _baseline(against: PathLike | Analysis, itself: tuple[Path, int | None] | None) -> Experiment:
    from sigt_core.store.reading import Reader

    if isinstance(against, Analysis):
        return against.experiment
    reader = Reader(Path(against))
    return reader.baseline(itself[1] if itself and reader.path.samefile(itself[0]) else None)


def _tolerances(
    plan: Plan, keys: Sequence[str], by_score: Mapping[str | None, float]
) -> dict[str, float]:
    by_key: dict[str | None, float] = {}
    for text, value in by_score.items():
        key = None if text is None else stored_score(plan, text).key
        if key is not None and key not in keys:
            raise OptionError(f"{text} has a tolerance, but is not checked; add --metric {text}")
        by_key[key] = finite_number("tolerance", value)
        if by_key[key] < 0:
            raise OptionError(f"a tolerance is the loss that is allowed, so not {value:g}")
    tolerances = {key: by_key.get(key, by_key.get(None, 0.0)) for key in keys}
    for key, tolerance in tolerances.items():
        low, high = stored_score(plan, key).range
        if tolerance >= high - low:
            raise OptionError(
                f"{key} lies in {low:g}..{high:g}, so a tolerance of {tolerance:g} passes "
                f"anything; give it its own, as --tolerance {key}=0.01"
            )
    return tolerances
