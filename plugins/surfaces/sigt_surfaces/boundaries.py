"""The boundary F-measure of BSDS500 (Arbelaez, Maire, Fowlkes and Malik 2011)."""

from __future__ import annotations

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

import sigt_core as sigt
from sigt_core import kernels


class BoundaryF(sigt.Metric):
    """The F-measure of thinned boundaries that are matched one to one, as in BSDS500.

    Parameters
    ----------
    label : int or None
        One class's outline, instead of the lines between all regions.
    tolerance : float
        A share of the diagonal, in pixels.

    References
    ----------
    Arbelaez, Maire, Fowlkes and Malik (2011).

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> labels = sigt.generate("regions/01-control").labels
    >>> round(sigt.compare(labels, np.roll(labels, 9, axis=0))["boundary-f"], 2)
    0.48
    """

    name = "boundary-f"
    is_thread_safe = is_reproducible = runs_in_process = True
    needs_whole_maps = True
    title = "boundary F"
    bounds = (0.0, 1.0)
    pools_references = True

    label: int | None = None
    tolerance: Annotated[float, Meta(ge=0, le=0.1)] = 0.0075

    def measure(self, found: sigt.Score) -> float:
        recalled, true, right, drawn = self.counts(found).tolist()
        if not (true or drawn):
            return 1.0 if self.label is None or self.label in found.classes else math.nan
        if not recalled:
            return 0.0
        return float(2 / (true / recalled + drawn / right))

    def counts(self, found: sigt.Score) -> NDArray[np.int64]:
        """The references' boundary pixels that are matched, and all; then the result's."""
        maps = self._maps(found)
        if maps[0].ndim > 3:
            raise sigt.DataError("boundaries need pictures or volumes; give maps of 2 or 3 axes")
        if maps[0].ndim < 3:
            return self._counts([np.atleast_2d(each) for each in maps])
        stacks = (np.moveaxis(each, found.geometry.slice_axis, 0) for each in maps)
        return np.sum([self._counts(list(each)) for each in zip(*stacks, strict=True)], axis=0)  # type: ignore[no-any-return]

    def _maps(self, found: sigt.Score) -> list[NDArray[Any]]:
        """The result, then each reference."""
        scores = found.each or (found,)
        if self.label is not None:
            references = [each.in_classes()[0] for each in scores]
            return [each == self.label for each in (found.in_classes()[1], *references)]
        # A boundary between two clusters is one, whatever classes they are matched with.
        maps = [found.maps.result_map(), *(each.maps.reference for each in scores)]
        if not any(each.left_out for each in scores):
            return maps
        inside = np.logical_and.reduce([each.scored for each in scores])
        return [np.where(inside, each, np.int64(each.max()) + 1) for each in maps]

    def _counts(self, pictures: list[NDArray[Any]]) -> NDArray[np.int64]:
        result, *references = map(kernels.boundary, pictures)
        height, width = pictures[0].shape
        reach = self.tolerance * math.hypot(height, width)
        # With one reference, only the number of pairs matters, and that is found far sooner.
        each = kernels.match_boundaries(
            result, references, width, reach, by_distance=len(references) > 1
        )
        matched = np.array(each)
        true = sum(map(len, references))
        return np.array([matched.sum(), true, matched.any(axis=0).sum(), len(result)], np.int64)
