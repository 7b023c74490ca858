"""How near, how often and how soon each method came to the optimum of its objective."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from sigt_core.analysis.summary import Row, group
from sigt_core.kernels.arrays import Floats
from sigt_core.scoring.record import defined

SUCCESS = 1e-9
"""The gap, relative to the optimum, within which a trial has reached it."""
TARGETS = (*(10 ** (-step / 2) for step in range(2, 13)), SUCCESS)
"""Relative gaps, from a tenth down to the optimum itself."""


@dataclass
class Search:
    """One method on one image. A failed trial is no success, and leaves no mean gap."""

    row: Row
    optimum: float | None
    best_seen: float
    worst_seen: float

    @property
    def _sign(self) -> int:
        return -1 if self.row.method.maximises else 1

    def _gaps(self, values: Floats | float, best: float) -> Floats:
        return np.asarray(np.maximum(self._sign * (np.asarray(values) - best), 0))

    def _evaluations_to_reach(self, targets: Sequence[float]) -> Floats:
        """For each trial and target, the evaluations that it took to come within it: 0 if they
        were not counted, and infinite if it never did.
        """
        best = self.best_seen if self.optimum is None else self.optimum
        tolerances = np.multiply(targets, abs(best)) + 1e-12
        arrivals = np.zeros((len(self.row.records), len(targets)))
        for trial, row in zip(self.row.records, arrivals, strict=True):
            if len(counts := trial.history_evaluations):
                is_within = self._gaps(trial.history, best) <= tolerances[:, None]
                row[:] = counts[is_within.argmax(axis=1)]
        finals = np.array([trial.objective for trial in self.row.records], float)
        return np.where(self._gaps(finals, best)[:, None] <= tolerances, arrivals, np.inf).ravel()

    def scalars(self) -> dict[str, float | None]:
        result = dict.fromkeys(("optimum", "gap", "success", "evaluations"))
        if self.optimum is None:
            return result
        if not any(trial.is_finished for trial in self.row.records):
            return result | {"optimum": self.optimum, "success": 0.0}
        trials = self.row.records
        finals = np.array([trial.objective for trial in trials], float)
        arrivals = [n for n in self._evaluations_to_reach([SUCCESS]).tolist() if n < np.inf]
        return result | {
            "optimum": self.optimum,
            "gap": defined(float(self._gaps(finals, self.optimum).mean())),
            "success": len(arrivals) / len(trials),
            "evaluations": fmean(arrivals) if any(arrivals) else None,
        }

    @property
    def spent(self) -> int:
        """The most evaluations that a trial made; 0 if the method does not count them."""
        return max(trial.evaluations or 0 for trial in self.row.records)

    def quartiles(self, evaluations: Floats) -> Floats:
        """The three quartiles, over the trials, of the best value after so many evaluations."""
        curves = []
        for trial in self.row.records:
            has_history = len(trial.history_evaluations) > 0
            history = trial.history if has_history else np.array([self.worst_seen])
            # Until its first recorded value, a trial is drawn at that value.
            places = np.searchsorted(trial.history_evaluations, evaluations, "right") - 1
            curves.append(history[np.maximum(places, 0)])
        return np.asarray(np.percentile(curves, [25, 50, 75], axis=0))

    def reached(self, evaluations: Floats) -> Floats:
        """The share of its trials' targets that were reached within so many evaluations."""
        arrivals = np.sort(self._evaluations_to_reach(TARGETS))
        return np.asarray(np.searchsorted(arrivals, evaluations, "right") / len(arrivals))


def searches_of(rows: Sequence[Row]) -> dict[tuple[str, str], Search]:
    """By label and method, for objectives whose evaluations are counted or optimum is known."""
    searches: dict[tuple[str, str], Search] = {}
    for label, on_image in group(rows, "label").items():
        for objective in dict.fromkeys(row.method.minimises for row in on_image):
            rivals = [row for row in on_image if row.method.minimises == objective and row.records]
            trials = [t for row in rivals for t in row.records if t.objective is not None]
            if not any(trial.evaluations or trial.optimum is not None for trial in trials):
                continue
            optimum = next((trial.optimum for trial in trials if trial.optimum is not None), None)
            history = np.concatenate([[*trial.history, trial.objective or 0.0] for trial in trials])
            values = np.sort(history[np.isfinite(history)])
            best, worst = values[[-1, 0] if rivals[0].method.maximises else [0, -1]].tolist()
            for row in rivals:
                searches[label, row.clusterer] = Search(row, optimum, best, worst)
    return searches


def checkpoints(searches: Sequence[Search], *, is_logarithmic: bool = False) -> Floats:
    most = max(search.spent for search in searches)
    spread = np.geomspace(1, most, 120) if is_logarithmic else np.linspace(0, most, 101)[1:]
    return np.unique(np.maximum(spread.round(), 1))
