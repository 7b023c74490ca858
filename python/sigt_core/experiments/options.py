"""The keywords that experiments and comparisons share. `bench` and `compare` describe them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sigt_core.images.windows import Progress
from sigt_core.scoring.rules import LimitOptions, MapOptions
from sigt_core.support.files import PathLike

if TYPE_CHECKING:
    from distributed import Client

    from sigt_core.analysis.analysis import Analysis
    from sigt_core.scoring.metrics import MetricsLike


class GateOptions(LimitOptions, total=False):
    against: "PathLike | Analysis | None"
    """An earlier run folder, or earlier results, that no method may be worse than."""
    tolerance: float | Mapping[str | None, float] | None
    """The loss that is allowed: for every score, or by score with `None` for the rest."""


class ExperimentOptions(GateOptions, total=False):
    """For trials, and for many stored maps."""

    metric: "MetricsLike | None"
    """One score or several. The first one ranks."""
    interval: str | None
    control: str | None
    """The method that every other is tested against, instead of all pairs."""
    output: PathLike | None
    """A run folder, which keeps every trial and lets the same call resume."""
    jobs: int | None
    scheduler: "str | Client | None"
    worker: bool
    progress: Progress | None


class CompareOptions(MapOptions, ExperimentOptions, total=False):
    size: Sequence[int] | None
    bits: int | None
    byte_order: str | None
