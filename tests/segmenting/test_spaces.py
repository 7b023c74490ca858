"""Principal components and spectral angles."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import sigt_core as sigt


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_components_are_scikit_learns(fields, dtype, standardize):
    pixels = fields(bands=3, dtype=dtype)[0] // 8
    pixels[:7] = 999 if dtype == "f4" else 255
    mask = np.arange(60)[:, None].repeat(80, 1) >= 7
    found = sigt.segment(pixels, 4, pca=2, standardize=standardize, mask=mask)
    rows = pixels[mask].astype(float)
    oracle = PCA(2).fit(rows := scale(rows) if standardize else rows)
    assert np.allclose(found.model.steps[-1].parameters["axes"], oracle.components_)
    assert found.scalars()["explained_variance"] == pytest.approx(
        oracle.explained_variance_ratio_.sum()
    )
    for label, (center, color) in enumerate(zip(found.centers, found.colors, strict=True), 1):
        own = found.labels[mask] == label
        assert np.allclose(center, oracle.transform(rows[own]).mean(axis=0), atol=1e-2)
        assert np.allclose(color, pixels[mask][own].mean(axis=0), rtol=1e-4)


@pytest.mark.parametrize("clusterer", ["kmeans", "gmm", "threshold", "spatial-fcm", "hmrf"])
def test_any_clusterer_takes_one_component(fields, clusterer):
    pixels, truth = fields(bands=9)
    found = sigt.segment(pixels, 4, clusterer, pca=1)
    assert found.centers.shape == (4, 1)
    assert found.painted.shape == pixels.shape
    assert sigt.compare(truth, found.labels).accuracy > 90
    found.model.save("m.json")
    again = sigt.segment(pixels, clusterer=sigt.Model.load("m.json"))
    assert (again.labels == found.labels).mean() > 0.99


def test_angles_see_through_shade(rng):
    truth = rng.integers(1, 4, (40, 50))
    spectra = np.array([[0, 0, 0, 0], [9, 5, 3, 1], [3, 9, 5, 2], [4, 4, 6, 8]])
    pixels = spectra[truth] * rng.uniform(1, 30, (40, 50, 1)) * rng.normal(1, 0.02, (40, 50, 4))
    found = sigt.segment(pixels, 3, space="angle")
    assert sigt.compare(truth, found.labels).accuracy == 100
    assert sigt.compare(truth, sigt.segment(pixels, 3).labels).accuracy < 70
    directions = pixels / np.linalg.norm(pixels, axis=-1, keepdims=True)
    assert np.allclose(found.centers[0], directions[found.labels == 1].mean(axis=0))
    assert np.array_equal(sigt.segment(pixels / 1e4, clusterer=found.model).labels, found.labels)
    pixels[0] = 0
    assert np.isfinite(sigt.segment(pixels, 3, space="angle").centers).all()


def test_what_has_no_such_space_is_refused(fields):
    pixels, truth = fields()
    with pytest.raises(sigt.DataError, match="one band has no spectral angle"):
        sigt.segment(truth, 2, space="angle")
    with pytest.raises(sigt.DataError, match="5 components of 4 band"):
        sigt.segment(pixels, 2, pca=5)
    with pytest.raises(sigt.DataError, match="rescale"):
        sigt.segment(pixels / 1e4, clusterer=sigt.segment(pixels, 2, pca=2).model)
