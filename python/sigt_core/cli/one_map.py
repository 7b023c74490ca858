"""What `sigt compare` prints of a single result."""

from typing import TYPE_CHECKING, Any

from sigt_core.cli import output
from sigt_core.reports.table import Table, confusion_table
from sigt_core.reports.text import class_text, heading, number, score_text
from sigt_core.scoring.legend import colour_text
from sigt_core.scoring.score import Score
from sigt_core.support.defaults import DICE, MOSTLY
from sigt_core.support.limits import MAX_LISTED_CLASSES

if TYPE_CHECKING:
    from sigt_core.scoring.metrics import NamedMetric

_MOST_CLASSES = 40
_OVERLAP = {"precision": "Precision", "recall": "Recall", "dice": "Dice", "iou": "IoU"}


def show_score(score: Score, *, as_json: bool, has_ignore: bool) -> int:
    """Returns the exit status."""
    titles = score.names | score.legend.titles
    if has_ignore and not score.left_out:
        output.note(output.NOTHING_IGNORED)
    for note in score.notes:
        output.note(f"note: {note}")
    if score.accuracy_as_numbered is not None:
        moves = [f"{old} to {new}" for old, new in score.matching.items() if old != new]
        output.note(
            f"note: the result's labels were renumbered ({', '.join(moves[:8])}); as numbered, its "
            f"accuracy is {number(score.accuracy_as_numbered)}, which --match none scores"
        )
    if as_json:
        output.print_json(_to_dict(score))
    else:
        output.print_tables(_tables(score, titles))
    return output.show_gate(score.gate, titles)


def _matrix(score: Score) -> list[list[int]] | None:
    is_small = max(len(score.classes), len(score.clusters)) <= MAX_LISTED_CLASSES
    return score.confusion.tolist() if is_small and score.regions is None else None


def _to_dict(score: Score) -> dict[str, Any]:
    labels = score.classes.tolist()
    by_class = score.class_metrics.items()
    return {
        **score.scalars(),
        **{name: getattr(score, name).tolist() for name in ("classes", *_OVERLAP, "clusters")},
        "matching": score.matching,
        "names": list(map((score.legend.titles | score.names).get, labels)),
        "class_metrics": {text: list(map(values.get, labels)) for text, values in by_class},
        "confusion": _matrix(score),
        "spacing": score.geometry.spacing,
        "unit": score.geometry.unit,
    }


def _tables(score: Score, titles: dict[int, str]) -> list[Table]:
    # Plain JSON needs no plugin, and loading them would be a fifth of its time.
    from sigt_core.reports.legend_table import legend_tables
    from sigt_core.scoring.metrics import as_metric

    asked = list(map(as_metric, score.metrics))
    tables = [*legend_tables(score._legend_rows(), titles), _scores(score, asked)]
    labels = score.classes.tolist()
    if len(labels) > _MOST_CLASSES or score.each:
        return tables
    columns = {"Class": [class_text(label, titles) for label in labels]}
    if score.regions is None:
        columns["Cluster"] = [_clusters_of(score, label) for label in labels]
    for name, header in _OVERLAP.items():
        columns[header] = [number(value, 4) for value in getattr(score, name)]
    for named in asked:
        record, values = named.record(), score.class_metrics.get(named.text)
        if values is not None and record.label is None:
            columns.setdefault(heading(record), [score_text(values.get(n), record) for n in labels])
    rows = list(map(list, zip(*columns.values(), strict=True)))
    misses = [
        f"The result mostly misses class {name}: it finds {recall:.0%} of its pixels."
        for name, recall in zip(columns["Class"], score.recall.tolist(), strict=True)
        if recall < MOSTLY
    ]
    tables.append(Table("By class", list(columns), rows, frozenset(["Class"]), misses[:3]))
    clusters = [_cluster_text(score, cluster, titles) for cluster in score.clusters.tolist()]
    matrix = _matrix(score) or []
    return tables + confusion_table("Confusion matrix", columns["Class"], clusters, matrix)


def _clusters_of(score: Score, label: int) -> str:
    clusters = [cluster for cluster, matched in score.matching.items() if matched == label]
    return " ".join(_cluster_text(score, cluster, {}) for cluster in clusters) or "-"


def _cluster_text(score: Score, cluster: int, titles: dict[int, str]) -> str:
    pairing = score._pairing
    if cluster in pairing.unassigned:
        return "none"
    if cluster in titles and score.matching.get(cluster, cluster) == cluster:
        return class_text(cluster, titles)
    is_colour = score.legend.is_colours if pairing.is_in_classes else pairing.result.is_colours
    return colour_text(cluster) if is_colour else str(cluster)


def _scores(score: Score, asked: list["NamedMetric"]) -> Table:
    from sigt_core.scoring.metrics import always_kept, as_metric

    of_whole_map = always_kept() if score.regions is None else []
    metrics = {named.key: named for named in (*of_whole_map, as_metric(DICE), *asked)}.values()
    rows = []
    for named in metrics:
        value = score.metrics[named.text] if named.text in score.metrics else named.measure(score)
        rows.append([heading(named.record()), score_text(value, named.record())])
    if of_whole_map:
        rows.insert(1, ["One-label baseline (%)", number(score.baseline)])
    if score.accuracy_as_numbered is not None:
        rows.insert(1, ["Accuracy as numbered (%)", number(score.accuracy_as_numbered)])
    notes = [f"{score.compared:,} pixels compared, {score.left_out:,} left out."]
    if score.each:
        notes.append(f"These are means over {len(score.each)} references.")
    if any(named.record().is_distance for named in metrics):
        notes.append(f"Distances are in {score.geometry.unit}.")
    return Table("Scores", ["Score", "Value"], rows, frozenset(["Score"]), notes)
