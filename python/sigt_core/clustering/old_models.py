"""Saved models of formats 1 and 2, which held a fixed list of steps as their `space`."""

from typing import Any, Literal

import msgspec
import numpy as np

from sigt_core.support.defaults import PCA, STANDARDIZE


class _Space(msgspec.Struct, forbid_unknown_fields=True):
    colour: Literal["rgb", "lab", "angle"] = "rgb"
    mean: list[float] = []
    sd: list[float] = []
    origin: list[float] = []
    axes: list[list[float]] = []
    explained: float = 1.0


def in_format_3(saved: dict[str, Any]) -> dict[str, Any]:
    """Raises `ValueError` or `msgspec.ValidationError` if its parts do not fit together."""
    fields = msgspec.convert(saved.pop("space", {}), dict[str, Any])
    space = msgspec.convert({name: v for name, v in fields.items() if v is not None}, _Space)
    colors = np.array(msgspec.convert(saved.get("centers"), list[list[float]]), ndmin=2)
    steps: list[dict[str, Any]] = []
    if space.axes:
        colors = colors @ np.array(space.axes) + space.origin
        learnt = {"origin": space.origin, "axes": space.axes, "explained": space.explained}
        steps = [{"name": PCA, "options": {"components": len(space.axes)}, "parameters": learnt}]
    if space.mean or space.sd:
        if {len(space.mean), len(space.sd)} != {colors.shape[1]} or not all(space.sd):
            raise ValueError("the mean and the SD need one value for each band")
        colors = colors * space.sd + space.mean
        steps.insert(0, {"name": STANDARDIZE, "parameters": {"mean": space.mean, "sd": space.sd}})
    if space.colour != "rgb":
        steps.insert(0, {"name": space.colour})
    has_colors = steps and space.colour == "rgb"
    return saved | {
        "format": 3,
        "steps": steps,
        "bands": colors.shape[1],
        "colors": colors.tolist() if has_colors else None,
    }
