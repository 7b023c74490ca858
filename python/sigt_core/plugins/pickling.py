"""Sends users' functions and classes to another process."""

import io
import sys
from operator import attrgetter
from pathlib import Path
from types import MemberDescriptorType
from typing import Any

import msgspec

from sigt_core.plugins.user_files import ORIGIN, load_script
from sigt_core.support.errors import OptionError


def pickled(value: Any) -> bytes:
    """The other process loads a user's file again to find the classes in it."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, item: Any) -> Any:
            module = sys.modules.get(item.__module__) if isinstance(item, type) else None
            if origin := vars(module).get(ORIGIN) if module else None:
                return _class_in, (*origin, item.__qualname__)
            by_value = super().reducer_override(item)
            is_struct = isinstance(item, type) and issubclass(item, msgspec.Struct)
            return _with_fields(item) if is_struct and by_value is not NotImplemented else by_value

    try:
        Pickler(file := io.BytesIO(), protocol=5).dump(value)
    except Exception as error:
        raise OptionError(
            f"it cannot be sent to a worker ({error}); put it in a file and name it as "
            "file.py:function, or run without workers"
        ) from error
    return file.getvalue()


def _class_in(path: Path, source: bytes, token: str, name: str) -> Any:
    return attrgetter(name)(load_script(path, source, token).module)


def _with_fields(cls: Any) -> tuple[Any, ...]:
    """For a class of a script or a notebook, whose options cloudpickle would leave behind."""
    attributes = {
        name: value
        for name, value in vars(cls).items()
        if not isinstance(value, MemberDescriptorType)
        and not name.startswith(("__struct_", "__msgspec_", "__dict__", "__weakref__"))
    }
    # Every instance brings its own values, so a field without a plain default needs none.
    fields = msgspec.structs.fields(cls)
    defaults = {f.name: None if f.default is msgspec.NODEFAULT else f.default for f in fields}
    definition = cls.__name__, cls.__bases__, defaults, cls.__struct_config__.dict
    # The methods come later, as they may refer to the class.
    return _bare_class, definition, attributes, None, None, _set_all


def _bare_class(
    name: str, bases: tuple[type, ...], defaults: dict[str, Any], has_dict: bool
) -> Any:
    def check(self: Any) -> None:
        """Calls the user's `__post_init__`, which is set only after the class is made."""
        for cls in type(self).__mro__:
            method = vars(cls).get("__post_init__")
            if method and getattr(method, "__module__", "") != __name__:
                method(self)
                return

    fields = [(field, Any, default) for field, default in defaults.items()]
    # msgspec looks for this method only while it makes the class.
    return msgspec.defstruct(
        name, fields, bases=bases, namespace={"__post_init__": check}, dict=has_dict
    )


def _set_all(cls: type, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(cls, name, value)
