"""A clusterer in a run, and the fingerprint that says whether its stored results still hold."""

import inspect
import os
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import file_digest, sha256
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec

from sigt_core import _native
from sigt_core.plugins.functions import FromFile, Function
from sigt_core.plugins.options import options_of
from sigt_core.plugins.registry import registry
from sigt_core.plugins.resolve import ClustererLike, Runnable, label_of, resolve
from sigt_core.runs.records import Entrant
from sigt_core.support.errors import OptionError
from sigt_core.support.names import distinct_names

_CODE_SUFFIXES = (".py", ".so", ".pyd", ".dll", ".dylib")
ClusterersLike = ClustererLike | Sequence[ClustererLike] | dict[str, ClustererLike]


@dataclass(frozen=True, eq=False)
class Contestant:
    text: str
    clusterer: Runnable
    _entrants: dict[bool, Entrant] = field(default_factory=dict, repr=False)

    def entrant(self, *, fingerprint: bool) -> Entrant:
        if fingerprint not in self._entrants:
            clusterer = self.clusterer
            own = clusterer.options if isinstance(clusterer, Function) else options_of(clusterer)
            options = msgspec.to_builtins(own, enc_hook=repr, str_keys=True)
            origin = registry().origin(type(clusterer))
            version = f"{origin.package} {origin.version}" if origin else ""
            key = _fingerprint(clusterer, version) if fingerprint else ""
            self._entrants[fingerprint] = Entrant(
                self.text, key, options, version, clusterer.minimises, clusterer.takes_mask()
            )
        return self._entrants[fingerprint]


def make_contestants(given: ClusterersLike) -> list[Contestant]:
    """A dict gives each clusterer its name in the results."""
    if isinstance(given, dict):
        return [Contestant(str(text), resolve(each)) for text, each in given.items()]
    listed: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    if not listed:
        raise OptionError("name at least one clusterer")
    listed = [c for at, c in enumerate(listed) if not (isinstance(c, str) and c in listed[:at])]
    texts = distinct_names([label_of(each) for each in listed])
    return [Contestant(text, resolve(each)) for text, each in zip(texts, listed, strict=True)]


def _fingerprint(clusterer: Runnable, version: str) -> str:
    """Hashes the versions, the options, the code, and the files that the clusterer names."""
    cls = type(clusterer)
    digest = sha256(f"{_native.VERSION} {version} {cls.__module__} {cls.__qualname__}".encode())
    code: Any = cls
    if isinstance(clusterer, Function):
        code, state = clusterer.function, clusterer.options
        if isinstance(code, FromFile):
            digest.update(code.name.encode() + code.source + _pickled(state))
            code = code.__wrapped__
        else:
            digest.update(_pickled((code, state)))
        while isinstance(code, partial):
            code = code.func
    else:
        try:
            digest.update(msgspec.msgpack.encode(options_of(clusterer), order="sorted"))
        except TypeError:
            digest.update(_pickled(options_of(clusterer)))
    module = inspect.getmodule(code)
    if code is cls and not getattr(module, "__file__", None):
        digest.update(_pickled([v for v in vars(cls).values() if inspect.isfunction(v)]))
    files = {*clusterer.files(), *(_code_files(module, set()) if module else ())}
    digest.update(b"".join(sorted(map(_hash_file, files))))
    return digest.hexdigest()


def _pickled(value: Any) -> bytes:
    """Covers closures and notebook functions. What cannot be pickled is never reused."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(value))
    except Exception:
        return os.urandom(16)


def _hash_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return file_digest(file, "sha256").digest()


def _code_files(module: ModuleType, seen: set[str]) -> Iterator[Path]:
    """The module's whole package and, in turn, those of the user's own modules that it uses."""
    top = sys.modules.get(module.__name__.partition(".")[0], module)
    file = getattr(top, "__file__", None)
    if top.__name__ in seen or top.__name__ == "sigt_core" or not file or not os.path.isfile(file):
        return
    seen.add(top.__name__)
    yield Path(file)
    for folder in getattr(top, "__path__", ()):
        yield from (path for path in Path(folder).rglob("*") if path.suffix in _CODE_SUFFIXES)
    installed = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    for value in list(vars(module).values()):
        name = getattr(value, "__name__" if inspect.ismodule(value) else "__module__", None)
        used = sys.modules.get(name) if isinstance(name, str) else None
        if used and not str(getattr(used, "__file__", "")).startswith(installed):
            yield from _code_files(used, seen)
