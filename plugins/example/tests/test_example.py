import numpy as np

import sigt_core as sigt


def test_conforms():
    sigt.assert_conforms("de")


def test_the_distribution_peaks_where_it_is_told():
    cluster = {"percent": 100, "distribution": "triangular", "width": 50, "peak": 0.25}
    assert np.bincount(sigt.generate({"cluster": [cluster]}).image.ravel()).argmax() == 12
