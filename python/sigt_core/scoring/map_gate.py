"""Puts one map before the gate, whether its reference is a map or some points."""

from sigt_core.scoring.gate import Gate, Measurement, judge, limits_of, undefined_cause
from sigt_core.scoring.metrics import MetricsLike, NamedMetric, as_metric, as_spelt
from sigt_core.scoring.record import MetricRecord, defined
from sigt_core.scoring.rules import LimitOptions, MapRules
from sigt_core.scoring.score import Score
from sigt_core.support.defaults import ACCURACY
from sigt_core.support.errors import OptionError

_NAME = "The result"


class MapGate:
    """Made before the maps are read, so that a mistake costs no time."""

    def __init__(
        self, options: LimitOptions, rules: MapRules, metric: MetricsLike | None = None
    ) -> None:
        self._is_match_assumed = rules.is_match_assumed
        self._limited: dict[str, NamedMetric] = {}
        asked = as_spelt(metric) if metric else []
        self._limits = limits_of(options, self._record, (named.key for named in asked))
        self.metrics = [*asked, *self._limited.values()]
        """Those that were asked for, under each spelling, and those that have a limit."""

    def _record(self, text: str) -> MetricRecord:
        named = as_metric(text)
        named.check_of_maps()
        return self._limited.setdefault(named.key, named).record()

    def of_map(self, score: Score) -> Gate | None:
        """The score must hold `metrics`. `None` if nothing has a limit."""
        as_numbered = score.accuracy_as_numbered if self._is_match_assumed else None
        measurements = []
        for named in self._limited.values():
            record, value = named.record(score.legend), defined(score.metrics[named.text])
            classes = record.covers(score.classes.tolist(), score.background)
            is_complete = record.is_complete(
                value, score.class_metrics.get(named.text, {}), classes
            )
            gap = None if is_complete else undefined_cause(record)
            measurements.append(Measurement(_NAME, "", record, value, gap, as_numbered))
        return judge(measurements, self._limits) if self._limits else None

    def of_points(self, accuracy: float, as_numbered: float | None) -> Gate | None:
        if other := next((key for key in self._limited if key != ACCURACY), None):
            raise OptionError(f"a limit on {other} needs a whole map as the reference")
        if not self._limits:
            return None
        as_numbered = as_numbered if self._is_match_assumed else None
        measured = Measurement(_NAME, "", self._limits[0].score, accuracy, None, as_numbered)
        return judge([measured], self._limits)
