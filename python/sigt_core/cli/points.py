"""What `sigt compare` prints when the reference is labelled points."""

from pathlib import Path

from sigt_core.cli import output
from sigt_core.reports.survey_tables import headline, survey_tables
from sigt_core.reports.text import number
from sigt_core.scoring.point_score import PointScore


def show_point_score(score: PointScore, folder: str | None, *, as_json: bool) -> int:
    """Returns the exit status."""
    if score.accuracy_as_numbered is not None:
        output.note(
            "note: the map's labels were renumbered; as numbered, its accuracy is "
            f"{number(score.accuracy_as_numbered)}, which --match none scores"
        )
    if as_json:
        output.print_json(score.scalars())
    else:
        tables = survey_tables(score)
        tables[0].notes += [headline(score), "Intervals are over the sampling of the points."]
        output.print_tables(tables)
    if folder is not None:
        output.note(f"Report: {Path(folder, 'report.html')}")
    return output.show_gate(score.gate, {})
