"""What became of an experiment's objects."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from sigt_core.analysis.summary import Row
from sigt_core.kernels.arrays import Floats
from sigt_core.scoring.object_outcomes import COUNTS, summed
from sigt_core.store.records import image_label


def object_counts(rows: Iterable[Row]) -> dict[str, dict[str, Any]]:
    """By method and K: the sums over the images of the means over their finished trials."""
    parts = defaultdict[str, list[Floats]](list)
    for row in rows:
        finished = [trial for trial in row.records if trial.is_finished]
        for trial in finished:
            counts = trial._array("objects").reshape(-1, 2 + len(COUNTS)).copy()
            counts[:, 2:] /= len(finished)
            parts[image_label(row.clusterer, trial.k)].append(counts)
    by_method = {method: np.concatenate(counts) for method, counts in parts.items()}
    powers = np.concatenate([[], *(counts[:, 1] for counts in by_method.values())])
    return {method: summed(counts, powers) for method, counts in by_method.items()}
