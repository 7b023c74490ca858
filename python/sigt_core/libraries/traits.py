"""An image's traits: a few numbers, such as noise and overlap, to plot scores against."""

import math

import numpy as np

from sigt_core.kernels.arrays import Array

_MOST_ROWS = 256


def traits_of(pixels: Array, labels: Array, ceiling: float | None) -> dict[str, float]:
    """`labels` must be 1..K. Noise and region size are measured along a sample of the rows."""
    sizes = np.bincount(labels.reshape(-1))[1:]
    rows = labels.reshape(-1, labels.shape[-1])
    step = 1 + len(rows) // _MOST_ROWS
    values = pixels.reshape(*rows.shape, -1)[::step].astype(np.float32)
    is_same_class = np.diff(rows[::step]) == 0
    steps = np.square(np.diff(values, axis=1)).sum(axis=2)[is_same_class]
    variance = float(values.var(axis=(0, 1)).sum())
    traits = {
        "overlap": None if ceiling is None else 100 - ceiling,
        "imbalance": sizes.max() / sizes.min(),
        "k": len(sizes),
        "noise": 100 * math.sqrt(steps.mean() / 2 / variance) if variance and steps.size else None,
        "region_size": rows[::step].size / (rows[::step].size - steps.size),
    }
    return {name: float(value) for name, value in traits.items() if value is not None}
