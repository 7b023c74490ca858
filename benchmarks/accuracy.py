"""Prints the manual's table: how well and how fast each method segments each kind of image.

    benchmarks/accuracy.py --photographs IMAGES REFERENCES --scan IMAGE LABELS
        --scene IMAGE LABELS [--scene IMAGE LABELS]... [--auto] [-c METHOD]...

Label 0 is outside the scan's mask. In a scene it is clustered, but not scored.
"""

import argparse
import math
import time
import warnings
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np
from inputs import Array
from skimage import data
from threadpoolctl import threadpool_limits

import sigt_core as sigt

METHODS = (
    *("kmeans", "optimal-1d", "threshold:objective=kapur", "fcm", "khm", "pso", "dcpso", "gmm"),
    *("gmm:covariance=tied", "ward", "spatial-fcm", "flicm", "frfcm", "hmrf", "hmrf:bias=true"),
    *("lab | kmeans", "smooth | kmeans", "filters | kmeans", "slic | kmeans", "mnf | kmeans"),
    *("mnf | filters | kmeans", "merge", "mnf | merge", "network | kmeans", "network | merge"),
)
CHOOSERS = ("kmeans", "fcm", "gmm", "dcpso", "dcpso:index=intra-inter")
# Chosen for `network | merge`, on BSDS500's training photographs.
PHOTOGRAPHS_K = 8
LEAST_TRIALS = 5
SLOW_SECONDS = 20
"""A trial that takes longer is not repeated."""


class Case(NamedTuple):
    pixels: Array
    truth: Array | Path
    """A photograph's is a file of several references."""
    k: int
    mask: Array | None = None

    def segment(self, k: Any, method: str, seed: int = 0) -> sigt.Segmentation:
        has_bands = isinstance(self.truth, Path) or self.pixels.ndim > self.truth.ndim
        axis = -1 if has_bands else None
        return sigt.segment(self.pixels, k, method, seed=seed, mask=self.mask, channel_axis=axis)

    def percent(self, labels: Array) -> float:
        if isinstance(self.truth, Path):
            return float(100 * sigt.compare(self.truth, labels).covering)
        return float(sigt.compare(self.truth, labels, ignore=0).accuracy)


def labelled(pixels: Array, truth: Array, mask: Array | None = None) -> Case:
    return Case(pixels, truth, int(np.count_nonzero(np.unique(truth))), mask)


def regions() -> Iterator[Case]:
    specs = Path(str(files("sigt_core"))) / "generation/libraries/regions"
    for spec in sorted(specs.glob("*.toml")):
        scene = sigt.generate(f"regions/{spec.stem}")
        yield labelled(scene.image, scene.labels)


def mosaics() -> Iterator[Case]:
    """Six Voronoi cells of brick, grass and gravel, which are given one mean and SD."""
    textures = np.array([data.brick(), data.grass(), data.gravel()], float)
    textures -= textures.mean(axis=(1, 2), keepdims=True)
    textures = np.clip(128 + 32 * textures / textures.std(axis=(1, 2), keepdims=True), 0, 255)
    places = np.moveaxis(np.indices(textures.shape[1:]), 0, -1)
    for seed in range(5):
        sites = np.random.default_rng(seed).uniform(0, len(places), (6, 1, 1, 2))
        truth = np.square(places - sites).sum(axis=-1).argmin(axis=0) % 3
        yield labelled(np.choose(truth, textures).astype(np.uint8), truth + 1)


def photographs(images: Path, references: Path) -> Iterator[Case]:
    for path in sorted(images.glob("*.jpg")):
        yield Case(sigt.read_image(path).pixels, references / f"{path.stem}.mat", PHOTOGRAPHS_K)


def trial(method: str, case: Case, seed: int) -> tuple[float, float]:
    """The score, and the processor's seconds from the array to the label map."""
    started = time.process_time()
    labels = case.segment(case.k, method, seed).labels
    seconds = time.process_time() - started
    return case.percent(labels), seconds


def cell(method: str, cases: list[Case]) -> str:
    trials = []
    try:
        for seed in range(math.ceil(LEAST_TRIALS / len(cases))):
            trials += [trial(method, case, seed) for case in cases]
            if trials[-1][1] > SLOW_SECONDS:
                break
    except sigt.DataError:
        return "-"
    percents, times = zip(*trials, strict=True)
    ms = float(f"{1e3 * median(times):.2g}")
    took = f"{ms:g} ms" if ms < 1e3 else f"{ms / 1e3:g} s"
    return f"{fmean(percents):.1f} <sub>{took}</sub>"


def chosen_k(method: str, cases: list[Case]) -> str:
    ks = [case.segment("auto", method).k for case in cases]
    right = sum(k == case.k for k, case in zip(ks, cases, strict=True))
    return f"{right} of {len(cases)}" if len(cases) > 1 else str(ks[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--photographs", "--scan", "--scene"):
        parser.add_argument(name, nargs=2, type=Path, action="append", default=[])
    parser.add_argument("-c", "--clusterer", action="append")
    parser.add_argument("--auto", action="store_true", help="show the K that each chooses")
    options = parser.parse_args()
    warnings.simplefilter("ignore", sigt.SigtWarning)
    sets = {
        f"Photographs ({pair[0].name})": list(photographs(*pair)) for pair in options.photographs
    }
    sets |= {"Textures": list(mosaics()), "`regions`": list(regions())}
    for image, labels in options.scan:
        pixels, truth = sigt.read_image(image, channel_axis=None).pixels, sigt.read_labels(labels)
        sets[image.stem] = [labelled(pixels, truth.labels, truth.labels > 0)]
    for image, labels in options.scene:
        pixels = sigt.read_image(image, channel_axis=-1).pixels
        sets[image.stem] = [labelled(pixels, sigt.read_labels(labels).labels)]
    print(f"| Method | {' | '.join(sets)} |\n|:--|" + "--:|" * len(sets))
    sigt.set_threads(1)
    with threadpool_limits(1):
        for method in options.clusterer or (CHOOSERS if options.auto else METHODS):
            row = [(chosen_k if options.auto else cell)(method, cases) for cases in sets.values()]
            print(
                f"| <code>{method.replace('|', '&#124;')}</code> | {' | '.join(row)} |", flush=True
            )


if __name__ == "__main__":
    main()
