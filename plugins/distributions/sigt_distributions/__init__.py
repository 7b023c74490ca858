"""The standard distributions, each on the levels x = 0..width-1."""

from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

import sigt_core as sigt

Weights = NDArray[np.float64]
Probability = Annotated[float, Meta(gt=0, lt=1)]
Positive = Annotated[float, Meta(gt=0)]


def from_ratios(above: Weights, below: Weights) -> Weights:
    """Weights with `w[x + 1] / w[x] = above[x] / below[x]`, a ratio that never rises.

    Going outward from the mode cannot overflow, and products round alike on every platform.
    """
    mode = np.count_nonzero(above > below)
    rising = np.cumprod((below[:mode] / above[:mode])[::-1])[::-1]
    return np.concatenate([rising, [1.0], np.cumprod(above[mode:] / below[mode:])])


class Uniform(sigt.Distribution):
    """Every level alike.

    Examples
    --------
    >>> from sigt_distributions import Uniform
    >>> Uniform().weights(3).tolist()
    [1.0, 1.0, 1.0]
    """

    name = "uniform"

    def weights(self, width: int) -> Weights:
        return np.ones(width)


class Binomial(sigt.Distribution):
    """Binomial with n = width - 1.

    Parameters
    ----------
    p : float
        The chance of a success.

    Examples
    --------
    >>> from sigt_distributions import Binomial
    >>> Binomial().weights(3).tolist()
    [0.5, 1.0, 0.5]
    """

    name = "binomial"

    p: Probability = 0.5

    def weights(self, width: int) -> Weights:
        x = np.arange(1.0, width)
        return from_ratios((width - x) * self.p, x * (1 - self.p))


class Poisson(sigt.Distribution):
    """Poisson; the mean defaults to (width - 1) / 2.

    Parameters
    ----------
    mean : float or None
        In levels from the cluster's first.

    Examples
    --------
    >>> from sigt_distributions import Poisson
    >>> Poisson(mean=2).weights(3).tolist()
    [0.5, 1.0, 1.0]
    """

    name = "poisson"

    mean: Positive | None = None

    def weights(self, width: int) -> Weights:
        return from_ratios(np.full(width - 1, self.mean or (width - 1) / 2), np.arange(1.0, width))


class Geometric(sigt.Distribution):
    """Geometric; p defaults to min(0.5, 5 / width).

    Parameters
    ----------
    p : float or None
        The share by which each level has fewer pixels than the one before.

    Examples
    --------
    >>> from sigt_distributions import Geometric
    >>> Geometric().weights(3).tolist()
    [1.0, 0.5, 0.25]
    """

    name = "geometric"

    p: Probability | None = None

    def weights(self, width: int) -> Weights:
        p = self.p or min(0.5, 5 / width)
        return from_ratios(np.full(width - 1, 1 - p), np.ones(width - 1))


class Normal(sigt.Distribution):
    """Normal; the mean defaults to the middle level, and sd to width / 6.

    Parameters
    ----------
    mean, sd : float or None
        In levels; the mean counts from the cluster's first.

    Examples
    --------
    >>> from sigt_distributions import Normal
    >>> Normal(sd=1).weights(3).round(2).tolist()
    [0.61, 1.0, 0.61]
    """

    name = "normal"

    mean: float | None = None
    sd: Positive | None = None

    def weights(self, width: int) -> Weights:
        mean = (width - 1) / 2 if self.mean is None else self.mean
        squares = np.square((np.arange(width) - mean) / (self.sd or width / 6))
        return np.asarray(np.exp((squares.min() - squares) / 2))


class Histogram(sigt.Distribution, rename={"level_weights": "weights"}):
    """Explicit weights, one for each level.

    Parameters
    ----------
    weights : list of float
        On any scale. The spec may then leave `width` out.

    Examples
    --------
    >>> from sigt_distributions import Histogram
    >>> Histogram([1, 4, 2]).own_width()
    3
    """

    name = "histogram"

    level_weights: list[Annotated[float, Meta(ge=0)]]

    def own_width(self) -> int:
        return len(self.level_weights)

    def weights(self, width: int) -> Weights:
        if width != len(self.level_weights):
            raise sigt.SpecError(
                f"there are {len(self.level_weights)} weights, but width is {width}"
            )
        return np.array(self.level_weights)


@sigt.hookimpl
def sigt_distributions() -> list[type[sigt.Distribution]]:
    return [Uniform, Binomial, Poisson, Geometric, Normal, Histogram]
