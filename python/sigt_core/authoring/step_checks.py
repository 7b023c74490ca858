"""The conformance checks of steps."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from msgspec import structs

from sigt_core.authoring.other_kinds import Checks, require
from sigt_core.clustering.features import Features, Place
from sigt_core.clustering.steps import FittedStep, reach_of
from sigt_core.images.image import Image
from sigt_core.kernels.arrays import Array
from sigt_core.plugins.steps import Step, is_pixelwise
from sigt_core.support.errors import UnsuitedError, about

VOLUMES = "volumes"
_GRID = (56, 70)
_BANDS = (3, 1, 64)
_FURTHEST_REACH = 400
_ROUNDING, _LEAST_LEAK = 2e-5, 0.01


def _noise(grid: tuple[int, ...], bands: int) -> Image:
    """On a slope, so that no two windows have the same mean or range."""
    slope = np.indices(grid).sum(axis=0)[..., None] * 128 // sum(grid)
    pixels = (np.random.default_rng(0).integers(0, 128, (*grid, bands)) + slope).astype(np.uint8)
    return Image(pixels, "bands", 8) if bands > 1 else Image(pixels[..., 0], "grey", 8)


def _fitted(step: Step, grid: tuple[int, ...] = _GRID, spacing: tuple[float, ...] = ()) -> Features:
    """On the first kind of image that it does not decline."""
    refusals = []
    for bands in _BANDS:
        try:
            return Features(_noise(grid, bands), place=Place(spacing)).fit_steps([step], 0)
        except UnsuitedError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _output(features: Features) -> Array:
    tile = features.tile()
    return tile.values if tile.superpixels is None else tile.superpixels[..., None]


def _is_close(first: Array, second: Array, whole: Array, share: float) -> bool:
    """Within that share of each feature's size in `whole`."""
    sizes = np.abs(whole).reshape(-1, whole.shape[-1]).max(axis=0)
    return first.shape == second.shape and bool((np.abs(first - second) <= share * sizes).all())


def _shape(step: Step) -> None:
    _output(_fitted(step))


def _repeats(step: Step) -> None:
    first, second = (_output(_fitted(step)) for _ in range(2))
    require(np.array_equal(first, second), "one image gave two results; take a `seed` option")


def _model_repeats(step: Step) -> None:
    features = _fitted(step)
    fitted, parameters = features.steps[0]
    saved = FittedStep(structs.replace(fitted), parameters)
    is_same = np.array_equal(_output(features), _output(Features(features.image).after([saved])))
    require(is_same, "a fresh copy gives other values; return all that it learns from its fit")


def _no_seams(step: Step) -> None:
    for spacing in ((1.0, 1.0), (2.5, 1.0)):
        reach = reach_of([step], spacing)
        if reach is None or reach > _FURTHEST_REACH:
            raise UnsuitedError("it takes whole images" if reach is None else "it looks too far")
        grid = 2 * reach + _GRID[0], 2 * reach + _GRID[1]
        features = _fitted(step, grid, spacing)
        image, whole = features.image, _output(features)
        for top, left in ((0, 0), (17, 23), (32, 35)):
            window = slice(top, top + 2 * reach + 20), slice(left, left + 2 * reach + 30)
            part = replace(image, pixels=image.pixels[window].copy())
            made = _output(
                Features(part, place=Place(spacing, (top, left), grid)).after(features.steps)
            )
            core = slice(reach, reach + 20), slice(reach, reach + 30)
            cause = f"it looks further than its reach of {reach}, or ignores the tile's origin"
            if is_pixelwise(step):
                cause = "a pixel's result depends on the others; learn from those in `fit`"
            is_same = _is_close(made[core], whole[window][core], whole, _ROUNDING)
            require(is_same, f"a window differs from the whole image: {cause}")


def _masked(step: Step) -> None:
    """In an image of one colour, a hole that is left out changes nothing."""
    features = _fitted(step)
    if features.superpixels is not None:
        return
    flat = replace(features.image, pixels=np.full_like(features.image.pixels, 200))
    valid = np.ones(_GRID, bool)
    valid[20:33, 25:41] = False
    full, holed = (
        _output(Features(image).after(features.steps))
        for image in (flat, replace(flat, valid=valid))
    )
    sizes = np.concatenate([_output(features), full])
    is_same = _is_close(full[valid], holed[valid], sizes, _LEAST_LEAK)
    require(is_same, "masked pixels, which hold 0, change their neighbours; weigh by `tile.valid`")


def _degenerate(step: Step) -> None:
    image = _fitted(step).image
    lone = np.zeros(_GRID, bool)
    lone[3, 4] = True
    images = {
        "a constant image": replace(image, pixels=np.full_like(image.pixels, 7)),
        "a single row": replace(image, pixels=image.pixels[:1]),
        "one pixel with data": replace(image, valid=lone),
    }
    for name, odd in images.items():
        with about(name), suppress(UnsuitedError):
            _output(Features(odd).fit_steps([step], 0))


def _volume(step: Step) -> None:
    _output(_fitted(step, (9, 20, 24), (3.0, 1.0, 1.0)))


STEP_CHECKS: Checks = {
    "output shape": _shape,
    "same image, same result": _repeats,
    "saved model gives what the fit did": _model_repeats,
    "windows leave no seams": _no_seams,
    "masked pixels left out": _masked,
    "degenerate images handled": _degenerate,
    VOLUMES: _volume,
}
