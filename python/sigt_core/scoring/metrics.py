"""From whatever a user calls a score to the plugin that measures it."""

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from statistics import fmean
from typing import Any

from sigt_core.plugins.api import ClassMetric, Metric, class_values, mean_of
from sigt_core.plugins.functions import check_arguments
from sigt_core.plugins.guard import guarded, is_reproducible
from sigt_core.plugins.registry import registry
from sigt_core.plugins.resolve import configure, label_of
from sigt_core.scoring.record import MetricRecord
from sigt_core.support.defaults import OBJECTIVE
from sigt_core.support.errors import ClustererError, OptionError, about

MetricLike = str | Metric | type[Metric] | Callable[..., Any]
MetricsLike = MetricLike | Sequence[MetricLike]


class FunctionMetric(Metric):
    """A plain `f(reference, result)`. Its attributes may say what a class's would."""

    function: Callable[..., Any]
    options: dict[str, Any]

    def __post_init__(self) -> None:
        check_arguments(self.function, ("reference", "result"), self.options)

    def measure(self, found: Any) -> float:
        return float(self.function(*found.matched(), **self.options))


@dataclass(frozen=True)
class NamedMetric:
    text: str
    """As the user gave it."""
    metric: Metric

    @cached_property
    def key(self) -> str:
        """The same for every spelling of an installed, reproducible score."""
        is_known = is_reproducible(self.metric) and registry().origin(type(self.metric))
        return label_of(self.metric) if is_known else self.text

    def trait(self, name: str) -> Any:
        function = getattr(self.metric, "function", None)
        owner = getattr(function, "__wrapped__", function)
        return getattr(owner, name, getattr(self.metric, name))

    @property
    def title(self) -> str:
        title = self.trait("title")
        if isinstance(self.metric, FunctionMetric):
            return str(title or self.text)
        name, _, options = label_of(self.metric).partition(":")
        if self.label is None:
            return f"{title}{':' * bool(options)}{options}" if title else self.key
        rest = ",".join(each for each in options.split(",") if not each.startswith("label="))
        return f"{title or name}{':' * bool(rest)}{rest} of class {self.label}"

    @property
    def label(self) -> int | None:
        label = getattr(self.metric, "label", None)
        return label if isinstance(label, int) else None

    def record(self) -> MetricRecord:
        low, high = (float(end) if math.isfinite(end) else None for end in self.trait("bounds"))
        higher, unit, digits = map(self.trait, ("higher_is_better", "unit", "digits"))
        shown = self.key, self.title, bool(higher), (low, high), str(unit), int(digits)
        is_per_class = isinstance(self.metric, ClassMetric)
        kind = is_per_class, self.label, bool(self.trait("is_distance"))
        return MetricRecord(*shown, *kind, self.metric.needs_reference)

    def measure(self, found: Any) -> float:
        """Against several references, the mean. NaN where it is undefined."""
        return self.measure_classes(found)[0]

    def measure_classes(self, found: Any) -> tuple[float, dict[int, float]]:
        """The same, and each class's value if it has any."""
        metric = self.metric
        parts = (found,) if metric.pools_references else getattr(found, "each", ()) or (found,)
        if metric.is_always_kept and len(parts) == 1:
            # These run for every trial, where the guard would cost more than they do.
            return self._of_one(found)
        with about(f"the score {self.text}"), guarded():
            values, classes = zip(*map(self._of_one, parts), strict=True)
            low, high = self.trait("bounds")
            if outside := [value for value in values if value < low - 1e-9 or value > high + 1e-9]:
                raise ClustererError(f"{outside[0]:g} is outside its bounds, {low:g} to {high:g}")
        labels = dict.fromkeys(label for each in classes for label in each)
        means = {n: mean_of(each.get(n, math.nan) for each in classes) for n in labels}
        return (mean_of if isinstance(metric, ClassMetric) else fmean)(values), means

    def _of_one(self, found: Any) -> tuple[float, dict[int, float]]:
        if not isinstance(self.metric, ClassMetric):
            return float(self.metric.measure(found)), {}
        by_label = class_values(self.metric, found)
        return mean_of(by_label.values()), by_label


def as_metric(given: MetricLike) -> NamedMetric:
    metric = configure("score", given, {}, (Metric,), FunctionMetric)
    named = NamedMetric(label_of(given), metric)
    match named.trait("bounds"):
        case [Real() as low, Real() as high] if low < high:
            return named
    raise OptionError(f"{named.text}: its bounds must be two rising numbers, such as (0, 1)")


def as_metrics(given: MetricsLike) -> list[NamedMetric]:
    listed: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    metrics = {each.key: each for each in map(as_metric, listed)}
    if not metrics or len(metrics) < len({each for each in listed if not isinstance(each, str)}):
        raise OptionError("name at least one score, and give functions different names")
    return list(metrics.values())


def always_kept() -> list[NamedMetric]:
    """The standard scores that cost nothing, so that any report can turn to them later."""
    classes = (entry.cls for entry in registry().in_group("score").values())
    return [NamedMetric(cls.name, cls()) for cls in classes if cls.is_always_kept]


def quality_indices(among: Container[str]) -> dict[str, type[Metric]]:
    """The standard scores behind those names of `Segmentation.quality`."""
    entries = registry().in_group("score").items()
    return {
        n: e.cls for n, e in entries if n in among and n != OBJECTIVE and not e.cls.needs_reference
    }
