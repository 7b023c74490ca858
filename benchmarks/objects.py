"""The scores of objects: labelled nuclei in a picture, and lesions in a volume."""

import math
from contextlib import suppress
from functools import partial
from typing import Any

import cc3d
import numpy as np
from harness import Race, workload
from numpy.typing import NDArray
from stardist.matching import matching

import sigt_core as sigt

Array = NDArray[Any]


def balls(shape: tuple[int, ...], count: int, radii: tuple[float, float]) -> Array:
    """Two maps of labelled balls. The second's are a little off, and each lacks a few."""
    rng, maps = np.random.default_rng(0), np.zeros((2, *shape), np.int32)
    for label in range(1, count + 1):
        centre, radius = rng.uniform(0, shape), rng.uniform(*radii)
        for labels in maps[:1] if label % 20 == 0 else maps[1:] if label % 20 == 1 else maps:
            moved = centre + rng.normal(0, radius / 12, len(shape))
            ends = np.clip([moved - radius, moved + radius + 1], 0, shape).astype(int)
            box = tuple(map(slice, *ends))
            squares = sum((axis - at) ** 2 for axis, at in zip(np.ogrid[box], moved, strict=True))
            labels[box][squares < radius**2] = label
    return maps


def ours(reference: Array, result: Array, objects: str) -> list[float]:
    score = sigt.compare(reference, result, objects=objects, metric=["object-f1", "pq"])
    return list(score.metrics.values())


def by_bincount(reference: Array, result: Array, *, is_sparse: bool) -> list[float]:
    """Where objects are rare, or too many for a full table, it is quicker to pick their pixels."""
    true, given = reference.ravel(), result.ravel()
    if is_sparse:
        inside = np.flatnonzero(np.logical_or(true, given))
        true, given = true[inside], given[inside]
    width = int(given.max()) + 1
    pairs = true * np.int64(width) + given
    if (int(true.max()) + 1) * width <= 4 * reference.size:
        table = np.bincount(pairs)
        shared = table[pairs := np.flatnonzero(table > 0)]
    else:
        pairs, shared = np.unique(pairs, return_counts=True)
    rows, columns = np.divmod(pairs, width)
    true_sizes, given_sizes = np.bincount(rows, shared), np.bincount(columns, shared)
    iou = (shared / (true_sizes[rows] + given_sizes[columns] - shared))[rows * columns > 0]
    half = (np.count_nonzero(true_sizes[1:]) + np.count_nonzero(given_sizes[1:])) / 2
    return [np.count_nonzero(iou >= 0.5) / half, iou[iou >= 0.5].sum() / half]


def by_stardist(reference: Array, result: Array) -> list[float]:
    counts = matching(reference, result)
    return [counts.f1, counts.panoptic_quality]


def agree(first: list[float], second: list[float]) -> bool:
    """The recipe counts both halves of an object that is cut exactly in two."""
    return all(map(partial(math.isclose, rel_tol=1e-3), first, second))


def nuclei(side: int, count: int, radii: tuple[float, float]) -> Race:
    maps = balls((side, side), count, radii)
    peers = {"bincount": partial(by_bincount, *maps, is_sparse=count > 1000)}
    if count <= 1000:
        # Its table has a cell for every pair.
        peers["StarDist"] = partial(by_stardist, *maps)
    return Race(partial(ours, *maps, "labels"), dict(peers), agree)


def lesions(noise: float) -> Race:
    masks = (balls((155, 240, 240), 30, (2, 14)) > 0).view(np.uint8)
    masks[1] |= np.random.default_rng(1).random(masks.shape[1:]) < noise

    def by_cc3d() -> list[float]:
        return by_bincount(*map(cc3d.connected_components, masks), is_sparse=True)

    peers = {"cc3d and bincount": by_cc3d}
    # It needs an older NumPy than the other peers do, so it races only if it has been added.
    with suppress(ImportError):
        import panoptica

        evaluator = panoptica.Panoptica_Evaluator(
            panoptica.InputType.SEMANTIC,
            panoptica.ConnectedComponentsInstanceApproximator(),
            panoptica.NaiveThresholdMatching(),
            instance_metrics=[panoptica.Metric.IOU],
            global_metrics=[],
        )

        def by_panoptica() -> list[float]:
            scores = evaluator.evaluate(masks[1], masks[0], verbose=False)["ungrouped"]
            return [scores.rq, scores.pq]

        peers |= {} if noise else {"panoptica": by_panoptica}
    return Race(partial(ours, *masks, "components"), peers, agree)


workload("Objects, 1 MP with 1,000 nuclei", 3, partial(nuclei, 1024, 1000, (7, 13)))
workload("Objects, 16 MP with 100,000 nuclei", None, partial(nuclei, 4096, 100_000, (3, 6)))
workload("Lesions, 240 x 240 x 155", 3, partial(lesions, 0))
workload("Lesions, the same with 5% of noise", None, partial(lesions, 0.05))
