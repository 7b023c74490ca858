"""What surrounds every call of a plugin's or a user's code."""

import os
import random
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np

from sigt_core.support.defaults import STANDARD_PLUGINS
from sigt_core.support.errors import ClustererError, SigtError


def is_standard(plugin: object) -> bool:
    """Whether it is our own code throughout, and so depends on nothing that we cannot see."""
    is_ours = type(plugin).__module__.startswith(f"{STANDARD_PLUGINS}.")
    parts = (getattr(plugin, name) for name in getattr(plugin, "__struct_fields__", ()))
    are_parts_ours = all(is_standard(part) for part in parts if hasattr(part, "api_version"))
    return (is_ours or getattr(plugin, "is_glue", False)) and are_parts_ours


def suits_threads(plugin: object | None) -> bool:
    """Other people's code may not expect several threads. `None` stands for no plugin at all."""
    return plugin is None or is_standard(plugin)


@contextmanager
def guarded() -> Iterator[None]:
    """Turns whatever the code raises, but for Ctrl-C, into a `ClustererError`."""
    try:
        yield
    except (SigtError, KeyboardInterrupt):
        raise
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        theirs = [frame for frame in frames if not _is_plumbing(frame.filename)]
        place = f" (at {theirs[0].filename}, line {theirs[0].lineno})" if theirs else ""
        raise ClustererError(f"{type(error).__name__}: {error}{place}") from error


def _is_plumbing(file: str) -> bool:
    return "sigt_core" in file or os.path.dirname(file) == os.path.dirname(random.__file__)


def seeded(seed: int, plugin: object = None) -> AbstractContextManager[None]:
    """Seeds Python's and NumPy's global generators for a while. Our own plugins use neither."""
    return nullcontext() if is_standard(plugin) else _seeded(seed)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    before = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])
