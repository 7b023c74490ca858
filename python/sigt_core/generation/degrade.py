"""Noise and bias. They change only the image, so its reference labels stay true."""

from functools import reduce

import numpy as np

from sigt_core.generation.schema import Degrade
from sigt_core.kernels import generation as kernels
from sigt_core.kernels.arrays import Array, Floats
from sigt_core.support.seeds import derive_seed


def degrade(
    image: Array,
    grid: tuple[int, ...],
    settings: Degrade,
    salt: float,
    limits: tuple[float, float],
    seed: int,
) -> None:
    """Degrades the image in place. `salt` is the value of a salt pixel."""
    *others, columns = (
        1 / len(grid) + settings.bias / len(grid) * _profile(side, derive_seed(seed, "bias", axis))
        for axis, side in enumerate(grid)
    )
    gains = [reduce(np.add.outer, others, np.zeros(1)).ravel().tolist(), columns.tolist()]
    noise = (settings.speckle, settings.gaussian, settings.rician, settings.salt_and_pepper)
    kernels.degrade(image, gains, noise, salt, limits, derive_seed(seed, "noise"))


def _profile(length: int, seed: int) -> Floats:
    """A random cubic that runs from -1 to 1 along one axis."""
    linear, square, cube = 2 * kernels.uniforms(seed, 3) - 1
    x = (2 * np.arange(length) + 1) / length - 1
    curve = x * (linear + x * (square + x * cube))
    span = np.ptp(curve)
    return np.asarray(2 * (curve - curve.min()) / span - 1 if span else np.zeros(length))
