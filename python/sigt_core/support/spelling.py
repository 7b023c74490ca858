"""Messages name options as the shell does. For a caller in Python, this makes keywords of them."""

import re

_SHORT = {"-k": "k", "-o": "output", "-c": "clusterer"}
_FLAGS = {"assume_random", "force", "joint", "resample", "stack", "standardize", "stratified"}
# What follows an option in a sentence is its value only if it is one of these words, a number,
# NAME=VALUE, or a placeholder in capitals.
_WORDS = "none|optimal|joint|majority|grey|all|accuracy|otsu|psnr|labels|components"
_VALUE = rf"-?\d+(?:[.,]\d+)*|[\w:-]+=[\w.=:-]*\w|[A-Z]{{4}}\w*|{_WORDS}"
_OPTION = rf"(?<![^\s(])(--[a-z][a-z-]*|-[koc])(?: ({_VALUE}))?(?=[;,.)]?(?:\s|$))"
_USERS_TEXT = r"""(?<!\w)['"`]|[{/\\]|\.[A-Za-z]"""


def with_keywords(message: str) -> str:
    """Users' own text stays: any clause with a quotation, a path or a placeholder in it, and any
    name that stands before a colon.
    """
    return "".join(map(_respelt, re.split(r"(?<=[;:,] )", message)))


def _respelt(clause: str) -> str:
    is_name = clause.endswith(": ") and not clause.startswith("--")
    if is_name or re.search(_USERS_TEXT, clause):
        return clause
    return re.sub(_OPTION, _keyword, clause)


def _keyword(match: re.Match[str]) -> str:
    option, value = match.groups()
    name = _SHORT.get(option, option[2:].replace("-", "_"))
    if value is None:
        return f"{name}=True" if name in _FLAGS else f"{name}="
    if name in ("limit", "tolerance") and "=" in value:
        score, _, number = value.rpartition("=")
        return f'{name}={{"{score}": {number}}}'
    if (name, value) == ("channel_axis", "none"):
        return f"{name}=None"
    if value[0].islower():
        return f'{name}="{value}"'
    return f"{name}=({value})" if "," in value else f"{name}={value}"
