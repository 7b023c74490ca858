import numpy as np
import pytest
from scipy import sparse
from skimage import data, measure
from sklearn.cluster import ward_tree

import sigt_core as sigt
import sigt_merge
from sigt_core import kernels
from sigt_merge import cues

PHOTO = data.astronaut()[::3, ::3]


def regions(image, k, method="merge", **options):
    return sigt.segment(image, k, method, **options).labels


def accuracy(truth, labels):
    return sigt.compare(truth, labels).accuracy


def count_pieces(labels):
    return measure.label(labels, connectivity=1).max()


def blocks(grid, bands=1, noise=0.2):
    """Four regions, of which two that do not touch are alike."""
    *_, y, x = np.indices(grid)
    is_low = y > 0.4 * grid[-2]
    truth = 2 * is_low + (x > np.where(is_low, 0.65, 0.42) * grid[-1])
    means = np.array([0, 1, 2, 0])[truth][..., None]
    return means + np.random.default_rng(0).normal(0, noise, (*grid, bands)), truth


def test_conforms():
    sigt.assert_conforms("merge")


def test_borders_agree_with_numpy():
    rng, spacing = np.random.default_rng(0), (3, 1, 2)
    labels = rng.integers(-1, 5, (6, 40, 100)).repeat(3, 2)
    coarse = rng.random((3, 40, 75), np.float32)
    field, sums = coarse.repeat(2, 0).repeat(4, 2), np.zeros((2, 6, 6))
    for axis, side in enumerate(spacing):
        ends, values = np.moveaxis(labels, axis, 0), np.moveaxis(field, axis, 0)
        pair = np.minimum(ends[1:], ends[:-1]), np.maximum(ends[1:], ends[:-1])
        np.add.at(sums[0], pair, 6 / side)
        np.add.at(sums[1], pair, 6 / side * (values[1:] + values[:-1]) / 2)
    pairs, lengths, strengths = kernels.region_borders(labels, coarse, spacing)
    expected = np.triu_indices(5, 1)
    assert pairs.tolist() == np.transpose(expected).tolist()
    np.testing.assert_allclose(lengths, sums[0][expected])
    np.testing.assert_allclose(strengths, sums[1][expected] / lengths, rtol=1e-5)


def test_means_alone_give_scikit_learns_ward_tree():
    means = np.random.default_rng(0).normal(size=(400, 11))
    pairs, lengths, _ = kernels.region_borders(np.arange(400).reshape(20, 20))
    ours = kernels.merge_regions(np.ones(400), pairs, lengths, means=[(means, 1)])
    graph = sparse.coo_matrix((lengths, pairs.T), (400, 400))
    assert np.array_equal(np.sort(ours), np.sort(ward_tree(means, connectivity=graph)[0]))


def test_the_tree_agrees_with_plain_numpy():
    rng = np.random.default_rng(0)
    labels = kernels.slic(PHOTO, 40)
    means, sizes = kernels.region_means(PHOTO, labels)
    shares = rng.dirichlet(np.ones(13), len(sizes))
    pairs, lengths, strengths = kernels.region_borders(labels, rng.random((9, 9)))
    nodes = np.arange(len(sizes))

    def factors(pair):
        a, b = (sizes * (nodes == node) for node in pair)
        border = lengths * (np.sort(nodes[pairs]) == pair).all(1)
        p, q = a @ shares / a.sum(), b @ shares / b.sum()
        return [
            np.square(a @ means / a.sum() - b @ means / b.sum()).sum(),
            ((p - q) ** 2 / (p + q)).sum(),
            border @ strengths / border.sum(),
            a.sum() * b.sum() / (a + b).sum(),
            border.sum(),
        ]

    floors = np.mean([factors(pair) for pair in pairs], 0) * [0.2, 0.2, 0.2, 0, 0]
    merges = kernels.merge_regions(
        sizes,
        pairs,
        lengths,
        means=[(means, 0.5)],
        histograms=[(shares, 2)],
        strengths=[(strengths, 3)],
        size_exponent=0.7,
        length_exponent=-0.4,
        floor=0.2,
    )
    assert len(merges) == len(sizes) - 1
    for node, merge in enumerate(merges, len(sizes)):
        touching = [pair for pair in np.unique(np.sort(nodes[pairs]), axis=0) if pair[0] != pair[1]]
        costs = [np.log(factors(pair) + floors) @ [0.5, 2, 3, 0.7, -0.4] for pair in touching]
        assert sorted(merge) == touching[np.argmin(costs)].tolist()
        nodes[np.isin(nodes, merge)] = node


@pytest.mark.parametrize(
    "changes",
    [{"pairs": [[0, 2]]}, {"sizes": [1, 0]}, {"lengths": []}, {"means": [([[np.nan], [0]], 1)]}],
)
def test_the_kernel_refuses_a_bad_graph(changes):
    with pytest.raises(sigt.DataError):
        kernels.merge_regions(**{"sizes": [1, 1], "pairs": [[0, 1]], "lengths": [1]} | changes)


@pytest.mark.parametrize(
    ("grid", "bands"), [((24, 24), 1), ((200, 300), 1), ((90, 90), 30), ((20, 40, 40), 2)]
)
@pytest.mark.parametrize("method", ["merge", "slic:count=300 | merge", "standardize | merge"])
def test_finds_regions_not_classes(grid, bands, method):
    image, truth = blocks(grid, bands, 0.1)
    assert accuracy(truth, regions(image, 4, method, channel_axis=-1)) > 98


@pytest.mark.parametrize(("gain", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e9)])
def test_the_scale_makes_no_difference(gain, offset):
    image, truth = blocks((80, 80))
    assert accuracy(truth, regions(image[..., 0] * gain + offset, 4)) > 98


