"""Finds the installed plugins. One that is broken, or takes a used name, spares the rest."""

import re
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from typing import Any

import pluggy

from sigt_core import _native
from sigt_core.plugins import api, hooks
from sigt_core.support.errors import OptionError, PluginError, unknown

KINDS: dict[str, tuple[type[api.Plugin], ...]] = {
    "clusterer": (api.SpectralClusterer, api.SpatialClusterer),
    "distribution": (api.Distribution,),
    "layout": (api.Layout,),
}
NAME_PATTERN = re.compile(r"[A-Za-z][A-Za-z0-9_+-]*")
_CORE = "sigt-core"


@dataclass(frozen=True)
class Entry:
    cls: Any
    package: str
    version: str


@dataclass
class Registry:
    entries: dict[str, dict[str, Entry]] = field(default_factory=lambda: {k: {} for k in KINDS})
    problems: list[str] = field(default_factory=list)

    def find(self, kind: str, name: str) -> Entry:
        if entry := self.entries[kind].get(name.strip().lower()):
            return entry
        message = unknown(kind, name, sorted(self.entries[kind]))
        if self.problems:
            raise PluginError(f"{message}. Not loaded: {'; '.join(self.problems)}")
        raise OptionError(message)

    def origin(self, cls: type) -> Entry | None:
        return next((e for e in self.entries["clusterer"].values() if e.cls is cls), None)

    def load(self, point: metadata.EntryPoint, package: str, version: str) -> None:
        plugin = f"plugin {point.name!r} of {package}"
        # Pluggy's own loader stops at the first failure, and skips repeated names in silence.
        manager = pluggy.PluginManager("sigt")
        manager.add_hookspecs(hooks)
        try:
            manager.register(point.load())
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
                self.entries[kind][cls.name.lower()] = Entry(cls, package, version)

    def _objection(self, kind: str, cls: Any) -> str | None:
        if not (isinstance(cls, type) and issubclass(cls, KINDS[kind])):
            bases = " or ".join(f"sigt_core.{base.__name__}" for base in KINDS[kind])
            return f"{cls!r} must be a subclass of {bases}"
        name = getattr(cls, "name", None)
        if not isinstance(name, str) or not NAME_PATTERN.fullmatch(name):
            return f'{cls.__name__} needs a line such as name = "my-{kind}", without an annotation'
        if cls.api_version != api.API_VERSION:
            return f"{name!r} is for plugin API {cls.api_version}, but this is {api.API_VERSION}"
        if taken := self.entries[kind].get(name.lower()):
            return f"the {kind} name {name!r} is already used by {taken.package}; rename it"
        return None


@cache
def registry() -> Registry:
    found, origins = Registry(), {}
    points = metadata.entry_points(group="sigt")
    for dist in {point.dist for point in points if point.dist}:
        details = dist.metadata
        origins[dist] = (details["Name"], details["Version"])
    owned = [(origins[p.dist] if p.dist else (_CORE, _native.VERSION), p) for p in points]
    # The standard plugins go first, so that no stranger can take their names.
    for origin, point in sorted(owned, key=lambda o: (o[0][0] != _CORE, o[0], o[1].name)):
        found.load(point, *origin)
    return found
