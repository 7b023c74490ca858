"""An experiment on a score of a set: each method's figure, and the tests between them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from sigt_core.analysis import resampling
from sigt_core.analysis.sets import TrialSet, failed_case, sets_of
from sigt_core.analysis.summary import Row
from sigt_core.kernels.arrays import Floats
from sigt_core.scoring.pooling import Sums, class_means, defined_by_label
from sigt_core.scoring.record import MetricRecord, defined
from sigt_core.store.experiment import Experiment
from sigt_core.store.records import Figure, SetTest, Trial
from sigt_core.support.errors import OptionError

if TYPE_CHECKING:
    from sigt_core.scoring.formula import Formula


class NotPooledError(OptionError):
    """The stored trials do not tell a set's score."""


@dataclass
class Headline:
    """One score of all the images, both ways."""

    over: str
    """"images" for the mean of their own values, or "set" for the pooled one."""
    values: dict[str, float | None]
    """By method."""
    other: dict[str, float | None] | None
    """The same the other way, if that is known and means something."""
    ranks_differently: bool = False

    def __post_init__(self) -> None:
        other = self.other or {}
        both = [(a, b) for m, a in self.values.items() if None not in (a, b := other.get(m))]
        steps = np.array([np.subtract(a, b) for a, b in combinations(np.array(both, float), 2)])
        self.ranks_differently = bool((steps.round(10).reshape(-1, 2).prod(axis=1) < 0).any())


@dataclass(eq=False)
class _Sets:
    """One method's."""

    formula: "Formula"
    sets: list[TrialSet]

    @cached_property
    def _groups(self) -> dict[str, int]:
        images = {member.image for trial_set in self.sets for member in trial_set.members}
        is_of_tables = self.formula.score.pooling == "table"
        return resampling.groups_of(list(images), is_of_tables=is_of_tables)

    @cached_property
    def sums(self) -> list[Sums]:
        return [self._sums(trial_set, self._groups) for trial_set in self.sets]

    @cached_property
    def left_out(self) -> Floats:
        return resampling.left_out(self.sums)

    def _sums(self, trial_set: TrialSet, groups: dict[str, int], *, skips: bool = False) -> Sums:
        """If it `skips`, failed trials are left out."""
        score, cases = self.formula.score, list(trial_set.cases)
        for place, (_, trial, facts, _) in enumerate(trial_set.members):
            if trial.failure or score.key in trial.withheld:
                takes_worst = score.pooling != "overlap"
                cases[place] = {} if skips else failed_case(facts, takes_worst=takes_worst)
        places = [groups.get(member.image, 0) for member in trial_set.members]
        count = max(groups.values(), default=0) + 1
        is_matched = score.pooling != "tallies" or score.needs_matching
        return Sums.of(self.formula, cases, places, count, trial_set.matching if is_matched else {})

    def figure(self, interval: str | None) -> Figure:
        if not self.sets:
            return Figure()
        score, members = self.formula.score, [m for s in self.sets for m in s.members]
        all_sums = self.sums if interval else [self._sums(s, {}) for s in self.sets]
        weights = np.ones((1, len(all_sums[0].amounts)))
        figure, values = Figure(), []
        for trial_set, sums in zip(self.sets, all_sums, strict=True):
            (value,), (by_class,) = sums.values(weights)
            values.append(value)
            known, by_label = defined(float(value)), defined_by_label(sums.classes, by_class)
            trial = Trial(trial_set.name, "", trial_set.number, scores={score.key: known})
            trial.keep_classes(score.key, by_label)
            figure.sets.append(trial)
            covered = set(sums.classes) if score.is_per_class else None
            figure.is_complete &= score.is_complete(known, by_label, covered)
        value = float(class_means(np.array(values)))
        figure.value = figure.finished = defined(value)
        figure.has_failed = any(m.trial.failure or score.key in m.trial.withheld for m in members)
        if figure.has_failed:
            rest = [self._sums(trial_set, {}, skips=True) for trial_set in self.sets]
            figure.finished = defined(float(resampling.mean_over(rest, np.ones((1, 1)))[0]))
        if interval and figure.value is not None and weights.size > 1:
            figure.ci = resampling.interval_around(value, self.left_out, all_sums[0], interval)
        return figure

    def test(self, other: "_Sets", difference: float) -> SetTest:
        """Both are of the same images."""
        if len(self._groups) < 2:
            return SetTest(len(self._groups), int(bool(difference)))
        without = self.left_out - other.left_out
        if self.formula.score.pooling == "table":
            differing = len(without) * bool(np.round(without, 12).any())
            p = resampling.jackknife_test(difference, without)
            return SetTest(len(self._groups), differing, p)
        pairs = []
        for name in dict.fromkeys(trial_set.name for trial_set in self.sets):
            mine, theirs = self._named(name), other._named(name)
            for number in range(max(len(mine), len(theirs))):
                pairs.append(mine[number % len(mine)].beside(theirs[number % len(theirs)]))
        groups = np.flatnonzero(np.any([pair.differing() for pair in pairs], axis=0)).tolist()
        return SetTest(len(self._groups), len(groups), resampling.exchange_test(pairs, groups))

    def has_images_of(self, other: "_Sets") -> bool:
        return self._groups == other._groups

    def _named(self, name: str) -> list[Sums]:
        return [sums for s, sums in zip(self.sets, self.sums, strict=True) if s.name == name]


