"""`sigt compare`."""

from typing import Any

import click

import sigt_core as sigt
from sigt_core.cli import options, output
from sigt_core.cli.help import Command


@click.command(cls=Command)
@click.argument("reference", required=False)
@click.argument("results", nargs=-1, metavar="[RESULT]...")
@click.option(
    "--pairs", metavar="LIST.csv", help="Score each row: reference, result, method, trial."
)
@options.ignore_option
@options.scoring_options
@options.labels_option("--unassigned", "Count this label of the result as wrong.")
@click.option(
    "--threshold", type=float, metavar="T", help="Take a result of probabilities as 1 above T."
)
@options.match_option
@options.mask_option
@options.reference_option
@click.option(
    "--stratified", is_flag=True, help="The points were drawn from each class of the map."
)
@options.assume_random_option
@click.option("--diff", metavar="FILE", help="Write the difference image: white where wrong.")
@click.option(
    "-o", "--output", metavar="DIR", help="For many maps, or points: write a report here."
)
@options.summary_options
@options.worker_options
@options.scheduler_option
@options.map_file_options
@options.force_option
@options.common
def compare(
    reference: str | None,
    results: tuple[str, ...],
    more: tuple[str, ...],
    as_json: bool,
    **keywords: Any,
) -> int:
    """Score a label map against its reference, or many maps at once.

    REFERENCE and RESULT are two files, or folders whose files pair up by name. A pattern such as
    'truth/*/{case}_gt.png' picks files out of a folder. Each further folder of results is another
    method, and LABEL=FOLDER names it. REFERENCE may also be labelled points, as CSV or GeoJSON.
    """
    keywords = options.without_unset(keywords)
    references = options.one_or_all([reference, *more]) if reference else more or None
    result = options.one_or_all(results) if results else None
    with output.quiet_stdout(), output.progress("compared") as show:
        scored = sigt.compare(references, result, progress=show, **keywords)
    if isinstance(scored, sigt.Score):
        from sigt_core.cli.one_map import show_score

        return show_score(scored, as_json=as_json, has_ignore="ignore" in keywords)
    if hasattr(scored, "area_unit"):
        from sigt_core.cli.points import show_point_score

        return show_point_score(scored, keywords.get("output"), as_json=as_json)
    return output.show_results(scored, as_json)
