"""The arithmetic of a set of cases: its one matching, and a score of any mixture of its cases."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from sigt_core.images.roles import NO_LABEL
from sigt_core.kernels.arrays import Array, Floats
from sigt_core.scoring.counts import Counts, Overlap, numbered, whole_labels
from sigt_core.scoring.record import MetricRecord
from sigt_core.support.errors import OptionError, PluginError

if TYPE_CHECKING:
    from sigt_core.scoring.formula import Formula

Case = Mapping[str, Floats]
"""What one case adds to a set: rows that start with labels, or NaN for none, and then add up.

- `counts`: a class, a cluster and their pixels.
- `training`: the same for the half on which a majority matching is learnt.
- `tallies KEY`: a class, and that score's tallies.
- `matching`: a cluster, the class that it had when the case was scored, and 1.
- `failed`: no labels, 1 if the set must take the worst value, and the pixels without a result.
"""


def rows_of(cases: Iterable[Case], name: str, width: int = 3) -> Floats:
    parts = [case[name] for case in cases if name in case]
    if len({part.shape[1] for part in parts}) > 1:
        raise PluginError(f"the {name} differ in number; give as many for every case")
    return np.concatenate(parts) if parts else np.empty((0, width))


def distinct(labels: Floats) -> tuple[Array, Array]:
    """The distinct rows of one or two labels, as whole numbers, and each row's place among them."""
    firsts, places = numbered(whole_labels(labels[:, 0]))
    if labels.shape[1] == 1:
        return firsts[:, None], places
    seconds, column = numbered(whole_labels(labels[:, 1]))
    codes, places = numbered(places * len(seconds) + column)
    row, column = np.divmod(codes, max(len(seconds), 1))
    return np.column_stack([firsts[row], seconds[column]]), places


class SetRules(NamedTuple):
    match: str = "optimal"
    ignore: tuple[int, ...] = ()

    def matching(self, cases: Sequence[Case]) -> dict[int, int]:
        """The class of each cluster, by the rules of a single map on the summed counts."""
        cells = rows_of(cases, "counts")
        _, clusters, pixels = cells.T
        given, _ = numbered(clusters[~np.isnan(clusters) & (pixels > 0)].astype(np.int64))
        as_numbered = {cluster: cluster for cluster in given.tolist() if cluster not in self.ignore}
        if self.match == "none" or len((counts := Counts.of_trials([cells])).table.rows()) < 2:
            return as_numbered
        if self.match == "majority":
            matching = Counts.of_trials([rows_of(cases, "training")]).majority_matching()
            matching.pop(NO_LABEL, None)
        else:
            matching = counts.best_matching([NO_LABEL])
        # A result that keeps the reference's labels names classes, so its other labels are too.
        return as_numbered if matching.items() <= as_numbered.items() else matching


def in_classes(cells: Floats, matching: Mapping[int, int]) -> Floats:
    """Rows of `counts`, with each cluster's class in its place."""
    clusters, places = numbered(whole_labels(cells[:, 1]))
    classes = np.array([matching.get(cluster, np.nan) for cluster in clusters.tolist()], float)
    return np.column_stack([cells[:, 0], classes[places], cells[:, 2]])


def _overlaps(
    cells: Floats, group: Array, count: int, matching: Mapping[int, int]
) -> tuple[Array, Floats]:
    """From rows of `counts`: the classes, and groups x classes x the parts of an `Overlap`."""
    references, row = numbered(whole_labels(cells[:, 0]))
    clusters, column = numbered(whole_labels(cells[:, 1]))
    sides = references.tolist(), [matching.get(n, NO_LABEL) for n in clusters.tolist()]
    labels = np.array(sorted({*sides[0], *sides[1]} - {NO_LABEL}), np.int64)
    # Each group has one place more, for no class.
    place_of = {label: place for place, label in enumerate([*labels.tolist(), NO_LABEL])}
    true, given = (
        group * len(place_of) + np.array([place_of[label] for label in side], np.int64).take(at)
        for side, at in zip(sides, (row, column), strict=True)
    )
    amounts = np.transpose(Overlap.of(true, given, cells[:, 2], count * len(place_of)))
    return labels[:, None], amounts.reshape(count, len(place_of), 3)[:, :-1].copy()


def is_matched_so(case: Case, matching: Mapping[int, int]) -> bool:
    """Whether the case was scored under this matching."""
    rows = rows_of([case], "matching").tolist()
    return all(matching.get(n) == (label if label == label else None) for n, label, _ in rows)


def at_worst(
    read: Callable[[Overlap], Floats], overlap: Overlap, lost: Floats | float, sign: int
) -> Floats:
    """`lost` pixels of failed trials are missed, and claimed for each class if that is worse."""
    if not np.any(lost):
        return read(overlap)
    claimed = overlap.claimed + lost * (overlap.belong + overlap.claimed > 0)
    return sign * np.minimum(sign * read(overlap), sign * read(overlap._replace(claimed=claimed)))


def class_means(by_class: Floats) -> Floats:
    """Along the last axis, of the values that are defined."""
    with np.errstate(invalid="ignore"):
        is_defined = by_class == by_class
        return np.asarray(np.where(is_defined, by_class, 0).sum(-1) / is_defined.sum(-1))


