"""The step `mnf`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike, NDArray

import sigt_core as sigt
from sigt_core import kernels
from sigt_filters.common import Floats, Indices, Parameters, pairs, sample

SAMPLE_SIZE = 2**16
"""The most pixels of one tile that the covariances are taken from."""
# Less than this share of the largest variance is rounding, as between copies of a band.
_NO_VARIANCE = 1e-11
# No direction counts as having less noise than this share of its variance.
_LEAST_NOISE = 1e-8


class MinimumNoiseFraction(sigt.Step):
    """Keeps the mixtures of the bands that are least noisy, each in units of its noise.

    The noise is judged by the differences between neighbours. Bands that are constant, or that
    repeat others, add nothing.

    Parameters
    ----------
    components : int
        The most to keep.

    References
    ----------
    Green, Berman, Switzer and Craig (1988).

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> halves = np.repeat([[0] * 8 + [1] * 8], 16, axis=0)
    >>> loud, faint = np.random.default_rng(0).normal(size=(2, 16, 16))
    >>> cube = np.dstack([50 * loud, halves + 0.05 * faint])
    >>> labels = sigt.segment(cube, 2, "mnf:components=1 | kmeans", channel_axis=-1).labels
    >>> sigt.compare(halves + 1, labels).accuracy
    100.0
    """

    name = "mnf"
    first_option = "components"
    is_thread_safe = is_reproducible = runs_in_process = True

    components: Annotated[int, Meta(ge=1)] = 15

    def fit_tiles(self, tiles: Iterable[sigt.Tile]) -> Mapping[str, ArrayLike]:
        mean, total, noise = _covariances(tiles)
        # Whitening the total, not the noise, leaves out the directions in which nothing varies.
        sd = np.sqrt(np.diag(total).clip(0))
        scales = np.divide(1, sd, out=np.zeros_like(sd), where=sd > 0)
        variances, axes = kernels.principal_axes(total * scales * scales[:, None])
        varies = variances > _NO_VARIANCE * variances[0]
        if not varies.any():
            return {"origin": mean, "axes": np.zeros((1, len(mean)))}
        white = axes[varies] / np.sqrt(variances[varies, None]) * scales
        fractions, turns = kernels.principal_axes(white @ noise @ white.T)
        turns /= np.sqrt(fractions.clip(_LEAST_NOISE))[:, None]
        axes = turns[::-1][: self.components] @ white
        # An axis has no sign of its own, so it is made to rise with the bands' sum.
        axes *= np.where(axes @ total @ scales < 0, -1, 1)[:, None]
        return {"origin": mean, "axes": axes}

    def transform(self, values: Floats, parameters: Parameters, image: sigt.Image) -> Floats:
        return np.asarray((values - parameters["origin"]) @ parameters["axes"].T)

    def describe(self, parameters: Parameters) -> str:
        return f"on {len(parameters['axes'])} MNF component(s)"


def _covariances(tiles: Iterable[sigt.Tile]) -> tuple[Floats, Floats, Floats]:
    """The pixels' mean and covariance, and half the mean product of neighbours' differences."""
    pixel_count = pair_count = 0.0
    for tile in tiles:
        values = tile.stored
        rows, bands = values.reshape(-1, values.shape[-1]), values.shape[-1]
        pixels, weight = sample(tile, SAMPLE_SIZE)
        if not pixel_count:
            # Sums about one of the pixels lose no digits, and are exactly 0 in a constant band.
            start, sums = rows[pixels[0]].astype(np.float64), np.zeros(bands)
            products, noise = np.zeros((2, bands, bands))
        for block in _blocks(pixels, rows):
            offsets = rows[block] - start
            pixel_count += weight * len(block)
            sums += weight * offsets.sum(axis=0)
            products += weight * (offsets.T @ offsets)
            for step in _nearest_steps(tile):
                here, there = pairs(tile, block, step)
                differences = np.subtract(rows[block[here]], rows[there], dtype=np.float64)
                pair_count += weight * len(here)
                noise += weight * (differences.T @ differences)
    if not pair_count:
        raise sigt.DataError("no two pixels with data are neighbours, to tell the noise; use pca")
    mean = sums / pixel_count
    return start + mean, products / pixel_count - np.outer(mean, mean), noise / (2 * pair_count)


def _blocks(pixels: Indices, rows: NDArray[Any]) -> Iterator[Indices]:
    size = max(2**18 // rows.shape[1], 1024)
    return (pixels[first : first + size] for first in range(0, len(pixels), size))


def _nearest_steps(tile: sigt.Tile) -> Indices:
    """A step along each axis but those across thick slices, where differences are mostly signal."""
    sides = np.where(np.greater(tile.whole, 1), tile.spacing, np.inf)
    return np.asarray(np.eye(len(sides), dtype=np.intp)[sides < 1.5 * sides.min()])
