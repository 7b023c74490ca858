import numpy as np
import pytest

import sigt_core as sigt


def test_conforms():
    sigt.assert_conforms("optimal-1d")


def test_no_restart_of_kmeans_beats_it_on_sixteen_bits():
    image = np.random.default_rng(0).gamma(2, 4000, (400, 400)).astype(np.uint16)
    best, searched = sigt.segment(image, 9, "optimal-1d"), sigt.segment(image, 9, restarts=10)
    assert searched.objective * 0.99 < best.objective <= searched.objective * (1 + 1e-12)


def test_colour_is_refused():
    with pytest.raises(sigt.DataError, match="one band"):
        sigt.segment(np.arange(12).reshape(2, 2, 3), 2, "optimal-1d")
