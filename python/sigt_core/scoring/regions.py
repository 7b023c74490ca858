"""Classes that share values, as a whole tumour and its core do, and so are scored one by one."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sigt_core.kernels.arrays import Array
from sigt_core.scoring.counts import Counts
from sigt_core.scoring.legend import NO_LEGEND
from sigt_core.scoring.maps import LazyMaps, Maps
from sigt_core.scoring.score import AVERAGED, Score
from sigt_core.support.cached import cached_property


@dataclass(eq=False)
class RegionScore(Score):
    """Its table and its maps hold the parts that the regions are made of."""

    def __post_init__(self) -> None:
        for name in AVERAGED:
            setattr(self, name, math.nan)

    @property
    def regions(self) -> dict[int, Score]:
        return self._regions

    @cached_property
    def _regions(self) -> dict[int, Score]:
        parts, (true, given, amounts) = self._with_invented[0], super()._cells()
        scores = {}
        for label, members in sorted(self._pairing.stated.regions.items()):
            # The place -1 is that of no class.
            sides = np.append(np.where(np.isin(parts, members), label, label + 1), label + 1)
            if (sides == label).any():
                counts = Counts.of_cells(sides[true], sides[given], amounts)
                scores[label] = self._of_region(label, members, counts)
        return scores

    def _of_region(self, label: int, members: tuple[int, ...], counts: Counts) -> Score:
        """The region against all else, which is a background with the next label."""
        rules = replace(self._pairing.rules, match="none", background=(label + 1, *self.background))
        pairing = replace(self._pairing, counts=counts, table=counts.table, unassigned=())
        pairing.match, pairing.rules = "none", rules
        pairing.stated, pairing.is_in_classes = NO_LEGEND, True
        maps = LazyMaps(partial(self._region_maps, label, members), self.maps.shape, ())
        return Score._of(pairing, maps)

    def _region_maps(self, label: int, members: tuple[int, ...]) -> Maps:
        kind = np.uint8 if 0 <= label < 255 else np.int64
        inside, outside = kind(label), kind(label + 1)
        reference, result = (
            np.where(np.isin(parts, members), inside, outside) for parts in self.in_classes()
        )
        valid = None if self.maps.valid is None and not self.maps.ignore else self.scored
        return Maps(reference, result, valid, ())

    @property
    def classes(self) -> Array:
        return np.array(list(self.regions), np.int64)

    def _cells(self) -> tuple[Array, Array, Array]:
        """For each region: the pixels that are right, missed, and claimed in excess."""
        cells = [(-1, -1, 0)]
        for place, (label, score) in enumerate(self.regions.items()):
            at = score.classes.tolist().index(label)
            right, belong, claimed = (int(counts[at]) for counts in score.overlap)
            cells += [(place, place, right), (place, -1, belong - right)]
            cells.append((-1, place, claimed - right))
        true, given, amounts = np.array(cells).T
        return true[amounts > 0], given[amounts > 0], amounts[amounts > 0]
