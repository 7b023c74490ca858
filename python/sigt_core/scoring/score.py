"""How well one result agrees with its reference."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sigt_core.kernels.arrays import Array, Floats, Mask, look_up
from sigt_core.kernels.tables import Table, difference
from sigt_core.scoring.geometry import Geometry, geometry_of
from sigt_core.scoring.overlap import Overlap
from sigt_core.scoring.pairing import Pairing
from sigt_core.support.cached import cached_property
from sigt_core.support.errors import DataError, OptionError

if TYPE_CHECKING:
    from sigt_core.scoring.gate import Gate
    from sigt_core.scoring.metrics import MetricLike


_MOST_CELLS = 2**27


class Maps(NamedTuple):
    """The pixels behind a score."""

    reference: Array
    result: Array | Callable[[], Array]
    """A trial that is scored by its distinct values makes its map only if someone asks."""
    valid: Mask | None
    ignore: tuple[int, ...]
    background: tuple[int, ...] = ()
    spacing: tuple[float, ...] | None = None
    """If the user gave one."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.reference.shape

    def result_map(self) -> Array:
        return self.result() if callable(self.result) else self.result

    def counted(self) -> Mask:
        counted = np.ones(self.reference.shape, bool) if self.valid is None else self.valid.copy()
        for label in self.ignore:
            counted &= self.reference != label
        return counted

    def difference(self, matching: Mapping[int, int]) -> Array:
        wrong = np.empty(self.shape, np.uint8)
        difference(self.reference, self.result_map(), list(matching.items()), self.ignore, wrong)
        if self.valid is not None:
            wrong *= self.valid
        return wrong

    def difference_picture(
        self, matching: Mapping[int, int], outside: int, progress: object = None
    ) -> Array:
        """As `difference`, with this value where pixels are not scored."""
        picture = self.difference(matching)
        picture[~self.counted()] = outside
        return picture


