"""The classes that scores derive from."""

import math
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from sigt_core.kernels.arrays import Mask
from sigt_core.plugins.api import Plugin


class Metric(Plugin):
    """The base of a score. Tables, tests and figures know it only by these attributes.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> class Wrong(sigt.Metric):
    ...     higher_is_better = False
    ...     def measure(self, found):
    ...         return np.count_nonzero(found.difference)
    >>> sigt.compare([[1, 1, 1, 2, 2, 2]], [[1, 1, 2, 2, 2, 2]])[Wrong]
    1.0
    """

    title: ClassVar[str] = ""
    """For running text; without one, the name."""
    higher_is_better: ClassVar[bool] = True
    """Which way it ranks."""
    bounds: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    """Its range. A failed trial takes the worse end."""
    unit: ClassVar[str] = ""
    """For headings, such as "%"."""
    digits: ClassVar[int] = 4
    """The decimals that tables show."""
    needs_reference: ClassVar[bool] = True
    """If false, it judges a fit by the image alone."""
    is_always_kept: ClassVar[bool] = False
    """A promise that it is quick and never fails. If its entry point is in the group
    `sigt.scores`, every trial then holds it, asked for or not.
    """
    needs_whole_maps: ClassVar[bool] = False
    """If so, it is refused where the reference is only some points."""
    is_distance: ClassVar[bool] = False
    """Whether it is a length in the image, so that a failed trial takes the image's diagonal."""
    rewards_splitting: ClassVar[bool] = False
    """Whether splitting clusters can only raise it, so that a trial with more than K has none.
    That is taken to hold of any score that needs no reference.
    """
    pools_references: ClassVar[bool] = False
    """Whether `measure` gets all references at once, in `found.each`, instead of one by one."""

    def measure(self, found: Any) -> float:
        """Scores one result.

        Parameters
        ----------
        found : Score or Segmentation
            The comparison with one reference or, without `needs_reference`, the fit.

        Returns
        -------
        float
            NaN means undefined.
        """
        raise NotImplementedError(f"{type(self).__name__} must define measure(found)")


class ClassMetric(Metric, kw_only=True):
    """The base of a score of each class. Define `per_class`.

    It gives the mean over all classes but the background, or the value of one `label`.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> class Size(sigt.ClassMetric):
    ...     def per_class(self, found):
    ...         return found.overlap.claimed
    >>> sigt.compare([[1, 1, 1, 2, 2, 2]], [[1, 1, 2, 2, 2, 2]])[Size(label=2)]
    4.0
    """

    label: int | None = None
    """The option that picks one class, as in `dice:label=2`."""

    def per_class(self, found: Any) -> ArrayLike:
        """Scores each class.

        Parameters
        ----------
        found : Score
            The comparison with one reference.

        Returns
        -------
        array_like
            A value for each of `found.classes`. Only the `chosen` ones are read.
        """
        raise NotImplementedError(f"{type(self).__name__} must define per_class(found)")

    def chosen(self, found: Any) -> Mask:
        """Says which classes count, so that `per_class` can spare itself the others.

        Parameters
        ----------
        found : Score
            The comparison with one reference.

        Returns
        -------
        ndarray of bool
            One for each of `found.classes`.
        """
        labels: list[int] = found.classes.tolist()
        if self.label is not None:
            return np.array([label == self.label for label in labels])
        return np.array([label not in found.background for label in labels])

    def measure(self, found: Any) -> float:
        """Averages `per_class` over the chosen classes for which it is defined.

        Parameters
        ----------
        found : Score
            The comparison with one reference.

        Returns
        -------
        float
            NaN if there is no such class.
        """
        return mean_of(class_values(self, found).values())


def class_values(metric: ClassMetric, score: Any) -> dict[int, float]:
    """By label, for the chosen classes for which the metric is defined."""
    values = np.asarray(metric.per_class(score), np.float64).tolist()
    rows = zip(score.classes.tolist(), values, metric.chosen(score).tolist(), strict=True)
    return {label: value for label, value, is_chosen in rows if is_chosen and not math.isnan(value)}


def mean_of(values: Iterable[float]) -> float:
    """The mean of the values that are not NaN, or NaN if there are none."""
    defined = [value for value in values if not math.isnan(value)]
    return math.fsum(defined) / len(defined) if defined else math.nan
