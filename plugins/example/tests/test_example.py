import numpy as np

import sigt_core as sigt


def test_conforms():
    sigt.assert_conforms("de")


def test_the_distribution_peaks_where_it_is_told():
    cluster = {"percent": 100, "distribution": "triangular", "width": 50, "peak": 0.25}
    assert np.bincount(sigt.generate({"cluster": [cluster]}).image.ravel()).argmax() == 12


def test_it_beats_blind_search_with_many_clusters():
    image = np.random.default_rng(0).triangular(0, 60, 255, (60, 60)).astype(np.uint8)
    blind = sigt.segment(image, 12, optimizer="random", objective="omran", budget=25_000)
    assert sigt.segment(image, 12, "de").objective < blind.objective
