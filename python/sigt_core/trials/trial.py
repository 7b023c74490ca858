"""Runs trials, in this process or in a worker."""

import math
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from hashlib import sha256
from time import perf_counter
from weakref import WeakKeyDictionary

import numpy as np
from msgspec.structs import replace

from sigt_core.clustering.fitting import fit
from sigt_core.clustering.segmentation import Segmentation
from sigt_core.images.labels import LabelMap
from sigt_core.kernels.arrays import Array, label_type, look_up
from sigt_core.libraries.image import LibraryImage
from sigt_core.plugins.guard import guarded, is_standard, seeded
from sigt_core.scoring.ground_truth import GroundTruth
from sigt_core.scoring.metrics import NamedMetric
from sigt_core.scoring.record import MetricRecord, defined
from sigt_core.store.records import KeptMap, Outcome, Trial
from sigt_core.support.errors import OptionError, SigtError, UnsuitedError, about, printable
from sigt_core.support.seeds import derive_seed
from sigt_core.trials.measure import measure
from sigt_core.trials.method import Method

# A batch reports back after this long, so that little is lost and work can be shared out again.
_BATCH_SECONDS = 0.1
# For as long as its experiment holds an image: the first trial that ended on each of some maps.
_SEEN = WeakKeyDictionary[LibraryImage, dict[bytes, Trial]]()
_MOST_SEEN = 128


@dataclass(frozen=True, eq=False)
class Work:
    """What all of one method's trials share."""

    method: Method
    metrics: Sequence[NamedMetric]
    best_by: MetricRecord
    base_seed: int
    hashes_maps: bool

    @cached_property
    def is_standard(self) -> bool:
        return all(map(is_standard, [self.method.clusterer, *(m.metric for m in self.metrics)]))

    @cached_property
    def scores_maps_alone(self) -> bool:
        """Whether the same map is sure to get the same scores."""
        return all(
            is_standard(each.metric) and each.metric.needs_reference for each in self.metrics
        )


@dataclass(frozen=True)
class Batch:
    numbers: list[int]
    k: int | None
    record: float
    """A map is kept only if its merit beats this: so the first and the best always are."""


def blank(image: str, method: str, base_seed: int, number: int) -> Trial:
    return Trial(image, method, number, derive_seed(base_seed, image, number))


def run_batch(entry: LibraryImage, work: Work, batch: Batch) -> Iterator[Outcome]:
    """Runs the first of the batch's trials, and as many more as fit in a moment."""
    record, deadline = batch.record, perf_counter() + _BATCH_SECONDS
    new = partial(blank, entry.name, work.method.text, work.base_seed)
    seen = _SEEN.setdefault(entry, {})
    for number in batch.numbers:
        trial, kept, started = new(number), None, perf_counter()
        try:
            labels = _run(entry, work, batch.k, trial, seen)
            if (value := work.best_by.merit(trial.scores)) > record:
                record, kept = value, _kept(entry, *labels)
        except UnsuitedError as error:
            trial.skipped = printable(str(error))
        except SigtError as error:
            if isinstance(error, OptionError) and work.is_standard:
                with about(work.method.text):
                    raise
            trial = new(number)
            trial.seconds, trial.failure = perf_counter() - started, printable(str(error))
        yield Outcome(trial, kept)
        if perf_counter() > deadline:
            return


def _run(
    entry: LibraryImage, work: Work, k: int | None, trial: Trial, seen: dict[bytes, Trial]
) -> tuple[Array, bool]:
    """Fills in `trial`. Returns its labels, and whether they are those of points.

    Many seeds end on one map, so the trial that was first `seen` with it lends its scores.
    """
    if entry.lacks_values(k):
        raise UnsuitedError("the image has fewer distinct values than K")
    found, key = fit(entry.prepared, work.method.clusterer, k, trial.seed or 0), None
    if (labels := found.own_labels) is None:
        labels = look_up(found.partition.labels, found.numbers.astype(np.uint16))
        key = labels.tobytes() if work.scores_maps_alone and entry.keeps_points else None
    if key in seen:
        first = seen[key]
        trial.scores, trial.arrays = first.scores.copy(), first.arrays.copy()
        trial.map_hash = first.map_hash
    else:
        _score(entry, work, trial, found, labels)
        if key and len(seen) < _MOST_SEEN:
            seen[key] = replace(trial, scores=trial.scores.copy(), arrays=trial.arrays.copy())
    with guarded():
        _note_fit(trial, found)
    if k is not None:
        _drop_inflated_scores(trial, work.metrics, found, k, entry.truth)
    return labels, found.own_labels is None


