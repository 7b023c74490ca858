"""What `sigt compare` prints of a single result."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sigt_core.reports.table import Table, confusion_table
from sigt_core.reports.text import class_text, heading, number, score_text
from sigt_core.scoring.score import Score
from sigt_core.support.defaults import DICE, MOSTLY
from sigt_core.support.limits import MAX_LISTED_CLASSES

if TYPE_CHECKING:
    from sigt_core.scoring.metrics import NamedMetric

_MOST_CLASSES = 40
_OVERLAP = {"precision": "Precision", "recall": "Recall", "dice": "Dice", "iou": "IoU"}


def _named(text: str) -> "NamedMetric":
    """Plain JSON needs no plugin, and loading them would be a fifth of its time."""
    from sigt_core.scoring.metrics import as_metric

    return as_metric(text)


class OneMap:
    def __init__(self, score: Score, asked: Sequence[str], names: dict[int, str]) -> None:
        self._score, self._asked = score, list(map(_named, asked))
        self._names = score.names | names
        self._labels: list[int] = score.classes.tolist()

    def _by_class(self) -> list[tuple["NamedMetric", list[float | None]]]:
        """Of the scores of classes that were asked for."""
        own = (m for m in self._asked if m.record().is_per_class)
        return [(m, list(map(m.measure_classes(self._score)[1].get, self._labels))) for m in own]

    def _matrix(self) -> list[list[int]] | None:
        is_small = max(len(self._labels), len(self._score.clusters)) <= MAX_LISTED_CLASSES
        return self._score.confusion.tolist() if is_small else None

    def to_dict(self) -> dict[str, Any]:
        score = self._score
        return {
            **score.scalars(),
            **{name: getattr(score, name).tolist() for name in ("classes", *_OVERLAP, "clusters")},
            "matching": score.matching,
            "names": list(map(self._names.get, self._labels)),
            "class_metrics": {metric.text: values for metric, values in self._by_class()},
            "confusion": self._matrix(),
            "spacing": score.geometry.spacing,
            "unit": score.geometry.unit,
        }

    def tables(self) -> list[Table]:
        score, tables = self._score, [self._scores()]
        if len(self._labels) > _MOST_CLASSES or score.each:
            return tables
        sides = [class_text(label, self._names) for label in self._labels]
        given = [[c for c, own in score.matching.items() if own == n] for n in self._labels]
        columns = {"Class": sides, "Cluster": [" ".join(map(str, own)) or "-" for own in given]}
        for name, header in _OVERLAP.items():
            columns[header] = [number(value, 4) for value in getattr(score, name)]
        for metric, values in self._by_class():
            record = metric.record()
            if record.label is None:
                columns.setdefault(heading(record), [score_text(v, record) for v in values])
        rows = list(map(list, zip(*columns.values(), strict=True)))
        tables.append(Table("By class", list(columns), rows, frozenset(["Class"]), self.misses()))
        clusters = [self._cluster_text(cluster) for cluster in score.clusters.tolist()]
        return tables + confusion_table("Confusion matrix", sides, clusters, self._matrix() or [])

    def _cluster_text(self, cluster: int) -> str:
        if cluster in self._score.pairing.unassigned:
            return "none"
        is_own = self._score.matching.get(cluster, cluster) == cluster
        return class_text(cluster, self._names if is_own else {})

    def misses(self) -> list[str]:
        return [
            f"The result mostly misses class {class_text(label, self._names)}: it finds "
            f"{recall:.0%} of its pixels."
            for label, recall in zip(self._labels, self._score.recall.tolist(), strict=True)
            if recall < MOSTLY
        ][:3]

    def _scores(self) -> Table:
        from sigt_core.scoring.metrics import always_kept

        score = self._score
        shown = {each.key: each for each in (*always_kept(), _named(DICE), *self._asked)}.values()
        values = [
            (m.record(), score.metrics[m.text] if m.text in score.metrics else m.measure(score))
            for m in shown
        ]
        rows = [[heading(metric), score_text(value, metric)] for metric, value in values]
        rows.insert(1, ["One-label baseline (%)", number(score.baseline)])
        if score.accuracy_as_numbered is not None:
            rows.insert(1, ["Accuracy as numbered (%)", number(score.accuracy_as_numbered)])
        notes = [f"{score.compared:,} pixels compared, {score.left_out:,} left out."]
        notes += [f"These are means over {len(score.each)} references."] * bool(score.each)
        if any(metric.is_distance for metric, _ in values):
            notes.append(f"Distances are in {score.geometry.unit}.")
        return Table("Scores", ["Score", "Value"], rows, frozenset(["Score"]), notes)
