"""The one table behind every score, which adds up over windows, points and cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sigt_core.images.roles import NO_LABEL
from sigt_core.kernels.arrays import Array, Floats, Labels
from sigt_core.kernels.tables import Table

# The kernels count in whole numbers, so weights are given to them as parts of this total.
_WEIGHT_PARTS = 2**40


def whole_labels(labels: Floats) -> Array:
    """From labels as trials store them, with NaN for none."""
    return np.where(np.isnan(labels), NO_LABEL, labels).astype(np.int64)


def numbered(labels: Array) -> tuple[Array, Array]:
    """The distinct labels, rising, and the place of each of `labels` among them."""
    low, high = (int(labels.min()), int(labels.max())) if len(labels) else (0, 0)
    if high - low > 4 * len(labels) + 256:
        return np.unique(labels, return_inverse=True)
    # Labels that lie close together are counted ten times as fast as they are sorted.
    steps = labels.astype(np.int64, copy=False) - low
    is_present = np.bincount(steps) > 0
    return is_present.nonzero()[0] + low, (is_present.cumsum() - 1).take(steps)


def _replaced(labels: Array, changes: Mapping[int, int]) -> Array:
    values, places = numbered(labels)
    return np.array([changes.get(n, n) for n in values.tolist()], np.int64).take(places)


class Overlap(NamedTuple):
    """Pixels by class. A class in only one map has the worst value, and one in neither is NaN."""

    right: Floats
    belong: Floats
    """In the reference."""
    claimed: Floats
    """In the result."""

    @classmethod
    def of(cls, true: Array, given: Array, amounts: Array, classes: int) -> Self:
        """`amounts` of the classes at the places `true` got those at `given`. -1 is none."""
        right = np.bincount(true + 1, amounts * (given == true), classes + 1)[1:]
        belong = np.bincount(true + 1, amounts, classes + 1)[1:]
        claimed = np.bincount(given + 1, amounts, classes + 1)[1:]
        return cls(right, belong, claimed)  # type: ignore[arg-type]

    def _share(self, part: Floats, whole: Floats) -> Floats:
        return np.where(self.belong + self.claimed, part / np.maximum(whole, 1), np.nan)

    @property
    def dice(self) -> Floats:
        return self._share(2 * self.right, self.belong + self.claimed)

    @property
    def iou(self) -> Floats:
        return self._share(self.right, self.belong + self.claimed - self.right)

    @property
    def precision(self) -> Floats:
        return self._share(self.right, self.claimed)

    @property
    def recall(self) -> Floats:
        return self._share(self.right, self.belong)

    @property
    def volume_error(self) -> Floats:
        """At most 1, or missing a class would beat drawing it three times too large."""
        return np.minimum(self._share(abs(self.claimed - self.belong), self.belong), 1)


@dataclass(eq=False, slots=True)
class Counts:
    """How much of each label of the reference got each label of the result.

    `NO_LABEL` stands for no class. Counts add with `+`, and pickle.
    """

    table: Table
    training: Table | None = None
    """The other half of the pixels, on which a majority matching is learnt."""
    weights: Floats | None = None
    """The amount in each cell of `table`, if the amounts are not whole."""

    @classmethod
    def of_cells(cls, reference: Array, result: Array, amounts: Array) -> Self:
        """From two labels and an amount for each point or cell. Repeats are summed."""
        present = amounts > 0
        (rows, row), (columns, column) = numbered(reference[present]), numbered(result[present])
        cells, cell = numbered(row * len(columns) + column)
        sums = np.bincount(cell, amounts[present]).astype(np.float64)
        row, column = np.divmod(cells, max(len(columns), 1))
        is_whole = bool((sums % 1 == 0).all()) and sums.sum() <= 2**53
        whole = sums if is_whole else np.ceil(sums * (_WEIGHT_PARTS / sums.sum()))
        pairs = zip(rows[row].tolist(), columns[column].tolist(), strict=True)
        table = Table.from_counts(list(zip(pairs, whole.astype(np.int64).tolist(), strict=True)))
        return cls(table, None, None if is_whole else sums)

    @classmethod
    def of_trials(cls, confusions: Iterable[Floats]) -> Self:
        """The sum of what trials store: rows of two labels, with NaN for none, and an amount."""
        cells = np.concatenate([np.empty((0, 3)), *confusions])
        reference, result = whole_labels(cells[:, :2]).T
        return cls.of_cells(reference, result, cells[:, 2])

    @property
    def cells(self) -> tuple[Array, Array, Array]:
        """The reference's label, the result's and the amount, for each occupied cell."""
        row, column, amounts = self.table.cells().T
        amounts = amounts if self.weights is None else self.weights
        return self.table.rows()[row], self.table.columns()[column], amounts

    def __add__(self, other: "Counts") -> "Counts":
        total = Counts.of_cells(*map(np.concatenate, zip(self.cells, other.cells, strict=True)))
        if self.training and other.training:
            total.training = self.training + other.training
        return total

    def relabelled(self, references: Mapping[int, int], results: Mapping[int, int]) -> "Counts":
        """With these labels replaced. Those that become one are summed."""
        reference, result, amounts = self.cells
        reference, result = _replaced(reference, references), _replaced(result, results)
        counts = Counts.of_cells(reference, result, amounts)
        if self.training:
            counts.training = Counts(self.training).relabelled(references, results).table
        return counts

    def grouped(self, labels: Labels) -> "Counts":
        """Where the result was each pixel's point: the counts of the points' labels."""
        return Counts(self.table.grouped(labels), self.training and self.training.grouped(labels))

    def best_matching(self, unassigned: Sequence[int] = ()) -> dict[int, int]:
        """The class of each cluster, one to one, such that the most is right."""
        rows, classes = self.table.agreement(None, unassigned)[0], self.table.rows().tolist()
        clusters = zip(self.table.columns().tolist(), rows.tolist(), strict=True)
        return {cluster: classes[row] for cluster, row in clusters if row >= 0}

    def majority_matching(self) -> dict[int, int]:
        """The commonest class of each cluster, in the half that is not scored."""
        table = self.training or self.table
        classes = table.rows()[table.majorities()[:, 0]]
        return dict(zip(table.columns().tolist(), classes.tolist(), strict=True))

    # The rest is for counts whose two sides are both in classes.

    @property
    def labels(self) -> list[int]:
        """The classes that either side has."""
        return sorted({*self.table.rows().tolist(), *self.table.columns().tolist()} - {NO_LABEL})

    def places(self, labels: Array) -> Array:
        """Of each among `self.labels`, or -1 for none."""
        return np.where(labels == NO_LABEL, -1, np.searchsorted(self.labels, labels))

    @property
    def overlap(self) -> Overlap:
        reference, result, amounts = self.cells
        return Overlap.of(self.places(reference), self.places(result), amounts, len(self.labels))

    @property
    def matrix(self) -> Array:
        """True classes down, given ones across, and last the pixels that were given none."""
        reference, result, amounts = self.cells
        matrix = np.zeros((len(self.labels) + 1,) * 2, amounts.dtype)
        matrix[self.places(reference), self.places(result)] = amounts
        return matrix[:-1]
