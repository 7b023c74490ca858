"""A reference with the rules by which results are scored against it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sigt_core.images.labels import LabelMap
from sigt_core.images.roles import NO_LABEL, gap_labels, with_gaps_marked
from sigt_core.images.soft_edges import remove_antialiasing, solid_labels
from sigt_core.kernels.arrays import Array, Mask
from sigt_core.kernels.generation import shuffle
from sigt_core.kernels.tables import Table, labels_in
from sigt_core.scoring.counts import Counts
from sigt_core.scoring.legend import (
    GREY,
    Contents,
    Legend,
    ask_for_legend,
    colour_text,
    relabel,
)
from sigt_core.scoring.maps import LazyMaps, Maps
from sigt_core.scoring.pairing import Pairing, completed
from sigt_core.scoring.rules import MapRules
from sigt_core.scoring.score import Score
from sigt_core.support.cached import cached_property
from sigt_core.support.errors import DataError

NO_MAP = LabelMap(np.empty(0, np.uint8))


class NoPixelsError(DataError):
    """All of a reference is left out."""


def without_blends(drawing: LabelMap, legend: Legend) -> LabelMap:
    coding = legend.reference
    values = {*coding.by_value, *(coding.by_colour if drawing.is_colours else ()), *legend.ignore}
    values |= {*legend.labels_of(*legend.ignored_values)}
    if not drawing.is_colours:
        values |= {colour & 255 for colour in coding.by_colour if colour % GREY == 0}
    others = (remove_antialiasing(LabelMap(other), values).labels for other in drawing.others)
    return remove_antialiasing(replace(drawing, others=tuple(others)), values)


def check_edges(reference: LabelMap, legend: Legend, labels: Array | None = None) -> None:
    """Refuses levels that may be thin classes or antialiasing, unless the legend knows them."""
    for drawing in (reference, *map(LabelMap, reference.others)):
        if not (solid := solid_labels(drawing, None if reference.others else labels)):
            continue
        thin = set(labels_in(drawing.labels).tolist()) - {*solid}
        if not thin <= legend.names.keys() | legend.ignore:
            values = map(colour_text if drawing.is_colours else str, solid)
            rows = [f"class {place},{value}" for place, value in enumerate(values)]
            raise ask_for_legend(
                ["name,reference", *rows, "blend,*"],
                f"{reference._named('the reference')} has {len(thin):,} levels that lie only along "
                "borders: soft edges, as `blend,*` says, or thin classes, which need a row each",
            )


@dataclass(eq=False)
class GroundTruth:
    map: LabelMap
    """Results are scored against it only once it is `in_classes`."""
    valid: Mask | None
    rules: MapRules

    @property
    def legend(self) -> Legend:
        return self.rules.legend

    @property
    def arrays(self) -> tuple[Array, ...]:
        """The labels of each reference."""
        return self.map.labels, *self.map.others

    def in_classes(self) -> "GroundTruth":
        """With each class's label for the stored values, and the legend as completed for them."""
        reference, legend = self.map, self.rules.legend
        if not legend.may_change(reference, self.rules.background_values):
            return self
        from sigt_core.scoring.legend_rules import with_references

        if legend.has_blends:
            reference = without_blends(reference, legend)
        arrays = reference.labels, *reference.others
        contents = tuple(Contents.of(reference, labels_in(a, reference.valid)) for a in arrays)
        if not legend.references:
            legend = with_references(legend, contents)
        labels, *others = map(relabel, arrays, map(legend.reference.labels, contents))
        reference = replace(reference, labels=labels, others=tuple(others))
        background = legend.labels_of(*self.rules.background_values)
        rules = replace(self.rules, legend=legend, background=background)
        return GroundTruth(reference, self.valid, rules)

    def counted(self, reference: Array) -> Mask:
        """The pixels that have data and a class that is not ignored."""
        return Maps(reference, reference, self.valid, self.legend.ignore).counted()

    def scored(self, table: Table) -> Table:
        """Without the ignored classes."""
        ignore = self.rules.legend.ignore
        table = table.without_rows(ignore) if ignore else table
        if not len(table.rows()):
            raise NoPixelsError(
                "no pixel is left to compare; check the mask and the ignored labels"
            )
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

    def count(self, result: Array) -> list[Counts]:
        """Against each reference."""
        if self.rules.match != "majority":
            return [Counts(Table(reference, result, self.valid)) for reference in self.arrays]
        return [
            Counts(Table(reference, result, scored), Table(reference, result, training))
            for reference, (scored, training) in zip(self.arrays, self._halves, strict=True)
        ]

    def compare(self, result: LabelMap, unassigned: tuple[int, ...] = ()) -> Score:
        labels = with_gaps_marked(result)
        return self.score(self.count(labels), labels, result, unassigned)

    def score(
        self,
        all_counts: list[Counts],
        labels: Array | Callable[[], Array],
        result: LabelMap = NO_MAP,
        unassigned: tuple[int, ...] = (),
    ) -> Score:
        """`result` says how the `labels` were stored, and `unassigned` adds to the rules' own."""
        valid, ignore = self.valid, self.rules.legend.ignore
        scores = [
            self.score_counts(counts, Maps(reference, labels, valid, ignore), result, unassigned)
            for counts, reference in zip(all_counts, self.arrays, strict=True)
        ]
        return scores[0] if len(scores) == 1 else Score._mean_of(scores)

    def score_counts(
        self, counts: Counts, maps: Maps | LazyMaps, result: LabelMap, unassigned: tuple[int, ...]
    ) -> Score:
        """Against one reference."""
        rules, legend = self.rules, self.rules.legend
        unassigned += rules.unassigned
        is_in_classes = legend.remaps and (legend.states_results or rules.match == "none")
        if is_in_classes:
            legend, contents = completed(legend, self.map, result, counts.table, unassigned)
            changes = legend.result.labels(contents) | dict.fromkeys(unassigned, NO_LABEL)
            counts, maps, unassigned = counts.relabelled({}, changes), maps.relabelled(changes), ()
        table = self.scored(counts.table)
        if gaps := gap_labels(table.columns()):
            unassigned += tuple(gap for gap in gaps if gap not in counts.table.rows())
        if counts.training:
            counts = Counts(counts.table, self.scored(counts.training))
        match = "none" if self._leaves_nothing_to_match(table) else rules.match
        pairing = Pairing(
            self.map, result, counts, table, unassigned, match, rules, legend, is_in_classes
        )
        if legend.regions:
            from sigt_core.scoring.regions import RegionScore

            return RegionScore._of(pairing, maps)
        return Score._of(pairing, maps)

    def _leaves_nothing_to_match(self, table: Table) -> bool:
        """Any one label would match a lone class, even that of an empty prediction. Only an image
        that is one class throughout, and not an empty one, is still a case of K = 1.
        """
        if len(classes := table.rows()) > 1:
            return 0 in self.legend.ignore and not table.columns().any()
        is_empty = not (classes.any() and table.columns().any())
        return is_empty or any(labels.min() != labels.max() for labels in self.arrays)
