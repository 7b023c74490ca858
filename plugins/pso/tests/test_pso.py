import numpy as np
import pytest

import sigt_core as sigt


def test_conforms():
    sigt.assert_conforms("pso")


@pytest.mark.parametrize("bands", [(), (3,)])
def test_the_objective_is_equation_4_6(bands):
    image = np.random.default_rng(0).integers(20, 200, (30, 30, *bands), np.uint8)
    found = sigt.segment(image, 4, "pso", w1=0.2, w2=0.1, w3=0.7)
    quality = found.quality
    assert found.objective == pytest.approx(
        0.2 * quality["dmax"] + 0.1 * (255 - quality["dmin"]) + 0.7 * quality["je"]
    )
    assert np.all(np.diff(found.history) <= 0)
    assert found.history[-1] < found.history[0]
    assert found.centers.min() >= 20
    assert found.centers.max() < 200


def test_no_cluster_is_left_empty():
    image = np.zeros((100, 100), np.uint8)
    image[0, :3] = 1, 2, 250
    assert np.unique(sigt.segment(image, 4, "pso").labels).tolist() == [1, 2, 3, 4]
