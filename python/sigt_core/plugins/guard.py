"""What surrounds every call of a plugin's or a user's code."""

import os
import random
import traceback
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np
from msgspec.structs import astuple

from sigt_core.plugins.api import Plugin
from sigt_core.support.errors import ClustererError, SigtError


def suits_threads(*plugins: object) -> bool:
    return _all_declare("is_thread_safe", plugins)


def is_reproducible(*plugins: object) -> bool:
    return _all_declare("is_reproducible", plugins)


def cannot_crash(*plugins: object) -> bool:
    return _all_declare("runs_in_process", plugins)


def runs_in_process(*plugins: object) -> bool:
    """The process may be a Dask worker's, in which trials run on several threads."""
    return cannot_crash(*plugins) and suits_threads(*plugins)


def _all_declare(promise: str, plugins: Iterable[object]) -> bool:
    """The plugins and functions among their options must declare it too. `None` is no plugin."""
    for plugin in plugins:
        if plugin is None:
            continue
        if not (isinstance(plugin, Plugin) and getattr(plugin, promise)):
            return False
        for option in astuple(plugin):
            for part in option if isinstance(option, tuple | list) else (option,):
                is_code = isinstance(part, Plugin) or callable(part)
                if is_code and not _all_declare(promise, (part,)):
                    return False
    return True


@contextmanager
def guarded() -> Iterator[None]:
    """Turns whatever the code raises, but for Ctrl-C, into a `ClustererError`."""
    try:
        yield
    except (SigtError, KeyboardInterrupt):
        raise
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        user = next((frame for frame in frames if not _is_library_code(frame.filename)), None)
        place = f" (at {user.filename}, line {user.lineno})" if user else ""
        raise ClustererError(f"{type(error).__name__}: {error}{place}") from error


def _is_library_code(file: str) -> bool:
    return "sigt_core" in file or os.path.dirname(file) == os.path.dirname(random.__file__)


def seeded(seed: int, plugin: object = None) -> AbstractContextManager[None]:
    """Seeds Python's and NumPy's global generators for a while. Thread-safe code uses neither."""
    return nullcontext() if plugin is not None and suits_threads(plugin) else _seeded(seed)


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
