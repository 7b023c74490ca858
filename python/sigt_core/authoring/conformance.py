"""The checks that any clusterer should pass, be it a plugin, a function or an executable."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from sigt_core import kernels
from sigt_core.clustering.fitting import fit_pixels, fit_points, guarded
from sigt_core.images.image import Image, as_image
from sigt_core.kernels.arrays import Array
from sigt_core.plugins.api import Fit, SpectralClusterer
from sigt_core.plugins.resolve import ClustererLike, Runnable, label_of, resolve
from sigt_core.scoring.compare import compare
from sigt_core.support.errors import ClustererError, SigtError, about

_SHAPE, _SEEDS, _FOUND = (48, 72), range(5), 90.0


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["passed", "failed", "unsupported"]
    detail: str = ""


def check_clusterer(clusterer: ClustererLike) -> list[Check]:
    """Runs every check that applies. Colour is optional: a clusterer may be for grey only."""
    method, checks = resolve(clusterer), []
    for name, check in _CHECKS.items():
        if check is _weights_count and not isinstance(method, SpectralClusterer):
            continue
        try:
            check(method)
            checks.append(Check(name, "passed"))
        except SigtError as error:
            checks.append(Check(name, "unsupported" if check is _colour else "failed", str(error)))
    return checks


def assert_conforms(clusterer: ClustererLike) -> None:
    """For pytest: raises an `AssertionError` that lists the failed checks."""
    failed = [f"{c.name}: {c.detail}" for c in check_clusterer(clusterer) if c.status == "failed"]
    if failed:
        raise AssertionError("\n".join([f"{label_of(clusterer)} does not conform:", *failed]))


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ClustererError(otherwise)


def _labels(method: Runnable, pixels: Array, k: int, seed: int = 0) -> Array:
    image = as_image(pixels)
    if not isinstance(method, SpectralClusterer):
        return fit_pixels(method, image, k, seed)[0].copy()
    reduction = image.reduce()
    return reduction.spread(_point_labels(method, reduction.points, k, seed)).reshape(image.grid)


def _point_labels(method: SpectralClusterer, points: kernels.Points, k: int, seed: int) -> Array:
    with guarded():
        tuned = method.tune(points, k)
    return fit_points(tuned, points, k, np.random.default_rng(seed)).labels


def _easy(k: int, bands: tuple[int, ...] = ()) -> tuple[Array, Array]:
    """Far-apart clusters in slanting bands, which no change of pixel order leaves in place."""
    rows, columns = np.indices(_SHAPE)
    truth = (columns + rows // 3) * k // (_SHAPE[1] + _SHAPE[0] // 3)
    levels = (30 + truth * 190 // (k - 1)).reshape(*_SHAPE, *(1 for _ in bands))
    noise = np.random.default_rng(0).integers(-8, 9, (*_SHAPE, *bands))
    return (levels + noise).astype(np.uint8), truth


def _shape(method: Runnable) -> None:
    _labels(method, _easy(2)[0], 2)


def _same_seed(method: Runnable) -> None:
    # Noise has no right answer, so any randomness that the seed does not govern shows.
    pixels = np.random.default_rng(0).integers(0, 256, _SHAPE, np.uint8)
    first, *others = (_labels(method, pixels, 5, seed=7) for _ in range(4))
    is_same = all(np.array_equal(first, other) for other in others)
    _require(is_same, "one seed gave different maps; draw all randomness from the seed")


def _input_unchanged(method: Runnable) -> None:
    pixels = _easy(2)[0]
    with guarded():
        if isinstance(method, SpectralClusterer):
            points = as_image(pixels).reduce().points
            before = points.values, points.weights
            given = points.values, points.weights = before[0].copy(), before[1].copy()
            method.tune(points, 2).fit(points, 2, np.random.default_rng(0))
            is_kept = all(map(np.array_equal, before, given))
        else:
            image: Image = replace(as_image(pixels), pixels=pixels.copy())
            answer = method.fit_image(image, 2, 0)
            said = answer.warnings if isinstance(answer, Fit) else ()
            is_kept = np.array_equal(image.pixels, pixels) and "it changed its input" not in said
    _require(is_kept, "it changed its input; work on a copy")


def _finds(method: Runnable, k: int, bands: tuple[int, ...] = ()) -> None:
    (pixels, truth), best = _easy(k, bands), 0.0
    for seed in _SEEDS:
        labels = _labels(method, pixels, k, seed)
        best = max(best, compare(truth, labels).accuracy)
        if best >= _FOUND:
            return
        _require(
            compare(truth, labels.ravel().reshape(_SHAPE, order="F")).accuracy < _FOUND,
            "the map is in column order, as MATLAB, Octave and R write; transpose it first",
        )
    raise ClustererError(f"at best {best:.1f}% on {k} far-apart clusters; {_FOUND:g}% is expected")


def _easy_clusters(method: Runnable) -> None:
    _finds(method, 2)
    _finds(method, 3)


def _colour(method: Runnable) -> None:
    _finds(method, 2, (3,))


def _degenerate(method: Runnable) -> None:
    lone = np.zeros((8, 12), np.uint8)
    lone[3, 4] = 255
    images = {
        "a constant image with K = 1": (np.full((8, 12), 7, np.uint8), 1),
        "only as many values as clusters": (
            np.tile(np.array([0, 255], np.uint8).repeat(6), (8, 1)),
            2,
        ),
        "one pixel unlike the rest": (lone, 2),
        "a single row": (np.arange(0, 240, 10, dtype=np.uint8)[None], 2),
    }
    for name, (pixels, k) in images.items():
        with about(name):
            _labels(method, pixels, k)


def _weights_count(method: Runnable) -> None:
    assert isinstance(method, SpectralClusterer)
    # Two heavy groups hold nearly all the pixels, but few of the values.
    values = np.r_[20:25, 100:105, 180:250].astype(np.uint8)
    weights = np.where(values < 180, 300, 1)
    weighted, repeated = kernels.Points(values, weights), kernels.Points(values.repeat(weights))
    agreements = [
        compare(
            _point_labels(method, weighted, 2, seed).repeat(weights),
            _point_labels(method, repeated, 2, seed),
        ).accuracy
        for seed in _SEEDS
    ]
    _require(
        np.median(agreements) >= _FOUND,
        "weighted points gave other clusters than repeated ones; use points.weights",
    )


_CHECKS: dict[str, Callable[[Runnable], None]] = {
    "output shape": _shape,
    "same seed, same result": _same_seed,
    "input left unchanged": _input_unchanged,
    "easy clusters found": _easy_clusters,
    "degenerate images handled": _degenerate,
    "weights act like repeats": _weights_count,
    "colour images": _colour,
}
