"""Compares maps that are too large to hold, by adding up the counts of their windows."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from sigt_core.images.labels import LabelMap, as_labels
from sigt_core.images.raster import intersect_masks
from sigt_core.images.roles import (
    MOST_FRACTIONS,
    as_references,
    check_not_continuous,
    inside_of,
    with_gaps_marked,
)
from sigt_core.images.windows import Block, Blocks, Progress, Window, Windows, shape_of
from sigt_core.kernels.arrays import Array, native
from sigt_core.kernels.tables import labels_in
from sigt_core.scoring.counts import Counts
from sigt_core.scoring.ground_truth import GroundTruth, check_edges
from sigt_core.scoring.legend import Contents, relabel
from sigt_core.scoring.legend_rules import with_references
from sigt_core.scoring.maps import LazyMaps, Maps
from sigt_core.scoring.rules import MapRules
from sigt_core.scoring.score import Score
from sigt_core.support.errors import about

R = TypeVar("R")


@dataclass(eq=False)
class WindowedMaps(LazyMaps):
    """Only a score that needs the whole maps has them read whole."""

    references: Windows
    results: Windows
    mask: Windows | None
    rules: MapRules
    reference_changes: Mapping[int, int] = field(default_factory=dict)
    result_changes: Mapping[int, int] = field(default_factory=dict)
    """What the legend does to the stored values."""

    def relabelled(self, changes: Mapping[int, int]) -> Self:
        return replace(self, result_changes=changes)

    def _read(self, window: Window) -> tuple[GroundTruth, LabelMap]:
        shape = shape_of(window)
        reference = as_labels(self.references.read(window), shape)
        result = as_labels(self.results.read(window), shape, threshold=self.rules.threshold)
        inside = None if self.mask is None else native(inside_of(self.mask.read(window)))
        return GroundTruth(reference, intersect_masks(reference.valid, inside), self.rules), result

    def _map_windows(
        self, work: Callable[[GroundTruth, LabelMap], R], progress: Progress | None
    ) -> Iterator[tuple[Window, R]]:
        with ExitStack() as stack:
            for other in filter(None, (self.results, self.mask)):
                stack.enter_context(other.opened())
            yield from self.references.map(lambda window: work(*self._read(window)), progress)

    def score(self, progress: Progress | None) -> Score | None:
        """`None` if a map holds fractions, which can be numbered only in the whole of it."""
        total, values = None, set[int]()
        richest, most = None, (0, False)
        for _, (reference, result, counts, labels) in self._map_windows(_count, progress):
            for part in (reference, result):
                if part.fractions is not None:
                    with about(part.source):
                        check_not_continuous(part, MOST_FRACTIONS)
                    return None
            total = total + counts if total else counts
            values.update(labels.tolist())
            if (len(labels), reference.valid is not None) > most:
                richest, most = reference, (len(labels), reference.valid is not None)
        assert richest is not None
        assert total is not None
        legend = self.rules.legend
        if len(values - {0}) == 1:
            as_references(richest, self.ignore)
        if not legend.remaps:
            check_edges(richest, legend)
        if legend.may_change(richest, self.rules.background_values):
            contents = Contents.of(richest, total.table.rows())
            legend = legend if legend.references else with_references(legend, (contents,))
            self.ignore = legend.ignore
            self.reference_changes = legend.reference.labels(contents)
            total = total.relabelled(self.reference_changes, {})
        classes = relabel(np.array(sorted(values)), self.reference_changes)
        reference = replace(richest, labels=classes, valid=None)
        background = legend.labels_of(*self.rules.background_values)
        truth = GroundTruth(
            reference, None, replace(self.rules, legend=legend, background=background)
        )
        return truth.score_counts(total, self, replace(result, valid=None), ())

    def difference_picture(
        self, matching: Mapping[int, int], outside: int, progress: Progress | None = None
    ) -> Blocks:
        def draw(truth: GroundTruth, result: LabelMap) -> Array:
            reference = relabel(truth.map.labels, self.reference_changes)
            maps = Maps(reference, with_gaps_marked(result), truth.valid, self.ignore)
            return maps.relabelled(self.result_changes).difference_picture(matching, outside)

        def make() -> Iterator[Block]:
            for (down, across), picture in self._map_windows(draw, progress):
                yield down.start, across.start, picture

        return Blocks(self.shape, np.dtype(np.uint8), make)


def _count(truth: GroundTruth, result: LabelMap) -> tuple[LabelMap, LabelMap, Counts, Array]:
    """Also gives the reference's labels, those that are left out too."""
    (counts,) = truth.count(with_gaps_marked(result))
    is_all = truth.valid is None and not counts.training
    return truth.map, result, counts, counts.table.rows() if is_all else labels_in(truth.map.labels)
