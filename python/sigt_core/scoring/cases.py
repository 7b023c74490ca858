"""What one scored case adds to a set."""

from collections.abc import Mapping

import numpy as np

from sigt_core.kernels.arrays import Floats
from sigt_core.kernels.tables import Table
from sigt_core.scoring.counts import Counts
from sigt_core.scoring.pooling import (
    Case,
    rows_of,
)
from sigt_core.scoring.score import Score


def confusion_of(score: Score) -> Floats:
    """Rows of a true label, the given one or NaN, and their pixels."""
    true, given, amounts = score._cells()
    labels = np.array([*score.classes.tolist(), np.nan])
    if len(amounts) > len(labels) ** 2:
        # Thousands of clusters may stand for a few classes.
        true, given, amounts = Counts.of_cells(true, given, amounts).cells
    return np.array([labels[true], labels[given], amounts]).T


def case_of(score: Score, tallies: Mapping[str, Floats | None]) -> Case:
    """Against all its references. `tallies` are those of `measure_case`, by the score's key."""
    case = {f"tallies {key}": rows for key, rows in tallies.items() if rows is not None}
    scores = score.each or (score,)
    if score._pairing.rules.match == "none" or score.regions is not None:
        return case | {"counts": np.concatenate([confusion_of(part) for part in scores])}
    with_matching = bool(case) or score._pairing.rules.match == "joint"
    parts = [_before_matching(part, with_matching=with_matching) for part in scores]
    return case | (parts[0] if len(parts) == 1 else {n: rows_of(parts, n) for n in parts[0]})


def _before_matching(score: Score, *, with_matching: bool) -> dict[str, Floats]:
    pairing = score._pairing
    clusters = np.full(len(pairing.is_assigned), np.nan)
    clusters[pairing.is_assigned] = pairing.in_the_set

    def cells(table: Table, columns: Floats) -> Floats:
        row, column, pixels = table.cells().T
        return np.array([table.rows()[row], columns[column], pixels]).T

    case = {"counts": cells(score.table, clusters)}
    if training := pairing.counts.training:
        known = dict(zip(score.table.columns().tolist(), clusters.tolist(), strict=True))
        columns = [known.get(column, np.nan) for column in training.columns().tolist()]
        case["training"] = cells(training, np.array(columns))
    if with_matching:
        classes, rows = score._with_invented
        given = np.append(classes, np.nan)[rows]
        case["matching"] = np.array([clusters, given, np.ones(len(rows))]).T[pairing.is_assigned]
    return case
