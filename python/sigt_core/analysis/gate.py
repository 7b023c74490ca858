"""Whether an experiment is worse than an earlier one, or than a fixed limit."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from sigt_core.analysis.classes import Samples, class_samples
from sigt_core.analysis.distributions import student_tails
from sigt_core.analysis.rank_tests import holm, signed_rank
from sigt_core.analysis.significance import ALPHA
from sigt_core.analysis.summary import Row, by_images, group
from sigt_core.scoring.record import MetricRecord
from sigt_core.store.experiment import Experiment
from sigt_core.store.records import Facts, Plan
from sigt_core.support.errors import DataError, OptionError

_Pairs = list[tuple[float, float]]
"""Before and after."""


@dataclass
class Change:
    """A mean that became worse by more than the tolerance, or that is worse than its limit."""

    clusterer: str
    metric: str
    label: int | None
    """The class, unless it is the score as a whole."""
    before: float
    """Or the limit."""
    after: float
    images: list[str]
    """Those that are worse, the worst first."""
    fails: bool = True
    p: float | None = None
    """After Holm's correction; `None` where there is nothing to test."""
    is_limit: bool = False


@dataclass
class Gate:
    changes: list[Change] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    new_failures: int = 0
    """The trials that failed, such as missing maps, though they did not in the old run."""

    @property
    def passed(self) -> bool:
        return not self.new_failures and not any(change.fails for change in self.changes)


def _methods(plan: Plan) -> list[str]:
    return list(dict.fromkeys(method.text for part in plan.parts for method in part.methods))


def counterparts(old: Plan, new: Plan) -> dict[str, str]:
    """The old method of each new one: its namesake or, if each run has one method, that."""
    before, after = _methods(old), _methods(new)
    if len(before) == len(after) == 1:
        return {after[0]: before[0]}
    return {name: name for name in after if name in before}


def check_plans(old: Experiment, new: Plan, keys: Sequence[str]) -> None:
    """All that can be refused before a trial is run."""
    plan = old.plan
    if len(old.trials) < plan.size:
        raise DataError("it is unfinished; give its command again to finish it")
    before, after = ({part.label for part in each.parts if part.is_asked} for each in (plan, new))
    if odd := sorted(before ^ after):
        which = "that run" if odd[0] in before else "this one"
        raise _other_images(odd, f"is only in {which}")
    if plan.match != new.match:
        raise OptionError(f"it was scored with --match {plan.match}; use the same here")
    if absent := [key for key in keys if all(key != metric.key for metric in plan.metrics)]:
        raise OptionError(f"it lacks the score {absent[0]}; make it again with that --metric")
    if not counterparts(plan, new):
        names = ", ".join(_methods(plan)[:6])
        raise OptionError(f"none of its methods ({names}) is here; name one so, with LABEL=")


def check_images(old: Experiment, new: Experiment) -> None:
    shared = [(at[0], old.facts[at], own) for at, own in new.facts.items() if at in old.facts]
    for label, before, after in shared:
        if before.compared and after.compared and before.background != after.background:
            given = " ".join(map(str, before.background)) or "none"
            raise OptionError(f"{label} had the background {given} there; use the same here")
    if odd := list(dict.fromkeys(label for label, a, b in shared if not _is_same(a, b))):
        raise _other_images(odd, "has other pixels, another spacing or another mask there")


def _is_same(old: Facts, new: Facts) -> bool:
    if old.digest and new.digest:
        return old.digest == new.digest
    # Folders of format 1 have no digest.
    shown = ((f.compared, f.left_out, f.classes, f.spec, f.scene_seed) for f in (old, new))
    is_alike = math.isclose(old.baseline or 0, new.baseline or 0)
    return is_alike and next(shown) == next(shown)


def _other_images(names: Sequence[str], cause: str) -> DataError:
    more = f" (and {len(names) - 1} more)" * (len(names) > 1)
    return DataError(
        f"the images differ: {names[0]} {cause}{more}; make that run again on these images"
    )


def regressions(
    old: Sequence[Sequence[Row]],
    new: Sequence[Sequence[Row]],
    methods: Mapping[str, str],
    tolerances: Sequence[float],
) -> list[Change]:
    """`old` and `new` have the rows of each score. A method's tests are one family."""
    changes = []
    for name, old_name in methods.items():
        family: list[tuple[Change | None, float | None]] = []
        for before, after, tolerance in zip(old, new, tolerances, strict=True):
            was, now = group(before, "clusterer")[old_name], group(after, "clusterer")[name]
            family += _of_score(was, now, tolerance)
        tested = [(change, p) for change, p in family if p is not None]
        for (change, _), p in zip(tested, holm([p for _, p in tested]), strict=True):
            if change:
                change.p, change.fails = p, p < ALPHA
        changes += [change for change, _ in family if change]
    return changes


