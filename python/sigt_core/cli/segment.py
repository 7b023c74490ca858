"""`sigt segment`."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import sigt_core as sigt
from sigt_core.cli import options, output
from sigt_core.cli.help import Command
from sigt_core.support import defaults

if TYPE_CHECKING:
    from sigt_core.segmenting.recipe import Recipe

_OUTPUTS = ("labels", "painted", "memberships", "centers", "sizes", "figure")
_MOST_FAILURES = 20


def _sample(context: click.Context, parameter: click.Parameter, text: str | None) -> Any:
    from sigt_core.support.parse import parse_label

    if text is None or text.strip().lower() == "all":
        return text and "all"
    return parse_label(text, "--sample, unless all,")


@click.command(cls=Command)
@click.argument("images", nargs=-1, required=True, metavar="IMAGE...")
@click.option("-k", metavar="K", help="How many clusters: 3, several to compare (2..10), or auto.")
@options.clusterer_option
@options.exec_options
@options.worker_option
@options.search_options
@click.option("--apply", metavar="FILE", help="Label the image with centres saved by --centers.")
@options.space_options
@click.option("--restarts", type=int, default=1, metavar="N", help="Keep the best of N runs.")
@click.option(
    "--sample",
    metavar="N",
    callback=_sample,
    help="Fit on N random pixels, or on all.  [default: all, but a million of a large raster]",
)
@options.seed_option
@options.mask_option
@click.option(
    "--min-size",
    type=int,
    default=1,
    metavar="N",
    help="Merge regions of under N pixels into their neighbours.",
)
@click.option("--joint", is_flag=True, help="Fit one model to all the images.")
@options.jobs_option
@options.scheduler_option
@click.option(
    "-o",
    "--output",
    "labels",
    metavar="LABELS",
    help="Write the label map: 1..K, and 0 where masked.",
)
@click.option("--painted", metavar="FILE", help="Write the image painted with its centres.")
@click.option(
    "--memberships",
    metavar="FILE",
    help="Write FCM's memberships: an array, or with .png a picture for each cluster.",
)
@click.option("--centers", metavar="FILE", help="Write the centres as JSON.")
@click.option("--sizes", metavar="FILE.csv", help="Write each class's pixels, and area or volume.")
@click.option("--figure", metavar="FILE", help="Write a figure as .png, .svg or .pdf.")
@options.file_options
@options.force_option
@options.common
def segment(images: tuple[str, ...], k: str | None, as_json: bool, **given: Any) -> int:
    """Cluster the pixels of a photograph, a scan or a scene, or of many.

    Several files, or a folder, are many images, and each output is then a folder. With --stack,
    they are the bands of one image.
    """
    from sigt_core.images.opening import images_of
    from sigt_core.segmenting import files
    from sigt_core.segmenting.segment import check_is_for_one
    from sigt_core.support.limits import k_or_auto
    from sigt_core.support.parse import parse_ks

    paths = {name: Path(path) for name in _OUTPUTS if (path := given.pop(name))}
    ks, saved = [k_or_auto(each) for each in parse_ks(k or "")], given["apply"]
    if not (ks or saved):
        raise click.UsageError("give the number of clusters with -k")
    if len(ks) > 1 and paths.keys() - {"figure"}:
        raise click.UsageError("with several values of K, only --figure can be written")
    source = options.one_or_all(images)
    with output.quiet_stdout(), warnings.catch_warnings(action="ignore", category=sigt.SigtWarning):
        recipe = _recipe(source, images, ks, given)
        if (sources := images_of(source, stack=recipe.reader.stack)) is not None:
            if len(ks) > 1:
                raise click.UsageError(
                    "give one K, or auto; `sigt bench` compares K on many images"
                )
            shown, status = _segment_many(sources, recipe, paths, given)
        else:
            check_is_for_one(given)
            files.check_paths(paths, [*images, given["mask"], saved])
            shown, status = _segment_one(source, recipe, ks, paths, given), 0
    output.print_json(shown.to_dict()) if as_json else output.print_tables(shown.tables())
    return status


def _recipe(
    source: Any, images: tuple[str, ...], ks: list[int | None], given: options.Given
) -> "Recipe":
    from sigt_core.clustering.space import space_choice
    from sigt_core.plugins.guard import runs_in_process
    from sigt_core.segmenting.recipe import Recipe
    from sigt_core.segmenting.segment import as_model_read

    saved, timeout, context = given["apply"], given["timeout"], click.get_current_context()
    for name in defaults.FIT_SETTINGS if saved else ():
        if context.get_parameter_source(name) != click.core.ParameterSource.DEFAULT:
            raise click.UsageError(f"--apply brings its own centres and space; leave --{name} out")
    is_named = given["clusterer"] or given["exec"] or given["optimizer"]
    (label, method), *others = options.clusterers_of(given, (defaults.CLUSTERER,), timeout).items()
    if others:
        raise click.UsageError("segment takes one clusterer; `sigt verify` compares several")
    # A program has a process of its own already.
    is_theirs = not runs_in_process(method) and getattr(method, "name", "") != defaults.EXECUTABLE
    if saved:
        method = sigt.Model.load(saved, method if is_named else None)
        if ks not in ([], [len(method.centers)]):
            raise click.UsageError("saved centres fix K and the space, and take no options")
    reader = as_model_read(options.reader_of(given, [*images, given["mask"]]), method, source)
    return Recipe(
        method,
        label,
        ks[0] if ks else None,
        reader,
        space=space_choice(given["space"], given["standardize"], given["pca"]),
        is_apart=timeout is not None or (given["worker"] and is_theirs),
        timeout=timeout,
        **{n: given[n] for n in ("mask", "use_bands", "seed", "restarts", "min_size", "sample")},
    )


def _segment_one(
    source: Any,
    recipe: "Recipe",
    ks: list[int | None],
    paths: dict[str, Path],
    given: options.Given,
) -> Any:
    from sigt_core.cli.segment_tables import OneImage
    from sigt_core.segmenting import files
    from sigt_core.segmenting.large_image import LargeImage

    opened = recipe.open(source)
    image, inputs = opened.image, files.inputs_of(opened, given["mask"], given["apply"])
    if isinstance(recipe.reader.channel_axis, int) and len(image.grid) == 2:
        _check_has_bands(recipe, source, image)
    output.note(f"{image.source}: {image.describe()}")
    pool, by_k = None, list[dict[str, Any]]()
    files.check_paths(paths, inputs)
    if not given["force"]:
        files.check_replaceable(paths)
    if isinstance(image, LargeImage):
        with output.progress("windows read") as image.progress:
            pool = recipe.pool(image)
        output.note(f"{'The indices are of' if given['apply'] else 'Fitting on'} {pool}")
    with output.progress("clustering") as show:
        for done, k in enumerate(ks or [None], 1):
            own = replace(recipe, k=k)
            found = own.run_on_pool(opened, pool) if pool else own.run(opened)
            by_k += [found.scalars()] if len(ks) > 1 else []
            show(done, len(ks) or 1)
    with output.progress("windows labelled") as show:
        if isinstance(image, LargeImage):
            image.progress = show
        written = files.write(found, paths, inputs, by_k, force=given["force"])
        summaries = by_k or [found.scalars()]
    if not found.space.is_plain:
        output.note(f"Clustered {found.space}")
    for warning in dict.fromkeys(text for summary in summaries for text in summary["warnings"]):
        output.note(f"warning: {warning}")
    if written:
        output.note(f"Wrote {', '.join(map(str, written))}")
    for remark in files.lost_places(found, paths):
        output.note(remark)
    return OneImage(found, summaries)


def _check_has_bands(recipe: "Recipe", source: Any, image: Any) -> None:
    """One band may also be all that was chosen, so the file itself is asked."""
    stored: Any = recipe.reader.image(source) if getattr(image, "bands", 0) == 1 else None
    if getattr(stored, "axes", None) == "grey" and stored.values.ndim == 2:
        raise click.UsageError(f"{source} has no bands, so --channel-axis does not apply")


def _segment_many(
    sources: list[Any], recipe: "Recipe", paths: dict[str, Path], given: options.Given
) -> tuple[Any, int]:
    from sigt_core.cli.segment_tables import ManyImages
    from sigt_core.segmenting.many import segment_many

    where = {name: given[name] for name in ("joint", "jobs", "scheduler", "force")}
    with output.progress("images") as show:
        found = segment_many(sources, recipe, paths, progress=show, **where)
    if found.joint:
        output.note(f"One model was fitted on {found.joint['fitted_on']}")
    fits = [found.joint or {}, *(each.scalars for each in found)]
    for warning in dict.fromkeys(text for fit in fits for text in fit.get("warnings", ())):
        output.note(f"warning: {warning}")
    for each in found.failed[:_MOST_FAILURES]:
        output.note(f"failed: {each.failure}")
    for note in found.notes:
        output.note(f"note: {note}")
    done = len(found) - len(found.failed)
    wrote = f"; wrote {', '.join(map(str, paths.values()))}" if paths and done else ""
    output.note(f"Segmented {done:,} of {len(found):,} images{wrote}")
    return ManyImages(found), int(bool(found.failed))
