"""Prints the manual's table: how near each optimiser ends to the optimum.

benchmarks/gaps.py PHOTOGRAPH...
"""

import sys
from statistics import fmean

import sigt_core as sigt

OPTIMIZERS = ("random", "de", "de:strategy=rand", "pso", "gcpso", "cma-es")
PROBLEMS = (
    *(("kapur", "grey", k) for k in (4, 12, 20)),
    *(("sse", bands, k) for bands in ("grey", None) for k in (4, 20)),
)
SEEDS, BUDGET = 3, 2500


def gap(image: sigt.Image, k: int, objective: str, optimizer: str, seed: int) -> float:
    """In percent of the optimum, or where that is unknown, of the best of ten runs of K-means."""
    fit = sigt.segment(
        image, k, optimizer=optimizer, objective=objective, budget=BUDGET, seed=seed
    ).fit
    best = fit.optimum or sigt.segment(image, k, "kmeans", restarts=10).objective
    assert best
    assert fit.objective
    return 100 * abs(fit.objective / best - 1)


def main() -> None:
    print(f"| Objective | K | `{'` | `'.join(OPTIMIZERS)}` |\n|:--|--:|" + "--:|" * len(OPTIMIZERS))
    for objective, bands, k in PROBLEMS:
        images = [sigt.read_image(path, use_bands=bands) for path in sys.argv[1:]]
        gaps = (
            fmean(gap(image, k, objective, name, seed) for image in images for seed in range(SEEDS))
            for name in OPTIMIZERS
        )
        cells = " | ".join(f"{each:.2f}" for each in gaps)
        print(f"| `{objective}`, {bands or 'colour'} | {k} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
