"""Photographs that ship with scikit-image and scikit-learn, and seeded synthetic data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def photograph() -> Array:
    """0.27 MP, with 96,615 colours."""
    from sklearn.datasets import load_sample_image

    return np.array(load_sample_image("china.jpg"))


def large_photograph() -> Array:
    """2 MP, with 56,506 colours."""
    from skimage import data

    return np.array(data.retina())


def grey(side: int = 600) -> Array:
    from skimage import data

    return np.ascontiguousarray(np.tile(data.camera(), (2, 2))[:side, :side])


def enlarged(rows: int, columns: int) -> Array:
    """The photograph blown up, with a sensor's noise so that new colours appear."""
    from PIL import Image

    pixels = np.array(
        Image.fromarray(photograph()).resize((columns, rows), Image.Resampling.BICUBIC)
    )
    rng = np.random.default_rng(0)
    for row in pixels:
        row[:] = (row + rng.integers(-3, 4, row.shape)).clip(0, 255)
    return pixels


def continuous(image: Array, dtype: Any) -> Array:
    """With the gaps between levels filled at random, so that values hardly repeat."""
    filled = image + np.random.default_rng(0).random(image.shape)
    return np.asarray(filled * 256 if dtype == np.uint16 else filled / 256).astype(dtype)


def cube(rows: int, columns: int, bands: int, dtype: Any = np.float32) -> Array:
    """Noisy mixtures of a few smooth spectra, as in a hyperspectral scene."""
    rng = np.random.default_rng(0)
    spectra = 3000 + 60 * rng.normal(size=(8, bands)).cumsum(axis=1)
    mixed = rng.dirichlet(np.full(8, 0.3), (rows, columns)) @ spectra
    return np.asarray(mixed + rng.normal(0, 30, mixed.shape)).astype(dtype)


def smooth_scene(side: int, bands: int = 6) -> Array:
    """Correlated 16-bit bands that vary slowly, with no gaps for K-means to settle into."""
    from scipy.ndimage import gaussian_filter

    rng = np.random.default_rng(0)
    fields = gaussian_filter(rng.standard_normal((side, side, 4), np.float32), (12, 12, 0))
    mixed = fields / fields.std() @ rng.normal(0, 500, (4, bands))
    return np.asarray(9000 + mixed + rng.normal(0, 40, mixed.shape), np.uint16)


def noise(rows: int, columns: int, bands: int) -> Array:
    """No structure at all: the worst case for pruning."""
    return np.random.default_rng(0).random((rows, columns, bands), np.float32)


def as_rows(image: Array, dtype: Any = np.float32) -> Array:
    return np.asarray(image.reshape(image.shape[0] * image.shape[1], -1), dtype)


def start(image: Array, k: int) -> Array:
    """K distinct pixels, nudged off the integer grid so that no distances tie."""
    rng = np.random.default_rng(1)
    rows = image.reshape(image.shape[0] * image.shape[1], -1)
    drawn = np.unique(rows[rng.integers(len(rows), size=8 * k)], axis=0)
    chosen = drawn[rng.permutation(len(drawn))[:k]]
    return np.asarray(chosen * (1 + 1e-3 * rng.random(chosen.shape)), np.float32)


def spec(side: int, **changes: Any) -> dict[str, Any]:
    shapes = ["uniform", "binomial", "poisson", "geometric", "normal"]
    width = 50 << max(changes.get("bits", 8) - 8, 0)
    clusters = [{"percent": 20, "distribution": name, "width": width} for name in shapes]
    return {"size": [side, side], "cluster": clusters, **changes}


def noisy_maps(side: int, k: int, dtype: Any) -> tuple[Array, Array]:
    """Shuffled labels, and a copy in which one in five is drawn again."""
    rng = np.random.default_rng(0)
    reference, other = rng.integers(0, k, (2, side, side), dtype)
    return reference, np.where(rng.random((side, side), np.float32) < 0.2, other, reference)


def region_maps(side: int, k: int, dtype: Any, width: int = 40) -> tuple[Array, Array]:
    """Cells about `width` wide with wavy borders, and a copy whose borders lie elsewhere and in
    which one cell in five is drawn again."""
    rng, cells = np.random.default_rng(0), side // width + 2
    reference, other = rng.integers(0, k, (2, cells, cells), dtype)
    result = np.where(rng.random((cells, cells)) < 0.2, other, reference)

    def painted(labels: Array) -> Array:
        place = np.arange(side, dtype=np.int32)
        waves = np.sin(place / rng.uniform(15, 25, (2, 1)))
        down, across = ((1 + waves) * width / 4).astype(np.int32)
        return np.asarray(
            labels[(place[:, None] + down) // width, (place + across[:, None]) // width]
        )

    return painted(reference), painted(result)