def _of_score(
    old: Sequence[Row], new: Sequence[Row], tolerance: float
) -> Iterator[tuple[Change | None, float | None]]:
    """The score and each class: across the images, and on each that has several trials."""
    score, name = new[0].score, new[0].clusterer
    views: dict[int | None, list[Samples]] = {
        None: [{row.label: row.by_number for row in rows} for rows in (old, new)]
    }
    # A sweep of several images pools each one's trials, which the classes' values are not.
    if score.is_per_class and score.label is None and new[0].unit != "images":
        classes = [class_samples(rows, score) for rows in (old, new)]
        labels = sorted(classes[0].keys() | classes[1].keys())
        if len(labels) > 1:
            views |= {label: [own[label] for own in classes] for label in labels}
    shared = _shared_trials(old, new)

    def judged(label: int | None, pairs: _Pairs, losses: dict[str, float]) -> Change | None:
        before, after = map(fmean, zip(*pairs, strict=True))
        if score.loss(before, after) <= tolerance:
            return None
        images = sorted((n for n in losses if losses[n] > tolerance), key=lambda n: -losses[n])
        # Nothing measures chance on one pair, so that decides only if it is all that there is.
        return Change(name, score.key, label, before, after, images, len(shared) == 1)

    for label, (was, now) in views.items():
        paired = {
            n: _paired(was.get(n, {}), now.get(n, {}), own, score) for n, own in shared.items()
        }
        means = {
            n: (fmean(a for a, _ in own), fmean(b for _, b in own))
            for n, own in paired.items()
            if own
        }
        losses = {image: score.loss(*pair) for image, pair in means.items()}
        repeated = [image for image in means if len(paired[image]) > 1]
        for image in repeated:
            pairs = paired[image]
            yield judged(label, pairs, {image: losses[image]}), _chance(score, pairs)
        if len(means) > 1 or (means and not repeated):
            pairs = list(means.values())
            yield judged(label, pairs, losses), _chance(score, pairs)


def new_failures(old: Experiment, new: Experiment, methods: Mapping[str, str]) -> int:
    finished = {(t.clusterer, t.image, t.k, t.trial) for t in old.trials if t.is_finished}
    failed = (trial for trial in new.trials if trial.failure)
    return sum((methods.get(t.clusterer), t.image, t.k, t.trial) in finished for t in failed)


def _shared_trials(old: Sequence[Row], new: Sequence[Row]) -> dict[str, set[int]]:
    """By image. Stored maps that are numbered differently have none."""
    before, after = ({r.label: {t.trial for t in r.records} for r in rows} for rows in (old, new))
    if lost := [n for n, own in before.items() if own and not own & after.get(n, set())]:
        raise DataError(
            f"{new[0].clusterer} has no trial on {lost[0]} that the old run has too; "
            "make both runs with the same images and trials"
        )
    return {label: own & after[label] for label, own in before.items() if own}


def _paired(
    old: Mapping[int, float], new: Mapping[int, float], numbers: set[int], score: MetricRecord
) -> _Pairs:
    """Where a class is rightly in neither map, it has no score; beside a run that invents the
    class, that counts as the best.
    """
    best = score.bounds[score.sign > 0] if score.may_be_absent else None
    either = (n for n in sorted(numbers) if n in old or n in new)
    pairs = ((old.get(n, best), new.get(n, best)) for n in either)
    return [(a, b) for a, b in pairs if a is not None and b is not None]


def _chance(score: MetricRecord, pairs: _Pairs) -> float | None:
    """Two one-sided tests share the level. Wilcoxon's sees many small losses beside a wild one;
    Student's sees a few large ones, and works on fewer than six pairs.
    """
    losses = np.array([score.loss(*pair) for pair in pairs])
    if len(losses) < 2:
        return None
    if losses.mean() <= 0:
        return 1.0
    by_ranks, effect = signed_rank(losses)
    error = losses.std(ddof=1) / math.sqrt(len(losses))
    by_mean = student_tails(losses.mean() / error, len(losses) - 1) if error else 0.0
    return min(by_ranks if effect > 0 else 1.0, by_mean)


def past_limit(rows: Sequence[Row], limit: float) -> list[Change]:
    """The methods whose mean over the images is worse than the limit."""
    score, changes = rows[0].score, []
    score.check_limit(limit, has_value=any(row.values for row in rows))
    for name, own in group(rows, "clusterer").items():
        means = by_images(own, "standing")
        if means and score.loss(limit, mean := fmean(means.values())) > 0:
            past = [image for image, value in means.items() if score.loss(limit, value) > 0]
            past.sort(key=lambda image: score.sign * means[image])
            changes.append(Change(name, score.key, None, limit, mean, past, is_limit=True))
    return changes
