"""The views and their blending, with a stand-in for the network."""

import numpy as np
import pytest
from scipy import ndimage

from sigt_network import Network
from sigt_network.patches import Axis, at_pixels, blended, filled

PATCH = 14


def means(view):
    return view.reshape(len(view) // PATCH, PATCH, -1, PATCH, view.shape[2]).mean(axis=(1, 3))


def with_context(view):
    """As a transformer's, each vector depends on all of the view."""
    return means(view) - view[::3, ::5].mean() + view[0, 0]


def axes_of(whole, zoom, window=None):
    window = window or [slice(0, side) for side in whole]
    return tuple(
        Axis(w.start, w.stop - w.start, side, zoom, PATCH)
        for w, side in zip(window, whole, strict=True)
    )


@pytest.mark.parametrize("shape", [(14, 14), (518, 532), (70, 1400)])
def test_blending_keeps_each_patch_in_its_place(shape):
    picture = np.random.default_rng(0).random((*shape, 3), np.float32)
    assert np.allclose(blended(picture, axes_of(shape, 1), means), means(picture), atol=1e-5)


def test_patches_reach_the_pixels_as_scipy_zooms():
    vectors = np.random.default_rng(0).random((5, 7, 2), np.float32)
    expected = ndimage.zoom(vectors, (73 / 5, 100 / 7, 1), order=1, grid_mode=True, mode="nearest")
    assert np.allclose(at_pixels(vectors, axes_of((73, 100), 1)), expected, atol=1e-5)


@pytest.mark.parametrize(("scale", "width"), [(1, 3001), (0.7, 4000), (4, 999)])
def test_a_window_with_the_reach_as_its_margin_equals_the_whole(scale, width):
    rng = np.random.default_rng(1)
    picture, reach = rng.random((30, width, 1), np.float32), Network(scale=scale).reach((1, 1))

    def features(start, stop):
        axes = axes_of((30, width), scale, [slice(0, 30), slice(start, stop)])
        return at_pixels(blended(picture[:, start:stop], axes, with_context), axes)

    whole = features(0, width)
    for left in range(0, width, 211):
        start, stop = max(left - reach, 0), min(left + 50 + reach, width)
        core = features(start, stop)[:, left - start :][:, :50]
        assert np.allclose(core, whole[:, left : left + 50], atol=1e-4)


def test_what_is_masked_mirrors_the_rest_and_fades_to_its_mean():
    picture = np.random.default_rng(2).random((9, 70, 3), np.float32)
    share = np.broadcast_to(np.float32([1] * 7 + [0.5] + [0] * 62)[:, None], (9, 70, 1))
    shown = filled(np.dstack([picture * share, share]))
    assert np.array_equal(shown[:, :8], picture[:, :8])
    assert np.allclose(shown[:, 8:10], picture[:, [6, 5]], atol=0.02)
    assert np.allclose(shown[:, -1], picture[:, :8].mean(axis=(0, 1)))
    assert np.array_equal(filled(np.dstack([picture, np.ones_like(share)])), picture)
    assert not filled(np.zeros((9, 12, 4), np.float32)).any()
