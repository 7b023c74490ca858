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


class Responses:
    """What a `FilterBank` made of an image, from which the features of any pixels can be taken.

    Parameters
    ----------
    plain : list of ndarray
        Blocks of the grid x features.
    energies : list of ndarray
        Further blocks, whose logarithms are the features.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> responses = kernels.FilterBank(1).apply(np.arange(12).reshape(3, 4, 1))
    >>> responses.features([5, 7], gains=2)[:, 0].tolist()
    [10.0, 14.0]
    """

    def __init__(self, plain: list[Floats32], energies: list[Floats32]) -> None:
        self._blocks = plain + energies
        self._floors = [None] * len(plain) + [_FLOOR] * len(energies)

    def features(
        self, pixels: ArrayLike | None = None, *, centers: ArrayLike = 0, gains: ArrayLike = 1
    ) -> Floats32:
        """Joins the responses into a row for each pixel.

        Parameters
        ----------
        pixels : array_like of int, optional
            Flat indices into the grid, in any shape; all pixels by default.
        centers, gains : float or array_like, optional
            Each feature becomes (feature - centre) x gain, at no cost.

        Returns
        -------
        ndarray of float32
            The grid, or the shape of `pixels`, x the features.
        """
        blocks = self._blocks
        if pixels is not None:
            indices = np.asarray(pixels, np.intp)
            blocks = [block.reshape(-1, block.shape[-1]).take(indices, axis=0) for block in blocks]
        count = sum(block.shape[-1] for block in blocks)
        out = np.empty((*blocks[0].shape[:-1], count), np.float32)
        if out.size:
            centers, gains = (np.full(count, row, np.float32) for row in (centers, gains))
            _native.stack(list(zip(blocks, self._floors, strict=True)), centers, gains, out)
        return out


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
    >>> bank.apply(photo).features().shape, bank.scales[bank.kinds == "texture"].tolist()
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

    def apply(
        self,
        values: ArrayLike,
        *,
        spacing: Spacing = None,
        mask: Mask | None = None,
        origin: Sequence[int] | None = None,
    ) -> Responses:
        """Filters an image, or a window with a margin of `reach`.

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

        Returns
        -------
        Responses
            Its `features` are for all pixels, or for some.
        """
        samples = grid_of_bands(values)
        grid = samples.shape[:-1]
        if (len(grid), samples.shape[-1]) != (self._axes, self._bands):
            raise DataError(
                f"these filters are for {self._axes} axes and then {self._bands} band(s), "
                f"not for {shape_text(samples.shape)}"
            )
        check_size(grid, len(self.scales))
        sides = _sides(grid, spacing)
        colours, shapes, textures = [native(samples, np.float32)], [], []
        padded = np.empty([side + 2 for side in grid], np.float32)
        energies, unwanted = np.empty((*grid, self._axes + 1), np.float32), np.empty(0, np.float32)
        for sigma in _COLOUR_SIGMAS[1:]:
            sigmas, has_texture = sigma / sides, sigma in _TEXTURE_SIGMAS
            colours.append(smooth_axes(samples, sigmas.clip(_LEAST_SIGMA), mask, origin))
            if sigma in _SHAPE_SIGMAS:
                shapes.append(np.empty_like(energies))
                plan = (grid, sigmas.tolist(), 1 / self._sd)
                _native.derivatives(
                    colours[-1], plan, padded, shapes[-1], energies if has_texture else unwanted
                )
            if has_texture:
                textures.append(smooth_axes(energies, _POOLING * sigmas, mask, origin))
        return Responses(colours + shapes, textures)
