"""`sigt bench`, `verify`, `sweep` and `report`."""

import errno
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import sigt_core as sigt
from sigt_core.cli import options, output
from sigt_core.cli.help import Command
from sigt_core.support import defaults

if TYPE_CHECKING:
    from sigt_core.experiments.results import Results


def _run(
    experiment: Callable[..., "Results"], given: options.Given, default: tuple[str, ...]
) -> int:
    as_json, folder = given.pop("as_json"), given["output"]
    kept = 0
    with output.quiet_stdout(), output.progress("trials stored" if folder else "trials") as show:

        def count(done: int, total: int) -> None:
            nonlocal kept
            show(kept := done, total)

        clusterers = options.clusterers_of(given, default, given["timeout"])
        try:
            results = experiment(
                clusterers,
                progress=count,
                **{n: v for n, v in given.items() if v not in (None, ()) or n == "channel_axis"},
            )
        except KeyboardInterrupt:
            if folder:
                output.note(f"{kept} trials are stored in {folder}; the same command resumes")
            raise
    rows = [] if results.plan.sweep else reversed(results.rows)
    real = {row.facts.understood: row for row in rows if not row.facts.spec}
    for understood, row in list(real.items())[:10]:
        k = f"; K = {row.k}" if row.k and row.label == row.image else ""
        output.note(f"{row.image}: {understood}{k}")
    if results.reused:
        output.note(f"{results.reused:,} of {results.plan.size:,} trials were reused from {folder}")
    if given.get("ignore") and not any(row.facts.left_out for row in results.rows):
        output.note(output.NOTHING_IGNORED)
    status = output.show_results(results, as_json)
    if folder and given["report"]:
        output.note(f"Report: {Path(folder, 'report.html')}")
    return status


def _run_on_library(experiment: Callable[..., "Results"], given: options.Given) -> int:
    from sigt_core.images.formats import is_raw, read_raster

    files, mask = options.reader_of(given, [given["mask"]]), given["mask"]
    given |= {"raw": files.layout.keywords, "stack": files.stack, "resample": files.resample}
    given["mask"] = mask and (files.labels(mask) if is_raw(mask) else read_raster(mask))
    return _run(experiment, given, defaults.CLUSTERERS)


_library_options = options.group(
    options.run_options,
    options.images_option,
    options.assume_random_option,
    options.ignore_option,
    options.scoring_options,
    options.mask_option,
    options.file_options,
    options.space_options,
    options.common,
)


@click.command(cls=Command)
@click.argument("library", nargs=-1, metavar="[LIBRARY]...")
@_library_options
def bench(library: tuple[str, ...], **given: Any) -> int:
    """Run clusterers many times on each image of a library.

    LIBRARY is omran2004 (the default), regions, mixed, a spec or a family, an image, a folder or a
    CSV list of them, or a SIGT_classifier_input.txt. Without -c or --exec, the clusterers are
    kmeans:init=random, kmeans, fcm and pso.
    """
    return _run_on_library(
        partial(sigt.bench, options.one_or_all(library or [defaults.LIBRARY])), given
    )


@click.command(cls=Command)
@click.argument("image", nargs=-1, required=True, metavar="IMAGE...")
@click.argument("reference")
@options.run_options
@options.ignore_option
@options.scoring_options
@options.mask_option
@options.reference_option
@options.assume_random_option
@options.file_options
@options.space_options
@options.common
def verify(image: tuple[str, ...], reference: str, more: tuple[str, ...], **given: Any) -> int:
    """Run clusterers many times on one image, against its reference.

    REFERENCE is a label map, or labelled points as CSV or GeoJSON. Without -c or --exec, the
    clusterer is kmeans.
    """
    from sigt_core.support.files import is_points

    files = options.reader_of(given, [*image, reference, *more, given["mask"]])
    pixels = options.one_image(files, image)
    if is_points(reference) and more:
        raise click.UsageError("points are one reference; leave --reference out")
    maps = (files.labels(path, pixels) for path in (reference, *more))
    references = reference if is_points(reference) else list(maps)
    given["mask"] = given["mask"] and files.labels(given["mask"], pixels)
    return _run(partial(sigt.verify, pixels, references), given, (defaults.CLUSTERER,))


@click.command(cls=Command)
@click.argument("library", nargs=-1, required=True, metavar="LIBRARY...")
@click.option(
    "--vary",
    multiple=True,
    required=True,
    metavar="NAME=VALUES",
    help="Such as separation=-20..40:10, noise=0,5,10, imbalance=1,10,100 or fcm.m=1.2,2,3. "
    "Two make a grid.",
)
@click.option(
    "--margin",
    type=float,
    default=defaults.MARGIN,
    show_default=True,
    help="The points below the ceiling at which a clusterer breaks.",
)
@_library_options
def sweep(library: tuple[str, ...], **given: Any) -> int:
    """Vary the images or a method, and find where each breaks.

    LIBRARY is as for bench, or a built-in image such as regions/01-control. Each trial is on a
    fresh realisation of a spec, or on a real image with fresh noise.
    """
    images = options.one_or_all(library)
    return _run_on_library(lambda own, **rest: sigt.sweep(images, clusterers=own, **rest), given)


@click.command(cls=Command)
@click.argument("folder", metavar="DIR")
@click.option("--list", "as_list", is_flag=True, help="List the folder's experiments.")
@click.option("--experiment", type=int, metavar="N", help="Show this one.  [default: the latest]")
@click.option("-o", "--output", "target", metavar="DIR", help="Write the exports here instead.")
@click.option(
    "--maps", is_flag=True, help="Also write the sample and difference maps at full size."
)
@options.summary_options
@options.common
def report(
    folder: str,
    as_list: bool,
    target: str | None,
    maps: bool,
    as_json: bool,
    **view: Any,
) -> int:
    """Show a stored experiment, and write its report again.

    DIR is a run folder, made with -o.
    """
    if as_list:
        return _list(folder, as_json)
    results = sigt.load_run(folder, **view | {"metric": view["metric"] or None})
    home = Path(target or (Path(folder).parent if Path(folder).is_file() else folder))
    try:
        results.export(home, maps=maps, force=target is None)
        where = f"Report: {home / 'report.html'}"
    except OSError as error:
        if target or error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        where = f"{home} may not be written to; -o DIR writes the report elsewhere"
    status = output.show_results(results, as_json)
    output.note(where)
    return status


def _list(folder: str, as_json: bool) -> int:
    from dataclasses import asdict

    from sigt_core.reports.table import Table

    listed = sigt.list_experiments(folder)
    if as_json:
        output.print_json({"experiments": list(map(asdict, listed))})
        return 0
    rows = [
        [
            str(each.experiment),
            each.started or "-",
            each.title,
            ", ".join(each.methods),
            f"{each.trials:,}",
            ", ".join(
                [f"{each.missing:,} to go"] * bool(each.missing)
                + [f"gate {'passed' if each.passed else 'not passed'}"] * (each.passed is not None)
                + ["latest"] * each.is_latest
            ),
        ]
        for each in listed
    ]
    headers = ["Experiment", "Started", "Images", "Methods", "Trials", "State"]
    output.print_tables(
        [Table(folder, headers, rows, frozenset(headers) - {"Experiment", "Trials"})]
    )
    return 0
