"""A hash of what we can see of a method: its options, its source and its package's version.

A plugin that declares `is_reproducible` promises that there is no more to it. Other code may depend
on anything, so for it the hash only tells methods apart, and the store never trusts it alone.
"""

import inspect
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from hashlib import sha256
from pathlib import Path
from types import CodeType

import numpy as np

from sigt_core.kernels.build import __version__
from sigt_core.plugins.api import Clusterer, Plugin
from sigt_core.plugins.estimators import parameters_of
from sigt_core.plugins.options import options_of
from sigt_core.plugins.registry import registry
from sigt_core.plugins.user_files import FromFile

_MAX_DEPTH = 8


def fingerprint(*plugins: Plugin) -> str:
    digest = sha256(__version__.encode())
    for part in _parts(plugins, 0):
        digest.update(len(part).to_bytes(8) + part)
    return digest.hexdigest()


def _parts(value: object, depth: int) -> Iterator[bytes]:
    children: Iterable[object] = ()
    if isinstance(value, Plugin):
        origin = registry().origin(type(value))
        yield f"{type(value).__qualname__} {origin.version if origin else ''}".encode()
        files = value.files() if isinstance(value, Clusterer) else ()
        yield from (Path(file).read_bytes() for file in files if Path(file).is_file())
        children = [*options_of(value).items(), *map(_source_of, type(value).__mro__)]
    elif isinstance(value, FromFile):
        yield value.name.encode() + value.source
    elif isinstance(value, partial):
        children = value.func, value.args, value.keywords
    elif inspect.isfunction(value):
        # A list or a dict in a closure is usually state, such as a count of the calls.
        captured = (cell.cell_contents for cell in value.__closure__ or ())
        settings = [item for item in captured if not isinstance(item, list | dict)]
        children = value.__qualname__, value.__code__, value.__defaults__, settings
    elif isinstance(value, CodeType):
        children = value.co_code, value.co_names, value.co_consts
    elif isinstance(value, np.ndarray):
        yield value.tobytes()
    elif isinstance(value, dict | list | tuple):
        children = value.items() if isinstance(value, dict) else value
    elif isinstance(value, bytes):
        yield value
    elif isinstance(value, str | int | float | np.generic | Path | None):
        yield repr(value).encode()
    else:
        yield type(value).__qualname__.encode()
        # An estimator's settings.
        children = () if isinstance(value, type) else parameters_of(value).items()
    if depth < _MAX_DEPTH:
        for child in children:
            yield from _parts(child, depth + 1)


def _source_of(cls: type) -> object:
    """The file that defines a class. A notebook has none, so there it is the class's members."""
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    if file and Path(file).is_file():
        return Path(file).read_bytes()
    return {name: member for name, member in vars(cls).items() if not name.startswith("__")}
