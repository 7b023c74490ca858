"""Runs a score's code on the sums of a set."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NoReturn

import msgspec
import numpy as np

from sigt_core.images.labels import LabelMap
from sigt_core.images.roles import NO_LABEL
from sigt_core.kernels.arrays import Floats
from sigt_core.plugins.guard import guarded
from sigt_core.plugins.scoring import Metric, values_of
from sigt_core.scoring.counts import Counts, Overlap
from sigt_core.scoring.legend import NO_LEGEND
from sigt_core.scoring.maps import LazyMaps
from sigt_core.scoring.metrics import NamedMetric
from sigt_core.scoring.pairing import Pairing
from sigt_core.scoring.record import MetricRecord
from sigt_core.scoring.rules import MapRules
from sigt_core.scoring.score import Score
from sigt_core.support.errors import OptionError, PluginError, about


def _no_pixels() -> NoReturn:
    raise PluginError("it says that it needs_only_counts, but reads the maps")


@dataclass(eq=False)
class Formula:
    named: NamedMetric
    score: MetricRecord
    background: tuple[int, ...] = ()

    @property
    def _metric(self) -> Metric:
        metric = self.named.metric
        is_named = self.named.class_name and self.score.label is not None
        return msgspec.structs.replace(metric, label=self.score.label) if is_named else metric

    def of_tallies(self, tallies: Floats) -> Floats:
        with about(f"the score {self.named.text}"), guarded():
            return values_of(self._metric, tallies)

    def of_overlap(self, overlap: Overlap) -> Floats:
        with about(f"the score {self.named.text}"), guarded(), np.errstate(all="ignore"):
            values = np.asarray(self._metric.from_overlap(overlap), np.float64)
            return values.reshape(overlap.right.shape[: 1 + self.score.is_per_class])

    def of_counts(
        self, counts: Counts, matching: Mapping[int, int]
    ) -> tuple[float, dict[int, float]]:
        """The value of one table, and each class's."""
        if NO_LABEL in counts.table.rows():
            raise OptionError(f"{self.named.text} cannot be pooled for classes that share values")
        rules, no_map = MapRules(background=self.background), LabelMap(np.empty(0, np.uint8))
        pairing = Pairing(no_map, no_map, counts, counts.table, (), "joint", rules, NO_LEGEND, True)
        pairing.unassigned, pairing.matching = (NO_LABEL,), matching
        score = Score._of(pairing, LazyMaps(_no_pixels, (), ()))
        score.left_out = 0
        return NamedMetric(self.named.text, self._metric).measure_classes(score)
