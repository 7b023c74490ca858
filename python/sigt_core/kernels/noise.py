"""Blurs and smooth noise, with the same bits on every platform."""

import math

import numpy as np
from numpy.typing import NDArray

from sigt_core import _native
from sigt_core.kernels.arrays import as_volume

Floats32 = NDArray[np.float32]


def _gaussian(sd: float, max_radius: int) -> NDArray[np.float64]:
    radius = min(math.ceil(3 * sd), max_radius)
    # exp(-x) as (1 - x / n)^n, since the last bits of `exp` differ between platforms.
    weights = np.maximum(1 - np.square(np.arange(-radius, radius + 1) / sd) / 2**25, 0)
    for _ in range(24):
        weights *= weights
    return weights


def _blur_each_axis(
    values: Floats32, grid: tuple[int, ...], sd: float, *, is_noise: bool
) -> Floats32:
    padded, out = as_volume(grid), np.empty_like(values)
    for axis, side in enumerate(padded):
        if side > 1:
            weights = _gaussian(sd, (side - 1) // 2 if is_noise else 2**20)
            total = math.sqrt(math.fsum(weights * weights)) if is_noise else math.fsum(weights)
            _native.blur(values, padded, axis, (weights / total).tolist(), is_noise, out)
            values, out = out, values
    return values


def blurred(values: Floats32, grid: tuple[int, ...], sd: float) -> Floats32:
    """A Gaussian blur along the grid's axes; any bands come last."""
    return _blur_each_axis(values.copy(), grid, sd, is_noise=False)


def normal_noise(grid: tuple[int, ...], bands: int, sd: float, seed: int) -> Floats32:
    """Noise of unit variance: white if `sd` is 0, else blurred with the edges wrapping around."""
    white = np.empty((*grid, bands), np.float32)
    _native.white_noise(seed, white)
    return _blur_each_axis(white, grid, sd, is_noise=True) if sd else white


def as_field(noise: Floats32) -> NDArray[np.uint16]:
    """The noise as 16-bit values in the same rank order, for `cut_field`."""
    return np.asarray(np.clip(noise * 6000 + 32768, 0, 65535).astype(np.uint16))