def test_stripes_in_two_directions_differ_in_texture_alone():
    y, x = np.indices((40, 80))
    image = np.sin(np.where(x < 40, x, y) * np.pi / 4)
    image += np.random.default_rng(0).normal(0, 0.1, x.shape)
    halves = (x // 40).astype(np.int32)
    shares = cues.measure(sigt.Tile(sigt.Image(image, "grey")), halves, np.array([64, 64]))
    assert np.minimum(*shares.colours).sum() > 0.8
    assert np.minimum(*shares.textures).sum() < 0.2


def test_features_part_what_the_image_does_not():
    image, truth = np.random.default_rng(0).random((100, 100)), blocks((100, 100))[1]
    tile = sigt.Tile(sigt.Image(image, "grey"), np.eye(4, dtype=np.float32)[truth])
    assert accuracy(truth, sigt_merge.Merge(feature_weight=3).prepare(tile)(4, 0).labels) > 90
    assert accuracy(truth, sigt_merge.Merge(feature_weight=0).prepare(tile)(4, 0).labels) < 80


@pytest.mark.parametrize("image", [PHOTO, PHOTO / 255])
def test_cielab_does_not_count_the_colours_twice(image):
    mask = np.indices(image.shape[:2]).sum(axis=0) > 40
    plain, in_lab, smoothed = (
        regions(image, 12, f"{steps}merge", mask=mask) for steps in ("", "lab | ", "smooth | ")
    )
    assert accuracy(plain, in_lab) == 100
    assert accuracy(plain, smoothed) < 100


def test_features_of_many_bands_stand_alone():
    cube = np.random.default_rng(0).random((40, 40, 5))
    auto, ward, edges = (
        regions(cube, 9, f"pca:2 | merge:cost={cost}", channel_axis=-1)
        for cost in ("auto", "ward", "edges")
    )
    assert np.array_equal(auto, ward)
    assert not np.array_equal(auto, edges)


def test_cuts_are_connected_nested_and_exactly_k():
    cut = sigt_merge.Merge().prepare(sigt.Tile(sigt.Image(PHOTO, "bands")))
    coarser = np.zeros(PHOTO.shape[:2], int)
    for k in (1, 2, 7, 300):
        labels = cut(k, 0).labels
        assert count_pieces(labels) == len(np.unique(labels)) == k
        assert len(np.unique(coarser * 1000 + labels)) == k
        coarser = labels.astype(int)
    assert count_pieces(cut(3000, 0).labels) == 3000


@pytest.mark.parametrize("grid", [(1, 1), (1, 7), (3, 3), (2, 2, 2), (40, 40)])
def test_a_tiny_or_constant_image_has_any_k(grid):
    cut = sigt_merge.Merge().prepare(sigt.Tile(sigt.Image(np.ones(grid), "grey")))
    pixels = int(np.prod(grid))
    for k in (1, min(2, pixels), pixels):
        assert count_pieces(cut(k, 0).labels) == k
    with pytest.raises(sigt.DataError, match="lower K"):
        cut(pixels + 1, 0)


def test_the_centres_are_the_regions_means():
    result = sigt.segment(PHOTO, 5, "merge")
    means = [PHOTO[result.labels == label].mean(0) for label in range(1, 6)]
    np.testing.assert_allclose(result.centers, means)


def test_too_few_superpixels_are_an_error():
    with pytest.raises(sigt.SigtError, match="make more"):
        regions(PHOTO, 50, "slic:count=9 | merge")


def test_one_tree_serves_a_range_of_k(monkeypatch):
    calls, grow = [], sigt_merge.grow_by_edges
    monkeypatch.setattr(sigt_merge, "grow_by_edges", lambda *a: calls.append(1) or grow(*a))
    image, truth = blocks((60, 60))
    sigt.bench([(image[..., 0], truth)], "merge", k="2..6", trials=2)
    assert len(calls) == 1


def test_pieces_of_a_mask_stay_apart_or_join_by_likeness():
    image, truth = blocks((100, 100))
    mask = np.zeros((100, 100), bool)
    mask[:30, :40] = mask[:30, 70:] = mask[60:, :30] = mask[60:, 70:] = True
    image = np.where(mask, image[..., 0], np.nan)
    for k in (4, 9):
        labels = regions(image, k)
        assert count_pieces(labels) == labels.max() == k
    classes = np.array([0, 1, 2, 0])[truth]
    assert accuracy(classes[mask][None], regions(image, 3)[mask][None]) == 100


def test_specks_of_a_mask_use_up_no_region():
    image, truth = blocks((100, 100))
    mask = np.ones((100, 100), bool)
    mask[:, :10] = False
    mask[::5, 4] = True
    labels = regions(image[..., 0], 4, mask=mask)
    assert accuracy(truth[mask][None], labels[mask][None]) > 98


def test_a_mask_of_specks_alone_gives_exactly_k():
    image, _ = blocks((100, 100))
    mask = np.random.default_rng(0).random((100, 100)) < 0.05
    assert np.unique(regions(image[..., 0], 4, mask=mask)[mask]).tolist() == [1, 2, 3, 4]


def test_a_border_between_thick_slices_is_the_smaller():
    """Of four equal blocks, those that share the most area are joined."""
    superpixels = np.arange(1, 5, dtype=np.uint32).reshape(2, 1, 2).repeat(4, 0).repeat(4, 2)
    image = sigt.Image(np.zeros(superpixels.shape), "grey")
    for spacing, axis in (((3, 1, 1), 2), ((1, 1, 3), 0)):
        tile = sigt.Tile(image, superpixels=superpixels, spacing=spacing)
        assert not np.diff(sigt_merge.Merge().prepare(tile)(2, 0).labels, axis=axis).any()
