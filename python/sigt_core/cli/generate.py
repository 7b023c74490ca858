"""`sigt generate`."""

from pathlib import Path

import click

from sigt_core.cli import options, output
from sigt_core.cli.help import Command


@click.command(cls=Command)
@click.argument("source", metavar="SPEC|LIBRARY")
@click.option("-o", "--output", "folder", required=True, metavar="DIR", help="Where the files go.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["png", "raw", "tiff", "npy", "toml"], case_sensitive=False),
    help="toml saves the plain specs.  [default: png, or tiff for what PNG cannot hold]",
)
@options.images_option
@options.seed_option
@options.force_option
@options.common
def generate(
    source: str,
    folder: str,
    kind: str | None,
    images: int | None,
    seed: int,
    force: bool,
    as_json: bool,
) -> None:
    """Write images whose true clusters are known, with their maps.

    A spec gives image.EXT and reference.EXT. A library (omran2004, regions, a family, or a folder
    or list of specs) gives a pair for each image, and a list that `sigt bench` reads.
    """
    from sigt_core.libraries.write import write_scenes
    from sigt_core.reports.table import Table

    with output.progress("images") as show:
        written = write_scenes(source, Path(folder), kind, seed, images, force, show)
    if as_json:
        output.print_json({"images": written})
        return
    rows = [
        [
            e["image"],
            e["reference"],
            " x ".join(map(str, e["size"])),
            *(str(e[n]) for n in ("bands", "bits", "k")),
        ]
        for e in written
    ]
    headers = ["Image", "Reference", "Size", "Bands", "Bits", "K"]
    output.print_tables([Table(f"Written to {folder}", headers, rows, frozenset(headers[:2]))])
