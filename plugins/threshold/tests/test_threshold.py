from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data, filters

import sigt_core as sigt


class Wavy(sigt.Objective):
    """No shortcut holds for it."""

    def terms(self, levels, shares):
        return [shares, shares * levels]

    def of_class(self, share, moment):
        return np.sin(moment / share) * share


def test_conforms():
    sigt.assert_conforms("threshold")


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.integers(0, 2**32), st.integers(2, 5), st.sampled_from([np.uint8, np.uint16]))
@pytest.mark.parametrize("objective", ["otsu", "kapur", "mce", Wavy])
def test_the_optimum_is_that_of_brute_force(objective, seed, k, dtype):
    rng = np.random.default_rng(seed)
    levels = np.sort(rng.choice(np.iinfo(dtype).max + 1, 14, replace=False))
    image = levels.repeat(rng.integers(1, 99, 14)).astype(dtype)[None]
    problem = sigt.problem(image, k, objective)
    problem(list(combinations(levels[:-1], k - 1)))
    assert problem.optimum == pytest.approx(problem.best, rel=1e-12)
    found = sigt.segment(image, k, "threshold", objective=objective)
    assert problem(found.thresholds) == problem.optimum
    assert np.array_equal(found.labels, np.digitize(image, found.thresholds, right=True) + 1)


@pytest.mark.parametrize("k", [2, 3, 4])
@pytest.mark.parametrize("image", [data.camera, data.coins, data.text])
def test_otsu_is_scikit_images(image, k):
    expected = filters.threshold_multiotsu(image(), k)
    assert sigt.segment(image(), k, "threshold").thresholds.tolist() == expected.tolist()


@pytest.mark.parametrize("name", ["otsu", "kapur", "mce"])
def test_on_16_bits_the_shortcuts_find_what_trying_every_class_does(name):
    native = sigt.as_objective(name)

    class InPython(type(native)):
        def of_class(self, *sums):
            return native.of_class(*sums)

    image = np.random.default_rng(0).gamma(2, 900, (50, 60)).astype(np.uint16)
    exhaustive = sigt.problem(image, 6, InPython).optimum
    assert sigt.problem(image, 6, name).optimum == pytest.approx(exhaustive, rel=1e-12)


def test_an_objective_on_centres_is_refused():
    with pytest.raises(sigt.SigtError, match="thresholds"):
        sigt.segment(data.text(), 3, "threshold:objective=sse")
