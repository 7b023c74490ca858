"""Compares maps that are too large to hold, by adding up the tables of their windows."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sigt_core.images.labels import LabelMap, as_labels
from sigt_core.images.raster import Raster, intersect_masks
from sigt_core.images.roles import (
    MOST_FRACTIONS,
    as_references,
    check_not_continuous,
    check_not_levels,
    inside_of,
    with_gaps_marked,
)
from sigt_core.images.soft_edges import hardened
from sigt_core.images.windows import Block, Blocks, Progress, Window, Windows, shape_of
from sigt_core.kernels.arrays import Array, native
from sigt_core.kernels.tables import Table, labels_in
from sigt_core.scoring.ground_truth import GroundTruth
from sigt_core.scoring.score import Maps, Score
from sigt_core.support.cached import cached_property
from sigt_core.support.errors import about

R = TypeVar("R")


def is_plain(head: Raster) -> bool:
    """Whether each value is a label by itself, whatever the rest of the map holds."""
    return head.bands == 1 and head.opacity is None and not head.lossy and not head.others


class _Part(NamedTuple):
    scorer: GroundTruth
    found: LabelMap


@dataclass(eq=False)
class WindowedMaps:
    """Stands for the `Maps` of a score. Only what needs them whole makes it read them so."""

    references: Windows
    results: Windows
    mask: Windows | None
    rules: GroundTruth
    threshold: float | None
    whole: Callable[[], Score]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.references.grid

    @cached_property
    def _maps(self) -> Maps:
        return self.whole().maps

    def __getattr__(self, name: str) -> Any:
        if name in ("ignore", "background", "spacing"):
            return getattr(self.rules, name)
        if name not in ("reference", "result", "valid", "result_map", "counted", "difference"):
            raise AttributeError(name)
        return getattr(self._maps, name)

    def _part(self, window: Window) -> _Part:
        shape = shape_of(window)
        truth = as_labels(self.references.read(window), shape)
        found = as_labels(self.results.read(window), shape, threshold=self.threshold)
        inside = None if self.mask is None else native(inside_of(self.mask.read(window)))
        return _Part(
            replace(self.rules, map=truth, valid=intersect_masks(truth.valid, inside)), found
        )

    def _each(
        self, work: Callable[[_Part], R], progress: Progress | None
    ) -> Iterator[tuple[Window, R]]:
        with ExitStack() as stack:
            for other in filter(None, (self.results, self.mask)):
                stack.enter_context(other.opened())
            yield from self.references.each(lambda at: work(self._part(at)), progress)

    def score(self, progress: Progress | None) -> Score:
        """Fractions and soft edges can be judged only in the whole map, which is then read."""
        totals, labels = [Counter[tuple[int, int]]() for _ in range(2)], set[int]()
        richest, most = None, (0, False)
        for _, (part, tables, own) in self._each(_count, progress):
            truth = part.scorer.map
            for each in (truth, part.found):
                if each.fractions is not None:
                    with about(each.source):
                        check_not_continuous(each, MOST_FRACTIONS)
                    return self.whole()
            for total, table in zip(totals, tables, strict=True):
                total.update(_cells(table) if table else {})
            labels.update(own.tolist())
            if (len(own), truth.valid is not None) > most:
                richest, most = truth, (len(own), truth.valid is not None)
        assert richest is not None
        scored, fitted = (Table.from_counts(list(total.items())) for total in totals)
        if len(labels - {0}) == 1:
            as_references(richest, self.rules.ignore)
        if hardened(richest) is not richest:
            return self.whole()
        truth = replace(richest, labels=np.array(sorted(labels)), valid=None)
        scorer = replace(self.rules, map=truth)
        counts = scorer.checked(scored, fitted if scorer.match == "majority" else None)
        if scorer.match != "majority":
            check_not_levels(part.found, counts.scored)
        found = replace(part.found, labels=np.empty(0, np.uint8), valid=None)
        return scorer.judge(counts, self, found, ())  # type: ignore[arg-type]

    def difference_picture(
        self, matching: Mapping[int, int], outside: int, progress: Progress | None = None
    ) -> Blocks:
        def draw(part: _Part) -> Array:
            scorer = part.scorer
            maps = Maps(
                scorer.map.labels, with_gaps_marked(part.found), scorer.valid, scorer.ignore
            )
            return maps.difference_picture(matching, outside)

        def make() -> Iterator[Block]:
            return (
                (down.start, across.start, each)
                for (down, across), each in self._each(draw, progress)
            )

        return Blocks(self.shape, np.dtype(np.uint8), make)


def _count(part: _Part) -> tuple[_Part, tuple[Table, Table | None], Array]:
    tables = part.scorer.tables(with_gaps_marked(part.found))[0]
    is_all = part.scorer.valid is None and tables[1] is None
    return part, tables, tables[0].rows() if is_all else labels_in(part.scorer.map.labels)


def _cells(table: Table) -> dict[tuple[int, int], int]:
    rows, columns, counts = table.cells().T
    pairs = zip(table.rows()[rows].tolist(), table.columns()[columns].tolist(), strict=True)
    return dict(zip(pairs, counts.tolist(), strict=True))