def _score(
    entry: LibraryImage, work: Work, trial: Trial, found: Segmentation, labels: Array
) -> None:
    truth, score, is_own = entry.truth, None, found.own_labels is not None
    if truth:
        score = truth.compare(LabelMap(labels)) if is_own else entry.score_points(truth, labels)
    with nullcontext() if work.is_standard else seeded(trial.seed or 0):
        measure(trial, work.metrics, score, found)
    if entry.sample and truth:
        from sigt_core.scoring.point_score import held_out

        whole = labels if is_own else entry.label_map(labels)
        trial.keep("held_out", held_out(entry.sample, whole, () if is_own else (0,), truth.match))
    if work.hashes_maps:
        trial.map_hash = sha256(np.ascontiguousarray(labels).data).hexdigest()[:32]


def _drop_inflated_scores(
    trial: Trial,
    metrics: Sequence[NamedMetric],
    found: Segmentation,
    k: int,
    truth: GroundTruth | None,
) -> None:
    """More clusters than were asked for must not win by a score that rewards them."""

    def is_inflated(named: NamedMetric) -> bool:
        if not named.metric.needs_reference:
            # These scores take the pixels that are in no cluster for one more.
            return found.k > k or (found.k == k and found.partition.has_noise)
        is_many_to_one = truth is not None and truth.match == "majority"
        return found.k > k and (is_many_to_one or named.trait("rewards_splitting"))

    if inflated := list(filter(is_inflated, metrics)):
        trial.drop(named.key for named in inflated)
        titles = "any score" if len(inflated) > 3 else ", ".join(each.title for each in inflated)
        trial.warnings += (f"it made more than {k} clusters, and so is not given {titles}",)


def _note_fit(trial: Trial, found: Segmentation) -> None:
    given = found.fit
    trial.seconds, trial.k_found, trial.warnings = found.seconds, found.k, found.warnings
    trial.objective, trial.iterations = defined(given.objective), given.iterations
    trial.details = {n: v if isinstance(v, str) else defined(v) for n, v in given.details.items()}
    trial.optimum, trial.evaluations = defined(given.optimum), given.evaluations
    trial.keep("history", found.history)
    trial.keep("evaluations", np.asarray(given.history_evaluations))
    if found.thresholds is not None:
        trial.keep("thresholds", found.thresholds)
    if given.centers is not None:
        trial.keep("centers", found.centers)


def _kept(entry: LibraryImage, labels: Array, is_per_point: bool) -> KeptMap:
    if is_per_point and entry.keeps_points:
        return KeptMap(labels, True)
    # A copy of our own, as the clusterer may use its array again.
    low, high = int(labels.min()), int(labels.max())
    narrow = labels.astype(label_type(high) if low >= 0 and high < 2**32 else labels.dtype)
    return KeptMap(entry.label_map(narrow) if is_per_point else narrow, False)


def is_repeat(first: Trial, second: Trial) -> bool:
    """Whether two runs of one trial gave the same map and the same scores."""

    def is_close(a: float | None, b: float | None) -> bool:
        return a == b or (a is not None and b is not None and math.isclose(a, b, rel_tol=1e-9))

    are_scores_same = all(is_close(v, second.scores.get(n)) for n, v in first.scores.items())
    return are_scores_same and (first.map_hash, first.skipped) == (second.map_hash, second.skipped)
