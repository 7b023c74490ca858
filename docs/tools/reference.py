"""Tidies what mkdocstrings reads from the source."""

from typing import Any

import griffe

from sigt_core.support import defaults


class Tidy(griffe.Extension):
    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        """Shows our `cached_property` as an attribute: Griffe knows only the standard library's."""
        for name, member in list(cls.members.items()):
            if any(str(d.value) == "cached_property" for d in getattr(member, "decorators", ())):
                known = {"lineno": member.lineno, "docstring": member.docstring}
                cls.set_member(name, griffe.Attribute(name, **known))

    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        """Shows a default's value, and not the name of its constant."""
        for parameter in func.parameters:
            if (name := str(parameter.default)).isupper() and hasattr(defaults, name):
                parameter.default = repr(getattr(defaults, name))

    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        """A type such as `str, path or list` is words, and needs no tuple's brackets."""
        for section in obj.docstring.parsed if obj.docstring else ():
            for entry in section.value if isinstance(section.value, list) else ():
                if isinstance(getattr(entry, "annotation", None), griffe.ExprTuple):
                    entry.annotation.implicit = True
