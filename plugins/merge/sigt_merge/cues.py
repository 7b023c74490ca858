"""What tells regions apart: colours, textures and edges.

They are measured on a copy of the image in which a superpixel has a fixed number of pixels, so
neither their meaning nor their cost depends on the image's size.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import sigt_core as sigt
from sigt_core import kernels
from sigt_slic import is_photograph
from sigt_steps import Lab

Array = NDArray[Any]

_PIXELS_PER_SUPERPIXEL = 64
# Shade changes lightness within an object, so hue counts for more.
_LAB_WEIGHTS = np.array([1, 3, 3], np.float32)
_COMPONENTS = 3
_COLOUR_BINS, _TEXTURE_BINS, _SAMPLES_PER_BIN = 64, 24, 24
# How far a pixel's count spreads to other bins, as a share of the median distance between bins.
_SPREAD = 0.1
_EDGE_SIGMA, _TEXTURE_SIGMA = 0.7, 1.0


class Cues(NamedTuple):
    colours: Array
    """Superpixels x bins, of shares."""
    textures: Array
    """The same."""
    edges: Array
    """The length of the gradient, on the small copy's grid."""


class _Copy(NamedTuple):
    """The small copy."""

    channels: Array
    valid: Array | None
    spacing: Array
    """In units of the shortest side."""

    def smooth(self, values: Array, sigma: float) -> Array:
        return kernels.smooth(values, sigma, spacing=self.spacing.tolist(), mask=self.valid)

    def slopes(self, values: Array) -> list[Array]:
        """Central differences along each axis. Beyond the edge or the mask, nothing changes."""
        slopes = []
        for axis, side in enumerate(self.spacing.tolist()):
            before, after = ((slice(None),) * axis + (s,) for s in (slice(-1), slice(1, None)))
            steps = (values[after] - values[before]) * (0.5 / side)
            if self.valid is not None:
                steps *= (self.valid[after] & self.valid[before])[..., None]
            slope = np.zeros_like(values)
            slope[before] = steps
            slope[after] += steps
            slopes.append(slope)
        return slopes


def measure(tile: sigt.Tile, labels: Array, sizes: Array) -> Cues:
    grid = _small_grid(tile, sizes.mean())
    blocks = _blocks(tile, grid)
    is_srgb = is_photograph(tile.image)
    copy = _shrink(tile, blocks, grid, is_srgb)
    samples = _samples(labels, len(sizes), blocks, grid)
    colours = copy.channels * _LAB_WEIGHTS if is_srgb else copy.channels
    slopes = copy.slopes(copy.smooth(copy.channels, _EDGE_SIGMA))
    return Cues(
        _histograms(colours, _COLOUR_BINS, *samples),
        _histograms(_texture(copy), _TEXTURE_BINS, *samples),
        np.sqrt(sum(np.einsum("...i,...i", slope, slope) for slope in slopes)),
    )


