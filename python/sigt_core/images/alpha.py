"""Tells opacity from a fourth band, such as infrared or a stain, that is only marked as alpha."""

from collections.abc import Sequence

import numpy as np

from sigt_core.images.windows import Windows
from sigt_core.kernels.arrays import Array

KEPT = "its fourth band kept as data, though marked as alpha"
_ENOUGH_SHOWN = 2**22
# How far a soft edge reaches from what is clear.
_REACH = 3


def is_alpha(parts: Sequence[Array]) -> bool:
    """Opacity is full or none, but along the edges of clear areas. A measurement has values
    between those elsewhere too, however much of it is saturated.
    """
    top = max((part.max(initial=0) for part in parts), default=0)
    opaque = sum(np.count_nonzero(part == top) for part in parts)
    shown = sum(map(np.count_nonzero, parts))
    if not shown or (top <= 1 and parts[0].dtype.kind != "f") or 2 * opaque < shown:
        return False
    if 100 * (shown - opaque) <= shown:
        return True
    from scipy.ndimage import maximum_filter

    clear, rim, soft_rim = sum(part.size for part in parts) - shown, 0, 0
    for part in parts:
        near = part[maximum_filter(part == 0, 2 * _REACH + 1, axes=(-2, -1))]
        rim += int(np.count_nonzero(near))
        soft_rim += int(np.count_nonzero((near != 0) & (near != top)))
    # Scattered zeros are near to everything, but are no area.
    return bool(soft_rim >= 0.9 * (shown - opaque) and rim <= 2 * clear)


def some_of_last_band(source: Windows) -> list[Array]:
    """Windows from all over the picture, in which it is not zero throughout."""
    plan, parts = source.plan(), list[Array]()
    with source.opened():
        for number in np.random.default_rng(0).permutation(len(plan)):
            if (last := source.read(plan[number]).values[..., -1]).any():
                parts.append(last.copy())
            if sum(part.size for part in parts) > _ENOUGH_SHOWN:
                break
    return parts
