"""The rules of one comparison: which pixels count, and how clusters meet classes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from sigt_core import _native
from sigt_core.images.thematic import decode_thematic
from sigt_core.kernels.arrays import Array, Labels, Mask
from sigt_core.scoring.score import METRICS, Score
from sigt_core.support.errors import DataError
from sigt_core.support.limits import whole_number

MATCHES = ("optimal", "none", "majority")
LabelSet = int | Iterable[int] | None


def label_set(name: str, labels: LabelSet) -> tuple[int, ...]:
    if labels is None:
        return ()
    listed = labels if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
    whole = (int(v) if isinstance(v, float | np.floating) and v % 1 == 0 else v for v in listed)
    return tuple(sorted({whole_number(name, label, -(2**63), 2**63 - 1) for label in whole}))


class Tally(NamedTuple):
    """One reference against one result."""

    scored: _native.Table
    fitted: _native.Table | None
    """The other half of the pixels, on which a majority mapping is learnt."""

    def grouped(self, labels: Labels) -> "Tally":
        """Where the result was each pixel's point: the tally of the points' labels."""
        return Tally(self.scored.grouped(labels), self.fitted and self.fitted.grouped(labels))


@dataclass(eq=False)
class Judge:
    references: tuple[Array, ...]
    valid: Mask | None = None
    ignore: tuple[int, ...] = ()
    match: str = "optimal"
    unassigned: tuple[int, ...] = ()

    def counted(self, reference: Array) -> Mask:
        """The pixels that have data and a class that is not ignored."""
        counted = np.ones(reference.shape, bool) if self.valid is None else self.valid.copy()
        for label in self.ignore:
            counted &= reference != label
        return counted

    def table(self, reference: Array, result: Array, mask: Mask | None) -> _native.Table:
        table = _native.Table(reference, result, mask)
        table = table.without_rows(self.ignore) if self.ignore else table
        if (mask is not None or self.ignore) and not len(table.rows()):
            raise DataError("no pixel is left to compare; check the mask and the ignored labels")
        return table

    @cached_property
    def _halves(self) -> list[tuple[Mask, Mask]]:
        """For each reference, a fixed random split of the counted pixels."""
        halves = []
        for reference in self.references:
            counted = self.counted(reference)
            size = int(np.count_nonzero(counted))
            side, scored = np.empty(size, np.uint8), np.zeros_like(counted)
            symbols = np.array([[0, 0, size // 2], [1, 0, size - size // 2]], np.uint32)
            _native.shuffle(symbols, 0, side, np.empty(0, np.uint8))
            scored[counted] = side
            halves.append((scored, counted & ~scored))
        return halves

    def tally(self, result: Array) -> list[Tally]:
        if self.match != "majority":
            return [Tally(self.table(each, result, self.valid), None) for each in self.references]
        return [
            Tally(self.table(each, result, scored), self.table(each, result, fitted))
            for each, (scored, fitted) in zip(self.references, self._halves, strict=True)
        ]

    def score(self, tallies: list[Tally]) -> Score:
        scores = [self._score(tally) for tally in tallies]
        if len(scores) == 1:
            return scores[0]
        means = {name: fmean(getattr(s, name) for s in scores) for name in (*METRICS, "baseline")}
        return replace(scores[0], each=tuple(scores), **means)  # type: ignore[arg-type]

    def compare(self, result: Array) -> Score:
        score = self.score(self.tally(result))
        score.draw_difference = partial(self._difference, self.references[0], result)
        for each, reference in zip(score.each, self.references, strict=False):
            each.draw_difference = partial(self._difference, reference, result)
        return score

    def _score(self, tally: Tally) -> Score:
        given = None if self.match == "optimal" else self._given_matching(tally)
        rows, (pixels, correct, largest), scores = tally.scored.agreement(given, self.unassigned)
        ari, nmi, kappa, nca, rand, vi, covering = scores
        accuracy, baseline = 100 * correct / pixels, 100 * largest / pixels
        counts = pixels, self.references[0].size - pixels
        return Score(
            accuracy,
            ari,
            nmi,
            kappa,
            nca,
            rand,
            vi,
            covering,
            baseline,
            *counts,
            tally.scored,
            rows,
        )

    def _given_matching(self, tally: Tally) -> Array:
        """The row of each column, under the literal or the majority rule."""
        classes, clusters = tally.scored.rows(), tally.scored.columns()
        assigned = ~np.isin(clusters, self.unassigned)
        meant: list[int | None]
        if tally.fitted is None:
            k = int(np.count_nonzero(classes))
            classes = decode_thematic(classes, k)
            meant = decode_thematic(clusters[assigned], k).tolist()
        else:
            winners = tally.fitted.rows()[tally.fitted.majorities()[:, 0]]
            learnt = dict(zip(tally.fitted.columns().tolist(), winners.tolist(), strict=True))
            meant = [learnt.get(cluster) for cluster in clusters[assigned].tolist()]
        row_of = {label: row for row, label in enumerate(classes.tolist())}
        rows = np.full(len(clusters), -1, np.int64)
        rows[assigned] = [row_of.get(label, -1) for label in meant]
        return rows

    def _difference(self, reference: Array, result: Array, matching: dict[int, int]) -> Array:
        wrong = np.empty(reference.shape, np.uint8)
        _native.difference(reference, result, list(matching.items()), self.ignore, wrong)
        if self.valid is not None:
            wrong *= self.valid
        return wrong
