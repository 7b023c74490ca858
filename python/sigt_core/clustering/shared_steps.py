"""The features of one image, kept for the next trial with the same leading steps."""

import sys
import threading
from collections.abc import Hashable, Sequence

from sigt_core.clustering.features import Features
from sigt_core.clustering.steps import with_seed
from sigt_core.plugins.api import Plugin
from sigt_core.plugins.options import options_of
from sigt_core.plugins.steps import Step
from sigt_core.plugins.user_files import ORIGIN, FromFile

_MOST_BYTES = 2**30


class SharedSteps:
    """Past its limit it drops what is quickest to make again, but never what it last gave."""

    def __init__(self, plain: Features) -> None:
        self.plain = plain
        self._kept: dict[tuple[Hashable, ...], Features] = {}
        self._lock = threading.Lock()
        self.most_seconds = 0.0
        """What the slowest that it gave took to make, since this was last set to 0."""

    def after(self, steps: Sequence[Step], keys: tuple[Hashable, ...], seed: int) -> Features:
        """`keys` tell the steps apart. From the first that takes the seed, nothing is shared."""
        shared = next((n for n, s in enumerate(steps) if with_seed(s, seed) is not s), len(steps))
        with self._lock:
            done = next((n for n in range(shared, 0, -1) if keys[:n] in self._kept), 0)
            features = self._kept.get(keys[:done], self.plain)
            for count in range(done + 1, shared + 1):
                features = features.fit_step(steps[count - 1])
                self._keep(keys[:count], features)
            self.most_seconds = max(self.most_seconds, features.seconds)
        return features.fit_steps(steps, seed)

    def _keep(self, key: tuple[Hashable, ...], features: Features) -> None:
        kept = self._kept
        while kept and sum(map(_bytes_of, (features, *kept.values()))) > _MOST_BYTES:
            del kept[min(kept, key=lambda other: kept[other].seconds)]
        kept[key] = features


def _bytes_of(features: Features) -> int:
    """About what it holds once it has been clustered: on the grid, and as points."""
    copies = (features.values is not None) + bool(features.pending or features.image.masked)
    per_pixel = 4 * (copies * features.bands + (features.superpixels is not None))
    return per_pixel * features.image.pixels.size // features.image.bands


def key_of(value: object) -> Hashable:
    """Equal only for steps that surely do the same. It holds while the step is alive, and goes
    with it to a worker, where the ids are others.
    """
    if isinstance(value, Plugin):
        cls = type(value)
        # Each mention of a user's file loads it afresh.
        origin = getattr(sys.modules.get(cls.__module__), ORIGIN, None)
        return (origin[0], cls.__qualname__) if origin else id(cls), key_of(options_of(value))
    if isinstance(value, FromFile):
        return value.path, value.name
    if isinstance(value, dict | list | tuple):
        return tuple(map(key_of, value.items() if isinstance(value, dict) else value))
    return repr(value) if isinstance(value, str | int | float | None) else id(value)
