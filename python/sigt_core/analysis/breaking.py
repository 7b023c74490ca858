"""Where, along a sweep, each method's accuracy drops well below the best that is possible."""

from collections.abc import Sequence
from dataclasses import dataclass

from sigt_core.analysis.summary import Row, group
from sigt_core.store.records import Sweep

_BEST = "the sweep's best mean"
_Target = tuple[float, str]


@dataclass
class BreakingPoint:
    clusterer: str
    value: float | str | None
    """The first value, from the easy end, at which the mean misses its target by the margin."""
    verdict: str
    second_value: float | str | None = None
    """In a sweep of two parameters, each value of the second has its own breaking point."""


def breaking_points(sweep: Sweep, rows: Sequence[Row]) -> list[BreakingPoint]:
    """`rows` must be scored by accuracy."""
    targets = {label: _target(at_value) for label, at_value in group(rows, "label").items()}
    if not any(row.facts.spec for row in rows) and any(row.ceiling is None for row in rows):
        # No method reaches 100 on real images, so the best mean of the sweep is the target.
        targets = dict.fromkeys(targets, (max((row.mean or 0 for row in rows), default=0), _BEST))
    curves: dict[tuple[str, float | str | None], list[Row]] = {}
    for row in rows:
        curves.setdefault((row.clusterer, sweep.second_values.get(row.label)), []).append(row)
    points = []
    for (_, second), curve in curves.items():
        points.append(point := _find_break(sweep, curve, targets))
        if sweep.second:
            point.verdict += f", with {sweep.second} = {second}"
            point.second_value = second
    return points


def _target(rows: Sequence[Row]) -> _Target:
    """An accuracy and its name: the ceiling, a method that beats it, or 100 without a ceiling."""
    ceiling, best = rows[0].ceiling, max(rows, key=lambda row: row.mean or 0)
    if ceiling is None:
        return 100, "100"
    is_higher = (best.mean or 0) > ceiling + 1e-9
    return (best.mean or 0, best.clusterer) if is_higher else (ceiling, "the ceiling")


def _find_break(sweep: Sweep, rows: list[Row], targets: dict[str, _Target]) -> BreakingPoint:
    name, margin = rows[0].clusterer, f"{sweep.margin:g} points"
    if all(row.mean is None for row in rows):
        cause = "it skipped every image" if rows[0].skipped else "every trial failed"
        return BreakingPoint(name, None, f"has no result, as {cause}")
    shortfalls = [
        (sweep.values[row.label], targets[row.label][0] - row.mean_or_worst, targets[row.label][1])
        for row in rows
        if row.mean_or_worst is not None
    ]
    if not any(isinstance(value, str) for value, _, _ in shortfalls):
        shortfalls.sort()
    if shortfalls[0][1] > sweep.margin >= shortfalls[-1][1]:
        shortfalls.reverse()
    broken = [shortfall for shortfall in shortfalls if shortfall[1] > sweep.margin]
    names = {shortfall[2] for shortfall in shortfalls}
    target = shortfalls[0][2] if names in ({"the ceiling"}, {_BEST}) else "the best in reach"
    if not broken:
        return BreakingPoint(name, None, f"stays within {margin} of {target}")
    if len(broken) == len(shortfalls):
        return BreakingPoint(name, None, f"is over {margin} below {target} throughout")
    value, shortfall, target = broken[0]
    return BreakingPoint(
        name, value, f"breaks at {sweep.parameter} = {value}, {shortfall:.1f} points below {target}"
    )
