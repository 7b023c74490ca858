"""What became of an experiment's objects."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from sigt_core.analysis.summary import Row
from sigt_core.kernels.arrays import Floats
from sigt_core.scoring.object_outcomes import COUNTS, all_missed, totals
from sigt_core.store.records import Trial, image_label


def object_counts(rows: Sequence[Row]) -> dict[str, dict[str, Any]]:
    """By method and K: the sums over the images of the means over their trials.

    A failed trial misses the objects that any trial of its image counted.
    """
    counted = {row.label: t for row in rows for t in row.records if "objects" in t.arrays}
    parts = defaultdict[str, list[Floats]](list)
    for row in rows:
        for trial in row.records:
            counts = _counts(counted.get(row.label, trial) if trial.failure else trial)
            counts[:, 2:] /= len(row.records)
            method = image_label(row.clusterer, trial.k)
            parts[method].append(all_missed(counts) if trial.failure else counts)
    by_method = {method: np.concatenate(counts) for method, counts in parts.items()}
    powers = np.concatenate([[], *(counts[:, 1] for counts in by_method.values())])
    return {method: totals(counts, powers) for method, counts in by_method.items()}


def _counts(trial: Trial) -> Floats:
    return trial._array("objects").reshape(-1, 2 + len(COUNTS)).copy()