class Pooled:
    """One score. What it works out stays in the plan, for where the score's code is not at hand."""

    def __init__(
        self,
        experiment: Experiment,
        score: MetricRecord,
        formula: "Formula | None",
        in_common_labels: Sequence[Row],
    ) -> None:
        self._experiment, self._score, self._formula = experiment, score, formula
        self._in_common_labels = {(row.label, row.clusterer): row for row in in_common_labels}
        self._known_sets: dict[str, _Sets] = {}

    def _key(self, rows: Sequence[Row]) -> str:
        trials = [(row.clusterer, row.label, row.trials, row.failed) for row in rows]
        return f"{self._score.key} {sha256(repr(trials).encode()).hexdigest()[:16]}"

    def _sets(self, rows: Sequence[Row]) -> _Sets:
        if (key := self._key(rows)) in self._known_sets:
            return self._known_sets[key]
        name = self._score.key
        if self._formula is None:
            raise NotPooledError(
                f"{name} is pooled by code that is not installed, and that the run never reached; "
                "give the run's command again to finish it"
            )
        rows = [self._in_common_labels[row.label, row.clusterer] for row in rows]
        sets, score = sets_of(self._experiment, rows), self._formula.score
        if score.pooling == "tallies":
            is_known = all(trial_set.has_tallies(name) for trial_set in sets)
            cause = "did not keep what it is made of"
        else:
            is_known = all(trial_set.has_counts for trial_set in sets)
            cause = "kept no counts from which the set's one matching could be made"
        if not is_known:
            raise NotPooledError(
                f"{name}: the stored trials {cause}; run the experiment again with that score"
            )
        return self._known_sets.setdefault(key, _Sets(self._formula, sets))

    def figure(self, rows: Sequence[Row], interval: str | None = None) -> Figure:
        """Of one method's rows. It has a `ci` only with an `interval`."""
        known, key = self._experiment.plan.figures, self._key(rows)
        if self._formula is None:
            # Whichever interval was stored is better than none.
            kinds = interval, "t", "normal"
            if stored := next(filter(None, (known.get(f"{key} {kind}") for kind in kinds)), None):
                return stored
        if (key := f"{key} {interval}") not in known:
            known[key] = self._sets(rows).figure(interval)
        return known[key]

    def test(self, first: Sequence[Row], second: Sequence[Row], difference: float) -> SetTest:
        """Of two methods on the same images."""
        known = self._experiment.plan.set_tests
        if (key := " ".join(sorted([self._key(first), self._key(second)]))) not in known:
            if self._formula is None:
                return SetTest(0, 0)
            mine, theirs = self._sets(first), self._sets(second)
            if not mine.has_images_of(theirs):
                return SetTest(0, 0)
            known[key] = mine.test(theirs, difference)
        return known[key]

    def as_rows(self, rows: Sequence[Row]) -> list[Row]:
        """One method's sets as if each were a trial on one image, for the gate."""
        by_name = defaultdict[str, list[Trial]](list)
        for trial in self.figure(rows).sets:
            by_name[trial.image].append(trial)
        return [
            replace(rows[0], image=name, label=name, records=sets, trials=len(sets), unit="seeds")
            for name, sets in by_name.items()
        ]
