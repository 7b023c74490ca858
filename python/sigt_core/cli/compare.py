"""`sigt compare`."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import sigt_core as sigt
from sigt_core.cli import options, output, points
from sigt_core.cli.help import Command
from sigt_core.reports.text import number
from sigt_core.support.errors import about

if TYPE_CHECKING:
    from sigt_core.images.opening import Reader
    from sigt_core.scoring.gate import Gate

# In a difference image: grey, between right and wrong, even where a format declares nothing.
_NOT_SCORED = 128
_OF_MANY = ("interval", "control", "against", "tolerance", "jobs", "scheduler")
_RULES = ("ignore", "unassigned", "threshold", "channel_axis", "background", "spacing", "mask")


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
@click.option("-o", "--output", "folder", metavar="DIR", help="For many maps: write a report here.")
@options.summary_options
@options.worker_options
@options.scheduler_option
@options.map_file_options
@options.force_option
@options.common
def compare(
    reference: str | None, results: tuple[str, ...], pairs: str | None, **given: Any
) -> int:
    """Score a label map against its reference, or many maps at once.

    REFERENCE and RESULT are two files, or folders whose files pair up by name. Each further folder
    of results is another method, and LABEL=FOLDER names it. REFERENCE may also be labelled points,
    as CSV or GeoJSON.
    """
    from sigt_core.images.formats import is_raw, is_series
    from sigt_core.support.files import is_points

    files = options.reader_of(given, [reference, *results, given["mask"], *given["more"]])
    rules = {name: given[name] for name in _RULES}
    rules["match"] = given["match"]
    if given["mask"] and is_raw(given["mask"]):
        rules["mask"] = files.labels(given["mask"])
    if bool(pairs) == bool(reference) or bool(reference) != bool(results):
        raise click.UsageError("give REFERENCE and RESULT, or --pairs LIST.csv")
    if (given["stratified"] or given["assume_random"]) and not is_points(reference):
        raise click.UsageError("--stratified and --assume-random are for points as the reference")
    if reference and (not os.path.isdir(reference) or is_series(Path(reference))):
        if len(results) > 1:
            raise click.UsageError(
                f"{reference} is no folder; several results need folders or --pairs"
            )
        if given["folder"]:
            raise click.UsageError("-o is for --pairs or two folders; --diff writes a picture")
        if name := next((name for name in _OF_MANY if given[name] is not None), None):
            raise click.UsageError(f"--{name} is for --pairs or two folders, not for one map")
        if is_points(reference):
            return points.compare_points(reference, files.labels(results[0]), rules, given)
        return _compare_one(reference, results[0], files, rules, given)
    if given["diff"] or given["more"]:
        raise click.UsageError("--diff and --reference are for a single result")
    of_many = (*_OF_MANY, "metric", "fail_under", "limit", "classes", "worker")
    rules |= {name: given[name] for name in of_many if given[name] not in (None, ())}
    with output.quiet_stdout(), output.progress("maps") as show:
        found = sigt.compare_pairs(
            pairs or str(reference),
            results or None,
            output=given["folder"],
            progress=show,
            **rules,
            **files.layout.keywords,
        )
    status = output.show_results(found, given["as_json"])
    if given["folder"]:
        output.note(f"Report: {Path(given['folder'], 'report.html')}")
    return status


def _compare_one(
    reference: str, result: str, files: "Reader", rules: options.Given, given: options.Given
) -> int:
    from sigt_core.images.formats import files_behind
    from sigt_core.support.files import check_free, check_targets, result_mark

    inputs = filter(None, [reference, result, given["mask"], *given["more"]])
    check_targets([given["diff"]], [file for each in inputs for file in files_behind(each)])
    if given["diff"] and not given["force"]:
        check_free(Path(given["diff"]), result_mark("difference"))
    names = {}
    if given["classes"]:
        from sigt_core.support.class_names import class_names

        names = class_names(given["classes"])
    asked = list(dict.fromkeys([*given["metric"], *(given["limit"] or ())]))
    scored = partial(_scored, reference, result, files, rules, given, asked, names)
    with output.quiet_stdout():
        if given["worker"] and not _run_in_process(asked):
            from sigt_core.trials.runner import Runner

            with about(f"scoring {result} by {', '.join(asked)}"):
                shown, gate = Runner(worker=True).call(scored, is_trusted=False)
        else:
            shown, gate = scored()
    (output.print_json if given["as_json"] else output.print_tables)(shown)
    return output.show_gate(gate, names)


def _run_in_process(metrics: list[str]) -> bool:
    if not metrics:
        return True
    from sigt_core.plugins.guard import runs_in_process
    from sigt_core.scoring.metrics import as_metric

    return all(runs_in_process(as_metric(text).metric) for text in metrics)


def _scored(
    reference: str,
    result: str,
    files: "Reader",
    rules: options.Given,
    given: options.Given,
    asked: list[str],
    names: dict[int, str],
) -> tuple[Any, "Gate | None"]:
    """What there is to print, and the gate's verdict."""
    from sigt_core.cli.one_map import OneMap

    references = [files.labels(path) for path in (reference, *given["more"])]
    truth, found = references if given["more"] else references[0], files.labels(result)
    gate = {name: given[name] for name in ("fail_under", "limit")}
    with output.progress("windows compared") as show:
        metric = given["metric"] or None
        score = sigt.compare(truth, found, metric=metric, progress=show, **rules, **gate)
    if given["ignore"] and not score.left_out:
        output.note(output.NOTHING_IGNORED)
    for note in score.notes:
        output.note(f"note: {note}")
    if score.accuracy_as_numbered is not None:
        moves = ", ".join([f"{c} to {own}" for c, own in score.matching.items() if c != own][:8])
        output.note(
            f"note: the result's labels were renumbered ({moves}); as numbered, its accuracy is "
            f"{number(score.accuracy_as_numbered)}, which --match none scores"
        )
    if given["diff"]:
        _write_difference(score, Path(given["diff"]), force=given["force"])
    view = OneMap(score, asked, names)
    return view.to_dict() if given["as_json"] else view.tables(), score.gate


def _write_difference(score: "sigt.Score", path: Path, *, force: bool) -> None:
    from sigt_core.images.write import array_output
    from sigt_core.support.files import result_mark, write_files

    frame = score.pairing.truth.frame or score.pairing.found.frame
    nodata = _NOT_SCORED if score.left_out else None
    with output.progress("windows written") as show:
        picture = score.maps.difference_picture(score.matching, _NOT_SCORED, show)
        written = array_output(path, picture, result_mark("difference"), frame=frame, nodata=nodata)
        write_files({path: written}, force=force)
