"""The sum of any number of a set's cases."""

from dataclasses import dataclass, field, replace

import numpy as np

from sigt_core.images.roles import NO_LABEL
from sigt_core.scoring.counts import Counts
from sigt_core.scoring.formula import Formula
from sigt_core.scoring.metrics import NamedMetric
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

# Rows wait until there are so many, as adding them up costs as much as the sum is long.
_WAITING_ROWS = 2**14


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
