import numpy as np
import pytest

from sigt_layouts import Blobs, Stripes, Voronoi


@pytest.mark.parametrize(
    "layout", [Voronoi(), Voronoi(size=2), Blobs(), Stripes(direction="diagonal")]
)
@pytest.mark.parametrize("shape", [(1, 3), (7, 1), (201, 130)])
def test_counts_are_exact(layout, shape):
    counts = [1, shape[0] * shape[1] - 2, 1]
    labels = layout.arrange(shape, counts, 4)
    assert labels.shape == shape
    assert np.bincount(labels.ravel()).tolist() == [0, *counts]


def test_stripes_run_the_way_they_are_told():
    labels = Stripes(size=4, direction="horizontal").arrange((16, 5), [40, 40], 0)
    assert labels.T.tolist() == [([1] * 4 + [2] * 4) * 2] * 5
