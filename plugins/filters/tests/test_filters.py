import numpy as np
import pytest
import scipy.linalg
from scipy import ndimage
from threadpoolctl import threadpool_info, threadpool_limits

import sigt_core as sigt
import sigt_filters
from sigt_core import kernels
from sigt_filters import Filters, MinimumNoiseFraction, Position, Smooth, mnf


def tile_of(values, mask=None, **keywords):
    if mask is not None:
        values = np.where(mask[..., None], values, 0)
    return sigt.Tile(sigt.Image(values, "bands", valid=mask), **keywords)


def cube(grid=(30, 40), bands=8, seed=0):
    """Smooth fields, mixed, under noise that differs from band to band."""
    rng = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(rng.normal(size=(*grid, bands)), 2, axes=range(len(grid)))
    noise = rng.normal(size=(*grid, bands)) * rng.uniform(0.1, 3, bands)
    return 1000 + 10 * fields @ rng.normal(size=(bands, bands)) + noise


def components(values, count=4, mask=None, **keywords):
    step, tile = MinimumNoiseFraction(count), tile_of(values, mask, **keywords)
    rows = values.reshape(-1, values.shape[-1]) if mask is None else values[mask]
    return step.transform(rows.astype(float), step.fit_tiles([tile]), tile.image)


def naive_components(values, axes, count=4):
    """Masked pixels are NaN."""
    bands = values.shape[-1]
    rows = values.reshape(-1, bands)
    steps = np.vstack([np.diff(values, axis=axis).reshape(-1, bands) for axis in axes])
    rows, steps = (array[~np.isnan(array[:, 0])] for array in (rows, steps))
    vectors = scipy.linalg.eigh(np.cov(rows.T), steps.T @ steps / (2 * len(steps)))[1]
    return (rows - rows.mean(axis=0)) @ vectors[:, ::-1][:, :count]


def agree_but_for_signs(ours, theirs, tolerance=1e-6):
    return np.allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=tolerance)


def test_mnf_solves_the_generalised_eigenproblem():
    assert agree_but_for_signs(components(cube()), naive_components(cube(), (0, 1)))


def test_mnf_agrees_with_spectral_python():
    spectral, values = pytest.importorskip("spectral"), cube((200, 50))
    noise = spectral.noise_from_diffs(values, "lower")
    theirs = spectral.mnf(spectral.calc_stats(values), noise).reduce(values, num=4).reshape(-1, 4)
    assert agree_but_for_signs(components(values, spacing=(1, 2)), theirs, 0.02)


def test_mnf_takes_no_noise_from_masked_pixels_or_across_thick_slices():
    values = cube((5, 20, 20))
    mask = np.random.default_rng(1).random(values.shape[:-1]) < 0.7
    theirs = naive_components(np.where(mask[..., None], values, np.nan), (1, 2))
    assert agree_but_for_signs(components(values, mask=mask, spacing=(4, 1, 1)), theirs)


def test_bands_that_add_nothing_change_nothing():
    values = cube()
    flat = np.ones_like(values[..., :1])
    padded = np.dstack([0 * flat, values, 0.1 * flat, values[..., :2], values.sum(axis=-1)])
    assert components(padded, 15).shape[1] == 8
    assert agree_but_for_signs(components(padded), components(values))
    assert agree_but_for_signs(components(values * np.logspace(-9, 9, 8)), components(values))


def test_mnf_of_unsigned_values_does_not_wrap_around():
    values = cube().round()
    assert np.allclose(components(values.astype("u2")), components(values))


@pytest.mark.parametrize("values", [np.full((5, 5, 3), 0.1), cube((2, 2), 30), cube((1, 9), 1)])
def test_mnf_stands_images_that_tell_little(values):
    assert np.isfinite(components(values)).all()


def test_mnf_needs_neighbours():
    with pytest.raises(sigt.DataError, match="use pca"):
        components(cube((6, 6)), mask=np.indices((6, 6)).sum(axis=0) % 2 == 0)


def test_mnf_weighs_a_sampled_tile_by_all_its_pixels(monkeypatch):
    tiles = [tile_of(cube((100, 100), 2)), tile_of(50 + cube((30, 30), 2))]
    exact = MinimumNoiseFraction().fit_tiles(tiles)
    monkeypatch.setattr(mnf, "SAMPLE_SIZE", 2000)
    sampled = MinimumNoiseFraction().fit_tiles(tiles)
    assert np.allclose(sampled["origin"], exact["origin"], atol=0.3)
    assert np.allclose(sampled["axes"], exact["axes"], atol=0.1 * np.abs(exact["axes"]).max())


def test_smooth_heeds_the_spacing_and_the_mask():
    values = cube((6, 9, 9), 2)
    mask = values[..., 0] > 1000
    smoothed = Smooth(1.5).transform_tile(tile_of(values, mask, spacing=(3, 1, 1)), {})
    weights = mask[..., None] * 1.0
    sums, shares = (
        ndimage.gaussian_filter(a, (0.5, 1.5, 1.5, 0)) for a in (values * weights, weights)
    )
    assert np.allclose(smoothed[mask], sums[mask] / shares[mask])


