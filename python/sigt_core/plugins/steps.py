"""The base of a step, which changes the pixels' values before they are clustered."""

from collections.abc import Mapping
from typing import ClassVar

from numpy.typing import ArrayLike

from sigt_core.images.image import Image
from sigt_core.kernels.arrays import Array, Floats
from sigt_core.kernels.points import Points
from sigt_core.plugins.api import Plugin
from sigt_core.plugins.options import name_of


class Step(Plugin):
    """The base of a step, which turns each pixel's values into those that are clustered.

    Define `transform`, and `fit` too if it learns from the images. Annotated fields are the
    options. A model saves the step's name, its options and what it learnt.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> class Log(sigt.Step):
    ...     def fit(self, points):
    ...         return {"least": points.bounds[0]}
    ...     def transform(self, values, parameters, image):
    ...         return np.log1p(np.maximum(values - parameters["least"], 0))
    >>> sigt.segment([[0, 1, 400, 999]], 2, space=Log).labels.tolist()
    [[1, 1, 2, 2]]
    """

    ignores_scale: ClassVar[bool] = False
    """Whether it gives the same for values in 0..1 as in 0..255. If no step does, a model refuses
    an image on another scale.
    """

    def fit(self, points: Points) -> Mapping[str, ArrayLike]:
        """Learns from the images; by default, nothing.

        Parameters
        ----------
        points : Points
            The weighted points, as the steps before this one left them.

        Returns
        -------
        mapping
            Arrays of numbers by name, which `transform` gets as its `parameters`.
        """
        return {}

    def transform(self, values: Floats, parameters: Mapping[str, Array], image: Image) -> ArrayLike:
        """Changes some pixels' values. It raises `DataError` for an image that it cannot do.

        Parameters
        ----------
        values : ndarray
            Pixels x bands, in float64. They come a few megabytes at a time, in any order.
        parameters : mapping
            What `fit` gave.
        image : Image
            Tells the type, the bit depth and the colour model of the image that they are from.

        Returns
        -------
        array_like
            A finite row for each pixel, with any number of columns.
        """
        signature = "transform(values, parameters, image)"
        raise NotImplementedError(f"{type(self).__name__} must define {signature}")

    def describe(self, parameters: Mapping[str, Array]) -> str:
        """Says in a few words what it did, to follow "Clustered".

        Parameters
        ----------
        parameters : mapping
            What `fit` gave.

        Returns
        -------
        str
            Such as "in CIELAB".
        """
        return f"after {name_of(self)}"
