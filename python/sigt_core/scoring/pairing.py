"""What a result's labels mean as they stand, when its map is stored unlike the reference."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sigt_core.images.labels import LabelMap
from sigt_core.images.thematic import decode_thematic
from sigt_core.kernels.arrays import Array
from sigt_core.kernels.tables import Table
from sigt_core.support.cached import cached_property

_GREY, _FOREIGN = 0x010101, 2**24
_PRIMARIES = (0xFF0000, 0x00FF00, 0x0000FF)


@dataclass(eq=False)
class Pairing:
    """The labels of a reference and of a result, and the rule by which they meet."""

    truth: LabelMap
    labels: Array
    """The reference's, the ignored ones too."""
    found: LabelMap
    table: Table
    unassigned: tuple[int, ...]
    match: str
    asked: str
    """The rule that was asked for; with one class left, there is nothing to match."""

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
    def clusters(self) -> Array:
        return np.asarray(self.table.columns()[self.is_assigned])

    @cached_property
    def literal(self) -> list[int]:
        """What each of `clusters` would be called in the reference."""
        return _literal(self.truth, self.labels, self.found, self.clusters).tolist()  # type: ignore[no-any-return]

    def rows_of(self, classes: Iterable[int | None]) -> Array:
        """The row of each column, or -1, from a class for each of `clusters`."""
        row_of = {label: row for row, label in enumerate(self.table.rows().tolist())}
        rows = np.full(len(self.is_assigned), -1, np.int64)
        rows[self.is_assigned] = [row_of.get(label, -1) for label in classes]
        return rows

    @property
    def are_own_labels(self) -> bool:
        """Whether the result seems to name the reference's classes, rather than clusters."""
        own, meant = set(self.labels.tolist()), set(self.literal)
        is_decoded = self.literal != self.clusters.tolist()
        is_plain = not (self.truth.is_colours or self.found.is_colours) and (
            self.truth.palette is None
            and not _meet_as_colours(self.truth, self.labels, self.found, self.clusters)
        )
        if is_decoded and is_plain and not self.found.channels and 0 not in own:
            # 1..K beside thematic levels is what any clusterer gives.
            return False
        return meant <= own or set(self.table.rows().tolist()) <= meant


def _literal(truth: LabelMap, classes: Array, found: LabelMap, clusters: Array) -> Array:
    """Each of the result's `clusters` in the terms of the reference, whose labels are `classes`."""
    if not len(clusters):
        return clusters
    if (named := _by_name(truth, classes, found, clusters)) is not None:
        return named
    is_plain = not truth.is_colours and truth.palette is None
    if found.is_colours and is_plain and np.isin(clusters, _PRIMARIES).all():
        # Three one-hot channels of 0 and 255.
        return _of_channels(classes, 3, np.array([_PRIMARIES.index(c) for c in clusters.tolist()]))
    if found.channels:
        return _of_channels(classes, found.channels, clusters)
    if _meet_as_colours(truth, classes, found, clusters):
        colours = _colours(truth, classes).tolist()
        own = dict(zip(classes.tolist(), colours, strict=True))
        by_colour = dict(zip(colours, classes.tolist(), strict=True))
        foreign = 0 if truth.is_colours else _FOREIGN
        shown = zip(clusters.tolist(), _colours(found, clusters).tolist(), strict=True)
        # Two indices of a palette may have one colour.
        return np.array([n if own.get(n) == c else by_colour.get(c, c + foreign) for n, c in shown])
    k = int(np.count_nonzero(classes))
    if _are_numbers(classes, clusters):
        counts = (k, int(np.count_nonzero(clusters)))
        decoded = (decode_thematic(clusters, count) for count in counts)
        return next((numbers for numbers in decoded if numbers is not None), clusters)
    if _are_numbers(clusters, classes):
        numbers = np.arange(2) if truth.is_colours and k == 1 == len(classes) - 1 else None
        if (numbers := decode_thematic(classes, k) if numbers is None else numbers) is not None:
            by_number = dict(zip(numbers.tolist(), classes.tolist(), strict=True))
            return np.array([by_number.get(n, n + _FOREIGN) for n in clusters.tolist()])
    return clusters


def _by_name(truth: LabelMap, classes: Array, found: LabelMap, clusters: Array) -> Array | None:
    """If the files share a name, and the reference repeats none. Other names are new classes."""
    known = {name.casefold(): label for label, name in truth.names.items()}
    given = {label: name.casefold() for label, name in found.names.items()}
    if known.keys().isdisjoint(given.values()) or len(known) < len(truth.names):
        return None
    spare = itertools.count(max(int(classes.max()), *known.values()) + 1)
    meant = {label: known[name] if name in known else next(spare) for label, name in given.items()}
    return np.array([meant.get(cluster, cluster) for cluster in clusters.tolist()])


def _of_channels(classes: Array, count: int, clusters: Array) -> Array:
    """Channels are numbered as the classes are, or else follow their order. Where no channel
    claims a pixel, its label is `count`.
    """
    if count in clusters and classes[0] == 0 and len(classes[classes <= count]) == count + 1:
        return np.asarray((clusters + 1) % (count + 1))
    if len(classes) == count and not np.isin(clusters, classes).all():
        return np.asarray(np.append(classes, classes.max() + 1)[clusters])
    return clusters


def _are_numbers(labels: Array, others: Array) -> bool:
    """Whether they count the classes, rather than being grey levels."""
    return bool(labels.max() <= max(np.count_nonzero(labels), np.count_nonzero(others)))


def _colours(found: LabelMap, labels: Array) -> Array:
    if found.palette is not None:
        return found.palette.take(labels, mode="clip").astype(np.int64)
    return labels if found.is_colours else labels * _GREY


def _meet_as_colours(truth: LabelMap, classes: Array, found: LabelMap, clusters: Array) -> bool:
    """Indices are numbers, unless the two maps give one colour different ones."""
    if truth.is_colours or found.is_colours:
        return not (found.palette is None and truth.is_colours and _are_numbers(clusters, classes))
    if truth.palette is None and found.palette is None:
        return False
    first, second = _colours(truth, classes), _colours(found, clusters)
    for plain, greys, other in ((truth, first, found), (found, second, truth)):
        if plain.palette is None and not np.isin(greys, other.palette).all():  # type: ignore[arg-type]
            return False
    is_moved = ~np.isin(second * 256 + clusters, first * 256 + classes)
    return bool((is_moved & np.isin(second, first)).any())
