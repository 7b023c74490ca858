"""What a file holds, before it is taken as an image or as a label map."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sigt_core.images.frame import Frame
from sigt_core.kernels.arrays import Array, Mask

# "bands": the last axis holds bands. "grey": no axis does. "unknown": the file does not say.
Axes = Literal["bands", "grey", "unknown"]


@dataclass(eq=False)
class Raster:
    values: Array
    axes: Axes = "unknown"
    bits: int | None = None
    valid: Mask | None = None
    nodata: float | None = None
    palette: Array | None = None
    """The colour of each of `values`, which are then indices."""
    frame: Frame | None = None
    is_lossy: bool = False
    colours: str | None = None
    """The name of the colour model, if three bands are not RGB."""
    others: tuple[Array, ...] = ()
    """More maps of the same image, by other people."""

    def split_alpha(self) -> None:
        """Takes the last band as opacity: it is no data, but says where there is none."""
        self.valid = self.values[..., -1] != 0
        rest = self.values[..., :-1]
        self.values, self.axes = (rest[..., 0], "grey") if rest.shape[-1] == 1 else (rest, "bands")


def all_bands(flags: Mask) -> Mask:
    """`flags.all(axis=-1)`, which NumPy is slow at for a few bands."""
    if flags.shape[-1] > 8:
        return np.asarray(flags.all(axis=-1))
    every = flags[..., 0].copy()
    for band in range(1, flags.shape[-1]):
        every &= flags[..., band]
    return every


def both(first: Mask | None, second: Mask | None) -> Mask | None:
    """The pixels inside both masks; `None` is all of them."""
    if first is None or second is None:
        return second if first is None else first
    return first & second