def is_in_lab(tile: sigt.Tile) -> bool:
    """Whether the features are only the image's colours in CIELAB, as a sample of them shows."""
    if tile.features is None or not tile.features.shape[-1] == tile.image.bands == 3:
        return False
    pixels = np.flatnonzero(tile.image.mask())
    sample = np.unravel_index(pixels[:: 1 + len(pixels) // 1000], tile.grid)
    try:
        lab = Lab().transform(tile.image.pixels[sample].astype(float), {}, tile.image)
    except sigt.DataError:
        return False
    return np.allclose(tile.features[sample], lab, atol=1e-3)


def _small_grid(tile: sigt.Tile, mean_size: float) -> tuple[int, ...]:
    """Its pixels are as near to cubes as can be, and never smaller than the image's."""
    sides, shrinking = np.array(tile.spacing), mean_size / _PIXELS_PER_SUPERPIXEL
    candidates = np.geomspace(1, max(shrinking, 1), 256)[:, None]
    factors = np.clip(candidates / sides, 1, tile.grid)
    best = factors[np.abs(factors.prod(axis=1) - shrinking).argmin()]
    return tuple(-(-np.array(tile.grid) // best.round().astype(int)))


def _blocks(tile: sigt.Tile, grid: tuple[int, ...]) -> Array:
    """Each pixel's index in the small copy, or -1 where masked."""
    blocks = np.zeros((), np.int32)
    for fine, coarse in zip(tile.grid, grid, strict=True):
        indices = (np.arange(fine) * coarse // fine).astype(np.int32)
        blocks = np.add.outer(blocks * int(coarse), indices)
    return blocks if tile.valid is None else np.where(tile.valid, blocks, -1)


def _shrink(tile: sigt.Tile, blocks: Array, grid: tuple[int, ...], is_srgb: bool) -> _Copy:
    means, sizes = kernels.region_means(tile.image.pixels.reshape(*tile.grid, -1), blocks)
    used = slice(len(means)) if tile.valid is None else np.flatnonzero(sizes)
    values = _lab(means[used]) if is_srgb else _main_components(means[used])
    channels = np.zeros((math.prod(grid), values.shape[1]), np.float32)
    valid = np.zeros(len(channels), bool)
    channels[used], valid[used] = values, True
    sides = np.multiply(tile.spacing, tile.grid) / grid
    return _Copy(
        channels.reshape(*grid, -1),
        None if valid.all() else valid.reshape(grid),
        sides / sides.min(),
    )


def _lab(rgb: Array) -> Array:
    rgb = rgb / (rgb.max() or 1)
    return Lab().transform(rgb, {}, sigt.Image(rgb, "bands"))


def normalised(rows: Array) -> Array:
    """Shifted and scaled so that single precision can hold their differences."""
    shifted: Array = rows - rows[0]
    shifted /= np.abs(shifted).max() or 1
    return shifted


def _main_components(values: Array) -> Array:
    """The first few principal components."""
    values = normalised(values)
    sample = values[:: 1 + len(values) // 4096]
    centred = sample - sample.mean(axis=0)
    _, axes = kernels.principal_axes(centred.T @ centred)
    return np.asarray(values @ axes[:_COMPONENTS].T)


def _texture(copy: _Copy) -> Array:
    """How much the first channel changes near each pixel, along each axis."""
    slopes = copy.slopes(copy.channels[..., :1])
    changes = copy.smooth(np.abs(np.concatenate(slopes, axis=-1)), _TEXTURE_SIGMA)
    usual = float(changes.mean() if copy.valid is None else changes[copy.valid].mean())
    return np.log(changes / (usual or 1) + 0.15)


def _samples(
    labels: Array, count: int, blocks: Array, grid: tuple[int, ...]
) -> tuple[Array, Array]:
    """The superpixel at the middle of each of the small copy's pixels, and that pixel's index."""
    sides = zip(labels.shape, grid, strict=True)
    middles = np.ix_(
        *((2 * np.arange(coarse) + 1) * fine // (2 * coarse) for fine, coarse in sides)
    )
    owners, places = labels[middles].ravel(), blocks[middles].ravel()
    owners, places = owners[owners >= 0], places[owners >= 0]
    # A thin superpixel may miss every middle, and then all its pixels count.
    is_missed = np.bincount(owners, minlength=count + 1) == 0
    is_missed[-1] = False
    if is_missed.any():
        missed = is_missed[labels]
        owners, places = np.r_[owners, labels[missed]], np.r_[places, blocks[missed]]
    return owners, places


def _histograms(values: Array, bins: int, owners: Array, places: Array) -> Array:
    """Each superpixel's share of the bins, which are clusters of the image's own values."""
    rows = values.reshape(-1, values.shape[-1]).take(places, axis=0)
    # The seed is fixed, so that the tree depends on the image alone.
    rng = np.random.default_rng(0)
    sample = rows[rng.integers(len(rows), size=_SAMPLES_PER_BIN * bins)]
    points = kernels.Points(sample)
    bins = min(bins, len(np.unique(sample.view(f"V{sample[0].nbytes}"))))
    palette, lloyd = kernels.spread_out_centers(points, bins, rng), kernels.KMeansSteps(points)
    for _ in range(2):
        palette = lloyd.step(palette).centers
    cells = owners.astype(np.intp) * bins + kernels.nearest(kernels.Points(rows), palette)
    counts = np.bincount(cells, minlength=(int(owners.max()) + 1) * bins).reshape(-1, bins)
    shares = counts / counts.sum(axis=1, keepdims=True)
    squares = np.square(palette[:, None] - palette).sum(axis=2)
    likeness = np.exp(-squares / (_SPREAD**2 * np.median(squares) or 1))
    return np.asarray(shares @ (likeness / likeness.sum(axis=1, keepdims=True)))