@dataclass(eq=False)
class Score:
    """How well one result agrees with its reference, as `compare` returns it.

    `score["hd95:label=2"]` gives any score by its name. One that is undefined is NaN. With several
    references the scores are means, and the rest describes the first reference.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> score = sigt.compare([[1, 1, 1, 2, 2, 2]], [[7, 7, 4, 4, 4, 4]])
    >>> score.matching
    {4: 2, 7: 1}
    >>> score.confusion.tolist()
    [[2, 1], [0, 3]]
    >>> round(score["dice:label=1"], 2)
    0.8
    """

    accuracy: float
    """The pixels that are right, in percent."""
    ari: float
    """The adjusted Rand index."""
    nmi: float
    """Mutual information over the arithmetic mean of the two entropies."""
    kappa: float
    """Cohen's kappa, after matching."""
    nca: float
    """Gagolewski's normalised clustering accuracy."""
    rand: float
    """The Rand index."""
    vi: float
    """The variation of information, in bits; lower is better."""
    covering: float
    """Each class's best intersection over union with any cluster, averaged by class size."""
    baseline: float
    """The accuracy of giving every pixel one label."""
    compared: int
    """The pixels that were scored."""
    left_out: int
    """Those that were ignored or masked, had no reference, or lie beyond it."""
    table: Table = field(repr=False)
    """The contingency table. Its `cells()` has a row, a column and a count for each pair."""
    class_of_column: Array = field(repr=False)
    """Internal: for each column of `table`, the row that it is matched with, or -1."""
    pairing: Pairing = field(repr=False)
    """Internal: the two maps' labels, and how they were to be matched."""
    maps: Maps = field(repr=False)
    """The pixels behind the score: `reference`, and `result_map()` as it was numbered."""
    each: tuple["Score", ...] = field(default=(), repr=False)
    """The score against each reference, if there are several."""
    metrics: dict[str, float] = field(default_factory=dict, repr=False)
    """The scores that `compare` was asked for, by the text given."""
    gate: "Gate | None" = field(default=None, repr=False)
    """Whether it `passed`, if `fail_under` or `limit` was given."""

    def __getitem__(self, metric: "MetricLike") -> float:
        """Any score against a reference, such as `"ari"` or `"mine.py:f"`."""
        from sigt_core.scoring.metrics import as_metric

        found = as_metric(metric)
        if not found.metric.needs_reference:
            raise OptionError(f"{found.text} is of an image and its fit, not of two maps")
        return found.measure(self)

    @property
    def background(self) -> tuple[int, ...]:
        """The classes that means over classes leave out."""
        return self.maps.background

    @property
    def names(self) -> dict[int, str]:
        """The classes' names by label, if the files give them."""
        pairing = self.pairing
        if not pairing.found.names:
            return pairing.truth.names
        classes, rows = self._with_invented
        pairs = zip(self.table.columns().tolist(), rows.tolist(), strict=True)
        given = pairing.found.names
        drawn = {int(classes[row]): given[c] for c, row in pairs if row >= 0 and c in given}
        return (drawn if pairing.match == "none" else {}) | pairing.truth.names

    @cached_property
    def geometry(self) -> Geometry:
        """The maps' `shape`, `spacing`, `unit` and `diagonal`."""
        frames = self.pairing.truth.frame, self.pairing.found.frame
        return geometry_of(self.maps.shape, self.maps.spacing, frames)

    @cached_property
    def _with_invented(self) -> tuple[Array, Array]:
        """The classes and each column's row. A result that keeps the reference's labels names
        classes, so a label that only it has is a class that is wrong throughout.
        """
        pairing, classes, rows = self.pairing, self.table.rows(), self.class_of_column
        spare = (rows < 0) & pairing.is_assigned
        if not spare.any() or not np.array_equal(rows, pairing.rows_of(pairing.literal)):
            return classes, rows
        meant = np.zeros(len(rows), np.int64)
        meant[pairing.is_assigned] = pairing.literal
        spare &= ~np.isin(meant, pairing.labels)
        invented, places = np.unique(meant[spare], return_inverse=True)
        rows = rows.copy()
        rows[spare] = len(classes) + places
        return np.append(classes, invented), rows

    @property
    def classes(self) -> Array:
        """The reference's labels, then any that the result invents: the rows of `confusion`."""
        return self._with_invented[0]

    @cached_property
    def accuracy_as_numbered(self) -> float | None:
        """The accuracy without the matching, if that gained by renumbering known labels."""
        if self.each:
            if all(each.accuracy_as_numbered is None for each in self.each):
                return None
            return fmean(
                each.accuracy if each.accuracy_as_numbered is None else each.accuracy_as_numbered
                for each in self.each
            )
        pairing = self.pairing
        if pairing.match != "optimal" or not pairing.are_own_labels:
            return None
        rows, columns, counts = self.table.cells().T
        right = int(counts[pairing.rows_of(pairing.literal)[columns] == rows].sum())
        accuracy = 100 * right / self.compared
        return accuracy if accuracy < self.accuracy else None

    @property
    def notes(self) -> list[str]:
        """What a reader must know before believing the scores."""
        pairing = self.pairing
        notes = [f"the reference: {note}" for note in pairing.truth.notes]
        notes += [f"the result: {note}" for note in pairing.found.notes]
        if pairing.match != pairing.asked:
            notes.append("one class is left or the result is empty, so labels count as numbered")
        if pairing.unassigned and not pairing.is_assigned.all():
            notes.append(
                "pixels that the result leaves without a class count as wrong; --mask leaves "
                "pixels out, and a background must be saved as a label"
            )
        return notes

    @cached_property
    def _column_order(self) -> Array:
        rows = self._with_invented[1]
        return np.argsort(np.where(rows < 0, len(self.classes), rows), kind="stable")

    @property
    def clusters(self) -> Array:
        """The result's labels, in the order of their classes: the columns of `confusion`."""
        return self.table.columns()[self._column_order]

    @cached_property
    def matching(self) -> dict[int, int]:
        """The class of each cluster that has one."""
        matched = self.class_of_column >= 0
        classes = self.classes[self.class_of_column[matched]]
        return dict(zip(self.table.columns()[matched].tolist(), classes.tolist(), strict=True))

    @cached_property
    def confusion(self) -> Array:
        """Pixels by class (rows) and cluster (columns)."""
        shape = len(self.classes), len(self.class_of_column)
        if math.prod(shape) > _MOST_CELLS:
            raise DataError(f"a {shape[0]} x {shape[1]} matrix is too large; use table.cells()")
        rows, columns, counts = self.table.cells().T
        matrix = np.zeros(shape, np.int64)
        matrix[rows, np.argsort(self._column_order)[columns]] = counts
        return matrix

    @cached_property
    def difference(self) -> Array:
        """255 where a pixel is wrong and 0 elsewhere; made from the maps on first use."""
        return self.maps.difference(self.matching)

    @property
    def scored(self) -> Mask:
        """Where `difference` means something: the pixels that are not left out."""
        return self.maps.counted()

    def matched(self) -> tuple[Array, Array]:
        """The reference, and the result in its labels; a cluster without a class gets a new one.

        If pixels are left out, both are masked arrays that agree under the mask.
        """
        reference, result = self.maps.reference.copy(), self._renumbered().astype(np.int64)
        if (outside := ~self.scored).any():
            result[outside] = reference[outside]
            return np.ma.array(reference, mask=outside), np.ma.array(result, mask=outside.copy())
        return reference, result

    def _renumbered(self) -> Array:
        """The result itself, if its labels stand."""
        result, columns = self.maps.result_map(), self.table.columns()
        classes, rows = self._with_invented
        labels = classes[rows]
        if rows.min() < 0:
            top = max(int(classes.max()), int(self.maps.reference.max()))
            spare = top + 1 + np.arange(len(rows))
            labels = np.where(rows < 0, spare, labels)
        if np.array_equal(labels, columns):
            return result
        if result.dtype in ("u1", "u2") and labels.min() >= 0 and labels.max() < 2**16:
            table = np.zeros(2 ** (8 * result.itemsize), np.min_scalar_type(labels.max()))
            table[columns] = labels
            return look_up(result, table)
        return labels.take(np.searchsorted(columns, result), mode="clip")

    def in_classes(self) -> tuple[Array, Array]:
        """As `matched`, but plain arrays that may be the maps themselves, and must not be changed.
        In both, pixels that are left out have a label that is no class.
        """
        reference, result = self.maps.reference, self._renumbered()
        if self.maps.valid is None and not self.maps.ignore:
            return reference, result
        inside, none = self.scored, max(int(self.classes.max()), int(result.max())) + 1
        outside = np.array(none, np.min_scalar_type(none) if 0 <= none < 2**16 else np.int64)
        return np.where(inside, reference, outside), np.where(inside, result, outside)

    @cached_property
    def cells(self) -> tuple[Array, Array, Array]:
        """Internal: the true class's place in `classes`, the given one's or -1, and the pixels."""
        rows, columns, counts = self.table.cells().T
        return rows, self._with_invented[1][columns], counts

    @cached_property
    def overlap(self) -> Overlap:
        """For each class, the pixels that are `right`, that `belong`, and that are `claimed`."""
        return Overlap.of(*self.cells, len(self.classes))

    @property
    def precision(self) -> Floats:
        """For each class; NaN for one that no cluster stands for."""
        return np.where(self.overlap.claimed > 0, self.overlap.precision, np.nan)

    @property
    def recall(self) -> Floats:
        """For each class; NaN for one that the reference lacks."""
        return np.where(self.overlap.belong > 0, self.overlap.recall, np.nan)

    @property
    def dice(self) -> Floats:
        """For each class."""
        return self.overlap.dice

    @property
    def iou(self) -> Floats:
        """The intersection over union, for each class."""
        return self.overlap.iou

    def scalars(self) -> dict[str, Any]:
        """The scores, the counts and the notes, as a dict for JSON."""
        scores = self.each or (self,)
        return {
            **{name: getattr(self, name) for name in AVERAGED},
            "metrics": self.metrics,
            "mean_dice": float(np.mean([score.dice.mean() for score in scores])),
            "mean_iou": float(np.mean([score.iou.mean() for score in scores])),
            "compared": self.compared,
            "left_out": self.left_out,
            "references": len(scores),
            "accuracy_as_numbered": self.accuracy_as_numbered,
            "notes": self.notes,
            **({"gate": self.gate.scalars()} if self.gate else {}),
        }


AVERAGED = tuple(each.name for each in fields(Score) if each.type is float)
