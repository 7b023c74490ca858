"""The unit in which an area or a volume is easiest to read."""

# For each unit that sizes are kept in: others, their size, and the least whole that they suit.
_UNITS: dict[str, list[tuple[str, float, float]]] = {
    "m²": [("km²", 1e6, 1e4), ("ha", 1e4, 10), ("m²", 1.0, 0)],
    "mm²": [("mm²", 1.0, 1), ("µm²", 1e-6, 1), ("nm²", 1e-12, 0)],
    "mm³": [("ml", 1e3, 10), ("mm³", 1.0, 0.01), ("µm³", 1e-9, 0)],
}


def handy_unit(whole: float, unit: str) -> tuple[str, float]:
    """Its name, and its size in `unit`."""
    fitting = ((name, size) for name, size, least in _UNITS.get(unit, ()) if whole / size >= least)
    return next(fitting, (unit, 1.0))
