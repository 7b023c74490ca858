"""What `sigt compare` prints when the reference is labelled points."""

from sigt_core.cli import output
from sigt_core.reports.legend_table import legend_tables
from sigt_core.reports.table import Table
from sigt_core.reports.text import number
from sigt_core.scoring.estimates import Estimate
from sigt_core.scoring.point_score import ClassEstimates, PointScore

_HEADERS = ("Class", "Cluster", "Points", "User's (%)", "Producer's (%)", "Share (%)")


def show_point_score(score: PointScore, *, as_json: bool) -> int:
    """Returns the exit status."""
    if score.accuracy_as_numbered is not None:
        output.note(
            "note: the map's labels were renumbered; as numbered, its accuracy is "
            f"{number(score.accuracy_as_numbered)}, which --match none scores"
        )
    if as_json:
        output.print_json(score.scalars())
    else:
        design = "stratified" if score.is_stratified else "simple random"
        note = (
            f"Accuracy {number(score.accuracy)} [{number(score.ci[0])}, {number(score.ci[1])}] on "
            f"{score.points:,} points, as a {design} sample. The 95% intervals are over the "
            "sampling of the points."
        )
        rows = [_row(score, estimates) for estimates in score.classes]
        headers = [*_HEADERS, f"Area ({score.area_unit})"]
        names = {row.label: row.name for row in score.legend if row.name and row.label is not None}
        table = Table("By class", headers, rows, frozenset(["Class"]), [note])
        output.print_tables([*legend_tables(score.legend, names), table])
    return output.show_gate(score.gate, {})


def _row(score: PointScore, row: ClassEstimates) -> list[str]:
    clusters = [str(cluster) for cluster, label in score.matching.items() if label == row.label]
    percents = (_text(e, ".1f") for e in (row.users_accuracy, row.producers_accuracy, row.share))
    return [
        row.name,
        " ".join(clusters) or "-",
        str(row.points),
        *percents,
        _text(row.area, ",.0f"),
    ]


def _text(estimate: Estimate | None, form: str) -> str:
    if estimate is None:
        return "-"
    return f"{estimate.value:{form}} [{estimate.ci[0]:{form}}, {estimate.ci[1]:{form}}]"
