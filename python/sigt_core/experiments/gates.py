"""What `against`, `tolerance` and `limit` ask of an experiment."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import TypedDict

from sigt_core.analysis import gate
from sigt_core.analysis.analysis import Analysis, stored_score
from sigt_core.store.experiment import Experiment
from sigt_core.store.records import Plan
from sigt_core.support.errors import OptionError, about
from sigt_core.support.files import PathLike


class GateOptions(TypedDict, total=False):
    against: PathLike | Analysis | None
    """An earlier run folder, or earlier results, that no method may be worse than."""
    tolerance: float | Mapping[str | None, float] | None
    """The loss that is allowed: for every score, or by score with `None` for the rest."""
    limit: Mapping[str, float] | None
    """By score, the worst mean over the images that passes."""


class Gates:
    """Made before any trial, so that a mistake costs no time, and the old run is read before
    the new one can be written over it.
    """

    def __init__(self, plan: Plan, texts: Sequence[str], options: GateOptions) -> None:
        against, tolerance = options.get("against"), options.get("tolerance")
        self._limits = dict(options.get("limit") or {})
        for text, limit in self._limits.items():
            stored_score(plan, text).check_limit(_number("limit", limit))
        if against is None and tolerance is not None:
            raise OptionError("--tolerance is for --against; name the earlier run")
        self._keys = [stored_score(plan, text).key for text in texts]
        self._tolerances = _tolerances(plan, self._keys, tolerance)
        self._old = None if against is None else _experiment(against)
        self._name = "the earlier run" if isinstance(against, Analysis) else str(against)
        if self._old:
            with about(self._name):
                gate.check_plans(self._old, plan, self._keys)

    def judge(self, results: Analysis) -> gate.Gate | None:
        """`None` if nothing was asked."""
        found = gate.Gate()
        if old := self._old:
            methods = gate.counterparts(old.plan, results.plan)
            before = [Analysis(old, key).rows for key in self._keys]
            after = [results.on(key).rows for key in self._keys]
            with about(self._name):
                gate.check_images(old, results.experiment)
                found.changes = gate.regressions(before, after, methods, self._tolerances)
            found.new_failures = gate.new_failures(old, results.experiment, methods)
            new = {row.clusterer for row in results.rows} - methods.keys()
            gone = {row.clusterer for row in before[0]} - set(methods.values())
            found.remarks += [
                f"{n} is not in {self._name}, so it is not checked." for n in sorted(new)
            ]
            found.remarks += [f"{n} is only in {self._name}." for n in sorted(gone)]
        for text, limit in self._limits.items():
            found.changes += gate.past_limit(results.on(text).rows, limit)
        return found if old or self._limits else None


def _experiment(against: PathLike | Analysis) -> Experiment:
    from sigt_core.store.reading import Reader

    return (
        against.experiment if isinstance(against, Analysis) else Reader(Path(against)).experiment()
    )


def _number(name: str, value: object) -> float:
    if not (isinstance(value, Real) and math.isfinite(value)):
        raise OptionError(f"a {name} must be a finite number, not {value!r}")
    return float(value)


def _tolerances(
    plan: Plan, keys: Sequence[str], given: float | Mapping[str | None, float] | None
) -> list[float]:
    by_key: dict[str | None, float] = {}
    for text, value in (given if isinstance(given, Mapping) else {None: given or 0}).items():
        key = None if text is None else stored_score(plan, text).key
        if key is not None and key not in keys:
            raise OptionError(f"{text} has a tolerance, but is not checked; add --metric {text}")
        by_key[key] = _number("tolerance", value)
        if by_key[key] < 0:
            raise OptionError(f"a tolerance is the loss that is allowed, so not {value:g}")
    tolerances = [by_key.get(key, by_key.get(None, 0.0)) for key in keys]
    for key, tolerance in zip(keys, tolerances, strict=True):
        low, high = stored_score(plan, key).range
        if tolerance >= high - low:
            raise OptionError(
                f"{key} lies in {low:g}..{high:g}, so a tolerance of {tolerance:g} passes "
                f"anything; give it its own, as --tolerance {key}=0.01"
            )
    return tolerances
