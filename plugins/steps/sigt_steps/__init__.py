"""The standard steps, which change the pixels' values before they are clustered."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike, NDArray

import sigt_core as sigt
from sigt_core import kernels

Floats = NDArray[np.float64]
Parameters = Mapping[str, NDArray[Any]]

# Linear sRGB to XYZ (IEC 61966-2-1), with each row divided by the D65 white.
_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
) / np.array([[0.95047], [1.0], [1.08883]])
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])
_HAIR = 1e-5
_USUAL_SHARE = 0.99


class _Standard(sigt.Step):
    is_thread_safe = is_reproducible = runs_in_process = True


class Lab(_Standard):
    """From sRGB to CIELAB under the D65 white. Floats must lie in 0..1.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> red = np.full((4, 4, 3), (255, 0, 0), np.uint8)
    >>> sigt.segment(red, 1, space="lab").centers.round().tolist()
    [[53.0, 80.0, 67.0]]
    """

    name = "lab"
    ignores_scale = True

    def transform(self, values: Floats, parameters: Parameters, image: sigt.Image) -> Floats:
        if (bands := values.shape[1]) != 3:
            raise sigt.DataError(f"CIELAB needs red, green and blue, but there are {bands} band(s)")
        if image.colours:
            raise sigt.DataError(f"its bands are {image.colours}, not RGB; leave the step out")
        white = 1 if image.pixels.dtype.kind == "f" else 255
        if image.bits:
            white = 2**image.bits - 1
        low, high = values.min(), values.max()
        # An earlier step's rounding may pass the range by a hair.
        if low < -_HAIR * white or high > (1 + _HAIR) * white:
            raise sigt.DataError(
                f"CIELAB needs values from 0 to {white}, but some run from {low:g} to {high:g}; "
                "scale them, or give 8- or 16-bit integers"
            )
        levels = values.astype(np.intp)
        if white < values.size and np.array_equal(levels, values):
            linear = _linear(np.arange(white + 1) / white).take(levels)
        else:
            linear = _linear(values / white)
        xyz = linear @ _TO_XYZ.T
        curved = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz / (3 * (6 / 29) ** 2) + 4 / 29)
        return np.asarray(curved @ _TO_LAB.T - (16, 0, 0))

    def describe(self, parameters: Parameters) -> str:
        return "in CIELAB"


def _linear(rgb: Floats) -> Floats:
    return np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)


class Angle(_Standard):
    """Scales each spectrum to length 1, so that distance rises with the angle. Black stays zero.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> spectra = np.array([[3, 4], [30, 40]])
    >>> sigt.segment(spectra, 1, space="angle", channel_axis=-1).centers.tolist()
    [[0.6, 0.8]]
    """

    name = "angle"
    ignores_scale = True

    def transform(self, values: Floats, parameters: Parameters, image: sigt.Image) -> Floats:
        if values.shape[1] < 2:
            raise sigt.DataError("one band has no spectral angle; leave the step out")
        lengths = np.sqrt(np.einsum("ij,ij->i", values, values))
        return values / np.where(lengths > 0, lengths, 1)[:, None]

    def describe(self, parameters: Parameters) -> str:
        return "by spectral angle"


class Standardize(_Standard):
    """Scales each band to mean 0 and SD 1.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> sigt.segment([[10, 30]], 2, standardize=True).centers.tolist()
    [[-1.0], [1.0]]
    """

    name = "standardize"

    def fit(self, points: kernels.Points) -> Mapping[str, ArrayLike]:
        mean = _average(points, lambda weights, values: weights @ values)
        sd = np.sqrt(_average(points, lambda weights, values: weights @ np.square(values - mean)))
        # A constant band says nothing, and must not have its rounding noise blown up.
        sd[points.bounds[0] == points.bounds[1]] = 1
        return {"mean": mean, "sd": sd}

    def transform(self, values: Floats, parameters: Parameters, image: sigt.Image) -> Floats:
        return np.asarray((values - parameters["mean"]) / parameters["sd"])

    def describe(self, parameters: Parameters) -> str:
        return "standardised"


class PrincipalComponents(_Standard):
    """Keeps the directions in which the pixels vary the most.

    Parameters
    ----------
    components : int or None
        How many to keep; by default, the fewest that hold 99% of the variance.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> line = np.array([[0, 0], [6, 8]])
    >>> sigt.segment(line, 2, pca=1, channel_axis=-1).centers.round(6).tolist()
    [[-5.0], [5.0]]
    """

    name = "pca"
    first_option = "components"

    components: Annotated[int, Meta(ge=1)] | None = None

    def fit(self, points: kernels.Points) -> Mapping[str, ArrayLike]:
        count = self.components
        if count and count > points.bands:
            raise sigt.DataError(f"it asks for {count} components of {points.bands} band(s)")
        mean = _average(points, lambda weights, values: weights @ values)

        def products(weights: Floats, values: Floats) -> Floats:
            centred = (values - mean) * np.sqrt(weights)[:, None]
            return centred.T @ centred

        variances, axes = kernels.principal_axes(_average(points, products))
        total = variances.sum()
        count = count or 1 + int((variances[:-1].cumsum() < _USUAL_SHARE * total).sum())
        explained = min(variances[:count].sum() / total, 1) if total > 0 else 1
        return {"origin": mean, "axes": axes[:count], "explained": explained}

    def transform(self, values: Floats, parameters: Parameters, image: sigt.Image) -> Floats:
        return np.asarray((values - parameters["origin"]) @ parameters["axes"].T)

    def describe(self, parameters: Parameters) -> str:
        share = f"{parameters['explained']:.1%} of the variance"
        return f"on {len(parameters['axes'])} principal component(s) ({share})"


def _average(points: kernels.Points, total: Callable[[Floats, Floats], Floats]) -> Floats:
    """`total` sums something over a block, given its weights and its values."""
    weights = points.weights
    sums = (total(weights[block], points.take(block)) for block in points.blocks())
    return np.asarray(sum(sums) / weights.sum())


@sigt.hookimpl
def sigt_steps() -> list[type[sigt.Step]]:
    return [Lab, Angle, Standardize, PrincipalComponents]
