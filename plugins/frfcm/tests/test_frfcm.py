import numpy as np
import pytest
from scipy import ndimage
from skimage.morphology import reconstruction

import sigt_core as sigt


def test_conforms():
    sigt.assert_conforms("frfcm")


def test_follows_the_paper():
    rng = np.random.default_rng(0)
    image = (np.arange(60) // 20 * 60 + rng.integers(0, 130, (40, 60))).astype(np.uint8)
    opened = reconstruction(ndimage.minimum_filter(image, 3), image)
    closed = reconstruction(ndimage.maximum_filter(opened, 3), opened, "erosion")
    options = {"init": [60, 120, 180], "max_iter": 9, "tol": 0}
    plain, found = (
        sigt.segment(closed, 3, "fcm", **options),
        sigt.segment(image, 3, "frfcm", **options),
    )
    medians = ndimage.median_filter(plain.memberships, (3, 3, 1))[1:-1, 1:-1]
    np.testing.assert_allclose(found.centers, plain.centers)
    np.testing.assert_allclose(
        found.memberships[1:-1, 1:-1], medians / medians.sum(axis=2, keepdims=True), atol=1e-6
    )


def test_a_pixel_whose_medians_are_all_zero_keeps_its_memberships():
    image = np.tile([0, 100, 200], (5, 3))
    assert np.array_equal(
        sigt.segment(image, 3, "frfcm", radius=0).labels[:, 1:-1], image[:, 1:-1] // 100 + 1
    )


def test_says_when_the_closing_leaves_too_few_values():
    with pytest.warns(sigt.SigtWarning, match="fewer than K"):
        assert sigt.segment(np.eye(9), 2, "frfcm").k == 1