@dataclass(eq=False)
class Sums:
    """What one score needs of each group of a set's cases, under the set's matching."""

    formula: "Formula"
    matching: Mapping[int, int]
    labels: Array
    """Rows of a class or, for a score of the table, of a class and a cluster."""
    amounts: Floats
    """Groups x labels x tallies."""
    failed: Floats
    """For each group, the two amounts of a case's `failed`."""

    @classmethod
    def of(
        cls,
        formula: "Formula",
        cases: Sequence[Case],
        groups: Sequence[int],
        count: int,
        matching: Mapping[int, int],
    ) -> Self:
        """`groups` has each case's, among `count`."""
        score = formula.score

        def gathered(name: str, width: int) -> tuple[Floats, Array]:
            sizes = [len(case.get(name, ())) for case in cases]
            return rows_of(cases, name, width), np.repeat(np.array(groups, np.int64), sizes)

        if score.pooling == "tallies":
            if score.needs_matching and not all(is_matched_so(case, matching) for case in cases):
                raise OptionError(
                    f"{score.key} needs one matching for the set, and each case had its own; "
                    "use --match none if the results name the classes"
                )
            rows, group = gathered(f"tallies {score.key}", 2)
        else:
            rows, group = gathered("counts", 3)
        if score.pooling == "overlap":
            labels, amounts = _overlaps(rows, group, count, matching)
        else:
            width = 2 if score.pooling == "table" else 1
            labels, places = distinct(rows[:, :width])
            amounts = summed(group * len(labels) + places, rows[:, width:], count * len(labels))
            amounts = amounts.reshape(count, len(labels), amounts.shape[1])
        failures, group = gathered("failed", 4)
        return cls(formula, matching, labels, amounts, summed(group, failures[:, 2:], count))

    def beside(self, other: "Sums") -> "Sums":
        """Its groups and then the other's, so that two methods can exchange cases."""
        labels, count = np.union1d(self.labels, other.labels), len(self.amounts)
        width = max(self.amounts.shape[2], other.amounts.shape[2])
        amounts = np.zeros((2 * count, len(labels), width))
        amounts[:count, np.searchsorted(labels, self.labels[:, 0])] = self.amounts
        amounts[count:, np.searchsorted(labels, other.labels[:, 0])] = other.amounts
        failed = np.concatenate([self.failed, other.failed])
        return Sums(self.formula, {}, labels[:, None], amounts, failed)

    def differing(self) -> Array:
        """Of what `beside` gave: for each group, whether the two methods' sums differ."""
        rows = np.column_stack([self.amounts.reshape(len(self.failed), -1), self.failed])
        return np.asarray(np.not_equal(*np.split(rows, 2)).any(axis=1))

    def groups_with(self, classes: Iterable[int]) -> Array:
        """How many groups have each class: in the reference, if that is known."""
        amounts = (
            self.amounts[..., 1:2] if self.formula.score.pooling == "overlap" else self.amounts
        )
        has = np.count_nonzero(amounts, axis=2)
        return np.array([has[:, self.labels[:, 0] == label].any(axis=1).sum() for label in classes])

    @property
    def classes(self) -> list[int]:
        """Those that the score is of, if it has a value for each."""
        score, labels = self.formula.score, self.labels[:, 0].tolist()
        if score.pooling == "table":
            labels += self.matching.values()
        return sorted(score.covers(labels, self.formula.background)) if score.is_per_class else []

    def values(self, weights: Floats) -> tuple[Floats, Floats]:
        """For each row of the groups' weights: the score, and its value for each of `classes`."""
        formula, score, classes = self.formula, self.formula.score, self.classes
        totals, (failures, lost) = np.tensordot(weights, self.amounts, 1), (weights @ self.failed).T
        by_class = np.full((len(weights), len(classes)), np.nan)
        if not len(self.labels):
            values = np.full(len(weights), np.nan)
        elif score.pooling == "table":
            values = np.full(len(weights), np.nan)
            for row in np.flatnonzero(totals.any(axis=(1, 2)) & (failures == 0)):
                counts = Counts.of_cells(self.labels[:, 0], self.labels[:, 1], totals[row, :, 0])
                values[row], of_classes = formula.of_counts(counts, self.matching)
                by_class[row] = [of_classes.get(label, np.nan) for label in classes]
        else:
            values = self._at_once(totals, lost)
            if score.is_per_class:
                values = np.where(totals.any(axis=2), values, np.nan)
                by_class = values[:, np.searchsorted(self.labels[:, 0], classes)]
                values = class_means(by_class)
        values[failures > 0], by_class[failures > 0] = score.worst, score.worst
        return values, by_class

    def _at_once(self, totals: Floats, lost: Floats) -> Floats:
        formula, score = self.formula, self.formula.score
        if score.pooling == "tallies":
            return formula.of_tallies(totals if score.is_per_class else totals[:, 0])
        overlap = Overlap(*totals.transpose(2, 0, 1))
        values = at_worst(formula.of_overlap, overlap, lost[:, None], score.sign)
        return np.clip(values, *score.range)


def summed(places: Array, amounts: Floats, count: int) -> Floats:
    """The rows of `amounts`, added up in `count` places."""
    return np.column_stack([np.bincount(places, column, count) for column in amounts.T])


def defined_by_label(labels: Iterable[int], values: Floats) -> dict[int, float]:
    return {n: value for n, value in zip(labels, values.tolist(), strict=True) if value == value}


def check_regions(scores: Iterable[MetricRecord], match: str) -> None:
    """A case's regions are counted under its own matching, which no sum can undo."""
    if match == "joint" or (match != "none" and any(score.is_pooled for score in scores)):
        raise OptionError(
            "the legend's classes share values, so clusters can only be matched in each image; "
            "take a mean over images with --match optimal, or give --match none if the results "
            "hold the legend's values"
        )
