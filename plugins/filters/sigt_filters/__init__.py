"""Steps that look at a pixel's neighbours, or at its place."""

import sigt_core as sigt
from sigt_filters.filters import Filters
from sigt_filters.mnf import MinimumNoiseFraction
from sigt_filters.position import Position
from sigt_filters.smooth import Smooth

__all__ = ["Filters", "MinimumNoiseFraction", "Position", "Smooth"]


@sigt.hookimpl
def sigt_steps() -> list[type[sigt.Step]]:
    return [MinimumNoiseFraction, Smooth, Filters, Position]
