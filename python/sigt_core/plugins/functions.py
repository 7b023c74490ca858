"""Plain functions `(image, k, seed) -> labels` as clusterers, and `(image)` as steps."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigt_core.images.image import Image
from sigt_core.kernels.arrays import Array
from sigt_core.plugins.api import Fit, SpatialClusterer
from sigt_core.plugins.steps import Step
from sigt_core.plugins.tile import Tile
from sigt_core.support.errors import PluginError


def check_arguments(
    function: Callable[..., Any], names: Sequence[str], options: Mapping[str, Any]
) -> None:
    try:
        inspect.signature(function).bind(*names, **options)
    except TypeError as error:
        raise PluginError(f"the function must take ({', '.join(names)}): {error}") from error


class Function(SpatialClusterer):
    chooses_k = True

    function: Callable[..., Any]
    options: dict[str, Any]
    """Passed on as keyword arguments."""

    def __post_init__(self) -> None:
        mask = {"mask": None} if self.takes_mask() else {}
        check_arguments(self.function, ("image", "k", "seed"), mask | self.options)

    def takes_mask(self) -> bool:
        return "mask" in inspect.signature(self.function).parameters

    def fit_image(self, image: Image, k: int, seed: int) -> Fit | ArrayLike:
        answer: Fit | ArrayLike = _call(self.function, image, (image.pixels, k, seed), self.options)
        return answer


class FunctionStep(Step):
    function: Callable[..., Any]
    options: dict[str, Any]
    """Passed on as keyword arguments."""

    def __post_init__(self) -> None:
        given = {name: None for name in self.arguments()[1:] if name in ("mask", "seed")}
        check_arguments(self.function, ("image",), given | self.options)

    def arguments(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)

    def transform_tile(self, tile: Tile, parameters: Mapping[str, Array]) -> ArrayLike:
        values = (tile.stored[..., 0] if tile.stored.shape[-1] == 1 else tile.stored).copy()
        if tile.valid is not None:
            # It may know nothing of masks, and black would draw an edge round each.
            values[~tile.valid] = values[tile.valid].mean(axis=0, dtype=np.float64)
        answer = _call(self.function, tile.image, (values,), self.options)
        # A copy, as it may use its array again.
        return np.array(answer) if hasattr(answer, "__array__") else answer

    def describe(self, parameters: Mapping[str, Array]) -> str:
        function = getattr(self.function, "func", self.function)
        return f"after {getattr(function, 'name', getattr(function, '__name__', 'a function'))}"


def _call(
    function: Callable[..., Any],
    image: Image,
    arguments: Sequence[object],
    options: Mapping[str, Any],
) -> Any:
    wanted = inspect.signature(function).parameters.get("mask")
    gets_mask = wanted and (image.valid is not None or wanted.default is wanted.empty)
    mask = {"mask": image.mask()} if gets_mask else {}
    # A function that changes the working folder must not move the run's files with it.
    with chdir(os.curdir):
        return function(*arguments, **mask, **options)
