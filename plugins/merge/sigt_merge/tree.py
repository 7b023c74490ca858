"""The tree of an image's superpixels, and its cuts."""

from typing import NamedTuple

import numpy as np

import sigt_core as sigt
from sigt_core import kernels
from sigt_merge.cues import Array, measure, normalised

# The exponents of a pair's cost: a logistic regression's weights for whether people put two regions
# apart, on 30 of BSDS500's training photographs.
_COLOUR, _TEXTURE, _CONTRAST, _EDGE, _SIZE, _LENGTH = 2.0, 0.7, 1.75, 0.8, 0.75, -0.4
# The best of 1, 2 and 4 on the same photographs, with a pretrained network's features.
_FEATURES = 2.0
_FLOOR = 0.3
# A mask's largest pieces, up to this share of its pixels and this number. The others are specks.
_SHARE_IN_PIECES, _MOST_PIECES = 0.99, 1000


class Tree(NamedTuple):
    superpixels: Array
    """From 0, and -1 where masked."""
    means: Array
    sizes: Array
    merges: Array
    """As `kernels.merge_regions` gives them, down to one region."""

    @property
    def leaves(self) -> int:
        return len(self.merges) + 1

    def cut(self, k: int) -> sigt.Fit:
        """K regions, with their means, which spares a pass over the pixels."""
        regions = _regions(self.merges[: self.leaves - k], self.leaves)
        labels = np.append(regions + 1, 0).astype(np.min_scalar_type(k)).take(self.superpixels)
        return sigt.Fit(_pooled(self.means, self.sizes, regions)[0], labels)


def grow_by_edges(tile: sigt.Tile, superpixels: Array, feature_weight: float) -> Tree:
    means, sizes = kernels.region_means(tile.stored, superpixels)
    cues = measure(tile, superpixels, sizes)
    pairs, lengths, edges = _borders(tile, superpixels, sizes, cues.edges)
    first, second = cues.colours[pairs.T]
    contrasts = np.sqrt((np.square(first - second) / (first + second + 1e-12)).sum(axis=1))
    merges = kernels.merge_regions(
        sizes,
        pairs,
        lengths,
        means=[] if tile.features is None else [(normalised(means), _FEATURES * feature_weight)],
        histograms=[(cues.colours, _COLOUR), (cues.textures, _TEXTURE)],
        strengths=[(contrasts, _CONTRAST), (edges, _EDGE)],
        size_exponent=_SIZE,
        length_exponent=_LENGTH,
        floor=_FLOOR,
    )
    return Tree(superpixels, means, sizes, _with_pieces_joined(merges, means, sizes))


def grow_by_ward(tile: sigt.Tile, superpixels: Array) -> Tree:
    means, sizes = kernels.region_means(tile.stored, superpixels)
    pairs, lengths, _ = _borders(tile, superpixels, sizes, None)
    merges = kernels.merge_regions(sizes, pairs, lengths, means=[(normalised(means), 1)])
    return Tree(superpixels, means, sizes, _with_pieces_joined(merges, means, sizes))


def _pooled(means: Array, sizes: Array, groups: Array) -> tuple[Array, Array]:
    """The means and the sizes of groups of superpixels."""
    totals = np.bincount(groups, sizes)
    sums = np.zeros((len(totals), means.shape[1]))
    np.add.at(sums, groups, means * sizes[:, None])
    return sums / totals[:, None], totals


def _borders(
    tile: sigt.Tile, superpixels: Array, sizes: Array, field: Array | None
) -> tuple[Array, Array, Array]:
    pairs, lengths, strengths = kernels.region_borders(superpixels, field, tile.spacing)
    if tile.valid is None:
        return pairs, lengths, strengths
    bridges = _bridges(superpixels, sizes, pairs, tile.spacing)
    ones = np.ones(len(bridges))
    return np.r_[pairs, bridges], np.r_[lengths, ones], np.r_[strengths, 0 * ones]


def _roots(merges: Array, leaves: int) -> Array:
    """The last node that each leaf is in."""
    parents = np.arange(leaves + len(merges))
    parents[merges] = parents[leaves:, None].copy()
    for _ in range(len(merges).bit_length()):
        parents = parents[parents]
    return parents[:leaves]


def _regions(merges: Array, leaves: int) -> Array:
    """Each leaf's region after these merges, from 0."""
    return np.unique(_roots(merges, leaves), return_inverse=True)[1]


def _bridges(superpixels: Array, sizes: Array, pairs: Array, spacing: tuple[float, ...]) -> Array:
    """Pairs each speck of a mask with the nearest superpixel of a larger piece.

    Specks would otherwise use up the K regions, as they touch nothing.
    """
    pieces = _regions(kernels.merge_regions(sizes, pairs, np.ones(len(pairs))), len(sizes))
    piece_sizes = np.bincount(pieces, sizes)
    order = np.argsort(-piece_sizes, kind="stable")
    needed = np.searchsorted(piece_sizes[order].cumsum(), _SHARE_IN_PIECES * sizes.sum()) + 1
    specks = order[min(int(needed), _MOST_PIECES) :]
    if not specks.size:
        return pairs[:0]
    # It is slow to import, and seldom needed.
    from scipy.spatial import KDTree

    pixels = np.empty(len(sizes) + 1, np.intp)
    pixels[superpixels.ravel()] = np.arange(superpixels.size)
    places = np.transpose(np.unravel_index(pixels[:-1], superpixels.shape)) * spacing
    starts = np.unique(pieces, return_index=True)[1][specks]
    ends = np.flatnonzero(~np.isin(pieces, specks))
    return np.column_stack([starts, ends[KDTree(places[ends]).query(places[starts])[1]]])


def _with_pieces_joined(merges: Array, means: Array, sizes: Array) -> Array:
    """Goes on to join a mask's separate pieces, by Ward's method on their means."""
    if len(merges) + 1 == len(sizes):
        return merges
    roots, pieces = np.unique(_roots(merges, len(sizes)), return_inverse=True)
    piece_means, piece_sizes = _pooled(normalised(means), sizes, pieces)
    pairs = np.column_stack(np.triu_indices(len(roots), 1))
    terms = [(piece_means, 1.0)]
    joins = kernels.merge_regions(piece_sizes, pairs, np.ones(len(pairs)), means=terms)
    nodes = np.r_[roots, len(sizes) + len(merges) + np.arange(len(joins))]
    return np.concatenate([merges, nodes[joins]])
