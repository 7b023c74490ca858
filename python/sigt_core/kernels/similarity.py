"""The structural similarity of two pictures."""

import math

from numpy.typing import ArrayLike

from sigt_core import _native
from sigt_core.kernels.clustering import as_floats


def structural_similarity(first: ArrayLike, second: ArrayLike, dynamic_range: float) -> float:
    """Wang's SSIM of one band, with a Gaussian window of SD 1.5, on any number of axes.

    Parameters
    ----------
    first, second : array_like
        Two pictures of one shape.
    dynamic_range : float
        The range of the values, such as 255.

    Returns
    -------
    float
        The mean over the windows that lie inside and hold no NaN; without any, NaN.

    Examples
    --------
    >>> import numpy as np
    >>> from sigt_core import kernels
    >>> ramp = np.arange(256).reshape(16, 16)
    >>> round(kernels.structural_similarity(ramp, ramp // 64 * 64, 255), 2)
    0.75
    """
    total, windows = _native.similarity(as_floats(first), as_floats(second), dynamic_range)
    return total / windows if windows else math.nan
