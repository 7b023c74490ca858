"""Region merging: joins superpixels along weak edges, until K regions are left."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

import sigt_core as sigt
from sigt_merge.cues import is_in_lab
from sigt_merge.tree import Tree, grow_by_edges, grow_by_ward
from sigt_slic import Slic

# An image of more bands is a spectrum, which features describe better than colour and texture do.
_MOST_COLOURS = 4


class Merge(sigt.SpatialClusterer):
    """Joins superpixels of like colour and texture along weak edges. It finds regions, not classes.

    Parameters
    ----------
    cost : {"auto", "edges", "ward"}
        Of joining two regions. `edges` weighs the image's colour, texture and edges, and any
        features of earlier steps. `ward` is the rise in the features' squared error. `auto` is
        `edges`, unless steps made features of an image with over four bands.
    feature_weight : float
        How much those features count in `edges`.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> stripes = np.tile(np.repeat([0, 200, 0], 20), (40, 1))
    >>> stripes += np.random.default_rng(0).integers(0, 50, stripes.shape)
    >>> labels = sigt.segment(stripes, 3, "merge").labels
    >>> sorted(labels[20, [10, 30, 50]].tolist())
    [1, 2, 3]
    """

    name = "merge"
    is_thread_safe = is_reproducible = runs_in_process = True

    cost: Literal["auto", "edges", "ward"] = "auto"
    feature_weight: Annotated[float, Meta(ge=0, le=100)] = 1

    def unsuited(self, image: sigt.Image, k: int | None) -> str | None:
        return "a table of points has no regions" if len(image.grid) < 2 else None

    def prepare(self, tile: sigt.Tile) -> Callable[[int, int], sigt.Fit]:
        tree_of = cache(partial(self._grow, tile))
        usual_count = Slic().count
        tree_of(usual_count)

        def cut(k: int, seed: int) -> sigt.Fit:
            count = usual_count
            while (tree := tree_of(count)).leaves < k:
                if tile.superpixels is not None or count > tree.superpixels.size:
                    remedy = "lower K" + ("" if tile.superpixels is None else ", or make more")
                    raise sigt.DataError(
                        f"{k} regions were asked for, but there are only {tree.leaves} "
                        f"superpixels; {remedy}"
                    )
                count *= 4
            return tree.cut(k)

        return cut

    def _grow(self, tile: sigt.Tile, count: int) -> Tree:
        """On the steps' superpixels or, without any, on about `count` of its own."""
        has_spectral_features = tile.features is not None and tile.image.bands > _MOST_COLOURS
        by_ward = self.cost == "ward" or (self.cost == "auto" and has_spectral_features)
        if tile.superpixels is not None:
            superpixels = np.subtract(tile.superpixels, 1, dtype=np.int32, casting="unsafe")
        else:
            superpixels = Slic(count).labels(tile if by_ward else replace(tile, features=None))
        if by_ward:
            return grow_by_ward(tile, superpixels)
        # The cost has the colours already, and is much worse if they count twice.
        return grow_by_edges(tile, superpixels, 0 if is_in_lab(tile) else self.feature_weight)


@sigt.hookimpl
def sigt_clusterers() -> list[type[Merge]]:
    return [Merge]
