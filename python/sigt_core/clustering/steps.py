"""The steps that `--space`, `--standardize` and `--pca` name, and how points go through them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sigt_core.images.image import Image
from sigt_core.kernels import Points
from sigt_core.kernels.arrays import Array, Floats
from sigt_core.plugins.guard import guarded
from sigt_core.plugins.resolve import StepLike, as_step, label_of
from sigt_core.plugins.steps import Step
from sigt_core.support.defaults import PCA, STANDARDIZE
from sigt_core.support.errors import ClustererError, DataError
from sigt_core.support.limits import MAX_BANDS, whole_number

PLAIN_SPACE = "rgb"
"""What `--space` calls the values as they are."""


class StepOptions(NamedTuple):
    """As the user gave them. Run folders hold a hash of their text."""

    space: StepLike = PLAIN_SPACE
    standardize: bool = False
    pca: int | None = None

    def steps(self) -> list[Step]:
        steps = [] if self.space == PLAIN_SPACE else [as_step(self.space)]
        if self.standardize:
            steps.append(as_step(STANDARDIZE))
        if self.pca:
            steps.append(as_step(PCA, {"components": self.pca}))
        return steps


NO_STEPS = StepOptions()


def step_options(
    space: StepLike | None = None, standardize: object = None, pca: object = None
) -> StepOptions:
    if isinstance(space, str) and ":" not in space:
        space = space.strip().lower()
    components = None if pca is None else whole_number("pca", pca, 1, MAX_BANDS)
    return StepOptions(PLAIN_SPACE if space is None else space, bool(standardize), components)


class FittedStep(NamedTuple):
    step: Step
    parameters: dict[str, Array]


def fitted_step(step: Step, points: Points) -> FittedStep:
    with guarded():
        learnt = step.fit(points)
        return FittedStep(step, {name: np.array(v, np.float64) for name, v in learnt.items()})


def describe_steps(steps: Sequence[FittedStep]) -> str:
    with guarded():
        return ", ".join(step.describe(parameters) for step, parameters in steps)


def transformed(points: Points, steps: Sequence[FittedStep], image: Image) -> Points:
    """A block goes through all the steps at once, so that none but the last needs an array."""
    # Single precision is finer than any image of these depths, and half the memory.
    dtype = np.float64 if image.pixels.itemsize > 4 or len(points) < 2**20 else np.float32
    rows = np.empty(0)
    with guarded():
        for block in points.blocks():
            values = points.take(block)
            for step in steps:
                values = _transformed_block(values, step, image)
            if block.start == 0:
                rows = np.empty((len(points), values.shape[1]), dtype)
            rows[block] = values
    changed = points.with_values(rows)
    try:
        _ = changed.bounds
    except DataError:
        names = ", ".join(label_of(step) for step, _ in steps)
        raise ClustererError(f"{names} gave values that are not finite, or too large") from None
    return changed


def _transformed_block(values: Floats, fitted: FittedStep, image: Image) -> Floats:
    changed = np.asarray(fitted.step.transform(values, fitted.parameters, image), np.float64)
    if changed.shape[:1] != values.shape[:1] or changed.ndim > 2 or not changed.size:
        raise ClustererError(f"the step {label_of(fitted.step)} must return a row for each pixel")
    return changed.reshape(len(values), -1)
