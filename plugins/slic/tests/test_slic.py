import numpy as np
import pytest
from skimage import color, data, measure, metrics, segmentation

import sigt_core as sigt
from sigt_core import kernels
from sigt_slic import Slic

PHOTO = data.astronaut()[::3, ::3]


def superpixels(pixels, axes="bands", valid=None, features=None, spacing=(), **options):
    tile = sigt.Tile(sigt.Image(pixels, axes, valid=valid), features, spacing=spacing)
    return Slic(**options).superpixels(tile, {})


def agreement(first, second):
    """The percentage of pixels whose superpixels correspond, seen from the worse side."""
    table = metrics.contingency_table(first, second).toarray()
    return 100 * min(table.max(0).sum(), table.max(1).sum()) / first.size


def assert_whole_and_connected(labels, mask):
    assert np.array_equal(labels > 0, mask)
    assert np.array_equal(labels, measure.label(labels, connectivity=1))


def plain_slic(values, cells, compactness, iterations, spacing):
    grid = values.shape[:-1]
    places, rows = np.indices(grid).reshape(len(grid), -1).T, values.reshape(-1, values.shape[-1])
    steps = np.divide(grid, cells)
    labels = np.ravel_multi_index((places * cells // grid).T, cells)
    members = [rows[labels == label] for label in range(labels.max() + 1)]
    deviations = np.sort([np.sqrt(part.var(0).sum()) for part in members])
    unit = deviations[: len(members) - len(members) // 20].mean()
    weights = compactness / 10 * unit * np.divide(spacing, (steps * spacing).max())
    for _ in range(iterations + 1):
        inside = labels == np.arange(len(members))[:, None]
        shares = inside / inside.sum(1, keepdims=True)
        offsets = places[:, None] - shares @ places
        squares = np.square(rows[:, None] - shares @ rows).sum(2)
        squares += np.square(offsets * weights).sum(2)
        labels = np.where((abs(offsets) <= steps).all(2), squares, np.inf).argmin(1)
    return labels.reshape(grid)


@pytest.mark.parametrize(
    ("grid", "cells", "spacing", "bands"),
    [((45, 72), (5, 8), (1, 1), 3), ((8, 21, 28), (4, 3, 4), (3.5, 1, 1), 5)],
)
def test_agrees_with_plain_numpy(grid, cells, spacing, bands):
    values = np.random.default_rng(0).normal(size=(*grid, bands))
    for axis in range(len(grid)):
        values = values.cumsum(axis)
    ours = kernels.slic(values, np.prod(cells), compactness=25, iterations=3, spacing=spacing)
    plain = plain_slic(values, cells, 25, 3, spacing)
    pieces = measure.label(plain + 1, connectivity=1)
    is_large = np.bincount(pieces.ravel())[pieces] >= plain.size / np.prod(cells) / 4
    assert is_large.mean() > 0.95
    assert agreement(pieces[is_large][None], ours[is_large][None]) > 99.9


def test_explains_a_photograph_as_well_as_scikit_image():
    lab = color.rgb2lab(PHOTO)

    def error(labels):
        return np.square(lab - kernels.region_means(lab, labels)[0][labels]).mean()

    theirs = segmentation.slic(PHOTO, 300, start_label=0)
    ours = kernels.slic(PHOTO, theirs.max() + 1, srgb=True)
    assert ours.max() < 1.15 * theirs.max()
    assert error(ours) < error(theirs)


def test_only_a_photograph_is_cut_in_lab():
    photo, lab = superpixels(PHOTO), color.rgb2lab(PHOTO)
    assert agreement(photo, superpixels(lab)) > 99
    as_features = superpixels(PHOTO, features=PHOTO.astype(np.float32))
    assert np.array_equal(as_features, kernels.slic(PHOTO, 600) + 1)
    assert agreement(photo, as_features) < 90


@pytest.mark.parametrize("scale", [np.uint16(257), np.int64(1), 1 / 255, np.float32(1), 1e200])
def test_a_photograph_may_have_any_type(scale):
    assert agreement(superpixels(PHOTO), superpixels(PHOTO * scale)) > 99


@pytest.mark.parametrize(("gain", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e12), (-3, 7)])
def test_the_scale_makes_no_difference(gain, offset):
    grey = PHOTO[..., 1]
    scaled = superpixels(grey.astype(float) * gain + offset, "grey")
    assert agreement(superpixels(grey, "grey"), scaled) > 99


def test_an_outlier_leaves_the_rest_alone():
    grey = PHOTO[..., 1].astype(np.float32)
    clean = superpixels(grey, "grey")
    grey[80, 80] = 1e7
    assert agreement(clean, superpixels(grey, "grey")) > 90


@pytest.mark.parametrize("grid", [(1, 1), (1, 90), (90, 1), (3, 2), (70, 131), (9, 20, 17)])
@pytest.mark.parametrize("share", [1, 0.7, 0.1])
def test_superpixels_are_connected(grid, share):
    rng = np.random.default_rng(1)
    mask = rng.random(grid) < share
    mask.flat[0] = True
    for values in (rng.normal(size=(*grid, 2)), np.ones((*grid, 1))):
        values[~mask] = np.nan
        for count in (1, 7, 100, 10**6):
            labels = kernels.slic(values, count, compactness=2, mask=mask) + 1
            assert_whole_and_connected(labels, mask)
            if share == 1:
                assert np.bincount(labels.ravel())[1:].min() >= mask.size / count / 4


def test_the_count_is_for_the_pixels_with_data():
    y, x = np.indices((400, 400))
    values = np.zeros((400, 400, 1))
    discs = (np.hypot(y - 90, x - 90) < 60) | (np.hypot(y - 300, x - 300) < 40)
    for mask in (discs, x == 101, abs(x - y) < 3):
        assert 40 <= kernels.slic(values, 50, mask=mask).max() <= 75


def test_superpixels_are_cubes_in_space():
    labels = superpixels(np.zeros((16, 64, 64)), "grey", spacing=(4, 1, 1), count=64)
    shapes = [region.image.shape for region in measure.regionprops(labels)]
    np.testing.assert_allclose(shapes, [(4, 16, 16)] * 64, rtol=0.1)


def test_threads_change_nothing():
    photo, maps = data.astronaut(), []
    for threads in (1, 3):
        sigt.set_threads(threads)
        maps.append(superpixels(photo))
    sigt.set_threads()
    assert np.array_equal(*maps)
    assert_whole_and_connected(maps[0], np.ones(maps[0].shape, bool))


@pytest.mark.parametrize("bands", [1, 3, 6, 21])
def test_region_means_agree_with_numpy(bands):
    rng = np.random.default_rng(0)
    labels = rng.integers(-1, 9, (300, 50)).repeat(5, 1)
    values = rng.integers(0, 999, (*labels.shape, bands))
    means, sizes = kernels.region_means(values, labels)
    assert sizes.tolist() == np.bincount(labels[labels >= 0]).tolist()
    np.testing.assert_allclose(means, [values[labels == label].mean(0) for label in range(9)])


@pytest.mark.parametrize(
    "options",
    [{"spacing": (1, 0)}, {"mask": np.ones(3, bool)}, {"compactness": np.nan}, {"srgb": True}],
)
def test_the_kernel_refuses_bad_arguments(options):
    with pytest.raises(sigt.DataError):
        kernels.slic(np.zeros((4, 4, 1)), 2, **options)
