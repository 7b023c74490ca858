import pytest

import sigt_core as sigt


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ["KMeans", "GaussianMixture"])
def test_conforms(estimator):
    sigt.assert_conforms(f"sklearn:estimator={estimator}")


def test_parameters_reach_the_estimator():
    found = sigt.segment(
        [[0, 1, 50, 51, 100, 101]],
        2,
        'sklearn:estimator=dbscan,params={"eps": 2, "min_samples": 1}',
    )
    assert found.labels.tolist() == [[1, 1, 2, 2, 3, 3]]


def test_a_misspelt_estimator():
    with pytest.raises(sigt.OptionError, match="GaussianMixture"):
        sigt.segment([[0, 1]], 2, "sklearn:estimator=GausianMixture")
