import numpy as np
import pytest

import sigt_core as sigt


def test_conforms():
    sigt.assert_conforms("spatial-fcm")


@pytest.mark.parametrize("layout", ["blobs", "random"])
def test_neighbours_help_only_where_there_are_regions(layout):
    cluster = {"percent": 50, "distribution": "uniform", "width": 100}
    spec = {"layout": layout, "cluster": [cluster, {**cluster, "separation": -30}]}
    results = sigt.bench(spec, "spatial-fcm", trials=2)
    assert results.ceiling == pytest.approx(85, abs=0.02)
    assert results.mean > 95 if layout == "blobs" else results.best <= results.ceiling


def test_masked_neighbours_have_no_say():
    image = np.repeat([[0.0, np.nan, 10.0]], 6, axis=0).repeat(3, axis=1)
    assert sigt.segment(image, 2, "spatial-fcm").labels[0].tolist() == [1, 1, 1, 0, 0, 0, 2, 2, 2]
