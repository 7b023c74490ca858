"""Imports a package's public names on first use, so that a command pays only for what it needs."""

from collections.abc import Callable
from functools import cache
from typing import Any


def names_from_stub(
    package: dict[str, Any],
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A `__getattr__` and a `__dir__`, from the package's globals. Its stub lists the names."""

    @cache
    def attached() -> Any:
        import lazy_loader

        return lazy_loader.attach_stub(package["__name__"], package["__file__"])

    def look_up(name: str) -> Any:
        find, _, names = attached()
        package[name] = names if name == "__all__" else find(name)
        return package[name]

    return look_up, lambda: list(attached()[2])
