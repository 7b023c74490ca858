"""`sigt compare` with points as the reference."""

from typing import TYPE_CHECKING, Any

import click

import sigt_core as sigt
from sigt_core.cli import options, output
from sigt_core.reports.text import number

if TYPE_CHECKING:
    from sigt_core.scoring.estimates import Estimate

_OF_MAPS = ("metric", "diff", "more", "background", "spacing")
_OF_POINTS = ("stratified", "assume_random", "classes", "fail_under", "limit")


def compare_points(points: str, result: Any, rules: options.Given, given: options.Given) -> int:
    from sigt_core.reports.table import Table

    if name := next((name for name in _OF_MAPS if given[name]), None):
        raise click.UsageError(
            f"--{name.replace('more', 'reference')} needs a whole map as the reference"
        )
    own = {name: value for name, value in rules.items() if name not in _OF_MAPS}
    own |= {name: given[name] for name in _OF_POINTS}
    score = sigt.compare_points(points, result, **own)
    if score.accuracy_as_numbered is not None:
        output.note(
            "note: the map's labels were renumbered; as numbered, its accuracy is "
            f"{number(score.accuracy_as_numbered)}, which --match none scores"
        )
    rows = [
        [
            each.name,
            " ".join(str(c) for c, own in score.matching.items() if own == each.label) or "-",
            str(each.points),
            *(_shown(e, ".1f") for e in (each.users_accuracy, each.producers_accuracy, each.share)),
            _shown(each.area, ",.0f"),
        ]
        for each in score.classes
    ]
    headers = ["Class", "Cluster", "Points", "User's (%)", "Producer's (%)", "Share (%)"]
    notes = [
        f"Accuracy {number(score.accuracy)} [{number(score.ci[0])}, {number(score.ci[1])}] on "
        f"{score.points:,} points, as a {'stratified' if score.is_stratified else 'simple random'} "
        "sample. The 95% intervals are over the sampling of the points."
    ]
    if given["as_json"]:
        output.print_json(score.scalars())
    else:
        headers.append(f"Area ({score.area_unit})")
        output.print_tables([Table("By class", headers, rows, frozenset(["Class"]), notes)])
    return output.show_gate(score.gate, {})


def _shown(estimate: "Estimate | None", form: str) -> str:
    if estimate is None:
        return "-"
    return f"{estimate.value:{form}} [{estimate.ci[0]:{form}}, {estimate.ci[1]:{form}}]"
