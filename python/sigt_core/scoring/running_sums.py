"""What a `Scorer` keeps of its batches. A batch that is refused changes nothing."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Self

import numpy as np

from sigt_core.images.labels import LabelMap
from sigt_core.images.raster import intersect_masks
from sigt_core.images.roles import as_mask
from sigt_core.kernels.arrays import Floats, Mask, native
from sigt_core.kernels.tables import RunningTable, Table
from sigt_core.scoring.batches import Batch, cases_of
from sigt_core.scoring.cases import case_of
from sigt_core.scoring.compare import compare_maps
from sigt_core.scoring.counts import Counts
from sigt_core.scoring.formula import Formula
from sigt_core.scoring.ground_truth import NO_MAP, GroundTruth, NoPixelsError, check_edges
from sigt_core.scoring.instances import with_warning
from sigt_core.scoring.legend import Contents
from sigt_core.scoring.maps import Maps
from sigt_core.scoring.metrics import NamedMetric
from sigt_core.scoring.rules import MapRules, may_be_objects
from sigt_core.scoring.running_legend import RunningLegend
from sigt_core.scoring.sets import SetCounts
from sigt_core.support.errors import about

Measured = tuple[float, dict[int, float]]
"""A score's value, and each class's."""
_Kind = tuple[bool, int, bool, int]
"""Of the references and then of the results: whether they were colours, and their channels."""


def needs_only_a_table(metrics: list[NamedMetric], rules: MapRules) -> bool:
    is_counted = all(named.is_pooled and named.pooling != "tallies" for named in metrics)
    return is_counted and not (
        rules.objects or rules.legend.has_blends or rules.match == "majority"
    )


@dataclass(eq=False)
class TableSums:
    """Counts whole batches by their stored values, and applies the legend at the end."""

    legend: RunningLegend
    tables: dict[_Kind, RunningTable] = field(default_factory=dict)

    def add(self, batches: list[Batch]) -> None:
        parts: dict[_Kind, list[Table]] = {}
        for reference, result in batches:
            kind = reference.is_colours, reference.channels, result.is_colours, result.channels
            pixels = reference.labels, result.labels, self._counted(reference)
            # The cases of a list must all be sound before any is added.
            if len(batches) > 1 or kind not in self.tables:
                parts.setdefault(kind, []).append(Table(*pixels))
            elif table := self.tables[kind].add(*pixels):
                parts[kind] = [table]
        if not parts:
            return
        tables = {kind: reduce(add, listed) for kind, listed in parts.items()}
        legend, unassigned = self.legend, self.legend.rules.unassigned
        for kind, table in tables.items():
            reference, result = _stand_ins(kind, table)
            references = [Contents.of(reference, reference.labels)]
            legend = legend.joined(references, [Contents.of(result, result.labels, unassigned)])
        if legend.references != self.legend.references and not legend.rules.legend.remaps:
            # The table's labels clear most references at once.
            first = batches[0][0]._moved(lambda array: array[0])
            check_edges(first, legend.rules.legend, next(iter(tables.values())).rows())
        self.legend, self.tables = legend, self._tables_with(tables)

    def _counted(self, reference: LabelMap) -> Mask | None:
        if (mask := self.legend.rules.mask) is None:
            return reference.valid
        inside = np.broadcast_to(as_mask(mask, reference.shape[1:], None), reference.shape)
        return intersect_masks(reference.valid, native(inside))

    def _tables_with(self, more: dict[_Kind, Table]) -> dict[_Kind, RunningTable]:
        tables = {kind: running.table() for kind, running in self.tables.items()}
        tables |= {
            kind: tables[kind] + new if kind in tables else new for kind, new in more.items()
        }
        return {kind: RunningTable(table) for kind, table in tables.items()}

    def __add__(self, other: Self) -> "TableSums":
        tables = {kind: running.table() for kind, running in other.tables.items()}
        legend = self.legend.joined(other.legend.references, other.legend.results)
        return TableSums(legend, self._tables_with(tables))

    def total(self) -> SetCounts:
        rules = replace(self.legend.rules, legend=self.legend.legend)
        total = _no_cases(self.legend)
        for kind, running in self.tables.items():
            stored, result = _stand_ins(kind, table := running.table())
            truth, counts = GroundTruth(stored, None, rules).in_classes(), Counts(table)
            if set(truth.map.labels.tolist()) <= {*truth.legend.ignore}:
                continue
            if not np.array_equal(stored.labels, truth.map.labels):
                changes = zip(stored.labels.tolist(), truth.map.labels.tolist(), strict=True)
                counts = counts.relabelled(dict(changes), {})
            no_maps = Maps(NO_MAP.labels, NO_MAP.labels, None, truth.legend.ignore)
            score = truth.score_counts(counts, no_maps, result, ())
            if (
                may_be_objects(np.sort(score.classes), bool(truth.legend.ignore))
                and not result.channels
            ):
                with_warning(stored, truth.legend)
            total.add(case_of(score, {}))
        return total

    def measure(self, named: NamedMetric, total: SetCounts) -> Measured:
        return total.measure(named, named.record(self.legend.legend))


def _stand_ins(kind: _Kind, table: Table) -> Batch:
    """Maps that hold each of the table's labels once."""
    return (
        LabelMap(table.rows(), is_colours=kind[0], channels=kind[1]),
        LabelMap(table.columns(), is_colours=kind[2], channels=kind[3]),
    )


