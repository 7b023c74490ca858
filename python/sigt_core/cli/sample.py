"""`sigt sample`."""

from typing import Any

import click

import sigt_core as sigt
from sigt_core.cli import options, output
from sigt_core.cli.help import Command
from sigt_core.support import defaults


@click.command(cls=Command)
@click.argument("image", nargs=-1, required=True, metavar="IMAGE...")
@click.option("-n", type=int, default=defaults.POINTS, show_default=True, help="How many points.")
@click.option("-o", "--output", required=True, metavar="FILE.csv", help="The page goes beside it.")
@click.option("--strata", metavar="MAP", help="Draw equally many from each label of this map.")
@options.seed_option
@options.mask_option
@options.file_options
@options.force_option
@options.common
def sample(image: tuple[str, ...], as_json: bool, **keywords: Any) -> None:
    """Draw pixels to label, and write a page to label them in.

    The labelled list is a reference for verify and compare. On a georeferenced image, it has
    coordinates for a GIS, and is written as GeoJSON too.
    """
    from sigt_core.libraries.sample import outputs_of

    drawn = sigt.sample(image, **keywords)
    listed, page, layer = outputs_of(keywords["output"])
    output.note(f"{drawn.image.source}: {drawn.image.describe()}")
    files = {"list": str(listed), "page": str(page)}
    advice = f"Open {page}, label its {len(drawn.places)} points, and save them as {listed}."
    if "longitude" in drawn.coordinates:
        files["geojson"] = str(layer)
        advice += f" Or open {layer} in a GIS, and fill in its field `class`."
    if as_json:
        output.print_json({"points": len(drawn.places), **files})
    else:
        click.echo(advice)
