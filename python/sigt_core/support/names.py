"""Names that cannot collide."""

import re
from collections import Counter
from collections.abc import Sequence

# Windows allows no file of these names, whatever its ending.
_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)$")


def distinct_names(names: Sequence[str], longer: Sequence[str] | None = None) -> list[str]:
    """A repeated name is replaced by its longer form; if that repeats too, it is numbered."""
    shared, used = Counter(names), Counter[str]()
    distinct: dict[str, None] = {}
    for short, long in zip(names, longer or names, strict=True):
        name = base = short if shared[short] == 1 else long
        while name in distinct:
            used[base] += 1
            name = f"{base}-{used[base] + 1}"
        distinct[name] = None
    return list(distinct)


def safe_file_names(names: Sequence[str]) -> list[str]:
    """In lower case, as some file systems ignore case."""
    stems = (re.sub(r"[^\w=-]+", "_", name.lower()).strip("_=-")[:80] for name in names)
    return distinct_names([_DEVICE.sub(r"\g<0>_", stem) or "unnamed" for stem in stems])


def spreadsheet(text: str) -> str:
    """A leading apostrophe keeps a cell from being run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
