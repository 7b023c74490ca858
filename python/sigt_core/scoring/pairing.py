"""How the labels of one result meet the classes of its reference."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from sigt_core.images.labels import LabelMap
from sigt_core.images.roles import NO_LABEL
from sigt_core.kernels.arrays import Array
from sigt_core.kernels.tables import Table
from sigt_core.scoring.counts import Counts
from sigt_core.scoring.legend import Contents, Legend
from sigt_core.scoring.rules import MapRules
from sigt_core.support.cached import cached_property


def completed(
    legend: Legend, reference: LabelMap, result: LabelMap, table: Table, unassigned: Iterable[int]
) -> tuple[Legend, Contents]:
    """The legend for this pair alone, unless it is complete already, and what the result holds."""
    from sigt_core.scoring.legend_rules import with_references, with_results

    contents = Contents.of(result, table.columns(), unassigned)
    if not legend.references:
        legend = with_references(legend, (Contents.of(reference, table.rows()),))
    return legend if legend.results else with_results(legend, (contents,)), contents


@dataclass(eq=False)
class Pairing:
    reference: LabelMap
    result: LabelMap
    counts: Counts
    """With the ignored classes."""
    table: Table
    """Without them."""
    unassigned: tuple[int, ...]
    match: str
    """With one class left there is nothing to match, whatever the `rules` ask."""
    rules: MapRules
    stated: Legend
    is_in_classes: bool = False
    """Whether the legend has been applied to the result already."""
    matching: Mapping[int, int] | None = None
    """That of a whole set, by the labels of `in_the_set`, if it stands in for this pair's own."""

    @cached_property
    def _reading(self) -> tuple[Legend, Contents]:
        maps = self.reference, self.result
        return completed(self.stated, *maps, self.counts.table, self.unassigned)

    @property
    def legend(self) -> Legend:
        """Matched clusters seldom need it, so it is completed on first use."""
        return self._reading[0]

    @cached_property
    def is_assigned(self) -> Array:
        """For each column of the table."""
        columns = self.table.columns()
        if len(self.unassigned) == 1:
            # As in every trial, where np.isin would cost more than the scores do.
            return np.asarray(columns != self.unassigned[0])
        return (
            ~np.isin(columns, self.unassigned) if self.unassigned else np.ones(len(columns), bool)
        )

    @cached_property
    def clusters(self) -> list[int]:
        return [label for label in self.table.columns().tolist() if label not in self.unassigned]

    @cached_property
    def as_numbered(self) -> list[int]:
        """The class that the legend gives each of `clusters`."""
        if self.is_in_classes:
            return self.clusters
        legend, contents = self._reading
        if legend.result.is_identity and not contents.is_colours:
            return self.clusters
        labels = legend.result.labels(contents)
        return [labels[cluster] for cluster in self.clusters]

    @property
    def in_the_set(self) -> list[int]:
        """For each of `clusters`, a label that holds in other files, however they store it."""
        result = self.result
        is_stored = result.source or result.is_colours or result.names
        return self.as_numbered if is_stored else self.clusters

    @property
    def meant(self) -> list[int]:
        """The class that each of `clusters` stands for, even if this reference lacks it."""
        if self.matching is None:
            return self.as_numbered
        return [self.matching.get(cluster, NO_LABEL) for cluster in self.in_the_set]

    def rows_of(self, classes: Iterable[int | None]) -> Array:
        """The row of each column, or -1, from a class for each of `clusters`."""
        row_of = {label: row for row, label in enumerate(self.table.rows().tolist())}
        rows = np.full(len(self.is_assigned), -1, np.int64)
        rows[self.is_assigned] = [row_of.get(label, -1) for label in classes]
        return rows
