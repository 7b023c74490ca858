import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

import sigt_core as sigt
import sigt_gmm
from sigt_core import kernels


def blobs(bands):
    rng = np.random.default_rng(1)
    centers = rng.integers(80, 170, (3, bands))
    rows = [
        c + rng.normal(size=(n, bands)) @ rng.normal(0, 9 / bands**0.5, (bands, bands))
        for c, n in zip(centers, (300, 600, 900), strict=True)
    ]
    return (np.vstack(rows) + rng.normal(0, 3, (1800, bands))).astype("u1"), centers + 0.25


@pytest.mark.parametrize("covariance", ["full", "diag", "tied"])
def test_conforms(covariance):
    sigt.assert_conforms(f"gmm:covariance={covariance}")


@pytest.mark.filterwarnings("ignore:Best performing initialization")
@pytest.mark.parametrize("covariance", ["full", "diag", "tied"])
@pytest.mark.parametrize("bands", [1, 3, 20])
def test_agrees_with_scikit_learn_from_the_same_start(covariance, bands):
    rows, start = blobs(bands)
    first = kernels.MixtureSteps(kernels.Points(rows), covariance, 1e-6).start(start)
    inverse = 1 / first.covariances if covariance == "diag" else np.linalg.inv(first.covariances)
    theirs = GaussianMixture(
        3,
        covariance_type=covariance,
        tol=0,
        max_iter=8,
        init_params="random",
        weights_init=first.shares,
        means_init=first.centers,
        precisions_init=inverse[0] if covariance == "tied" else inverse,
    ).fit(values := rows.astype(float))
    options = {"covariance": covariance, "init": start, "ridge": 1e-6, "max_iter": 8, "tol": 0}
    ours = sigt.segment(rows, 3, "gmm", channel_axis=-1, **options)
    order = theirs.means_.sum(axis=1).argsort()
    np.testing.assert_allclose(ours.centers, theirs.means_[order], rtol=1e-8)
    np.testing.assert_allclose(ours.memberships, theirs.predict_proba(values)[:, order], atol=1e-7)
    assert np.array_equal(ours.labels, ours.memberships.argmax(axis=1) + 1)
    assert ours.objective == pytest.approx(-theirs.score(values) * len(rows))
    clusterer = sigt_gmm.GaussianMixture(covariance=covariance)
    assert clusterer.index_of_k(ours.points, 3, ours.fit) == (
        "BIC",
        pytest.approx(theirs.bic(values)),
    )


def test_a_saved_model_labels_by_likelihood_not_by_distance(tmp_path):
    rng = np.random.default_rng(0)
    image = np.hstack([rng.normal(100, 2, (40, 40)), rng.normal(120, 30, (40, 40))])
    found = sigt.segment(image, 2, "gmm")
    found.model.save(tmp_path / "model.json")
    again = sigt.segment(image, clusterer=sigt.Model.load(tmp_path / "model.json"))
    assert np.array_equal(again.labels, found.labels)
    assert np.array_equal(again.memberships, found.memberships)
    assert set(found.labels[image < 80]) == {2}


@pytest.mark.parametrize("scale", [1, 1e-90, 1e90])
def test_constant_and_repeated_bands(scale):
    grey = np.random.default_rng(0).normal(size=(20, 20)) + 12 * (np.arange(20) > 9)
    image = np.dstack([grey, grey, np.full_like(grey, 5)]) * scale
    assert np.array_equal(sigt.segment(image, 2, "gmm").labels, 1 + (grey > 6))
    with pytest.raises(sigt.DataError, match="singular"):
        sigt.segment(image, 2, "gmm", ridge=0)


def test_an_empty_class_keeps_its_centre():
    found = sigt.segment(np.array([[0, 1, 2, 50, 51, 52]]), 3, "gmm", init=[1, 51, 900])
    assert (found.centers.ravel().tolist(), found.sizes.tolist()) == ([1, 51, 900], [3, 3, 0])
    assert np.isfinite(found.memberships).all()


def test_one_level_is_no_narrower_than_rounding():
    found = sigt.segment(np.array([[0, 3, 6, 255, 255, 255]], np.uint8), 2, "gmm")
    assert np.min(found.fit.parameters["covariances"]) == 1 / 12
