"""Units of length, as files spell them."""

import re

MILLIMETRES = {
    "km": 1e6,
    "m": 1e3,
    "cm": 10.0,
    "mm": 1.0,
    "um": 1e-3,
    "nm": 1e-6,
    "pm": 1e-9,
    "angstrom": 1e-7,
    "inch": 25.4,
}
_SPELLINGS = (
    (r"\\u00b5|[\u00b5\u03bc]|micro(?=m)", "u"),
    (r"^microns?$", "um"),
    (r"met(er|re)s?$", "m"),
    *((f"^{prefix}", prefix[0]) for prefix in ("kilo", "centi", "milli", "nano", "pico")),
    (r"^(\\u00c5|å|[aå]ngstr[oö]ms?)$", "angstrom"),
    (r"^in(ches)?$", "inch"),
)


def length_unit(text: object) -> str | None:
    """Its key in `MILLIMETRES`, or `None` for what is no length, such as "pixel"."""
    name = str(text).strip().lower()
    for pattern, short in _SPELLINGS:
        name = re.sub(pattern, short, name)
    return name if name in MILLIMETRES else None


def millimetres(length: float, unit: object) -> float:
    """NaN if the unit is no length."""
    return length * MILLIMETRES.get(length_unit(unit) or "", float("nan"))
