"""Thematic maps: cluster k of K as the grey level floor(255 k / K), with 0 for no data."""

import numpy as np

from sigt_core.kernels.arrays import Array, label_type, look_up


def thematic_levels(k: int) -> Array:
    """The level of each number from 0 to K. Above 255 clusters, it is the number itself."""
    numbers = np.arange(k + 1)
    return (255 * numbers // k if k <= 255 else numbers).astype(label_type(k))


def to_thematic(labels: Array, k: int) -> Array:
    return look_up(labels, thematic_levels(k))
