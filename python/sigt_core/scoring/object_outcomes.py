"""Which objects were found, missed, invented, split and merged: as counts, and as maps."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from sigt_core.kernels.arrays import Array, Mask
from sigt_core.scoring.rules import ObjectRecord

if TYPE_CHECKING:
    from sigt_core.scoring.objects import Objects
    from sigt_core.scoring.score import Score

COUNTS = ("true", "found", "missed", "invented", "split", "merged")
COLOURS = {
    "no object": "#000000",
    "found": "#8c8c8c",
    "invented": "#56b4e9",
    "missed": "#d55e00",
    "merged": "#cc79a7",
    "split": "#f0e442",
}
"""In the order of their codes. Where several apply, a picture shows the last."""
NUMBER_BITS = 12
"""In an outcome map, the bits below the code, which tell an object from its neighbours."""
_MOST_SIZES = 6


def _all_objects(score: "Score", rule: ObjectRecord) -> Iterator["Objects"]:
    for part in (score,) if score.regions is None else score.regions.values():
        yield part.objects(rule.connectivity)


def _outcomes(objects: "Objects", iou: float) -> tuple[dict[str, Mask], dict[str, Mask]]:
    """Of the true objects, and of the result's."""
    true, given, shared = objects.pairs.T
    is_piece = 2 * shared > objects.result.sizes[given]
    is_member = 2 * shared > objects.reference.sizes[true]
    chosen = {
        "found": objects.matches(iou),
        "merged": is_member & (np.bincount(given, is_member)[given] > 1),
        "split": is_piece & (np.bincount(true, is_piece)[true] > 1),
    }
    reference, result = (
        {name: np.bincount(side[pairs], minlength=count) > 0 for name, pairs in chosen.items()}
        for side, count in ((true, len(objects.reference)), (given, len(objects.result)))
    )
    return reference | {"missed": ~reference["found"]}, result | {"invented": ~result["found"]}


def outcome_counts(score: "Score", rule: ObjectRecord) -> Array:
    """Rows of a class, the whole part of log2 of a size, and the `COUNTS` of such objects."""
    rows = [np.empty((0, 2 + len(COUNTS)), np.int64)]
    for objects in _all_objects(score, rule):
        reference, result = _outcomes(objects, rule.iou)
        reference["true"] = np.ones(len(objects.reference), bool)
        for side, classes, outcomes in (
            (objects.reference, objects.reference_classes, reference),
            (objects.result, objects.result_classes, {"invented": result["invented"]}),
        ):
            labels, places = np.unique(classes.astype(np.int64), return_inverse=True)
            cells, count = places * 32 + np.frexp(side.sizes)[1] - 1, 32 * len(labels)
            sums = [np.bincount(cells[outcomes.get(n, slice(0))], minlength=count) for n in COUNTS]
            table = np.column_stack([labels.repeat(32), np.arange(count) % 32, *sums])
            rows.append(table[table[:, 2:].any(axis=1)])
    return np.concatenate(rows)


def all_missed(counts: Array) -> Array:
    """Rows of `outcome_counts`, as an empty result would have them."""
    counts = counts[counts[:, 2] > 0]
    return np.hstack([counts[:, :2], counts[:, 2:3] * np.isin(COUNTS, ["true", "missed"])])


def totals(counts: Array, powers: Array | None = None) -> dict[str, Any]:
    """Rows of `outcome_counts` in all, by class and by size, in a few ranges of these `powers`."""

    def total(rows: Mask | slice) -> dict[str, float]:
        sums = counts[rows, 2:].sum(axis=0).round(6).tolist()
        return {name: n if n % 1 else int(n) for name, n in zip(COUNTS, sums, strict=True)}

    labels, sizes = counts.T[:2].astype(np.int64)
    powers = sizes if powers is None else powers.astype(np.int64)
    step = 1 + int(np.ptp(powers)) // _MOST_SIZES if len(powers) else 1
    by_size = [
        {"min_size": 2 ** (n * step), "max_size": 2 ** (n * step + step) - 1}
        | total(sizes // step == n)
        for n in np.unique(powers // step).tolist()
    ]
    by_class = [{"label": n} | total(labels == n) for n in np.unique(labels).tolist()]
    return {**total(slice(None)), "by_class": by_class, "by_size": by_size}


def outcome_maps(score: "Score", rule: ObjectRecord) -> tuple[Array, Array]:
    """The reference and the result, with each object's code above its `NUMBER_BITS`."""
    maps = np.zeros(score.maps.shape, np.uint16), np.zeros(score.maps.shape, np.uint16)
    for objects in _all_objects(score, rule):
        sides = objects.reference, objects.result
        for painted, side, outcomes in zip(maps, sides, _outcomes(objects, rule.iou), strict=True):
            codes = np.zeros(len(side), np.uint16)
            for code, name in enumerate(COLOURS):
                codes[outcomes.get(name, slice(0))] = code << NUMBER_BITS
            codes += np.arange(len(side)).astype(np.uint16) % 2**NUMBER_BITS
            np.maximum(painted, side.paint(codes), out=painted)
    return maps


def outcome_layers(score: "Score", rule: ObjectRecord, side: int) -> Array:
    """The outcome maps and where they are scored, as pictures with square pixels.

    A volume is seen through. Where pixels fall together the greatest code wins: no error is lost.
    """
    layers = np.stack([*outcome_maps(score, rule), score.scored])
    spacing = list(score.geometry.spacing)
    if layers.ndim == 4:
        layers = layers.max(1 + score.geometry.slice_axis)
        del spacing[score.geometry.slice_axis]
    elif layers.ndim == 2:
        layers, spacing = layers[:, None], spacing * 2
    extents = np.multiply(layers.shape[1:], spacing)
    for axis, new in enumerate(np.ceil(side * extents / extents.max()).astype(int), 1):
        layers = np.maximum.reduceat(layers, np.arange(new) * layers.shape[axis] // new, axis)
    return layers


def outcome_codes(score: "Score", rule: ObjectRecord, outside: int) -> Array:
    """Each pixel's code, or `outside` where it is not scored."""
    codes = (np.maximum(*outcome_maps(score, rule)) >> NUMBER_BITS).astype(np.uint8)
    return np.where(score.scored, codes, np.uint8(outside))


def palette() -> Array:
    """Rows of RGB, by code. Any other value is white."""
    colours = "".join(colour[1:] for colour in COLOURS.values()).ljust(256 * 6, "f")
    return np.frombuffer(bytes.fromhex(colours), np.uint8).reshape(256, 3)
