from collections.abc import Sequence

from sigt_core.images.labels import LabelsLike, as_labels, as_mask, as_references
from sigt_core.images.raster import both
from sigt_core.scoring.judge import MATCHES, Judge, LabelSet, label_set
from sigt_core.scoring.score import Score
from sigt_core.support.errors import one_of


def compare(
    reference: LabelsLike | Sequence[LabelsLike],
    result: LabelsLike,
    ignore: LabelSet = None,
    match: str = "optimal",
    *,
    mask: LabelsLike | None = None,
    unassigned: LabelSet = None,
) -> Score:
    """Scores a label map against one reference, or against a list of them.

    Pixels are left out where the reference holds a label in `ignore`, where `mask` is zero, and
    where either map has no data. They are wrong where the result holds a label in `unassigned`.
    `match` is "optimal" (one to one), "none" (numbers as they stand) or "majority" (many to one,
    learnt on half of the pixels and scored on the other half).
    """
    found = as_labels(result)
    truth = as_references(reference)
    name = f"the reference {truth.source}" if truth.source else "the reference"
    found = found.on_grid("the result", truth.shape, truth.frame, name)
    valid = both(truth.valid, found.valid)
    if mask is not None:
        valid = both(valid, as_mask(mask, truth.shape, truth.frame))
    judge = Judge(
        (truth.labels, *truth.others),
        valid,
        label_set("ignore", ignore),
        one_of("match", match, MATCHES),
        label_set("unassigned", unassigned),
    )
    return judge.compare(found.labels)
