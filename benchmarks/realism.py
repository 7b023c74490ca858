"""How like real images the built-in libraries are, and how well they predict rankings on them.

    benchmarks/realism.py properties LIBRARY...
    benchmarks/realism.py rankings LIBRARY...

Each LIBRARY is one set of images with references, such as a CSV list.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
from inputs import Array
from scipy.stats import spearmanr

import sigt_core as sigt
from sigt_core.libraries.library import open_library
from sigt_core.libraries.rules import Rules

PREDICTORS = ("mixed", "omran2004", "regions")
PARTS = ("objects", "landscape", "scan", "fields")
# The standard ones that take any image.
CLUSTERERS = (
    "dcpso",
    "fcm",
    "flicm",
    "frfcm",
    "gmm",
    "hmrf",
    "khm",
    "kmeans",
    "pso",
    "spatial-fcm",
)
TRIALS = 3


@np.errstate(all="ignore")
def properties(pixels: Array, labels: Array, counted: Array) -> dict[str, float]:
    """Distances are along the rows."""
    values = pixels.reshape(*labels.shape, -1).astype(np.float64)
    classes, residual = np.unique(labels[counted]), np.zeros_like(values)
    members = [counted & (labels == label) for label in classes]
    means = np.array([values[inside].mean(axis=0) for inside in members])
    for inside, mean in zip(members, means, strict=True):
        residual[inside] = values[inside] - mean
    sizes = np.array([inside.sum() for inside in members])
    sds = np.array([np.sqrt(np.mean(residual[inside] ** 2)) for inside in members])
    both = counted[..., 1:] & counted[..., :-1]
    is_border = both & (np.diff(labels) != 0)
    steps, flat_steps = (np.diff(v, axis=-2)[is_border] for v in (values, values - residual))
    found = {
        "K": len(classes),
        "Largest class, %": 100 * sizes.max() / sizes.sum(),
        "Run of one class": both.sum() / is_border.sum(),
        "Variance within classes, %": 100
        * residual[counted].var(axis=0).sum()
        / values[counted].var(axis=0).sum(),
        "Log of the widest SD over the narrowest": np.ptp(np.log(sds[sizes > sizes.sum() / 100])),
        "Explained by two modes, %": np.average(
            [two_modes(residual[m]) for m in members], weights=sizes
        ),
        "Of a border's step in one pixel, %": 100
        * np.sum(steps * flat_steps)
        / np.sum(flat_steps**2),
    }
    for lag in (1, 4, 16):
        pairs = counted[..., lag:] & counted[..., :-lag] & (labels[..., lag:] == labels[..., :-lag])
        a, b = residual[..., lag:, :][pairs], residual[..., :-lag, :][pairs]
        found[f"Correlation at {lag}"] = np.sum(a * b) / np.sqrt(np.sum(a * a) * np.sum(b * b))
    if values.shape[-1] > 1:
        within = [on_first_axis(residual[inside]) for inside in members]
        found["On the first axis, within classes, %"] = np.average(within, weights=sizes)
        found["On the first axis, between classes, %"] = on_first_axis(means)
    return found


def on_first_axis(rows: Array) -> float:
    spreads = np.square(np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False))
    return float(100 * spreads[0] / spreads.sum()) if spreads[0] else 100.0


def two_modes(rows: Array) -> float:
    """The share of brightness' variance that the best cut explains; 64% for a normal."""
    levels = rows.mean(axis=1)[None]
    if not np.ptp(levels):
        return 0.0
    return float(100 * sigt.segment(levels, 2, "threshold").objective / levels.var())


def properties_of(library: str) -> Iterator[dict[str, float]]:
    for source in open_library(library, 0, Rules()):
        entry = source.load()
        for labels in entry.truth.arrays if entry.truth else ():
            yield properties(entry.image.pixels, labels, entry.truth.counted(labels))  # type: ignore[union-attr]


def print_table(columns: dict[str, dict[str, str]]) -> None:
    print(f"| | {' | '.join(columns)} |\n|:--|{'--:|' * len(columns)}")
    for name in dict.fromkeys(name for column in columns.values() for name in column):
        print(f"| {name} | {' | '.join(column.get(name, '') for column in columns.values())} |")


def show_properties(libraries: list[str]) -> None:
    """The median, and the tenth and ninetieth percentiles."""
    columns = {}
    for library in libraries:
        each = list(properties_of(library))
        known = {n: [own[n] for own in each if np.isfinite(own.get(n, np.nan))] for n in each[0]}
        spans = {n: np.percentile(values, [50, 10, 90]) for n, values in known.items() if values}
        columns[Path(library).stem] = {
            n: "{:.3g} ({:.3g} to {:.3g})".format(*s) for n, s in spans.items()
        }
    print_table(columns)


def show_rankings(libraries: list[str]) -> None:
    """Spearman's correlation of the mean accuracies, and the points lost by taking the winner."""
    means: dict[str, dict[str, float]] = {}
    for library in (*PREDICTORS, *libraries):
        results = sigt.bench(library, CLUSTERERS, None if library == "mixed" else TRIALS)
        means[library] = {each.clusterer: each.mean_or_worst or 0.0 for each in results.overall}
        for part in PARTS if library == "mixed" else ():
            rows = [row for row in results.rows if row.image.startswith(part)]
            means[f"mixed/{part}"] = {
                name: fmean(row.mean_or_worst or 0 for row in rows if row.clusterer == name)
                for name in CLUSTERERS
            }
    print_table({Path(n).stem: {m: f"{v:.1f}" for m, v in own.items()} for n, own in means.items()})
    columns: dict[str, dict[str, str]] = {}
    for library in libraries:
        real, column = means[library], columns.setdefault(Path(library).stem, {})
        for name in (name for name in means if name not in libraries):
            rho = spearmanr(list(means[name].values()), list(real.values())).statistic
            regret = max(real.values()) - real[max(means[name], key=means[name].__getitem__)]
            column[f"`{name}`"] = f"{rho:.2f} ({regret:.1f})"
    print()
    print_table(columns)


if __name__ == "__main__":
    {"properties": show_properties, "rankings": show_rankings}[sys.argv[1]](sys.argv[2:])
