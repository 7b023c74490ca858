"""Scores maps that were computed elsewhere, in this process or in a worker."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from sigt_core.images.axes import ChannelAxis
from sigt_core.images.formats import open_windows, read_raster
from sigt_core.images.formats.raw import RawLayout
from sigt_core.images.labels import LabelMap, LabelsLike, as_labels
from sigt_core.images.raster import Raster
from sigt_core.images.windows import Windows
from sigt_core.libraries.image import note_reference
from sigt_core.libraries.pair_lists import StoredPair
from sigt_core.scoring.metrics import NamedMetric
from sigt_core.scoring.score import Score
from sigt_core.store.records import Facts, KeptMap, Trial
from sigt_core.support.errors import DataError, SigtError, about, printable
from sigt_core.trials.measure import measure

Rows = Sequence[tuple[StoredPair, Trial]]
"""Those of one reference stand together, so that it is decoded once."""
Scored = tuple[list[Trial], dict[str, Facts]]
"""The trials, and the facts of their images."""

_PICTURE_SIDE = 384


@dataclass(frozen=True)
class MapScorer:
    """Holds paths and no pixels but the mask's, so it is cheap to send to a worker."""

    compare: Callable[[LabelsLike, LabelsLike], Score]
    compare_with_itself: Callable[[LabelsLike, LabelsLike], Score]
    metrics: Sequence[NamedMetric]
    layout: RawLayout
    reference_axis: ChannelAxis
    home: Path = Path()
    """Where relative paths start, for a worker that runs somewhere else."""

    def _opened(self, path: Path) -> Raster | Windows:
        large = open_windows(self.home / path, only_large=True)
        return large or read_raster(self.home / path, self.layout)

    def _reference(self, path: Path) -> LabelMap | Windows:
        found = self._opened(path)
        return found if isinstance(found, Windows) else as_labels(found, None, self.reference_axis)

    def _score(self, reference: LabelMap | Windows, pair: StoredPair) -> Score:
        return self.compare(reference, self._opened(pair.result))

    def __call__(self, rows: Rows) -> Scored:
        """Fills in the trials. A pair's arrays live until the next is read, or the allocator
        would give their pages back each time, which doubles the time of small maps.
        """
        read, facts = lru_cache(2)(self._reference), dict[str, Facts]()
        for pair, trial in rows:
            if pair.is_stray:
                trial.skipped = "no reference has its name"
                continue
            try:
                with about(pair.place):
                    if pair.problem:
                        raise DataError(pair.problem)
                    score = self._score(read(pair.reference), pair)
                    measure(trial, self.metrics, score, None)
                trial.warnings, trial.as_numbered = tuple(score.notes), score.accuracy_as_numbered
                if trial.image not in facts:
                    facts[trial.image] = self._facts(score)
            except SigtError as error:
                trial.scores, trial.arrays, trial.failure = {}, {}, printable(str(error))
        return self._completed(rows, facts)

    def crashed(self, rows: Rows) -> Scored:
        for _, trial in rows:
            trial.failure = "it crashed its worker process"
        return self._completed(rows, {})

    def _completed(self, rows: Rows, facts: dict[str, Facts]) -> Scored:
        """A failed trial needs its reference's classes and size too."""
        failed = {t.image: pair for pair, t in rows if t.failure and t.image not in facts}
        for image, pair in failed.items():
            with suppress(SigtError):
                reference = self._reference(pair.reference)
                facts[image] = self._facts(self.compare_with_itself(reference, reference))
        return [trial for _, trial in rows], facts

    def _facts(self, score: Score) -> Facts:
        facts = Facts(k=len(score.table.rows()), classes=len(score.table.rows()))
        note_reference(facts, score)
        return facts

    def picture(self, pair: StoredPair, label: int | None) -> KeptMap | None:
        """The reference, the result, where they are scored, and where the result has a class: of
        a volume, the slice in which the most pixels of that class are wrong. `None` if the files
        are no longer what they were, or too large to hold.
        """
        try:
            if isinstance(reference := self._reference(pair.reference), Windows):
                return None
            score = self._score(reference, pair)
        except SigtError:
            return None
        (truth, found), geometry, place = score.in_classes(), score.geometry, [-1, -1]
        scored = score.scored
        if truth.ndim == 3:
            axis, wrong = geometry.slice_axis, truth != found
            own = wrong & ((truth == label) | (found == label))
            others = tuple(each for each in range(3) if each != axis)
            shown = next((m for m in (own, wrong) if m.any()), truth != truth.flat[0])
            place = [axis, int(np.count_nonzero(shown, axis=others).argmax())]
            truth, found, scored = (
                np.moveaxis(m, axis, 0)[place[1]] for m in (truth, found, scored)
            )
        if truth.ndim != 2:
            return None
        # Sampled to square pixels, so that it has the shape of the thing itself.
        extents = np.multiply(truth.shape, np.delete(geometry.spacing, place[:1] * (place[0] >= 0)))
        sides = np.ceil(_PICTURE_SIDE * extents / extents.max()).astype(int)
        picks = np.ix_(
            *(np.arange(n) * old // n for n, old in zip(sides, truth.shape, strict=True))
        )
        layers = truth[picks], found[picks], scored[picks], np.isin(found[picks], score.classes)
        return KeptMap(np.stack(layers), False, np.array(place))
