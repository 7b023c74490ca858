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
_FEWEST_A_BAND, _MOST_BANDS = 10, 5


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
    """Of about equally many images each. Only those count that every method has a result on."""
    scored = [row for row in rows if row.values and row.facts.traits]
    methods = len(group(scored, "clusterer"))
    images = [own for own in group(scored, "label").values() if len(own) == methods]
    bands = []
    for trait in TRAITS:
        known = [own for own in images if trait in own[0].facts.traits]
        values = np.array([own[0].facts.traits[trait] for own in known])
        if (count := min(len(known) // _FEWEST_A_BAND, _MOST_BANDS)) < 2 or not np.ptp(values):
            continue
        # Equal values stay together.
        cuts = np.quantile(values, np.arange(1, count) / count, method="lower")
        places = np.searchsorted(cuts, values)
        for place in np.unique(places):
            inside = np.flatnonzero(places == place)
            own = group((row for at in inside for row in known[at]), "clusterer")
            means = {
                name: fmean(row.mean_or_worst or 0 for row in each) for name, each in own.items()
            }
            best = max(means, key=lambda name: rows[0].score.sign * means[name])
            low, middle, high = np.percentile(values[inside], [0, 50, 100]).tolist()
            bands.append(TraitBin(trait, low, middle, high, len(inside), means, best))
    return bands
