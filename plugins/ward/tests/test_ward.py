import numpy as np
import pytest
from scipy.cluster import hierarchy

import sigt_core as sigt
from sigt_core import kernels
from sigt_ward import MAX_POINTS, Ward


@pytest.mark.parametrize("bands", [1, 2, 20])
def test_a_weighted_point_is_as_many_copies_to_scipy(bands):
    rng = np.random.default_rng(bands)
    values, weights = rng.normal(size=(120, bands)), rng.integers(1, 6, 120)
    tree = hierarchy.ward(np.repeat(values, weights, axis=0))
    for k in (1, 2, 7, 50, 120):
        labels = Ward().fit(kernels.Points(values, weights=weights), k, rng).labels
        theirs = hierarchy.fcluster(tree, k, "maxclust")
        assert (
            len(set(labels)) == len(set(zip(np.repeat(labels, weights), theirs, strict=True))) == k
        )


@pytest.mark.parametrize("k", [2, 5, 33, 64])
def test_ties_still_give_k_runs_of_levels(k):
    labels = sigt.segment(np.arange(64).reshape(8, 8), k, "ward").labels.ravel()
    assert np.unique(labels).size == 1 + np.count_nonzero(np.diff(labels)) == k


def test_too_many_points_are_sketched_unless_k_is_too_high():
    truth = np.repeat([[1], [2], [3]], MAX_POINTS, axis=1)
    image = truth + np.random.default_rng(0).normal(0, 0.05, truth.shape)
    assert np.array_equal(sigt.segment(image, 3, "ward").labels, truth)
    with pytest.raises(sigt.DataError, match=r"slic \| ward"):
        sigt.segment(image, 3000, "ward")
