"""Puts one map before the gate, whether its reference is a map or some points."""

from collections.abc import Callable, Mapping

from sigt_core.scoring.gate import Gate, Measurement, judge, limits_of, undefined_cause
from sigt_core.scoring.metrics import MetricsLike, NamedMetric, as_metric, as_metrics
from sigt_core.scoring.record import defined
from sigt_core.scoring.score import Score
from sigt_core.support.defaults import ACCURACY
from sigt_core.support.errors import OptionError

_NAME = "The result"


class MapGate:
    """Made before the maps are read, so that a mistake costs no time."""

    def __init__(
        self,
        fail_under: float | str | None,
        limit: Mapping[str, float] | None,
        metric: MetricsLike | None = None,
        *,
        is_match_assumed: bool,
    ) -> None:
        self._is_match_assumed = is_match_assumed
        self._metrics: dict[str, NamedMetric] = {}
        shown = [named.key for named in as_metrics(metric)] if metric else []
        self._limits = limits_of(fail_under, limit, lambda text: self._add(text).record(), shown)

    def _add(self, text: str) -> NamedMetric:
        named = as_metric(text)
        named.check_of_maps()
        return self._metrics.setdefault(named.key, named)

    @property
    def metrics(self) -> list[NamedMetric]:
        """Those that have a limit."""
        return list(self._metrics.values())

    def of_map(self, score: Score) -> Gate | None:
        """The score must hold `metrics`. `None` if nothing was asked."""

        def measure(named: NamedMetric) -> tuple[float | None, bool]:
            record, value = named.record(score.legend), score.metrics[named.text]
            by_class = score.class_metrics.get(named.text, {})
            classes = record.covers(score.classes.tolist(), score.background)
            return defined(value), record.is_complete(defined(value), by_class, classes)

        return self._judge(measure, score.accuracy_as_numbered)

    def of_points(self, accuracy: float, as_numbered: float | None) -> Gate | None:
        if other := next((key for key in self._metrics if key != ACCURACY), None):
            raise OptionError(f"a limit on {other} needs a whole map as the reference")
        return self._judge(lambda _: (accuracy, True), as_numbered)

    def _judge(
        self, measure: Callable[[NamedMetric], tuple[float | None, bool]], as_numbered: float | None
    ) -> Gate | None:
        measurements, literal = [], as_numbered if self._is_match_assumed else None
        for named in self._metrics.values():
            record, (value, is_complete) = named.record(), measure(named)
            gap = None if is_complete else undefined_cause(record)
            measurements.append(Measurement(_NAME, "", record, value, gap, literal))
        return judge(measurements, self._limits) if measurements else None
