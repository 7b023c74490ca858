"""Scores of a set: what a case adds to one, and the sum of any number of cases."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NoReturn

import msgspec
import numpy as np

from sigt_core.images.labels import LabelMap
from sigt_core.images.roles import NO_LABEL
from sigt_core.kernels.arrays import Floats
from sigt_core.kernels.tables import Table
from sigt_core.plugins.guard import guarded
from sigt_core.plugins.scoring import Metric, values_of
from sigt_core.scoring.counts import Counts, Overlap
from sigt_core.scoring.legend import NO_LEGEND
from sigt_core.scoring.maps import LazyMaps
from sigt_core.scoring.metrics import NamedMetric
from sigt_core.scoring.pairing import Pairing
from sigt_core.scoring.pooling import (
    Case,
    SetRules,
    Sums,
    defined_by_label,
    distinct,
    in_classes,
    rows_of,
    summed,
)
from sigt_core.scoring.record import MetricRecord
from sigt_core.scoring.rules import MapRules
from sigt_core.scoring.score import Score
from sigt_core.support.errors import OptionError, PluginError, about

# Rows wait until there are so many, as adding them up costs as much as the sum is long.
_WAITING_ROWS = 2**14


def confusion_of(score: Score) -> Floats:
    """Rows of a true label, the given one or NaN, and their pixels."""
    true, given, amounts = score._cells()
    labels = np.array([*score.classes.tolist(), np.nan])
    if len(amounts) > len(labels) ** 2:
        # Thousands of clusters may stand for a few classes.
        true, given, amounts = Counts.of_cells(true, given, amounts).cells
    return np.array([labels[true], labels[given], amounts]).T


def case_of(score: Score, tallies: Mapping[str, Floats | None]) -> dict[str, Floats]:
    """Against all its references. `tallies` are those of `measure_case`, by the score's key."""
    case = {f"tallies {key}": rows for key, rows in tallies.items() if rows is not None}
    scores = score.each or (score,)
    if score._pairing.rules.match == "none" or score.regions is not None:
        return case | {"counts": np.concatenate([confusion_of(part) for part in scores])}
    with_matching = bool(case) or score._pairing.rules.match == "joint"
    parts = [_before_matching(part, with_matching=with_matching) for part in scores]
    return case | (parts[0] if len(parts) == 1 else {n: rows_of(parts, n) for n in parts[0]})


def _before_matching(score: Score, *, with_matching: bool) -> dict[str, Floats]:
    pairing = score._pairing
    clusters = np.full(len(pairing.is_assigned), np.nan)
    clusters[pairing.is_assigned] = pairing.in_the_set

    def cells(table: Table, columns: Floats) -> Floats:
        row, column, pixels = table.cells().T
        return np.array([table.rows()[row], columns[column], pixels]).T

    case = {"counts": cells(score.table, clusters)}
    if training := pairing.counts.training:
        known = dict(zip(score.table.columns().tolist(), clusters.tolist(), strict=True))
        columns = [known.get(column, np.nan) for column in training.columns().tolist()]
        case["training"] = cells(training, np.array(columns))
    if with_matching:
        classes, rows = score._with_invented
        given = np.append(classes, np.nan)[rows]
        case["matching"] = np.array([clusters, given, np.ones(len(rows))]).T[pairing.is_assigned]
    return case


def _no_pixels() -> NoReturn:
    raise PluginError("it says that it needs_only_counts, but reads the maps")


@dataclass(eq=False)
class Formula:
    """A score's own code, for counts that have been summed."""

    named: NamedMetric
    score: MetricRecord
    background: tuple[int, ...] = ()

    @property
    def _metric(self) -> Metric:
        metric = self.named.metric
        is_named = self.named.class_name and self.score.label is not None
        return msgspec.structs.replace(metric, label=self.score.label) if is_named else metric

    def of_tallies(self, tallies: Floats) -> Floats:
        with about(f"the score {self.named.text}"), guarded():
            return values_of(self._metric, tallies)

    def of_overlap(self, overlap: Overlap) -> Floats:
        with about(f"the score {self.named.text}"), guarded(), np.errstate(all="ignore"):
            values = np.asarray(self._metric.from_overlap(overlap), np.float64)
            return values.reshape(overlap.right.shape[: 1 + self.score.is_per_class])

    def of_counts(
        self, counts: Counts, matching: Mapping[int, int]
    ) -> tuple[float, dict[int, float]]:
        """The value of one table, and each class's."""
        if NO_LABEL in counts.table.rows():
            raise OptionError(f"{self.named.text} cannot be pooled for classes that share values")
        rules, no_map = MapRules(background=self.background), LabelMap(np.empty(0, np.uint8))
        pairing = Pairing(no_map, no_map, counts, counts.table, (), "joint", rules, NO_LEGEND, True)
        pairing.unassigned, pairing.matching = (NO_LABEL,), matching
        score = Score._of(pairing, LazyMaps(_no_pixels, (), ()))
        score.left_out = 0
        return NamedMetric(self.named.text, self._metric).measure_classes(score)


@dataclass(eq=False)
class SetCounts:
    """Takes cases one by one and does not grow with them. It adds with `+`, and pickles."""

    match: str = "optimal"
    background: tuple[int, ...] = ()
    ignore: tuple[int, ...] = ()
    cases: int = 0
    _sum: Case = field(default_factory=dict)
    _waiting: list[Case] = field(default_factory=list)
    _waiting_rows: int = 0

    def add(self, case: Case) -> None:
        self.cases += 1
        self._waiting.append(case)
        # An array's own weight counts too.
        self._waiting_rows += sum(len(rows) + 16 for rows in case.values())
        if self._waiting_rows > _WAITING_ROWS + len(self._sum.get("counts", ())):
            self._total()

    def _total(self) -> Case:
        if len(self._waiting) == 1 and not self._sum:
            self._sum, self._waiting, self._waiting_rows = self._waiting[0], [], 0
        if not self._waiting:
            return self._sum
        cases, total = [self._sum, *self._waiting], {}
        for name in dict.fromkeys(name for case in cases for name in case):
            rows, width = rows_of(cases, name), 1 if name.startswith("tallies ") else 2
            labels, places = distinct(rows[:, :width])
            amounts = summed(places, rows[:, width:], len(labels))
            total[name] = np.column_stack([np.where(labels == NO_LABEL, np.nan, labels), amounts])
        self._sum, self._waiting, self._waiting_rows = total, [], 0
        return total

    def __add__(self, other: "SetCounts") -> "SetCounts":
        total = replace(self, cases=self.cases + other.cases, _sum={})
        total._waiting = [self._sum, *self._waiting, other._sum, *other._waiting]
        total._total()
        return total

    def __getstate__(self) -> dict[str, object]:
        self._total()
        return vars(self)

    @property
    def matching(self) -> dict[int, int]:
        """The class of each cluster, for the whole set."""
        return SetRules(self.match, self.ignore).matching([self._total()])

    @property
    def confusion(self) -> Counts:
        """In classes, under that matching."""
        return Counts.of_trials([in_classes(rows_of([self._total()], "counts"), self.matching)])

    def measure(self, named: NamedMetric, score: MetricRecord) -> tuple[float, dict[int, float]]:
        """The set's value, or NaN, and each class's. `score` is `named.record(legend)`."""
        formula = Formula(named, score, self.background)
        sums = Sums.of(formula, [self._total()], [0], 1, self.matching)
        (value,), (by_class,) = sums.values(np.ones((1, 1)))
        return float(value), defined_by_label(sums.classes, by_class)