def _no_cases(running: RunningLegend) -> SetCounts:
    rules, legend = running.rules, running.legend
    return SetCounts(rules.match, legend.labels_of(*rules.background_values), legend.ignore)


@dataclass(eq=False)
class _Means:
    """By a score's key and a class, or `None` for the whole. Undefined values are left out."""

    sums: dict[tuple[str, int | None], float] = field(default_factory=dict)
    cases: Counter[tuple[str, int | None]] = field(default_factory=Counter)

    def add(self, key: str, value: float, by_class: dict[int, float]) -> None:
        for label, number in ((None, value), *by_class.items()):
            if not math.isnan(number):
                self.sums[key, label] = self.sums.get((key, label), 0) + number
                self.cases[key, label] += 1

    def __add__(self, other: "_Means") -> "_Means":
        cases = self.cases + other.cases
        return _Means({at: self.sums.get(at, 0) + other.sums.get(at, 0) for at in cases}, cases)

    def of(self, key: str) -> Measured:
        means = {at[1]: total / self.cases[at] for at, total in self.sums.items() if at[0] == key}
        by_class = {label: mean for label, mean in means.items() if label is not None}
        return means.get(None, math.nan), dict(sorted(by_class.items()))


@dataclass(eq=False)
class CaseSums:
    """Scores each case as `compare` does, by the legend so far."""

    legend: RunningLegend
    metrics: list[NamedMetric]
    counts: SetCounts = field(default_factory=SetCounts)
    means: _Means = field(default_factory=_Means)
    waiting: list[Floats] = field(default_factory=list)
    """Each case's counts, if its scores must wait for the set's matching."""

    def _waits(self, named: NamedMetric) -> bool:
        is_joint = self.legend.rules.match == "joint"
        return is_joint and named.metric.needs_only_counts and not named.is_pooled

    def add(self, batches: list[Batch]) -> None:
        rules = replace(self.legend.rules, threshold=None, channel_axis=None)
        maps = [case for batch in batches for case in cases_of(batch, rules)]
        legend = self._legend_with(maps)
        rules.legend = legend.in_use
        cases, means = [], _Means()
        for place, (reference, result) in enumerate(maps):
            with about(f"case {place} of the batch"):
                try:
                    score = compare_maps(reference, result, rules)
                except NoPixelsError:
                    continue
                tallies = {}
                for named in self.metrics:
                    if named.pooling == "tallies" or not (named.is_pooled or self._waits(named)):
                        value, by_class, tallies[named.key] = named.measure_case(score)
                        means.add(named.key, value, by_class)
                cases.append(case_of(score, tallies))
        self.legend, self.means = legend, self.means + means
        for case in cases:
            self.counts.add(case)
        if any(map(self._waits, self.metrics)):
            self.waiting += [case["counts"] for case in cases]

    def _legend_with(self, maps: list[Batch]) -> RunningLegend:
        rules = self.legend.rules
        if rules.objects == "labels" or rules.legend.has_blends:
            # These stored values are no classes.
            return self.legend
        references, results = [], []
        for reference, result in maps:
            valid = reference.valid
            if rules.mask is not None:
                valid = intersect_masks(valid, as_mask(rules.mask, reference.shape, None))
            table = Table(reference.labels, result.labels, valid)
            references.append(Contents.of(reference, table.rows()))
            results.append(Contents.of(result, table.columns(), rules.unassigned))
        legend = self.legend.joined(references, results)
        legend.check_reads_as(self.legend)
        return legend

    def __add__(self, other: Self) -> "CaseSums":
        legend = self.legend.joined(other.legend.references, other.legend.results)
        for earlier in (self.legend, other.legend):
            legend.check_reads_as(earlier)
        sums = self.counts + other.counts, self.means + other.means, self.waiting + other.waiting
        return CaseSums(legend, self.metrics, *sums)

    def total(self) -> SetCounts:
        return _no_cases(self.legend) + self.counts

    def measure(self, named: NamedMetric, total: SetCounts) -> Measured:
        record = named.record(self.legend.legend)
        if named.is_pooled:
            return total.measure(named, record)
        if not self._waits(named):
            return self.means.of(named.key)
        formula = Formula(named, record, total.background)
        matching, means = total.matching, _Means()
        for cells in self.waiting:
            means.add(named.key, *formula.of_counts(Counts.of_trials([cells]), matching))
        return means.of(named.key)
