"""Where each method wins: its scores on the images of a family, grouped by each trait."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from sigt_core.analysis.summary import Row, group

TRAITS = {
    "overlap": "Overlap (%)",
    "imbalance": "Imbalance",
    "k": "K",
    "noise": "Noise (%)",
    "region_size": "Region size",
}
_FEWEST_PER_BIN, _MOST_BINS = 10, 5


@dataclass
class TraitBin:
    """The images whose trait lies from `low` to `high`."""

    trait: str
    low: float
    middle: float
    high: float
    images: int
    means: dict[str, float]
    best: str


def bin_by_traits(rows: Sequence[Row]) -> list[TraitBin]:
    """Bins of about equal size, of the images on which every method has a result."""
    scored = [row for row in rows if row.values and row.facts.traits]
    methods = len(group(scored, "clusterer"))
    images = [on_image for on_image in group(scored, "label").values() if len(on_image) == methods]
    bins = []
    for trait in TRAITS:
        known = [on_image for on_image in images if trait in on_image[0].facts.traits]
        values = np.array([on_image[0].facts.traits[trait] for on_image in known])
        if (count := min(len(known) // _FEWEST_PER_BIN, _MOST_BINS)) < 2 or not np.ptp(values):
            continue
        # Equal values stay together.
        cuts = np.quantile(values, np.arange(1, count) / count, method="lower")
        bin_indices = np.searchsorted(cuts, values)
        for index in np.unique(bin_indices):
            inside = np.flatnonzero(bin_indices == index)
            by_method = group((row for at in inside for row in known[at]), "clusterer")
            means = {m: fmean(row.mean_or_worst or 0 for row in by_method[m]) for m in by_method}
            best = max(means, key=lambda name: rows[0].score.sign * means[name])
            low, middle, high = np.percentile(values[inside], [0, 50, 100]).tolist()
            bins.append(TraitBin(trait, low, middle, high, len(inside), means, best))
    return bins
