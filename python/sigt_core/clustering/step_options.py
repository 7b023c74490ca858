"""The leading steps that `--space`, `--standardize` and `--pca` spell."""

from typing import NamedTuple

from sigt_core.plugins.pipeline import split_stages
from sigt_core.plugins.registry import comes_with_sigt
from sigt_core.plugins.resolve import StepLike, as_step
from sigt_core.plugins.steps import Step
from sigt_core.plugins.user_files import without_user_files
from sigt_core.support.defaults import PCA, STANDARDIZE
from sigt_core.support.errors import (
    OptionError,
)
from sigt_core.support.limits import MAX_BANDS, whole_number

PLAIN_SPACE = "rgb"
"""What `--space` calls the values as they are."""


class ListedSpace(str):
    """A `space` from a list of images. As data, it may run no file and start no download."""


class StepOptions(NamedTuple):
    """As the user gave them. Run folders hold a hash of their text."""

    space: StepLike = PLAIN_SPACE
    standardize: bool = False
    pca: int | None = None

    def steps(self) -> list[Step]:
        stages = [] if self.space == PLAIN_SPACE else split_stages(self.space)
        steps = list(map(_listed_step if isinstance(self.space, ListedSpace) else as_step, stages))
        if self.standardize:
            steps.append(as_step(STANDARDIZE))
        if self.pca:
            steps.append(as_step(PCA, {"components": self.pca}))
        return steps


NO_STEPS = StepOptions()


def _listed_step(text: str) -> Step:
    with without_user_files():
        step = as_step(text)
    if not comes_with_sigt(step):
        raise OptionError(f"a list may name only steps that come with SIGT; give {text} with -c")
    return step


def step_options(
    space: StepLike | None = None, standardize: object = None, pca: object = None
) -> StepOptions:
    if isinstance(space, str) and space.strip().isalnum():
        space = type(space)(space.strip().lower())
    components = None if pca is None else whole_number("pca", pca, 1, MAX_BANDS)
    return StepOptions(PLAIN_SPACE if space is None else space, bool(standardize), components)
