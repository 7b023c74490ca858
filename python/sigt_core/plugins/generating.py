"""The classes that the parts of a spec derive from."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from sigt_core.plugins.api import Plugin


class Distribution(Plugin):
    """The base of a distribution: the shape of one cluster's histogram in a spec.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> class Ramp(sigt.Distribution):
    ...     name = "ramp"
    ...     def weights(self, width):
    ...         return np.arange(1, width + 1)
    >>> Ramp().weights(3).tolist()
    [1, 2, 3]
    """

    def weights(self, width: int) -> ArrayLike:
        """Gives the shape.

        Parameters
        ----------
        width : int
            The number of consecutive levels.

        Returns
        -------
        array_like
            A weight for each level, on any scale.
        """
        raise NotImplementedError(f"{type(self).__name__} must define weights(width)")

    def own_width(self) -> int | None:
        """The width to use when the spec gives none."""
        return None


class Layout(Plugin):
    """The base of a layout: where each cluster's pixels lie in a generated image.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> class Rows(sigt.Layout):
    ...     name = "rows"
    ...     def arrange(self, shape, counts, seed):
    ...         return np.repeat(np.arange(len(counts)) + 1, counts).reshape(shape)
    >>> Rows().arrange((2, 2), [1, 3], 0).tolist()
    [[1, 2], [2, 2]]
    """

    def arrange(self, shape: tuple[int, ...], counts: Sequence[int], seed: int) -> ArrayLike:
        """Places the clusters.

        Parameters
        ----------
        shape : tuple of int
            Of a picture or a volume.
        counts : sequence of int
            Each cluster's pixels.
        seed : int
            The source of all randomness.

        Returns
        -------
        array_like
            A map of labels 1..K in which label k has exactly `counts[k - 1]` pixels.
        """
        raise NotImplementedError(f"{type(self).__name__} must define arrange(shape, counts, seed)")
