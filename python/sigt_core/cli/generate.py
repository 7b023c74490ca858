"""`sigt generate`."""

from typing import Any

import click

import sigt_core as sigt
from sigt_core.cli import options, output
from sigt_core.cli.help import Command


@click.command(cls=Command)
@click.argument("source", metavar="SPEC|LIBRARY")
@click.option("-o", "--output", "folder", required=True, metavar="DIR", help="Where the files go.")
@click.option(
    "--format",
    type=click.Choice(["png", "raw", "tiff", "npy", "toml"], case_sensitive=False),
    help="toml saves the plain specs.  [default: png, or tiff for what PNG cannot hold]",
)
@options.images_option
@options.seed_option
@options.force_option
@options.common
def generate(source: str, folder: str, as_json: bool, **keywords: Any) -> None:
    """Write images whose true clusters are known, with their maps.

    A spec gives image.EXT and reference.EXT. A library (omran2004, regions, a family, or a folder
    or list of specs) gives a pair for each image, and a list that `sigt bench` reads.
    """
    from sigt_core.reports.table import Table

    with output.progress("images") as show:
        written = sigt.generate(source, output=folder, progress=show, **keywords)
    if as_json:
        output.print_json({"images": written})
        return
    rows = []
    for entry in written:
        size = " x ".join(map(str, entry["size"]))
        numbers = (str(entry[name]) for name in ("bands", "bits", "k"))
        rows.append([entry["image"], entry["reference"], size, *numbers])
    headers = ["Image", "Reference", "Size", "Bands", "Bits", "K"]
    output.print_tables([Table(f"Written to {folder}", headers, rows, frozenset(headers[:2]))])
