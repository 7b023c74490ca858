import numpy as np
import pytest
from scipy import stats

import sigt_core as sigt
from sigt_distributions import Binomial, Geometric, Normal, Poisson


@pytest.mark.parametrize("width", [2, 9, 64, 65536])
def test_weights_agree_with_scipy(width):
    x, middle = np.arange(width), (width - 1) / 2
    for ours, theirs in [
        (Binomial(), stats.binom.pmf(x, width - 1, 0.5)),
        (Binomial(p=0.2), stats.binom.pmf(x, width - 1, 0.2)),
        (Poisson(), stats.poisson.pmf(x, middle)),
        (Poisson(mean=3), stats.poisson.pmf(x, 3)),
        (Geometric(), stats.geom.pmf(x + 1, min(0.5, 5 / width))),
        (Normal(), stats.norm.pdf(x, middle, width / 6)),
    ]:
        weights = ours.weights(width)
        np.testing.assert_allclose(weights / weights.sum(), theirs / theirs.sum(), atol=1e-11)


def test_explicit_weights_bring_their_own_width():
    cluster = {"percent": 100, "distribution": "histogram", "weights": [0, 1, 0, 3], "start": 2}
    image = sigt.generate({"size": [2, 4], "cluster": [cluster]}).image
    assert np.bincount(image.ravel()).tolist() == [0, 0, 2, 0, 6]
