"""How well one result agrees with its reference."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sigt_core import _native
from sigt_core.kernels.arrays import Array, Floats
from sigt_core.support.errors import DataError

METRICS = {
    "accuracy": "accuracy",
    "ari": "adjusted Rand index",
    "nmi": "normalised mutual information",
    "kappa": "Cohen's kappa",
    "nca": "normalised clustering accuracy",
    "rand": "Rand index",
    "vi": "variation of information",
    "covering": "segmentation covering",
}
_MOST_CELLS = 2**27


@dataclass(eq=False)
class Score:
    """Accuracy and the baseline are in percent; a score that is undefined is NaN.

    With several references the scores are means, and the rest describes the first reference.
    """

    accuracy: float
    ari: float
    nmi: float
    kappa: float
    nca: float
    rand: float
    vi: float
    """In bits; lower is better."""
    covering: float
    baseline: float
    """The accuracy of giving every pixel one label."""
    compared: int
    left_out: int
    table: _native.Table = field(repr=False)
    class_of_column: Array = field(repr=False)
    """For each column of `table`, the row that it is matched with, or -1."""
    each: tuple["Score", ...] = field(default=(), repr=False)
    """The score against each reference, if there are several."""
    draw_difference: Callable[[dict[int, int]], Array] | None = field(default=None, repr=False)

    @property
    def classes(self) -> Array:
        """The reference's labels: the rows of `confusion`."""
        return self.table.rows()

    @cached_property
    def _column_order(self) -> Array:
        rows = self.class_of_column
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
        if self.draw_difference is None:
            raise DataError("this score was not made from two maps")
        return self.draw_difference(self.matching)

    @cached_property
    def _per_class(self) -> tuple[Floats, Floats, Floats]:
        """The pixels that are right, that belong, and that are claimed."""
        rows, columns, counts = self.table.cells().T
        given, size = self.class_of_column[columns], len(self.classes)
        right = np.bincount(rows, counts * (given == rows), size)
        claimed = np.bincount(given + 1, counts, size + 1)[1:]
        return right, np.bincount(rows, counts, size), claimed  # type: ignore[return-value]

    @property
    def precision(self) -> Floats:
        """For each class; NaN for one that no cluster stands for."""
        right, _, claimed = self._per_class
        return np.where(claimed > 0, right / np.maximum(claimed, 1), np.nan)

    @property
    def recall(self) -> Floats:
        return self._per_class[0] / self._per_class[1]

    @property
    def dice(self) -> Floats:
        right, belong, claimed = self._per_class
        return 2 * right / (belong + claimed)

    @property
    def iou(self) -> Floats:
        right, belong, claimed = self._per_class
        return right / (belong + claimed - right)

    def scalars(self) -> dict[str, Any]:
        scores = self.each or (self,)
        return {
            **{name: getattr(self, name) for name in (*METRICS, "baseline")},
            "mean_dice": float(np.mean([score.dice.mean() for score in scores])),
            "mean_iou": float(np.mean([score.iou.mean() for score in scores])),
            "compared": self.compared,
            "left_out": self.left_out,
            "references": len(scores),
        }
