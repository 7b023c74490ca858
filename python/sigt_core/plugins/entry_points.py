"""Lists the entry points of installed packages, without importing any.

`importlib.metadata` gives the same list, but takes 35 ms to load and to search, which every short
command would pay.
"""

import os
import sys
from collections.abc import Iterator
from functools import reduce
from importlib import import_module
from typing import NamedTuple


class EntryPoint(NamedTuple):
    group: str
    name: str
    target: str
    package: str
    version: str

    def load(self) -> object:
        module, _, attributes = self.target.partition("[")[0].replace(" ", "").partition(":")
        return reduce(getattr, filter(None, attributes.split(".")), import_module(module))


def entry_points(prefix: str) -> list[EntryPoint]:
    """Those whose group starts with `prefix`. Of two copies of a package, the first one counts."""
    folders: dict[str, str] = {}
    for folder in _metadata_folders():
        package = os.path.splitext(os.path.basename(folder))[0].partition("-")[0]
        folders.setdefault(package.lower().replace(".", "_"), folder)
    return [point for folder in folders.values() for point in _declared_in(folder, prefix)]


def _metadata_folders() -> Iterator[str]:
    for place in sys.path:
        try:
            names = os.listdir(place or ".")
        except OSError:
            continue
        yield from (
            os.path.join(place, n) for n in names if n.endswith((".dist-info", ".egg-info"))
        )


def _declared_in(folder: str, prefix: str) -> Iterator[EntryPoint]:
    text = _read(folder, "entry_points.txt")
    if f"[{prefix}" not in text:
        return
    header = (_read(folder, "METADATA") or _read(folder, "PKG-INFO")).partition("\n\n")[0]
    fields = dict(line.split(": ", 1) for line in header.splitlines() if ": " in line)
    package, version = fields.get("Name", os.path.basename(folder)), fields.get("Version", "")
    group = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            group = line.strip("[]")
        elif group.startswith(prefix) and "=" in line and not line.startswith("#"):
            name, _, target = line.partition("=")
            yield EntryPoint(group, name.strip(), target.strip(), package, version)


def _read(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
