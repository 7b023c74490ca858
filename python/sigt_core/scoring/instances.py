"""Maps in which each label is an object. All but the scores of objects see only two classes."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from sigt_core.images.labels import LabelMap
from sigt_core.images.raster import intersect_masks
from sigt_core.kernels.arrays import Array, Mask
from sigt_core.kernels.tables import labels_in
from sigt_core.scoring.legend import Legend
from sigt_core.scoring.rules import MAY_BE_OBJECTS, MapRules
from sigt_core.support.errors import SigtWarning


@dataclass(eq=False, slots=True)
class Instances(LabelMap):
    """Its `labels` are 1 in any object and 0 elsewhere, unless a legend gives them classes."""

    numbers: tuple[Array, ...] = ()
    """The stored labels, and those of the `others`."""


def numbers_of(labels: LabelMap) -> tuple[Array, ...]:
    return labels.numbers if isinstance(labels, Instances) else ()


def with_warning(reference: LabelMap, legend: Legend) -> LabelMap:
    """For a map of many classes. A note alone would not do, as Python's users may never read it."""
    if legend.names or reference.names:
        return reference
    warnings.warn(MAY_BE_OBJECTS, SigtWarning, stacklevel=1)
    return replace(reference, notes=(*reference.notes, MAY_BE_OBJECTS))


def with_background(labels: LabelMap) -> LabelMap:
    """Many files declare their 0 as no data. Were it left out, no object could be invented."""
    if labels.valid is None or not np.array_equal(labels.valid, labels.labels != 0):
        return labels
    return replace(labels, valid=None, notes=(*labels.notes, "its no data is the background"))


def reference_instances(reference: LabelMap, rules: MapRules) -> LabelMap:
    if rules.objects != "labels":
        return reference
    instances = _instances(reference, rules)
    for stored in numbers_of(instances) if rules.ignored_objects else ():
        instances.valid = intersect_masks(instances.valid, ~np.isin(stored, rules.ignored_objects))
    return instances


def result_instances(
    result: LabelMap, rules: MapRules, valid: Mask | None, k: int | None = None
) -> LabelMap:
    """A result that is to be matched holds clusters, unless it has more than `k` labels."""
    if rules.objects != "labels" or rules.match == "majority":
        return result
    if rules.match != "none" and len(labels_in(result.labels, valid)) <= max(k or 2, 2):
        return result
    if rules.unassigned and not rules.legend.remaps:
        rules = replace(rules, no_object=(*rules.no_object, *rules.unassigned))
    return _instances(result, rules)


def _instances(labels: LabelMap, rules: MapRules) -> Instances:
    numbers = labels.labels, *labels.others
    if rules.legend.remaps:
        kept = {name: getattr(labels, name) for name in LabelMap.__slots__}
        return Instances(**kept, numbers=numbers)
    first, *others = (_foreground(stored, rules.no_object) for stored in numbers)
    instances = Instances(first, labels.valid, labels.frame, labels.source, tuple(others))
    instances.fractions, instances.notes = labels.fractions, labels.notes
    instances.outside, instances.numbers = labels.outside and 0, numbers
    return instances


def _foreground(stored: Array, background: tuple[int, ...]) -> Array:
    """A negative label is noise, as in scikit-learn."""
    inside = stored > 0 if background == (0,) else (stored >= 0) & ~np.isin(stored, background)
    return inside.view(np.uint8)
