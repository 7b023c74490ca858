"""The space in which distances are measured: the image's own, or one that is made from it."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self

import msgspec
import numpy as np

from sigt_core import kernels
from sigt_core.images.image import Image
from sigt_core.kernels.arrays import Floats
from sigt_core.support.errors import DataError, one_of
from sigt_core.support.limits import MAX_BANDS, whole_number

# Linear sRGB to XYZ (IEC 61966-2-1), with each row divided by the D65 white.
_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
) / np.array([[0.95047], [1.0], [1.08883]])
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])


SPACES = ("rgb", "lab", "angle")


class SpaceChoice(NamedTuple):
    """What the user asks for. An image then supplies the means and the axes."""

    colour: Any = "rgb"
    standardize: bool = False
    pca: int | None = None


PLAIN = SpaceChoice()


def space_choice(space: Any = None, standardize: Any = None, pca: Any = None) -> SpaceChoice:
    colour = "rgb" if space is None else one_of("space", space, SPACES)
    components = None if pca is None else whole_number("pca", pca, 1, MAX_BANDS)
    return SpaceChoice(colour, bool(standardize), components)


class Space(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Values go into `colour`, are standardised, and are then projected onto `axes`."""

    colour: Literal["rgb", "lab", "angle"] = "rgb"
    mean: tuple[float, ...] = ()
    sd: tuple[float, ...] = ()
    origin: tuple[float, ...] = ()
    axes: tuple[tuple[float, ...], ...] = ()
    """The principal axes, by falling variance."""
    explained: float | None = None
    """The share of the variance that lies along them."""

    def __str__(self) -> str:
        steps = [{"lab": "in CIELAB", "angle": "by spectral angle"}.get(self.colour)]
        steps.append("standardised" if self.mean else None)
        if self.axes:
            share = "" if self.explained is None else f" ({self.explained:.1%} of the variance)"
            steps.append(f"on {len(self.axes)} principal component(s){share}")
        return ", ".join(filter(None, steps))

    @property
    def is_plain(self) -> bool:
        return self.colour == "rgb" and not self.mean and not self.axes

    def standardized(self, points: kernels.Points) -> Self:
        """This space, scaled so that `points`, which lie in it, have mean 0 and SD 1."""
        mean = _average(points, lambda weights, values: weights @ values)
        sd = np.sqrt(_average(points, lambda weights, values: weights @ np.square(values - mean)))
        # A constant band says nothing, and must not have its rounding noise blown up.
        sd[points.bounds[0] == points.bounds[1]] = 1
        return msgspec.structs.replace(self, mean=tuple(mean.tolist()), sd=tuple(sd.tolist()))

    def projected(self, points: kernels.Points, count: int) -> Self:
        """This space, cut down to the `count` directions in which `points` vary the most."""
        if count > points.bands:
            raise DataError(
                f"--pca asks for {count} components of {points.bands} band(s); lower it"
            )
        mean = _average(points, lambda weights, values: weights @ values)

        def products(weights: Floats, values: Floats) -> Floats:
            centred = (values - mean) * np.sqrt(weights)[:, None]
            return centred.T @ centred

        variances, vectors = np.linalg.eigh(_average(points, products))
        axes, total = vectors.T[::-1][:count], variances.sum()
        # An axis has no sign of its own, so its largest part is made positive.
        axes = axes * np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])[:, None]
        return msgspec.structs.replace(
            self,
            origin=tuple(mean.tolist()),
            axes=tuple(map(tuple, axes.tolist())),
            explained=min(float(variances[-count:].sum() / total), 1) if total > 0 else 1,
        )

    def convert(self, points: kernels.Points, image: Image) -> kernels.Points:
        if self.is_plain:
            return points
        if self.colour == "angle" and points.bands < 2:
            raise DataError("one band has no spectral angle; leave the space out")
        white = _white(points, image) if self.colour == "lab" else None
        # Single precision is finer than any image of these depths, and half the memory.
        is_wide = image.pixels.itemsize > 4 or len(points) < 2**20
        axes = np.array(self.axes).T
        shape = len(points), len(self.axes) or points.bands
        rows = np.empty(shape, np.float64 if is_wide else np.float32)
        for block in points.blocks():
            values = points.take(block) if white is None else to_lab(points.take(block) / white)
            values = _directions(values) if self.colour == "angle" else values
            values = (values - self.mean) / self.sd if self.mean else values
            rows[block] = (values - self.origin) @ axes if self.axes else values
        return points.with_values(rows)

    def restored(self, centers: Floats) -> Floats:
        """Centres as they were before they were standardised and projected."""
        centers = centers @ np.array(self.axes) + self.origin if self.axes else centers
        return centers * self.sd + self.mean if self.mean else centers


def _average(points: kernels.Points, total: Callable[[Floats, Floats], Floats]) -> Floats:
    weights = points.weights
    sums = (total(weights[block], points.take(block)) for block in points.blocks())
    return np.asarray(sum(sums) / weights.sum())


def _directions(values: Floats) -> Floats:
    """Of length 1, so that distance rises with the angle. Black has none, and stays at zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", values, values))
    return values / np.where(lengths > 0, lengths, 1)[:, None]


def _white(points: kernels.Points, image: Image) -> float:
    if points.bands != 3:
        raise DataError(f"CIELAB needs red, green and blue, but there are {points.bands} band(s)")
    if image.colours:
        raise DataError(f"its bands are {image.colours}, not RGB; leave the space out")
    low, high = points.bounds[0].min(), points.bounds[1].max()
    white = 2**image.bits - 1 if image.bits else 1 if image.pixels.dtype.kind == "f" else 255
    if low < 0 or high > white:
        raise DataError(
            f"CIELAB needs values from 0 to {white}, but they run from {low:g} to {high:g}; "
            "scale them, or give 8- or 16-bit integers"
        )
    return white


def to_lab(rgb: Floats) -> Floats:
    """From sRGB in 0..1, under the D65 white."""
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = linear @ _TO_XYZ.T
    curved = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz / (3 * (6 / 29) ** 2) + 4 / 29)
    return np.asarray(curved @ _TO_LAB.T - (16, 0, 0))
