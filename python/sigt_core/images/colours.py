"""The colours of labels, in files and in figures."""

from colorsys import hsv_to_rgb
from functools import lru_cache

import numpy as np

from sigt_core.kernels.arrays import Array

# Okabe and Ito's palette, and then Paul Tol's muted one: readers with colour blindness can tell
# these apart.
_COLOUR_BLIND_SAFE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#332288"),
    *("#999933", "#882255", "#44aa99", "#ddcc77", "#117733", "#aa4499", "#88ccee", "#cc6677"),
)
# Then, as Glasbey chooses them: each is the farthest in CIEDE2000 from those before it, and from
# black, white and dark grey.
_GLASBEY = (
    *("#22ff77", "#881100", "#775500", "#888888", "#ffbbaa", "#9988ff", "#006666", "#eeccff"),
    *("#6644ff", "#334400", "#666688", "#aaeedd", "#ff00ff", "#ee0022", "#886655", "#33aa00"),
    *("#bbbbaa", "#666655", "#bb9977", "#004466", "#99cc88", "#448899", "#553333", "#ff7766"),
    *("#bbbbcc", "#ff9955", "#aa7711", "#99dd00", "#bb9999", "#224433", "#778866", "#bb2244"),
    *("#667711", "#00eeff", "#00ddaa", "#775566", "#9988aa", "#aabbff", "#663300", "#ffaacc"),
    *("#4488ff", "#8800aa", "#ff0099", "#ffcc99", "#dd99ff", "#4455aa", "#88aaaa", "#aa4411"),
)
_LISTED = ("#000000", *_COLOUR_BLIND_SAFE, *_GLASBEY)
# Irrational steps in hue, saturation and value, which never come round to the same colour.
_STEPS = (0.618034, 0.754878, 0.569840)


def label_colour(label: int) -> bytes:
    """As RGB. Label 0 is black."""
    if label < len(_LISTED):
        return bytes.fromhex(_LISTED[label][1:])
    hue, saturation, value = (label * step % 1 for step in _STEPS)
    rgb = hsv_to_rgb(hue, 0.35 + 0.6 * saturation, 0.5 + 0.5 * value)
    return bytes(round(255 * channel) for channel in rgb)


@lru_cache(4)
def label_colours(k: int) -> Array:
    """Read-only RGB rows for the labels 0..K."""
    return np.frombuffer(b"".join(map(label_colour, range(k + 1))), np.uint8).reshape(-1, 3)
