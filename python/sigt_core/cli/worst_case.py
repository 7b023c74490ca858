"""`sigt worst-case`."""

from typing import Any

import click

import sigt_core as sigt
from sigt_core.cli import options, output
from sigt_core.cli.help import Command
from sigt_core.reports.text import plain
from sigt_core.support import defaults


@click.command("worst-case", cls=Command)
@click.argument("family", default=defaults.FAMILY)
@options.clusterer_option
@options.exec_options
@click.option("--rival", metavar="CLUSTERER", help="Measure from this one instead of the ceiling.")
@click.option(
    "--budget",
    type=int,
    default=defaults.SEARCH_TRIALS,
    metavar="N",
    help=f"The trials in all; at least 100 a method.  [default: {defaults.SEARCH_TRIALS}]",
)
@options.seed_option
@click.option(
    "-o", "--output", metavar="FILE.toml", help="Write the spec, and a picture beside it."
)
@options.force_option
@options.worker_options
@options.common
def worst_case(family: str, as_json: bool, **keywords: Any) -> int:
    """Find a simple image on which a method fails.

    FAMILY is mixed (the default), or a spec with ranges. The finding is confirmed on fresh seeds.
    """
    with output.quiet_stdout(), output.progress("trials") as show:
        worst = sigt.worst_case(family, progress=show, **options.without_unset(keywords))
    if as_json:
        output.print_json(worst.to_dict())
    else:
        click.echo(plain(str(worst)))
        if worst.found:
            click.echo(f"\n{worst.spec.to_toml()}")
    for failure in dict.fromkeys(worst.failures):
        output.note(failure)
    if keywords["output"] and not worst.found:
        output.note(
            f"{keywords['output']} was not written; try another family or a larger --budget"
        )
    return int(bool(worst.failures))
