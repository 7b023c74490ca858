"""Where, along a sweep, each method falls away from what can be reached."""

from collections.abc import Sequence
from dataclasses import dataclass

from sigt_core.analysis.summary import Row, group
from sigt_core.store.records import Sweep

_BEST = "the sweep's best mean"


@dataclass
class BreakingPoint:
    clusterer: str
    value: float | str | None
    """The first value, going from the easy end, at which the mean is over the margin below."""
    verdict: str
    second_value: float | str | None = None
    """In a grid, there is one for each."""


def breaking_points(sweep: Sweep, rows: Sequence[Row]) -> list[BreakingPoint]:
    """`rows` are in accuracy."""
    lines = {label: _line(own) for label, own in group(rows, "label").items()}
    if not any(row.facts.spec for row in rows) and any(row.ceiling is None for row in rows):
        # On real images, 100 is out of anyone's reach.
        lines = dict.fromkeys(lines, (max((row.mean or 0 for row in rows), default=0), _BEST))
    curves: dict[tuple[str, float | str | None], list[Row]] = {}
    for row in rows:
        curves.setdefault((row.clusterer, sweep.second_values.get(row.label)), []).append(row)
    points = []
    for (_, second), own in curves.items():
        points.append(point := _of_method(sweep, own, lines))
        if sweep.second:
            point.verdict, point.second_value = (
                f"{point.verdict}, with {sweep.second} = {second}",
                second,
            )
    return points


def _line(rows: Sequence[Row]) -> tuple[float, str]:
    """The ceiling, or 100 if there is none; but a spatial method may show that more is possible."""
    ceiling, best = rows[0].ceiling, max(rows, key=lambda row: row.mean or 0)
    if ceiling is None:
        return 100, "100"
    is_higher = (best.mean or 0) > ceiling + 1e-9
    return (best.mean or 0, best.clusterer) if is_higher else (ceiling, "the ceiling")


def _of_method(sweep: Sweep, rows: list[Row], lines: dict[str, tuple[float, str]]) -> BreakingPoint:
    name, margin = rows[0].clusterer, f"{sweep.margin:g} points"
    if all(row.mean is None for row in rows):
        cause = "it skipped every image" if rows[0].skipped else "every trial failed"
        return BreakingPoint(name, None, f"has no result, as {cause}")
    falls = [
        (sweep.values[row.label], lines[row.label][0] - row.mean_or_worst, lines[row.label][1])
        for row in rows
        if row.mean_or_worst is not None
    ]
    if not any(isinstance(value, str) for value, _, _ in falls):
        falls.sort()
    if falls[0][1] > sweep.margin >= falls[-1][1]:
        falls.reverse()
    broken = [fall for fall in falls if fall[1] > sweep.margin]
    names = {fall[2] for fall in falls}
    line = falls[0][2] if names in ({"the ceiling"}, {_BEST}) else "the best in reach"
    if not broken:
        return BreakingPoint(name, None, f"stays within {margin} of {line}")
    if len(broken) == len(falls):
        return BreakingPoint(name, None, f"is over {margin} below {line} throughout")
    value, fall, line = broken[0]
    return BreakingPoint(
        name, value, f"breaks at {sweep.parameter} = {value}, {fall:.1f} points below {line}"
    )
