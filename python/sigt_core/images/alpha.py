"""Tells opacity from a fourth band, such as infrared or a stain, that is only marked as alpha."""

from collections.abc import Sequence

import numpy as np

from sigt_core.images.windows import Windows
from sigt_core.kernels.arrays import Array

KEPT_AS_DATA = "its fourth band kept as data, though marked as alpha"
_SAMPLE_PIXELS = 2**22
# How far, in pixels, a soft edge may reach from a transparent area.
_EDGE_WIDTH = 32


def is_alpha(parts: Sequence[Array]) -> bool:
    """Alpha is either opaque or transparent, except along the edges of transparent areas. A
    measured band has values in between elsewhere too, even if most of it is saturated.
    """
    top = max((part.max(initial=0) for part in parts), default=0)
    opaque = sum(np.count_nonzero(part == top) for part in parts)
    visible = sum(map(np.count_nonzero, parts))
    if not visible or (top <= 1 and parts[0].dtype.kind != "f") or 2 * opaque < visible:
        return False
    if 100 * (visible - opaque) <= visible:
        return True
    return sum(_count_soft_edges(part, top) for part in parts) >= 0.9 * (visible - opaque)


def _count_soft_edges(band: Array, top: float) -> int:
    """The partial values that lie near a clear area, on a slope: no peak, pit or plateau."""
    from scipy.ndimage import maximum_filter, minimum_filter

    ring = np.ones((3, 3), bool)
    ring[1, 1] = False
    lowest, highest = (
        extreme(band, footprint=ring, axes=(-2, -1)) for extreme in (minimum_filter, maximum_filter)
    )
    # Only a patch of zeros counts as transparent: scattered zeros would be near every pixel.
    is_clear = highest == 0 if min(band.shape[-2:]) > 2 else band == 0
    is_near = maximum_filter(is_clear, 2 * _EDGE_WIDTH + 1, axes=(-2, -1))
    # The ends of a wide blur rise by less than a level in each pixel.
    is_uneven = maximum_filter(lowest < highest, 5, axes=(-2, -1))
    is_slope = is_uneven & (lowest <= band) & (band <= highest)
    return int(np.count_nonzero(is_near & is_slope & (band != 0) & (band != top)))


def sample_last_band(source: Windows) -> list[Array]:
    """Windows from all over the picture, in which it is not zero throughout."""
    plan, parts = source.plan(), list[Array]()
    with source.opened():
        for number in np.random.default_rng(0).permutation(len(plan)):
            if (last := source.read(plan[number]).values[..., -1]).any():
                parts.append(last.copy())
            if sum(part.size for part in parts) > _SAMPLE_PIXELS:
                break
    return parts