def test_position_has_its_weight_and_true_proportions():
    values, step = cube((4, 10, 12), 2), Position(0.5)
    parameters = step.fit(kernels.Points(values.reshape(-1, 2)))
    features = step.transform_tile(tile_of(values, spacing=(3, 1, 1)), parameters)
    variances = features.reshape(-1, 5).var(axis=0, dtype=float)
    assert variances[2:].sum() == pytest.approx(0.25 * variances[:2].sum(), rel=1e-4)
    step_sizes = (features[1, 1, 1] - features[0, 0, 0])[2:]
    assert step_sizes / step_sizes[2] == pytest.approx([3, 1, 1])


def test_position_alone_splits_a_flat_image():
    assert sigt.segment(np.full((2, 4), 0.1), 2, "position | kmeans").labels[0].tolist() in (
        [1, 1, 2, 2],
        [2, 2, 1, 1],
    )


@pytest.mark.parametrize("step", [Smooth(5), Filters(), Position()])
def test_a_window_with_the_stated_reach_has_no_seam(step):
    values, reach = cube((150, 140), 1).astype("f4"), step.reach((1, 1))
    parameters = step.fit_tiles([tile_of(values)]) if isinstance(step, Filters) else {"spread": 3}
    whole = step.transform_tile(tile_of(values), parameters)
    window = tile_of(values[7:, 13:], origin=(7, 13), whole=(150, 140))
    part = step.transform_tile(window, parameters)
    assert np.array_equal(part[reach:, reach:], whole[7 + reach :, 13 + reach :])


def accuracy(image, truth):
    labels = sigt.segment(image, truth.max(), "filters | kmeans").labels
    return sigt.compare(truth, labels).accuracy


HALVES = np.repeat([[1] * 96 + [2] * 96], 96, axis=0)


@pytest.mark.parametrize("period", [3, 4, 8, 13])
def test_filters_tell_stripes_by_their_direction(period):
    rows, columns = np.indices(HALVES.shape)
    phases = np.where(HALVES == 1, rows, columns)
    assert accuracy(np.cos(2 * np.pi * phases / period), HALVES) > 93


@pytest.mark.parametrize(("unit", "zero"), [(1e-20, 0), (1, 0), (1e20, 0), (1, 1e9)])
def test_filters_tell_grain_in_any_unit(unit, zero):
    fine = np.random.default_rng(0).normal(size=HALVES.shape)
    coarse = ndimage.gaussian_filter(fine, 2)
    assert accuracy(zero + unit * np.where(HALVES == 1, fine, coarse / coarse.std()), HALVES) > 93


@pytest.mark.parametrize("unit", [1e100, -1e38, 1e-40, 1e-100])
def test_filters_refuse_what_single_precision_cannot_hold(unit):
    values = unit * np.random.default_rng(0).random((20, 20))
    with pytest.raises(sigt.DataError, match="put standardize first"):
        sigt.segment(values, 2, "filters | kmeans")
    assert sigt.segment(values, 2, "standardize | filters | kmeans").labels.max() == 2


@pytest.mark.parametrize("noise", [0, 0.3])
def test_filters_do_not_take_borders_for_a_class(noise):
    squares = 1 + (np.indices((128, 128)) // 32).sum(axis=0) % 2
    assert (
        accuracy(squares + np.random.default_rng(0).normal(0, noise, squares.shape), squares) > 97
    )


def test_a_constant_band_gets_no_weight():
    values = np.dstack([cube(bands=1), np.full((30, 40), 0.1)])
    gains = Filters().fit_tiles([tile_of(values)])["gains"]
    assert gains[:12:2].all()
    assert not gains[1:12:2].any()


def test_features_kept_from_the_fit_are_those_of_a_saved_model():
    tile, step = tile_of(cube(bands=2)), Filters()
    parameters = step.fit_tiles([tile])
    kept, fresh = step.transform_tile(tile, parameters), step.transform_tile(tile, parameters)
    assert np.array_equal(kept, fresh)
    assert kept.var(axis=(0, 1)).sum() == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("step", ["mnf", "pca"])
def test_the_threads_of_blas_change_no_bit(step):
    cube, saved = np.random.default_rng(0).normal(size=(50, 47, 150)), set()
    for threads in (1, 2):
        with threadpool_limits(threads):
            libraries = threadpool_info()
            result = sigt.segment(cube, 3, [step, "kmeans"], channel_axis=-1)
            saved.add((result.model.to_json(), result.points.rows.tobytes()))
            assert threadpool_info() == libraries
    assert len(saved) == 1


def test_smooth_refuses_what_single_precision_would_spoil():
    with pytest.raises(sigt.DataError, match="put standardize first"):
        sigt.segment(np.eye(9) + 3e7, 2, "smooth | kmeans")


@pytest.mark.parametrize("name", ["mnf", "smooth", "filters", "position"])
def test_each_step_makes_the_promises(name):
    """One that a base in another module makes is void."""
    (step,) = (step for step in sigt_filters.sigt_steps() if step.name == name)
    assert (step.is_thread_safe, step.is_reproducible, step.runs_in_process) == (True, True, True)
