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

    def _gaps(self, values: Floats | float, to: float) -> Floats:
        return np.asarray(np.maximum(self._sign * (np.asarray(values) - to), 0))

    def _arrivals(self, targets: Sequence[float]) -> Floats:
        """For each trial and target, the evaluations that it took to come within it: 0 if they
        were not counted, and infinite if it never did.
        """
        to = self.best_seen if self.optimum is None else self.optimum
        reaches = np.multiply(targets, abs(to)) + 1e-12
        arrivals = np.zeros((len(self.row.records), len(targets)))
        for trial, own in zip(self.row.records, arrivals, strict=True):
            if len(counts := trial.history_evaluations):
                own[:] = counts[(self._gaps(trial.history, to) <= reaches[:, None]).argmax(axis=1)]
        finals = np.array([trial.objective for trial in self.row.records], float)
        return np.where(self._gaps(finals, to)[:, None] <= reaches, arrivals, np.inf).ravel()

    def scalars(self) -> dict[str, float | None]:
        figures = dict.fromkeys(("optimum", "gap", "success", "evaluations"))
        if self.optimum is None:
            return figures
        if not any(trial.is_finished for trial in self.row.records):
            return figures | {"optimum": self.optimum, "success": 0.0}
        trials = self.row.records
        finals = np.array([trial.objective for trial in trials], float)
        arrivals = [n for n in self._arrivals([SUCCESS]).tolist() if n < np.inf]
        return figures | {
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
        """Three rows: of the best values after so many evaluations."""
        curves = []
        for trial in self.row.records:
            history = (
                trial.history if len(trial.history_evaluations) else np.array([self.worst_seen])
            )
            # Before its first finite value, a trial shows that one.
            places = np.searchsorted(trial.history_evaluations, evaluations, "right") - 1
            curves.append(history[np.maximum(places, 0)])
        return np.asarray(np.percentile(curves, [25, 50, 75], axis=0))

    def reached(self, evaluations: Floats) -> Floats:
        """The share of its trials' targets that were reached within so many evaluations."""
        arrivals = np.sort(self._arrivals(TARGETS))
        return np.asarray(np.searchsorted(arrivals, evaluations, "right") / len(arrivals))


def searches_of(rows: Sequence[Row]) -> dict[tuple[str, str], Search]:
    """By label and method, where a method of that objective counts or knows the optimum."""
    found: dict[tuple[str, str], Search] = {}
    for label, on_image in group(rows, "label").items():
        for goal in dict.fromkeys(row.method.minimises for row in on_image):
            rivals = [row for row in on_image if row.method.minimises == goal and row.records]
            trials = [
                trial for row in rivals for trial in row.records if trial.objective is not None
            ]
            if not any(trial.evaluations or trial.optimum is not None for trial in trials):
                continue
            optimum = next((trial.optimum for trial in trials if trial.optimum is not None), None)
            seen = np.concatenate([[*trial.history, trial.objective or 0.0] for trial in trials])
            values = np.sort(seen[np.isfinite(seen)])[:: -1 if rivals[0].method.maximises else 1]
            found |= {
                (label, r.clusterer): Search(r, optimum, float(values[0]), float(values[-1]))
                for r in rivals
            }
    return found


def checkpoints(searches: Sequence[Search], *, is_logarithmic: bool = False) -> Floats:
    most = max(search.spent for search in searches)
    spread = np.geomspace(1, most, 120) if is_logarithmic else np.linspace(0, most, 101)[1:]
    return np.unique(np.maximum(spread.round(), 1))
