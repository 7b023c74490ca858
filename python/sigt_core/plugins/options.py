"""Turns `name:option=value,...` into a configured plugin."""

import math
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

import msgspec
import numpy as np

from sigt_core.support.errors import OptionError, SigtError, unknown

S = TypeVar("S", bound=msgspec.Struct)

BARE = "the first option"
"""Stands for the name of a first option that was given without one."""
_TOKENS = re.compile(r""""[^"]*"|'[^']*'|.""", re.DOTALL)


class Typed(str):
    """A value from the command line, which may spell a number, a list or a truth value."""


def split_at(separator: str, text: str) -> list[str]:
    """A separator inside quotes or brackets belongs to a value."""
    items: list[list[str]] = [[]]
    depth = 0
    for token in _TOKENS.findall(text):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == separator and depth <= 0:
            items.append([])
        else:
            items[-1].append(token)
    return list(map("".join, items))


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    """The name and the options."""
    name, _, rest = text.partition(":")
    options: dict[str, Any] = {}
    for item in filter(str.strip, split_at(",", rest)):
        key, equals, value = map(str.strip, item.partition("="))
        if not (equals or options) and key:
            key, equals, value = BARE, "=", key
        if not key or not equals:
            raise OptionError(f"{text}: write each option as name=value, not {item.strip()!r}")
        if key.lower() in map(str.lower, options):
            raise OptionError(f"{text}: {key} is given twice")
        is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        options[key] = value[1:-1] if is_quoted else Typed(value)
    return name.strip(), options


@cache
def fields_of(cls: Any) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name.lower(): field for field in msgspec.structs.fields(cls)}


def build(cls: type[S], options: Mapping[str, Any], noun: str = "option") -> S:
    """Checks each value against its field's type. Names may be in any letter case."""
    fields = fields_of(cls)
    values = {}
    for key, value in options.items():
        if key == BARE:
            key = getattr(cls, "first_option", "")
            if not key:
                raise OptionError(f"write each option as name=value, not {value!r}")
        field = fields.get(str(key).lower().replace("-", "_"))
        if field is None:
            raise OptionError(unknown(noun, key, fields))
        if field.name in values:
            raise OptionError(f"{field.encode_name} is given twice")
        values[field.name] = _convert(field, value)
    if missing := [key for key, f in fields.items() if f.required and f.name not in values]:
        raise OptionError(f"the {noun} {missing[0]!r} is missing")
    try:
        return cls(**values)
    except SigtError:
        raise
    except (TypeError, ValueError) as error:
        raise OptionError(str(error)) from error


def options_of(plugin: msgspec.Struct) -> dict[str, Any]:
    return {key: getattr(plugin, field.name) for key, field in fields_of(type(plugin)).items()}


def name_of(plugin: msgspec.Struct) -> str:
    return getattr(plugin, "name", type(plugin).__name__)


def spelt(plugin: msgspec.Struct) -> str:
    """As a user would type it."""
    changed = changed_options(plugin)
    return f"{name_of(plugin)}:{changed}" if changed else name_of(plugin)


def changed_options(plugin: msgspec.Struct) -> str:
    """Those that differ from their defaults, as `name=value,...`."""
    changed = []
    for field in fields_of(type(plugin)).values():
        value = getattr(plugin, field.name)
        if isinstance(value, msgspec.Struct):
            value = spelt(value)
        if value != field.default:
            changed.append(f"{field.name}={value}")
    return ",".join(changed)


def readings(value: Any) -> list[Any]:
    """What a value may mean, the likeliest first."""
    if isinstance(value, np.ndarray | np.generic):
        return [value.tolist()]
    if isinstance(value, list | tuple):
        return [[readings(item)[0] for item in value]]
    if not isinstance(value, str):
        return [value]
    parsed: list[Any] = []
    if isinstance(value, Typed):
        for parse in (int, float, msgspec.json.decode, lambda text: _WORDS[text.lower()]):
            try:
                parsed.append(parse(str(value)))
            except (ValueError, KeyError, RecursionError, msgspec.DecodeError):
                continue
    return [*parsed, str(value), value.lower()]


_WORDS = {"none": None, "true": True, "false": False, "yes": True, "no": False}


def _convert(field: msgspec.structs.FieldInfo, value: Any) -> Any:
    for reading in readings(value):
        try:
            converted = msgspec.convert(reading, field.type, strict=not isinstance(reading, float))
        except (msgspec.ValidationError, UnicodeError):
            continue
        if isinstance(converted, float) and not math.isfinite(converted):
            raise OptionError(f"{field.encode_name} must be a finite number")
        return converted
    wanted = describe_type(msgspec.inspect.type_info(field.type))
    raise OptionError(f"{field.encode_name} must be {wanted}, not {repr(value)[:60]}")


def describe_type(info: msgspec.inspect.Type) -> str:
    kinds = msgspec.inspect
    match info:
        case kinds.Metadata():
            return describe_type(info.type)
        case kinds.UnionType():
            return " or ".join(map(describe_type, info.types))
        case kinds.LiteralType():
            return " or ".join(map(repr, info.values))
        case kinds.IntType() | kinds.FloatType():
            limits = {">": info.gt, ">=": info.ge, "<": info.lt, "<=": info.le}
            stated = [f"{sign} {limit:g}" for sign, limit in limits.items() if limit is not None]
            noun = "a whole number" if isinstance(info, kinds.IntType) else "a number"
            return f"{noun} {' and '.join(stated)}".strip()
        case kinds.TupleType():
            return f"[{', '.join(map(describe_type, info.item_types))}]"
        case kinds.ListType() | kinds.VarTupleType():
            return f"a list, each item {describe_type(info.item_type)}"
    nouns = {"Str": "text", "Bool": "true or false", "None": "none", "Dict": "a table"}
    return nouns.get(type(info).__name__.removesuffix("Type"), "a value of the right kind")
