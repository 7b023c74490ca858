"""A run's data, whether it lies in memory or in a folder."""

from collections.abc import Callable
from dataclasses import dataclass

from sigt_core.runs.pictures import Pictures
from sigt_core.runs.records import Facts, Plan, Trial
from sigt_core.runs.trial import KeptMap


@dataclass(eq=False)
class Run:
    plan: Plan
    facts: dict[tuple[str, int], Facts]
    """By image and first trial: one for each slot that was reached."""
    trials: list[Trial]
    pictures: Callable[[str], Pictures | None] = lambda image: None
    kept_map: Callable[[Trial], KeptMap | None] = lambda trial: None
