"""Writes a result's scores into its trial, with what the tables by class need."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sigt_core.scoring.counts import Counts
from sigt_core.scoring.metrics import NamedMetric
from sigt_core.scoring.record import defined
from sigt_core.scoring.score import Score
from sigt_core.store.records import Trial
from sigt_core.support.limits import MAX_LISTED_CLASSES


def measure(trial: Trial, metrics: Sequence[NamedMetric], score: Score | None, fit: Any) -> None:
    """A score whose input is missing, be it a reference or a fit, is absent."""
    is_listed = score is not None and len(score.classes) <= MAX_LISTED_CLASSES
    for named in metrics:
        subject = score if named.metric.needs_reference else fit
        value, by_label = (None, {}) if subject is None else named.measure_classes(subject)
        trial.scores[named.key] = defined(value)
        if by_label and is_listed:
            trial.keep_classes(named.key, by_label)
    if score is not None and is_listed:
        true, given, amounts = score._cells()
        labels = np.array([*score.classes.tolist(), np.nan])
        if len(amounts) > len(labels) ** 2:
            # Thousands of clusters may stand for a few classes.
            true, given, amounts = Counts.of_cells(true, given, amounts).cells
        trial.keep("confusion", np.array([labels[true], labels[given], amounts]).T)
