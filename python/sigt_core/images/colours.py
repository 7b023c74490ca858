"""The colours of labels, in files and in figures."""

from colorsys import hsv_to_rgb
from functools import lru_cache

import numpy as np

from sigt_core.kernels.arrays import Array

# Okabe and Ito's palette, and then Paul Tol's muted one: readers with colour blindness can tell
# these apart.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#332288"),
    *("#999933", "#882255", "#44aa99", "#ddcc77", "#117733", "#aa4499", "#88ccee", "#cc6677"),
)
# Irrational steps in hue, saturation and value, which never come round to the same colour.
_STEPS = (0.618034, 0.754878, 0.569840)


@lru_cache(4)
def label_colours(k: int) -> Array:
    """RGB rows for the labels 0..K, of which 0 is black."""
    colours = [[0, 0, 0], *(list(bytes.fromhex(name[1:])) for name in COLOURS[:k])]
    for label in range(len(colours), k + 1):
        hue, saturation, value = (label * step % 1 for step in _STEPS)
        rgb = hsv_to_rgb(hue, 0.35 + 0.6 * saturation, 0.5 + 0.5 * value)
        colours.append([round(255 * each) for each in rgb])
    table = np.array(colours, np.uint8)
    table.flags.writeable = False
    return table
