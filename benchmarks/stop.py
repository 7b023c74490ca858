"""Prints what K-means's default stop costs, against running to a fixed point from the same seed.

benchmarks/stop.py [IMAGE:K]...     # further images, beside the built-in ones
"""

import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import inputs
import numpy as np
from skimage import data

import sigt_core as sigt

SEEDS = range(30)
# Two of its classes lie along one line, so a run may rest for long before it leaves a poor split.
PLATEAU = {
    "size": [240, 320],
    "layout": "voronoi:size=36",
    "texture": {"share": 0.3, "size": 6},
    "mixing": 0.7,
    "cluster": [
        {"percent": percent, "mean": mean, "sd": sd, "correlation": 0.8}
        for percent, mean, sd in [
            (50, [150, 160, 90], 20),
            (35, [95, 130, 75], 18),
            (15, [70, 105, 120], 9),
        ]
    ],
}


def row(name: str, image: Any, k: int) -> str:
    lost, differing, runs = [], [], {None: list[tuple[Any, float]](), 0.0: []}
    for seed in SEEDS:
        found = []
        for tol, own in runs.items():
            started = time.perf_counter()
            found.append(sigt.segment(image, k, seed=seed, tol=tol, channel_axis=-1))
            own.append((found[-1].iterations, 1e3 * (time.perf_counter() - started)))
        lost.append(100 * (found[0].objective / found[1].objective - 1))
        differing.append(100 - sigt.compare(found[0].labels, found[1].labels).accuracy)
    steps, times = (
        " / ".join(f"{median(run[at] for run in own):.3g}" for own in runs.values())
        for at in (0, 1)
    )
    costs = f"{median(lost):.3f} ({max(lost):.3f}) | {median(differing):.2f} ({max(differing):.1f})"
    return f"| {name} | {k} | {steps} | {costs} | {times} |"


def main() -> None:
    cases: list[tuple[str, Any, int]] = [
        ("scikit-learn's `china.jpg`", inputs.photograph(), 10),
        ("scikit-image's astronaut, as floats", data.astronaut() / np.float32(255), 8),
        ("A generated landscape with a plateau", sigt.generate(PLATEAU).image, 3),
        ("2.25 MP of six smooth uint16 bands", inputs.smooth_scene(1500), 8),
    ]
    for path, _, k in (word.rpartition(":") for word in sys.argv[1:]):
        cases.append((Path(path).stem, sigt.read_image(path, channel_axis=-1), int(k)))
    print("| Image | K | Iterations | Objective lost, % | Pixels that differ, % | Time, ms |")
    print("|---|--:|--:|--:|--:|--:|")
    for case in cases:
        print(row(*case), flush=True)


if __name__ == "__main__":
    main()
