"""Thematic maps: cluster k of K as the grey level floor(255 k / K), with 0 for no data."""

import numpy as np

from sigt_core.kernels.arrays import Array, label_type, look_up


def thematic_levels(k: int) -> Array:
    """The level of each number from 0 to K. Above 255 clusters, it is the number itself."""
    numbers = np.arange(k + 1)
    return (255 * numbers // k if k <= 255 else numbers).astype(label_type(k))


def to_thematic(labels: Array, k: int) -> Array:
    return look_up(labels, thematic_levels(k))


def decode_thematic(values: Array, k: int) -> Array:
    """The numbers behind the rising distinct `values` of a map, if it is a thematic one.

    It is tried as a map of `k` clusters, and then of as many as it shows.
    """
    shown = int(np.count_nonzero(values))
    if 0 < shown < values[-1] > k:
        for clusters in (max(k, 1), shown):
            levels = thematic_levels(clusters)
            if np.isin(values, levels).all():
                return np.searchsorted(levels, values)
    return values
