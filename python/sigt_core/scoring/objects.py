"""The objects of a reference and of a result, and what became of each."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from sigt_core import kernels
from sigt_core.images.labels import LabelMap
from sigt_core.images.raster import intersect_masks
from sigt_core.kernels.arrays import Array, Floats, Mask
from sigt_core.kernels.object_maps import ObjectMap, most_pairs
from sigt_core.scoring.instances import numbers_of
from sigt_core.scoring.rules import NEEDS_OBJECTS
from sigt_core.support.cached import cached_property
from sigt_core.support.errors import OptionError

if TYPE_CHECKING:
    from sigt_core.scoring.score import Score


@dataclass(eq=False)
class Objects:
    """The objects of both maps and their overlaps, as `Score.objects` gives them.

    Pixels that are left out are in no object. Only objects of one class can form a pair.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> score = sigt.compare([[1, 1, 1, 0, 2, 2]], [[0, 7, 7, 0, 0, 0]], objects="labels")
    >>> objects = score.objects()
    >>> objects.reference.sizes.tolist(), objects.pairs.tolist()
    ([3, 2], [[0, 0, 2]])
    >>> objects.matches(0.5).tolist(), objects.matches(0.7).tolist()
    ([True], [False])
    """

    kind: str
    """What makes an object: "labels" or "components"."""
    reference: ObjectMap
    """The true objects, with their `labels` and `sizes`."""
    result: ObjectMap
    """Those of the result."""
    reference_classes: Array
    """The class of each true object."""
    result_classes: Array
    """That of each of the result's."""
    _matches: dict[float, Mask] = field(default_factory=dict, repr=False)

    @cached_property
    def pairs(self) -> Array:
        """Rows of a true object, one of the result's, and the pixels that they share."""
        pairs = self.reference.overlaps(self.result)
        is_alike = self.reference_classes[pairs[:, 0]] == self.result_classes[pairs[:, 1]]
        return pairs.compress(is_alike, axis=0)

    @cached_property
    def iou(self) -> Floats:
        """The intersection over union of each pair."""
        true, given, shared = self.pairs.T
        return np.asarray(shared / (self.reference.sizes[true] + self.result.sizes[given] - shared))

    def matches(self, iou: float = 0.5) -> Mask:
        """Matches as many objects as can be, one to one; of equal ways, by the greatest IoU.

        Parameters
        ----------
        iou : float, optional
            The least that a match needs.

        Returns
        -------
        ndarray of bool
            One for each of `pairs`.
        """
        if iou not in self._matches:
            matches = self.iou >= iou
            # Past a half, no object can have two partners.
            if iou <= 0.5:
                (close,) = matches.nonzero()
                true, given, _ = self.pairs.take(close, axis=0).T
                matches[close] = most_pairs(true, given, self.iou[close])
            self._matches[iou] = matches
        return self._matches[iou]


def objects_of(score: "Score", connectivity: int) -> Objects:
    pairing, maps = score._pairing, score.maps
    if not pairing.rules.objects:
        raise OptionError(f"a score of objects {NEEDS_OBJECTS}")
    if score.regions is not None:
        raise OptionError("regions overlap, so each has its own objects: see score.regions")
    inside = maps.counted() if maps.valid is not None or maps.ignore else None
    result = score._renumbered()
    true = _one_side(score, pairing.reference, maps.reference, inside, connectivity)
    if score._with_invented[1].min() < 0:
        # What has no class has no objects.
        inside = intersect_masks(inside, np.isin(result, score.classes))
    given = _one_side(score, pairing.result, result, inside, connectivity)
    classes = maps.reference.take(true.first_pixels), result.take(given.first_pixels)
    return Objects(pairing.rules.objects, true, given, *classes)


def _one_side(
    score: "Score", stored: LabelMap, classes: Array, inside: Mask | None, connectivity: int
) -> ObjectMap:
    """By its numbers if the `stored` map has any, and else by the components of its `classes`."""
    if not (numbers := numbers_of(stored)):
        return kernels.objects(classes, connectivity, score.background, inside)
    if classes is stored.labels and not score._pairing.rules.legend.remaps:
        # It is a mask already, and a copy would take as long as finding the objects.
        foreground = classes.view(bool)
    else:
        foreground = ~np.isin(classes, score.background)
    place = next((n for n, other in enumerate(stored.others, 1) if other is classes), 0)
    return kernels.objects(numbers[place], None, (), intersect_masks(inside, foreground))


def object_notes(score: "Score") -> Iterator[str]:
    """Where a map seems to be of another kind than it was taken for."""
    pairing = score._pairing
    if pairing.rules.objects == "components":
        is_literal = pairing.match == "none" and not pairing.rules.legend.remaps
        if is_literal and len(pairing.clusters) > 1 and not {*score.background} & {*pairing.meant}:
            yield "the result has no background; if its labels are clusters, add --match optimal"
        return
    objects = score.objects()
    for name, side, remedy in (
        ("reference", objects.reference, "take --objects components"),
        ("result", objects.result, "--match optimal takes each piece for an object"),
    ):
        if len(side) == 1 and len(kernels.objects(side.paint(np.ones(1, bool)))) > 1:
            yield f"the {name} is a single object in several pieces; if it is a mask, {remedy}"
