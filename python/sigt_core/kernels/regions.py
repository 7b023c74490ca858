"""Random fields and the regions cut from them, and blending with neighbours."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sigt_core import _native
from sigt_core.kernels.arrays import Array, Labels, Mask, as_samples, as_volume, label_type, native
from sigt_core.kernels.neighbours import radii_of
from sigt_core.kernels.noise import as_field, normal_noise
from sigt_core.support.errors import DataError


def voronoi_field(shape: tuple[int, ...], size: int, seed: int) -> Labels:
    """Cells about `size` pixels across, each with one random value.

    Parameters
    ----------
    shape : tuple of int
        Of a picture or a volume.
    size : int
        A cell's width in pixels.
    seed : int
        The same seed gives the same field.

    Returns
    -------
    ndarray of uint16
        Of that shape, for `cut_field`.

    Examples
    --------
    >>> from sigt_core import kernels
    >>> kernels.voronoi_field((32, 48), 8, seed=0).shape
    (32, 48)
    """
    field = np.empty(shape, np.uint16)
    if len(shape) == 3:
        _native.voronoi_volume(shape, size, seed, field)
    else:
        _native.voronoi_field(shape[1], size, seed, field)
    return field


def smooth_field(shape: tuple[int, ...], size: int, seed: int) -> Labels:
    """Smooth noise, with independent heights every `size` pixels.

    Parameters
    ----------
    shape : tuple of int
        Of a picture or a volume.
    size : int
        A hill's width in pixels.
    seed : int
        The same seed gives the same field.

    Returns
    -------
    ndarray of uint16
        Of that shape, for `cut_field`.

    Examples
    --------
    >>> from sigt_core import kernels
    >>> kernels.smooth_field((32, 48), 8, seed=0).shape
    (32, 48)
    """
    if len(shape) == 3:
        # The SD of the cubic spline that smooths a picture's heights.
        return as_field(normal_noise(shape, 1, size / math.sqrt(3), seed)).reshape(shape)
    field = np.empty(shape, np.uint16)
    _native.smooth_field(shape[1], size, seed, field)
    return field


def cut_field(field: Labels, counts: Sequence[int]) -> Array:
    """Cuts a field into regions of exact sizes.

    The `counts[0]` lowest pixels get label 1, the next `counts[1]` get 2, and so on. Equal pixels
    are taken row by row.

    Parameters
    ----------
    field : ndarray of uint16
        The heights.
    counts : sequence of int
        Each label's pixels. They sum to the field's size.

    Returns
    -------
    ndarray
        Labels 1..K, of the field's shape.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> kernels.cut_field(np.array([[50, 10, 30, 20]], np.uint16), [1, 3]).tolist()
    [[2, 1, 2, 2]]
    """
    labels = np.empty(field.shape, label_type(len(counts)))
    _native.cut_field(native(field), counts, labels)
    return labels


def blend_neighbours(
    image: ArrayLike, mask: Mask, radius: int | Sequence[int], pull: float
) -> Array:
    """Blends each pixel with its window: `(pixel + pull * the window's mean) / (1 + pull)`.

    Parameters
    ----------
    image : array_like
        With any bands last.
    mask : ndarray of bool
        Has the shape of the pixel grid. A window holds only pixels inside it.
    radius : int or sequence of int
        The window's reach in pixels, along all axes or along each.
    pull : float
        The window's weight.

    Returns
    -------
    ndarray
        Floats of the image's shape.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> kernels.blend_neighbours([[0.0, 6.0, 0.0]], np.ones((1, 3), bool), 1, 1).tolist()
    [[1.5, 4.0, 1.5]]
    """
    pixels = as_samples(np.asarray(image))
    if mask.ndim > 3 or pixels.shape[: mask.ndim] != mask.shape:
        raise DataError("the mask must have the image's shape, with three axes at most")
    out = np.empty(pixels.shape, np.float64 if pixels.itemsize == 8 else np.float32)
    rows = _native.Points(pixels.reshape(math.prod(mask.shape), -1), None)
    grid, radii = as_volume(mask.shape), (0, 0, *radii_of(mask.shape, radius))[-3:]
    rows.blend_neighbours(grid, None if mask.all() else native(mask), radii, pull, out)
    return out
