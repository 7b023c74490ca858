"""From the batches of a validation loop to label maps whose first axis counts cases."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from sigt_core.images import label_values
from sigt_core.images.axes import ChannelAxis, Shape, possible_band_axes, squeezed, with_axis
from sigt_core.images.labels import LabelMap, as_labels
from sigt_core.images.raster import Raster
from sigt_core.images.roles import with_gaps_marked
from sigt_core.kernels.arrays import Array, native, to_array, unmasked
from sigt_core.kernels.tables import LABEL_TYPES
from sigt_core.kernels.tensors import BFLOAT16, without_bfloat
from sigt_core.scoring.rules import MapRules
from sigt_core.support.errors import DataError, about
from sigt_core.support.limits import MAX_PIXELS, shape_text

Batch = tuple[LabelMap, LabelMap]
"""References and results of one shape."""


def read_batches(references: Any, results: Any, rules: MapRules) -> list[Batch]:
    """One batch; or, of lists, one for each case, as they may differ in size."""
    if not (isinstance(references, list | tuple) or isinstance(results, list | tuple)):
        return [_read(references, results, rules)]
    try:
        counts = len(references), len(results)
    except TypeError:
        raise DataError("give the references and the results as arrays, tensors or lists") from None
    if counts[0] != counts[1]:
        raise DataError(f"there are {counts[0]} references but {counts[1]} results")
    batches = []
    for place, case in enumerate(zip(references, results, strict=True)):
        with about(f"case {place} of the batch"):
            reference, result = (_as_array(side)[None] for side in case)
            batches.append(_read(reference, result, rules))
    return batches


def cases_of(batch: Batch, rules: MapRules) -> list[Batch]:
    """Without the axis of a lone channel, unless the spacing has a side for it."""
    count, *grid = batch[0].shape
    if len(grid) < 2:
        raise DataError(
            f"the maps are {shape_text(batch[0].shape)}, but the first axis counts cases; give one "
            "picture as labels[None]"
        )
    if len(grid) > 2 and len(rules.spacing or ()) != len(grid) and 1 in (grid[0], grid[-1]):
        del grid[0 if grid[0] == 1 else -1]

    def case(side: LabelMap, place: int) -> LabelMap:
        return side._moved(lambda array: array[place].reshape(grid))

    return [(case(batch[0], place), case(batch[1], place)) for place in range(count)]


def _as_array(data: Any) -> Array:
    return data if isinstance(data, np.ma.MaskedArray) else to_array(data, keep_bfloat=True)


def _are_plain(references: Any, results: Any) -> bool:
    """Whether these are pictures of labels, as the kernels take them."""
    return (
        type(references) is type(results) is np.ndarray
        and references.ndim == 3
        and references.shape == results.shape
        and references.dtype in LABEL_TYPES
        and results.dtype in LABEL_TYPES
        and 0 < references.size <= MAX_PIXELS
    )


def _read(references: Any, results: Any, rules: MapRules) -> Batch:
    references, results = _as_array(references), _as_array(results)
    if rules.threshold is None and _are_plain(references, results):
        # The checks would be a good part of a small batch's time.
        return LabelMap(native(references)), LabelMap(native(results))
    axes = _channel_axes(references.shape, results.shape, rules.channel_axis)
    if axes == (None, None) and rules.channel_axis == "auto" and references.ndim > 3:
        _check_not_channels(references)
    if axes[0] and not axes[1] and label_values.are_scores(np.moveaxis(references, axes[0], -1)):
        raise DataError(
            "the references are scores and the results labels; give the references first"
        )
    reference = _labels(references, axes[0], None, "the references")
    result = _labels(results, axes[1], rules.threshold, "the results")
    if result.valid is not None:
        is_masked = np.ma.getmaskarray(results).any(axis=() if axes[1] is None else axes[1])
        if (undefined := ~(result.valid | is_masked)).any():
            raise DataError(
                f"the results are NaN or infinite in {np.count_nonzero(undefined):,} pixels; the "
                "model may have diverged, or overflowed in half precision"
            )
        result = replace(result, labels=with_gaps_marked(result), valid=None)
    if reference.fractions is not None:
        raise DataError(
            "the references hold fractions; give whole labels, and resize them by the nearest pixel"
        )
    if result.fractions is not None:
        raise DataError(
            "the results hold fractions, which are no labels; give --channel-axis 1 for a channel "
            "of each class, or a threshold: 0.5 for probabilities and 0 for logits"
        )
    if result.shape != reference.shape:
        result.labels = result.labels.reshape(reference.shape)
    return reference, result


def _labels(values: Array, axis: int | None, threshold: float | None, role: str) -> LabelMap:
    """By the rules for one map."""
    is_plain = axis is None and threshold is None and type(values) is np.ndarray
    if is_plain and values.dtype in LABEL_TYPES:
        return as_labels(values, values.shape)
    with about(role):
        raster = with_axis(Raster(np.asarray(values), valid=unmasked(values), source=role), axis)
        is_bfloat = raster.values.dtype == BFLOAT16
        if is_bfloat and (axis is None or not label_values.are_scores(raster.values)):
            raster.values = without_bfloat(raster.values)
        return replace(as_labels(raster, threshold=threshold), source=None)


def _check_not_channels(references: Array) -> None:
    """One-hot or painted maps on both sides would pass for volumes."""
    first = without_bfloat(np.asarray(references[0]))
    for axis, line in ((0, first[:, 0]), (-1, first[0])):
        is_hot = first.shape[axis] > 1 and (np.count_nonzero(line, axis=axis) == 1).all()
        if is_hot or (axis == -1 and label_values.is_painted(first)):
            raise DataError(
                f"the references, {shape_text(references.shape)}, may have channels; give "
                f"--channel-axis {axis or 1}, or --channel-axis none if they are volumes"
            )


@lru_cache(64)
def _channel_axes(references: Shape, results: Shape, axis: ChannelAxis) -> tuple[int | None, ...]:
    """That of each side, or `None` for labels."""
    shapes = f"the references are {shape_text(references)} and the results {shape_text(results)}"
    if min(len(references), len(results)) < 2 or references[0] != results[0]:
        raise DataError(f"{shapes}; the first axis must count the same cases, and the rest pixels")

    def grid(shape: Shape, without: int | None = None) -> Shape:
        return squeezed(tuple(side for at, side in enumerate(shape) if at not in (0, without)))

    def ends(shape: Shape, other: Shape) -> list[int]:
        axes = [at + 1 for at in possible_band_axes(shape[1:], other)]
        return [at for at in axes if at in (1, len(shape) - 1)]

    of_results: list[int | None] = [None]
    if isinstance(axis, int):
        if not 0 < (at := axis + len(results) * (axis < 0)) < len(results):
            raise DataError(f"{shapes}, which have no channels on the axis {axis}")
        # Beside references of the same shape, N x H x W are labels, and no channels of a line.
        is_deep = len(results) > 3 or len(results) > len(references)
        if results[at] > 1 and is_deep and len(grid(results)) >= len(grid(references)):
            of_results = [at]
    elif axis == "auto" and len(grid(results)) > len(grid(references)):
        of_results = [*ends(results, grid(references))]
    for of_result in of_results:
        wanted = grid(results, of_result)
        of_references = [None] if grid(references) == wanted else ends(references, wanted)
        if isinstance(axis, int) and (at := axis % len(references)) > 0:
            of_references = (
                [at] if grid(references, at) == wanted != grid(references) else of_references
            )
        if len(of_results) > 1 or len(of_references) > 1:
            raise DataError(
                f"{shapes}, whose channels may be first or last; give --channel-axis 1 or -1"
            )
        if of_references and (axis is not None or of_references == [None]):
            return of_references[0], of_result
    along = f", but for channels on the axis {axis}" if isinstance(axis, int) else ""
    raise DataError(f"{shapes}; their shapes must match{along}")
