"""The rules of one comparison: which pixels count, and how clusters meet classes."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from sigt_core.images.labels import LabelMap
from sigt_core.images.roles import gap_labels, with_gaps_marked
from sigt_core.kernels.arrays import Array, Labels, Mask
from sigt_core.kernels.generation import shuffle
from sigt_core.kernels.tables import Table
from sigt_core.scoring.pairing import Pairing
from sigt_core.scoring.score import AVERAGED, Maps, Score
from sigt_core.support.cached import cached_property
from sigt_core.support.errors import DataError
from sigt_core.support.limits import whole_number

MATCHES = ("optimal", "none", "majority")
LabelSet = int | Iterable[int] | None
_PLAIN = LabelMap(np.empty(0, np.uint8))


def label_set(name: str, labels: LabelSet) -> tuple[int, ...]:
    if labels is None:
        return ()
    listed = labels if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
    whole = (int(v) if isinstance(v, float | np.floating) and v % 1 == 0 else v for v in listed)
    return tuple(sorted({whole_number(name, label, -(2**63), 2**63 - 1) for label in whole}))


class Counts(NamedTuple):
    """One reference against one result."""

    scored: Table
    fitted: Table | None
    """The other half of the pixels, on which a majority mapping is learnt."""
    labels: Array
    """The reference's labels, the ignored ones too."""

    def grouped(self, labels: Labels) -> "Counts":
        """Where the result was each pixel's point: the counts of the points' labels."""
        fitted = self.fitted and self.fitted.grouped(labels)
        return Counts(self.scored.grouped(labels), fitted, self.labels)


@dataclass(eq=False)
class GroundTruth:
    map: LabelMap
    valid: Mask | None = None
    ignore: tuple[int, ...] = ()
    match: str = "optimal"
    unassigned: tuple[int, ...] = ()
    background: tuple[int, ...] = ()
    spacing: tuple[float, ...] | None = None

    @property
    def arrays(self) -> tuple[Array, ...]:
        return self.map.labels, *self.map.others

    def counted(self, reference: Array) -> Mask:
        """The pixels that have data and a class that is not ignored."""
        return Maps(reference, reference, self.valid, self.ignore).counted()

    def table(self, reference: Array, result: Array, mask: Mask | None) -> Table:
        return self._kept(Table(reference, result, mask))

    def _kept(self, table: Table) -> Table:
        table = table.without_rows(self.ignore) if self.ignore else table
        if not len(table.rows()):
            raise DataError("no pixel is left to compare; check the mask and the ignored labels")
        return table

    @cached_property
    def _halves(self) -> list[tuple[Mask, Mask]]:
        """For each reference, a fixed random split of the counted pixels."""
        halves = []
        for reference in self.arrays:
            counted = self.counted(reference)
            size = int(np.count_nonzero(counted))
            side, scored = np.empty(size, np.uint8), np.zeros_like(counted)
            symbols = np.array([[0, 0, size // 2], [1, 0, size - size // 2]], np.uint32)
            shuffle(symbols, 0, side, np.empty(0, np.uint8))
            scored[counted] = side
            halves.append((scored, counted & ~scored))
        return halves

    def tables(self, result: Array) -> list[tuple[Table, Table | None]]:
        """For each reference: of the pixels that are scored, and of those that teach a mapping."""
        if self.match != "majority":
            return [(Table(reference, result, self.valid), None) for reference in self.arrays]
        return [
            (Table(reference, result, scored), Table(reference, result, fitted))
            for reference, (scored, fitted) in zip(self.arrays, self._halves, strict=True)
        ]

    def checked(self, scored: Table, fitted: Table | None) -> Counts:
        return Counts(self._kept(scored), fitted and self._kept(fitted), scored.rows())

    def count(self, result: Array) -> list[Counts]:
        return [self.checked(*tables) for tables in self.tables(result)]

    def score(
        self,
        all_counts: list[Counts],
        result: Array | Callable[[], Array],
        found: LabelMap = _PLAIN,
        unassigned: tuple[int, ...] = (),
    ) -> Score:
        """`found` says how the result was stored, and `unassigned` adds to the scorer's own."""
        rules = self.valid, self.ignore, self.background, self.spacing
        scores = [
            self.judge(counts, Maps(reference, result, *rules), found, unassigned)
            for counts, reference in zip(all_counts, self.arrays, strict=True)
        ]
        if len(scores) == 1:
            return scores[0]
        means = {name: fmean(getattr(each, name) for each in scores) for name in AVERAGED}
        return replace(scores[0], each=tuple(scores), **means)  # type: ignore[arg-type]

    def compare(self, found: LabelMap, unassigned: tuple[int, ...] = ()) -> Score:
        result = with_gaps_marked(found)
        return self.score(self.count(result), result, found, unassigned)

    def _leaves_nothing_to_match(self, table: Table) -> bool:
        """Any one label would match a lone class, even that of an empty prediction. Only an image
        that is one class throughout, and not an empty one, is still a case of K = 1.
        """
        if len(classes := table.rows()) > 1:
            return 0 in self.ignore and not table.columns().any()
        is_empty = not (classes.any() and table.columns().any())
        return is_empty or any(each.min() != each.max() for each in self.arrays)

    def judge(
        self, counts: Counts, maps: Maps, found: LabelMap, unassigned: tuple[int, ...]
    ) -> Score:
        table = counts.scored
        gaps = [gap for gap in gap_labels(table.columns()) if gap not in counts.labels]
        match = "none" if self._leaves_nothing_to_match(table) else self.match
        unassigned = (*self.unassigned, *unassigned, *gaps)
        pairing = Pairing(self.map, counts.labels, found, table, unassigned, match, self.match)
        given = None
        if match == "none":
            given = pairing.rows_of(pairing.literal)
        elif counts.fitted is not None:
            given = _majority_rows(pairing, counts.fitted)
        rows, (pixels, correct, largest), scores = table.agreement(given, unassigned)
        ari, nmi, kappa, nca, rand, vi, covering = scores
        if largest == pixels and not correct and len(rows) == 1:
            # One class and one wrong label are the same partition, which says nothing.
            ari = nmi = rand = vi = covering = math.nan
        accuracy, baseline = 100 * correct / pixels, 100 * largest / pixels
        measures = accuracy, ari, nmi, kappa, nca, rand, vi, covering, baseline
        return Score(*measures, pixels, math.prod(maps.shape) - pixels, table, rows, pairing, maps)


def _majority_rows(pairing: Pairing, fitted: Table) -> Array:
    winners = fitted.rows()[fitted.majorities()[:, 0]]
    learnt = dict(zip(fitted.columns().tolist(), winners.tolist(), strict=True))
    return pairing.rows_of([learnt.get(cluster) for cluster in pairing.clusters.tolist()])
