"""The generator, its layouts and degradations, and the neighbourhood kernel, on 16 MP."""

from functools import partial
from typing import Any

import inputs
import numpy as np
from harness import Race, workload
from inputs import Array
from scipy import ndimage

import sigt_core as sigt
from sigt_core import kernels
from sigt_core.generation.degrade import degrade

SIDE = 4000


def symbols(spec: dict[str, Any]) -> tuple[Array, Array]:
    """Each (label, level) as one number, and its count."""
    scene = sigt.generate(spec)
    wide = np.uint16 if scene.image.itemsize == 1 else np.uint32
    return np.unique(
        scene.labels.astype(wide) << 8 * scene.image.itemsize | scene.image, return_counts=True
    )


def same_histogram(ours: Array, theirs: Array) -> bool:
    return np.array_equal(np.bincount(ours.ravel()), np.bincount(theirs.ravel()))


def same_moments(ours: Array, theirs: Array) -> bool:
    return bool(np.allclose([ours.mean(), ours.std()], [theirs.mean(), theirs.std()], rtol=0.1))


def shuffled(bits: int) -> Race:
    spec = inputs.spec(SIDE, bits=bits)
    (codes, counts), narrow = symbols(spec), np.uint8 if bits == 8 else np.uint16

    def with_numpy() -> Array:
        packed = np.repeat(codes, counts)
        np.random.default_rng(0).shuffle(packed)
        (packed >> bits).astype(np.uint8)
        return packed.astype(narrow)

    return Race(lambda: sigt.generate(spec).image, {"NumPy": with_numpy}, same_histogram)


def field_of(layout: str, rng: np.random.Generator) -> Array:
    if layout == "stripes":
        return np.broadcast_to(np.arange(SIDE, dtype=np.uint16) % 160, (SIDE, SIDE))
    if layout == "blobs":
        heights = ndimage.zoom(rng.random((SIDE // 32,) * 2, np.float32), 32, order=1)
        return np.asarray(heights * 65535, np.uint16)
    sites = np.zeros((SIDE, SIDE), np.uint16)
    sites.flat[rng.integers(SIDE * SIDE, size=10_000)] = rng.integers(1, 65536, 10_000)
    nearest = ndimage.distance_transform_edt(
        sites == 0, return_distances=False, return_indices=True
    )
    return np.asarray(sites[tuple(nearest)])


def arranged(layout: str) -> Race:
    spec = inputs.spec(SIDE, layout=layout)
    codes, counts = symbols(spec)

    def with_scipy() -> Array:
        rng, packed = np.random.default_rng(0), np.repeat(codes, counts)
        for cluster in np.split(packed, 5):
            rng.shuffle(cluster)
        placed = np.empty_like(packed)
        placed[field_of(layout, rng).argsort(axis=None, kind="stable")] = packed
        (placed >> 8).astype(np.uint8)
        return placed.astype(np.uint8)

    return Race(lambda: sigt.generate(spec).image, {"NumPy and SciPy": with_scipy}, same_histogram)


def degraded(kind: str, amount: float) -> Race:
    spec = sigt.Spec(inputs.spec(SIDE, degrade={kind: amount}))
    clean = sigt.generate(inputs.spec(SIDE)).image

    def ours() -> Array:
        degrade(image := clean.copy(), spec.size, spec.degrade, 255, spec.limits, 0)
        return image

    def with_numpy() -> Array:
        rng = np.random.default_rng(0)
        if kind == "salt_and_pepper":
            draws, image = rng.random(clean.shape, np.float32), clean.copy()
            image[draws < amount] = 255
            image[draws < amount / 2] = 0
            return image
        if kind == "bias":
            ramp = np.linspace(-amount / 2, amount / 2, SIDE, dtype=np.float32)
            values = clean * (1 + ramp + ramp[:, None])
        else:
            values = clean + amount * rng.standard_normal(clean.shape, np.float32)
        if kind == "rician":
            values = np.hypot(values, amount * rng.standard_normal(clean.shape, np.float32))
        return np.asarray(np.rint(values, out=values).clip(0, 255, out=values), np.uint8)

    return Race(ours, {"NumPy": with_numpy}, same_moments)


def multivariate(side: int, bands: int) -> Race:
    means = np.linspace(80, 170, 4)[:, None] + np.zeros(bands)
    covariance = 100 * 0.8 ** np.abs(np.subtract.outer(np.arange(bands), np.arange(bands)))
    clusters = [{"percent": 25, "mean": mean, "covariance": covariance} for mean in means]
    spec = sigt.Spec({"size": [side, side], "cluster": clusters})
    labels = sigt.generate(spec).labels.ravel() - 1

    def with_numpy() -> Array:
        draws = np.random.default_rng(0).standard_normal((side * side, bands), np.float32)
        values = draws @ np.linalg.cholesky(covariance).T.astype(np.float32)
        values += means.astype(np.float32).take(labels, axis=0)
        return np.asarray(np.rint(values, out=values).clip(0, 255, out=values), np.uint8)

    return Race(lambda: sigt.generate(spec).image, {"NumPy": with_numpy}, same_moments)


def textured(side: int) -> Race:
    clusters = [{"percent": 100, "mean": [120, 120, 120], "sd": 15}]
    spec = {"size": [side, side], "texture": {"share": 0.8, "size": 8}, "cluster": clusters}

    def with_scipy() -> Array:
        white, smooth = np.random.default_rng(0).standard_normal((2, side, side, 3), np.float32)
        smooth = ndimage.gaussian_filter(smooth, 4, mode="wrap", truncate=3, axes=(0, 1))
        values = 120 + 15 * (0.2**0.5 * white + 0.8**0.5 / float(smooth.std()) * smooth)
        return np.asarray(np.rint(values, out=values).clip(0, 255, out=values), np.uint8)

    return Race(lambda: sigt.generate(spec).image, {"NumPy and SciPy": with_scipy}, same_moments)


def neighbours() -> Race:
    image = sigt.generate(inputs.spec(SIDE, layout="blobs")).image
    mask = np.ones(image.shape, bool)
    return Race(
        lambda: kernels.blend_neighbours(image, mask, 1, 4.0),
        {"SciPy": lambda: (image + 4 * ndimage.uniform_filter(image, 3, np.float32)) / 5},
        lambda ours, theirs: np.allclose(ours[1:-1, 1:-1], theirs[1:-1, 1:-1], atol=1e-3),
    )


workload("Generate 16 MP, 8-bit, with its map", 25, partial(shuffled, 8))
workload("Generate 16 MP, 16-bit", 3, partial(shuffled, 16))
for layout in ("voronoi", "blobs", "stripes"):
    workload(f"Generate 16 MP, {layout}", 3, partial(arranged, layout))
for kind, amount in (("gaussian", 10), ("rician", 10), ("salt_and_pepper", 0.1), ("bias", 0.3)):
    workload(f"Degrade 16 MP, {kind}", 3, partial(degraded, kind, amount))
workload("Generate 16 MP, colour by covariance", 3, partial(multivariate, SIDE, 3))
workload("Generate 0.25 MP x 100 bands by covariance", 3, partial(multivariate, 500, 100))
workload("Generate 4 MP, colour with texture", 3, partial(textured, 2000))
workload("Neighbourhood of spatial-fcm, 16 MP", 3, neighbours)
