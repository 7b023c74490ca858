"""What a reader must know before believing the scores."""

import re
from collections import defaultdict
from collections.abc import Iterable

from sigt_core.analysis.analysis import Analysis
from sigt_core.analysis.summary import Row
from sigt_core.reports.text import class_text, counted, more_in_json, name_list, shorten

_MOST_NOTES = 12
_MATCHES = {
    "optimal": "Labels are matched with classes",
    "joint": "Labels are matched with classes",
    "majority": "Each label takes its commonest class",
}


def _matching(analysis: Analysis) -> list[str]:
    match, ways = analysis.plan.match, set()
    if match == "none":
        return ["Labels count as numbered."]
    for text, headline in analysis.headlines.items():
        if analysis.scores[text].needs_matching:
            ways |= {"images", "set"} if headline.other else {headline.over}
    if len(analysis.by_image) == 1 or not ways:
        return [f"{_MATCHES[match]}."] if match == "majority" else []
    if match == "joint" or ways == {"set"}:
        return [f"{_MATCHES[match]} once, for all the images."]
    if "set" in ways:
        return [f"{_MATCHES[match]} in each image for means, and once for all for pooled scores."]
    is_usual = match == "optimal" and not analysis.plan.of_maps
    return [] if is_usual else [f"{_MATCHES[match]} in each image."]


def remarks(analysis: Analysis) -> list[str]:
    plan, firsts = analysis.plan, [rows[0] for rows in analysis.by_image.values()]
    notes = []
    if analysis.missing:
        notes.append(f"The run is unfinished: {counted(analysis.missing, 'trial')} to go.")
    scoring = [] if plan.objects and plan.objects.kind == "labels" else _matching(analysis)
    facts = {row.image: row.facts for row in firsts}.values()
    if (left_out := sum(image.left_out or 0 for image in facts)) and not plan.sweep:
        compared = sum(image.compared or 0 for image in facts)
        scoring.append(f"{compared:,} pixels compared, {left_out:,} left out.")
    notes += [" ".join(scoring)] if scoring else []
    background = sorted({label for image in facts for label in image.background})
    is_of_classes = any(score.is_per_class for score in analysis.scores.values())
    if background and is_of_classes and not plan.objects:
        listed = ", ".join(class_text(label, analysis._class_titles) for label in background)
        notes.append(f"Means over classes leave out the background: {listed}.")
    if any(score.is_distance for score in analysis.scores.values()):
        units = dict.fromkeys(image.unit for image in facts if image.unit)
        notes.append(f"Distances are in {' and, for other images, in '.join(units)}.")
    if shuffled := [row.image for row in firsts if row.facts.shuffled]:
        which = "Pixels" if len(shuffled) == len(firsts) else f"In {name_list(shuffled)}, pixels"
        notes.append(f"{which} are shuffled, so neighbours tell a spatial method nothing.")
    images_by_note: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in (row for view in analysis.by_metric.values() for row in view.rows):
        for note in row.notes:
            # Each image has its own accuracy, and would get a line of its own.
            shared = re.sub("as numbered, .*", "--match none keeps them", note)
            images_by_note[row.clusterer, shared if firsts[1:] else note].append(row.label)
    for (clusterer, note), images in list(images_by_note.items())[:_MOST_NOTES]:
        where = "" if len(set(images)) == len(firsts) else f" on {name_list(images)}"
        notes.append(f"{clusterer}{where}: {note}.")
    return notes + more_in_json(len(images_by_note) - _MOST_NOTES)


def failures(rows: Iterable[Row]) -> list[str]:
    """Each distinct failure once, with the images on which it happened."""
    images_by_failure: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in rows:
        for trial in row.records:
            if trial.failure:
                images_by_failure[row.clusterer, trial.failure].append(row.label)
    return [
        f"{clusterer} failed {counted(len(images), 'trial')} on {name_list(images)}: "
        f"{shorten(failure, 600)}"
        for (clusterer, failure), images in list(images_by_failure.items())[:_MOST_NOTES]
    ] + more_in_json(len(images_by_failure) - _MOST_NOTES)
