"""Keeps the members whose docstring starts with "Internal:" out of the reference."""

from typing import Any

import griffe


class LeaveOutInternal(griffe.Extension):
    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        for name, member in list(cls.members.items()):
            if member.docstring and member.docstring.value.startswith("Internal:"):
                del cls.members[name]
