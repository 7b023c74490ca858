"""How large a map's pixels are."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import NamedTuple

from sigt_core.images.frame import Frame, preferred_frame
from sigt_core.images.pixel_size import PixelSize
from sigt_core.support.errors import DataError, OptionError

SpacingLike = float | Iterable[float] | None
_RANGE = 1e-30, 1e30
_MOST_DISTORTION = 0.02


class Geometry(NamedTuple):
    shape: tuple[int, ...]
    spacing: tuple[float, ...]
    unit: str
    distortion: float = 0.0
    """The largest share by which a map's projection may make a distance wrong."""

    @property
    def flat(self) -> "Geometry":
        """A volume of one slice as the picture that it is."""
        if len(self.shape) <= 2 or 1 not in self.shape:
            return self
        axis = len(self.shape) - 1 - self.shape[::-1].index(1)
        shape, spacing = self.shape, self.spacing
        shape, spacing = shape[:axis] + shape[axis + 1 :], spacing[:axis] + spacing[axis + 1 :]
        return self._replace(shape=shape, spacing=spacing).flat

    @property
    def diagonal(self) -> float:
        """From corner to corner, and so longer than any distance between two pixels."""
        shape, spacing, *_ = self.flat
        return math.hypot(*(n * side for n, side in zip(shape, spacing, strict=True)))

    @property
    def slice_axis(self) -> int:
        """Of a volume: its only slice's axis, or else that of the thickest voxels, or else the
        shortest, or else the first.
        """
        sides, shape = [float(f"{side:.4g}") for side in self.spacing], self.shape
        return min(range(len(sides)), key=lambda axis: (shape[axis] > 1, -sides[axis], shape[axis]))

    def check_even(self) -> None:
        """Refuses a map on which no one spacing gives the distances on the ground."""
        if self.distortion > _MOST_DISTORTION:
            sides = ",".join(f"{side:.5g}" for side in self.spacing)
            raise DataError(
                "the map's pixels vary in size or shape on the ground by over "
                f"{_MOST_DISTORTION:.0%}, so distances would be wrong; reproject both maps, as to "
                f"UTM, or add --spacing {sides} for the size at its middle"
            )


def as_spacing(given: SpacingLike) -> tuple[float, ...] | None:
    if given is None:
        return None
    sides = list(given) if isinstance(given, Iterable) else [given]
    if not sides or not all(isinstance(s, Real) and _RANGE[0] < s < _RANGE[1] for s in sides):
        raise OptionError(f"the spacing must be a positive number for each axis, not {given!r}")
    return tuple(map(float, sides))


def geometry_of(
    shape: tuple[int, ...], given: tuple[float, ...] | None, frames: Iterable[Frame | None]
) -> Geometry:
    """What the user says wins, and then the first file that says anything."""
    frame = preferred_frame(*frames)
    if given is None:
        sides, unit, distortion = PixelSize(frame, shape).lengths
        return Geometry(shape, sides or (1.0,) * len(shape), unit, distortion)
    if frame and len(shape) == 2 and len(given) == len(frame.file_axes) == 3:
        # The picture was stored as a volume, whose axes these are.
        given = tuple(given[axis] for axis in frame.file_axes[:2])
    if len(given) not in (1, len(shape)):
        raise OptionError(
            f"the spacing has {len(given)} numbers, but the maps have {len(shape)} axes; "
            "give one for each axis, or one for all"
        )
    return Geometry(shape, given * (len(shape) // len(given)), "the units of the spacing")
