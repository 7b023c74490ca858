"""Finds the plugins. One that is broken, or takes a used name, spares the rest."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from typing import Any

import pluggy

from sigt_core.kernels.build import __version__
from sigt_core.plugins import api, generating, hooks, optimising
from sigt_core.support.defaults import STANDARD_PLUGINS
from sigt_core.support.errors import OptionError, PluginError, unknown

KINDS: dict[str, tuple[type[api.Plugin], ...]] = {
    "clusterer": (api.SpectralClusterer, api.SpatialClusterer),
    "score": (api.Metric,),
    "objective": (optimising.Objective,),
    "optimizer": (optimising.Optimizer,),
    "distribution": (generating.Distribution,),
    "layout": (generating.Layout,),
}
NAME_PATTERN = re.compile(r"[A-Za-z][A-Za-z0-9_+-]*")
_CORE = "sigt-core"
_LOCK = threading.RLock()


@dataclass(frozen=True)
class Entry:
    cls: Any
    package: str
    version: str

    @property
    def is_standard(self) -> bool:
        return self.package == _CORE


@dataclass
class Registry:
    """Looks for installed plugins only when the standard ones lack a name: that search is slow."""

    problems: list[str] = field(default_factory=list)
    _entries: dict[str, dict[str, Entry]] = field(default_factory=lambda: {k: {} for k in KINDS})
    _standard: dict[str, dict[str, Entry]] = field(default_factory=dict)
    _loaded: set[str] = field(default_factory=set)
    _has_searched: bool = False

    def standard(self, kind: str) -> dict[str, Entry]:
        with _LOCK:
            if kind not in self._standard:
                for module, kinds in import_module(STANDARD_PLUGINS).PLUGINS.items():
                    if kind in kinds.split():
                        self._load_standard(module)
                self._standard[kind] = {
                    n: e for n, e in self._entries[kind].items() if e.is_standard
                }
            return self._standard[kind]

    def _load_standard(self, module: str) -> None:
        if module not in self._loaded:
            self._loaded.add(module)
            self.load(module, partial(import_module, module), _CORE, __version__)

    def _entry(self, kind: str, name: str) -> Entry | None:
        """Loads no more than it must: the folder of that name, the standard plugins, or all."""
        with _LOCK:
            module = f"{STANDARD_PLUGINS}.{name.replace('-', '_')}"
            if module in import_module(STANDARD_PLUGINS).PLUGINS:
                self._load_standard(module)
            known = self._entries[kind].get(name)
        return known or self.standard(kind).get(name) or self.installed(kind).get(name)

    def installed(self, kind: str) -> dict[str, Entry]:
        with _LOCK:
            if not self._has_searched:
                self._search()
            return self._entries[kind]

    def _search(self) -> None:
        from importlib import metadata

        # The standard plugins go first, so that no stranger can take their names.
        for kind in KINDS:
            self.standard(kind)
        self._has_searched = True
        points = metadata.entry_points(group="sigt")
        owned = [(p.dist.name, p.dist.version, p.name, p) for p in points if p.dist]
        for package, version, name, point in sorted(owned, key=lambda each: each[:3]):
            self.load(name, point.load, package, version)

    def find(self, kind: str, name: str) -> Entry:
        if entry := self._entry(kind, name.strip().lower()):
            return entry
        message = unknown(kind, name, sorted(self.installed(kind)))
        if self.problems:
            raise PluginError(f"{message}. Not loaded: {'; '.join(self.problems)}")
        raise OptionError(message)

    def origin(self, cls: type) -> Entry | None:
        """Where a class is registered, if it is."""
        kind = next(kind for kind, bases in KINDS.items() if issubclass(cls, bases))
        name = str(getattr(cls, "name", "")).lower()
        entry = name and self._entry(kind, name)
        return entry if entry and entry.cls is cls else None

    def load(self, name: str, module: Callable[[], Any], package: str, version: str) -> None:
        plugin = f"plugin {name!r} of {package}"
        # Pluggy's own loader stops at the first failure, and skips repeated names in silence.
        manager = pluggy.PluginManager("sigt")
        manager.add_hookspecs(hooks)
        try:
            manager.register(module())
            manager.check_pending()
            offered = [
                (kind, cls)
                for kind in KINDS
                for classes in getattr(manager.hook, f"sigt_{kind}s")()
                for cls in classes
            ]
        except (Exception, SystemExit) as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            self.problems.append(f"{plugin} failed to load ({cause})")
            return
        for kind, cls in offered:
            if problem := self._objection(kind, cls):
                self.problems.append(f"{plugin}: {problem}")
            else:
                self._entries[kind][cls.name.lower()] = Entry(cls, package, version)

    def _objection(self, kind: str, cls: Any) -> str | None:
        if not (isinstance(cls, type) and issubclass(cls, KINDS[kind])):
            bases = " or ".join(f"sigt_core.{base.__name__}" for base in KINDS[kind])
            return f"{cls!r} must be a subclass of {bases}"
        name = getattr(cls, "name", None)
        if not isinstance(name, str) or not NAME_PATTERN.fullmatch(name):
            return f'{cls.__name__} needs a line such as name = "my-{kind}", without an annotation'
        if cls.api_version != api.API_VERSION:
            return f"{name!r} is for plugin API {cls.api_version}, but this is {api.API_VERSION}"
        if taken := self._entries[kind].get(name.lower()):
            return f"the {kind} name {name!r} is already used by {taken.package}; rename it"
        return None


@cache
def registry() -> Registry:
    return Registry()
