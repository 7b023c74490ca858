import math

import numpy as np
import pytest
from medpy.metric import binary
from sklearn import metrics

import sigt_core as sigt

NAMES = ("dice", "iou", "precision", "recall", "volume-error")
ORACLES = (metrics.f1_score, metrics.jaccard_score, metrics.precision_score, metrics.recall_score)


@pytest.mark.parametrize("name", NAMES)
def test_it_conforms(name):
    sigt.assert_conforms(name)


@pytest.mark.parametrize(("name", "oracle"), list(zip(NAMES, ORACLES, strict=False)))
def test_the_scores_are_scikit_learns(name, oracle):
    rng = np.random.default_rng(0)
    # Class 3 is missed, and class 4 invented.
    reference, result = rng.choice([0, 1, 2, 3], (9, 8, 7)), rng.choice([0, 1, 2, 4], (9, 8, 7))
    score = sigt.compare(reference, result, match="none", background=0)
    each = oracle(reference.ravel(), result.ravel(), average=None, zero_division=0)
    assert [score[f"{name}:label={n}"] for n in range(5)] == pytest.approx(each)
    assert score[name] == pytest.approx(each[1:].mean())
    assert math.isnan(score[f"{name}:label=9"])


@pytest.mark.parametrize("size", [0, 4, 10, 17, 50])
def test_the_volume_error_is_medpys_up_to_that_of_a_missed_class(size):
    reference, result = np.arange(100) < 10, np.arange(100) < size
    found = sigt.compare(reference, result, match="none")["volume-error:label=1"]
    assert found == pytest.approx(min(abs(binary.ravd(result, reference)), 1))


def test_the_pixels_of_the_background_still_count():
    reference, result = [0, 0, 1, 1], [0, 1, 1, 1]
    assert sigt.compare(reference, result, background=0)["dice"] == pytest.approx(0.8)
    assert sigt.compare(reference, result, ignore=0)["dice"] == 1


def test_several_references_are_averaged_where_the_class_exists():
    references = [np.array([0, 0, 1, 1]), np.array([0, 2, 1, 1])]
    score = sigt.compare(references, [0, 0, 1, 1], match="none", background=0)
    assert (score["dice"], score["dice:label=2"]) == (0.75, 0)
