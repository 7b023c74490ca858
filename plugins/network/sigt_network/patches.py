"""Lays the network's patches over a picture, and covers them with overlapping views.

Both are fixed by the whole picture, so a window of it gets the same vectors as the whole would.
"""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Values = NDArray[np.float32]

VIEW = 518
"""The most that the network sees at once along an axis, in its pixels. DINOv2 learnt at this."""
_OVERLAP = 1 / 3
# In the network's pixels: about a patch.
_FADE = 14


class Axis(NamedTuple):
    """One axis of a window. Lengths are in the image's pixels."""

    origin: int
    length: int
    whole: int
    zoom: float
    """The network's pixels for each of the image's."""
    patch: int
    """In the network's pixels."""

    @property
    def patches(self) -> int:
        return max(1, round(self.whole * self.zoom / self.patch))

    @property
    def step(self) -> float:
        return self.whole / self.patches

    def edges(self, view: range) -> tuple[float, float]:
        """Where some patches start and end in the window."""
        start, stop = (n * self.whole / self.patches - self.origin for n in (view.start, view.stop))
        return start, stop

    def views(self) -> list[range]:
        """The patches of each view that lies wholly in the window."""
        size = min(VIEW // self.patch, self.patches)
        count = 1 + math.ceil((self.patches - size) / (size * (1 - _OVERLAP)))
        starts = np.linspace(0, self.patches - size, count).round().astype(int).tolist()
        views = [range(start, start + size) for start in starts]
        return [v for v in views if self.edges(v)[0] >= 0 and self.edges(v)[1] <= self.length]

    def covered(self) -> range:
        views = self.views()
        return range(views[0].start, views[-1].stop)


def blended(
    picture: Values, axes: tuple[Axis, Axis], tokens_of: Callable[[Values], Values]
) -> Values:
    """A vector for each covered patch. A view counts for less towards its edges, to hide them."""
    planes = [Image.fromarray(np.ascontiguousarray(plane)) for plane in np.moveaxis(picture, -1, 0)]
    covered = [axis.covered() for axis in axes]
    total = np.empty(0, np.float32)
    weights = np.zeros((*map(len, covered), 1), np.float32)
    for rows, columns in product(*(axis.views() for axis in axes)):
        (top, bottom), (left, right) = axes[0].edges(rows), axes[1].edges(columns)
        size = len(columns) * axes[1].patch, len(rows) * axes[0].patch
        box = left, top, right, bottom
        resized = (plane.resize(size, Image.Resampling.BILINEAR, box) for plane in planes)
        tokens = tokens_of(np.dstack([np.asarray(plane, np.float32) for plane in resized]))
        if not total.size:
            total = np.zeros((*weights.shape[:2], tokens.shape[2]), np.float32)
        weight = np.outer(_tent(len(rows)), _tent(len(columns)))[..., None]
        place = tuple(
            slice(part.start - whole.start, part.stop - whole.start)
            for part, whole in zip((rows, columns), covered, strict=True)
        )
        total[place] += weight * tokens
        weights[place] += weight
    return total / weights


def filled(view: Values) -> Values:
    """Its last band is the share with data. Beyond that the picture is mirrored, and fades to its
    mean colour. A sharp edge would make a class of the rim, and a whole mirror shows false objects.
    """
    share = view[..., -1]
    colours = np.asarray(view[..., :-1] / np.maximum(share, 1e-6)[..., None], np.float32)
    is_empty = share < 0.25
    if is_empty.all() or not is_empty.any():
        return colours
    # It is slow to import, and only a mask needs it.
    from scipy import ndimage

    distances, nearest = ndimage.distance_transform_edt(is_empty, return_indices=True)
    last = np.reshape(share.shape, (2, 1, 1)) - 1
    opposite = np.clip(2 * nearest - np.indices(share.shape), 0, last)
    mirrored, mean = colours[tuple(nearest)][tuple(opposite)], colours[~is_empty].mean(0, float)
    kept = np.exp(-np.square(distances / _FADE))[..., None]
    return np.asarray(kept * mirrored + (1 - kept) * mean, np.float32)


def _tent(size: int) -> NDArray[np.int64]:
    rising = np.arange(1, size + 1)
    return np.minimum(rising, rising[::-1])


def at_pixels(vectors: Values, axes: tuple[Axis, Axis]) -> Values:
    """From the covered patches to the window's pixels, linearly."""
    for number, axis in enumerate(axes):
        covered = axis.covered()
        centres = (axis.origin + np.arange(axis.length) + 0.5) / axis.step - 0.5 - covered.start
        places = np.clip(centres, 0, len(covered) - 1)
        share = np.expand_dims((places % 1).astype(np.float32), (1 - number, 2))
        low, high = (vectors.take(end(places).astype(int), number) for end in (np.floor, np.ceil))
        vectors = low + share * (high - low)
    return vectors


def shares(valid: NDArray[np.bool_], patches: tuple[int, ...]) -> NDArray[np.float64]:
    """How much of each patch of a whole picture has data."""
    mask = Image.fromarray(valid.astype(np.float32))
    return np.asarray(mask.resize(list(patches[::-1]), Image.Resampling.BOX), np.float64)
