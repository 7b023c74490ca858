"""Describes each pixel by the colour, the shape and the texture around it, at several scales."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sigt_core import _native
from sigt_core.kernels.arrays import Floats, Mask, native
from sigt_core.kernels.neighbours import Spacing, _sides
from sigt_core.kernels.noise import Floats32
from sigt_core.kernels.smoothing import grid_of_bands, smooth_axes, smooth_reach
from sigt_core.support.errors import DataError
from sigt_core.support.limits import check_size, shape_text, whole_number

_COLOUR_SIGMAS, _SHAPE_SIGMAS, _TEXTURE_SIGMAS = (0, 1, 2, 4, 8, 16), (1, 2, 4, 8), (1, 2, 4)
# A texture's energy is averaged over this many times its sigma.
_POOLING = 4
# Energy below this share of the band's SD hardly counts, which keeps its logarithm finite.
_FLOOR = 0.01
# A Gaussian must reach the next slice however thick it is, or a masked one has no value there.
_LEAST_SIGMA = 0.2


class FilterBank:
    """Features of colour, shape and texture at several scales, for pictures and volumes.

    - "colour": each band, smoothed at sigma 0, 1, 2, 4, 8 and 16.
    - "shape": at sigma 1, 2, 4 and 8, sigma x the gradient's length, and sigma^2 x each eigenvalue
      of the Hessian, largest first.
    - "texture": at sigma 1, 2 and 4, log(0.01 + |e| smoothed at 4 sigma), where e is sigma x the
      derivative along each axis, and then sigma^2 / 2 x the Laplacian.

    They come in that order. Shape and texture are those of the first band, divided by `sd`.

    Parameters
    ----------
    bands : int
        The images' bands.
    axes : int, optional
        2 for pictures, and 3 for volumes.
    sd : float, optional
        The SD of the first band, over all images that are to be compared. Zero counts as 1.

    Attributes
    ----------
    kinds : ndarray of str
        Each feature's kind.
    scales : ndarray
        Each feature's sigma; for texture, the wider one.
    reach : int
        The margin in pixels that a window needs.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> photo = np.random.default_rng(0).integers(0, 256, (40, 60, 3))
    >>> bank = kernels.FilterBank(3, sd=photo[..., 0].std())
    >>> bank.features(photo).shape, bank.scales[bank.kinds == "texture"].tolist()
    ((40, 60, 39), [4.0, 4.0, 4.0, 8.0, 8.0, 8.0, 16.0, 16.0, 16.0])
    """

    reach = smooth_reach(_TEXTURE_SIGMAS[-1]) + 1 + smooth_reach(_POOLING * _TEXTURE_SIGMAS[-1])

    def __init__(self, bands: int, axes: int = 2, sd: float = 1) -> None:
        self._bands = whole_number("bands", bands, 1, 4096)
        self._axes = whole_number("axes", axes, 2, 3)
        if not 0 <= sd < math.inf:
            raise DataError(f"the SD must be finite and not negative, but is {sd}")
        self._sd = float(sd) or 1.0
        columns = [("colour", sigma) for sigma in _COLOUR_SIGMAS for _ in range(bands)]
        columns += [("shape", sigma) for sigma in _SHAPE_SIGMAS for _ in range(axes + 1)]
        columns += [("texture", _POOLING * s) for s in _TEXTURE_SIGMAS for _ in range(axes + 1)]
        self.kinds = np.array([kind for kind, _ in columns])
        self.scales: Floats = np.array([scale for _, scale in columns], np.float64)

    def features(
        self,
        values: ArrayLike,
        *,
        spacing: Spacing = None,
        mask: Mask | None = None,
        origin: Sequence[int] | None = None,
        centers: ArrayLike = 0,
        gains: ArrayLike = 1,
    ) -> Floats32:
        """Computes the features of an image, or of a window with a margin of `reach`.

        Parameters
        ----------
        values : array_like
            The grid, and then the bands.
        spacing : sequence of float, optional
            A pixel's side along each axis. Sigma counts the shortest.
        mask : ndarray of bool, optional
            Where there is data. Other pixels affect no feature, and their features mean nothing.
        origin : sequence of int, optional
            Where a window starts in a larger grid, so that it gets the same bits as the whole.
        centers, gains : float or array_like, optional
            Each feature becomes (feature - centre) x gain, at no cost.

        Returns
        -------
        ndarray of float32
            The grid x the features.
        """
        samples = grid_of_bands(values)
        grid, count = samples.shape[:-1], len(self.scales)
        if (len(grid), samples.shape[-1]) != (self._axes, self._bands):
            raise DataError(
                f"these filters are for {self._axes} axes and then {self._bands} band(s), "
                f"not for {shape_text(samples.shape)}"
            )
        check_size(grid, count)
        sides = _sides(grid, spacing)
        colours, shapes, textures = [native(samples, np.float32)], [], []
        for sigma in _COLOUR_SIGMAS[1:]:
            sigmas = np.maximum(sigma / sides, _LEAST_SIGMA)
            colours.append(smooth_axes(samples, sigmas, mask, origin))
            if sigma in _SHAPE_SIGMAS:
                shapes.append(np.empty((*grid, self._axes + 1), np.float32))
                energies = np.empty(shapes[-1].shape if sigma in _TEXTURE_SIGMAS else 0, np.float32)
                band = _padded(colours[-1][..., 0], self._sd)
                _native.derivatives(band, grid, (sigma / sides).tolist(), shapes[-1], energies)
                if energies.size:
                    textures.append(smooth_axes(energies, _POOLING * sigma / sides, mask, origin))
        blocks: list[tuple[Floats32, float | None]] = [(block, None) for block in colours + shapes]
        blocks += [(block, _FLOOR) for block in textures]
        out = np.empty((*grid, count), np.float32)
        _native.stack(blocks, *(np.full(count, row, np.float32) for row in (centers, gains)), out)
        return out


def _padded(band: Floats32, unit: float) -> Floats32:
    """The band in this unit, with its edges repeated once."""
    padded = np.empty([side + 2 for side in band.shape], np.float32)
    np.divide(band, unit, out=padded[(slice(1, -1),) * band.ndim])
    for axis in range(band.ndim):
        lines = padded.swapaxes(0, axis)
        lines[0], lines[-1] = lines[1], lines[-2]
    return padded
