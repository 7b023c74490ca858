"""scikit-learn's estimators as clusterers."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sigt_core as sigt


@pytest.fixture
def unequal(rng):
    """A narrow class and a wide one, whose distinct values are nothing like their pixels."""
    values = np.concatenate([rng.normal(60, 2, 9000), rng.normal(130, 30, 1000)])
    return values.clip(0, 255).astype("u1").reshape(100, 100)


@pytest.mark.parametrize(
    "make",
    [KMeans, GaussianMixture, lambda: make_pipeline(StandardScaler(), PCA(2), KMeans(n_init=3))],
)
def test_an_estimator_gets_k_and_is_left_as_it_was(fields, make):
    pixels, truth = fields()
    estimator = make()
    before = pickle.dumps(estimator)
    assert np.array_equal(sigt.segment(pixels, 4, estimator).labels, truth)
    assert sigt.verify(pixels, truth, estimator, trials=2).mean == 100
    model = sigt.fit([pixels[:30], pixels[30:]], 4, estimator)
    assert np.array_equal(model.predict(pixels), truth)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(pixels), truth)
    if isinstance(estimator, KMeans):
        model.save("m.json")
        assert np.array_equal(sigt.Model.load("m.json").predict(pixels), truth)
    assert pickle.dumps(estimator) == before


@pytest.mark.parametrize("estimator", [KMeans(2, n_init=5, tol=0), GaussianMixture(2, tol=1e-6)])
@pytest.mark.parametrize("is_large", [False, True])
def test_distinct_values_give_the_labels_of_all_pixels(
    unequal, write_map, by_windows, estimator, is_large
):
    if is_large:
        by_windows()
    segmentation = sigt.segment(write_map("a.tif", np.tile(unequal, 2)), clusterer=estimator)
    assert len(segmentation.points) < 256
    theirs = (
        clone(estimator)
        .set_params(random_state=0)
        .fit_predict(np.tile(unequal, 2).reshape(-1, 1).astype(float))
    )
    # K-means may settle one grey level away.
    assert sigt.compare(theirs.reshape(100, 200), segmentation.labels).accuracy > 99.5


def test_its_own_predict_labels_other_images_even_in_a_worker(unequal):
    model = sigt.fit(unequal, 2, GaussianMixture())
    # Both ends are nearer to the narrow class, but likelier in the wide one.
    other = np.uint8([[20, 60, 80]])
    assert model.predict(other).tolist() == [[2, 1, 2]]
    sigt.write_image("in/a.png", other)
    assert sigt.segment("in", apply=model, jobs=1).images[0].labels.tolist() == [[2, 1, 2]]
    shares = sigt.segment(other, apply=model).memberships
    assert (shares.argmax(axis=-1) + 1).tolist() == [[2, 1, 2]]
    with pytest.raises(sigt.OptionError, match="cannot be saved as data"):
        model.save("m.json")


def test_density_counts_pixels_and_noise_is_in_no_cluster():
    image = np.repeat(np.uint8([10, 90, 200]), [2500, 2499, 1]).reshape(50, 100)
    with pytest.warns(sigt.SigtWarning, match="no cluster"):
        segmentation = sigt.segment(image, clusterer=DBSCAN(), min_samples=50)
    assert (len(segmentation.points), segmentation.sizes.tolist()) == (3, [2500, 2499])
    assert segmentation.labels[-1, -1] == 0


def test_an_estimator_with_a_matrix_of_neighbours_gets_the_pixels_in_order():
    image = np.uint8([[0, 0, 50, 50, 1, 1]] * 4)
    ward = AgglomerativeClustering(3, connectivity=grid_to_graph(*image.shape))
    assert sigt.segment(image, clusterer=ward).labels[0].tolist() == [1, 1, 3, 3, 2, 2]


def test_each_trial_has_its_seed_and_other_settings_are_another_method(rng):
    image = rng.random((30, 30, 2))
    estimator = KMeans(init="random", n_init=1, max_iter=1, random_state=0)

    def maps(**options):
        return [
            sigt.segment(image, 9, estimator, seed=s, **options).labels.tobytes() for s in (1, 1, 2)
        ]

    assert len(set(maps())) == 2
    assert len(set(maps(random_state=5))) == 1
    truth, run = (
        image[..., 0] * 9 // 1,
        {"trials": 2, "output": "run", "report": False, "reuse": True},
    )
    assert sigt.verify(image, truth, estimator, **run).reused == 0
    assert sigt.verify(image, truth, estimator, **run).reused > 0
    assert sigt.verify(image, truth, estimator.set_params(max_iter=2), **run).reused == 0
    with pytest.raises(sigt.OptionError, match="did you mean 'n_init'"):
        sigt.segment(image, 2, estimator, ninit=3)


def test_auto_tries_each_k(fields):
    assert sigt.segment(fields(20, 30)[0], "auto", KMeans()).k == 4


def test_any_object_with_the_methods_will_do_without_scikit_learn():
    script = """
import sys, sigt_core as sigt
class Cut:
    def fit(self, rows): self.cut = rows.mean()
    def predict(self, rows): return 7 * (rows[:, 0] < self.cut)
assert sigt.fit([[0, 0, 0, 4, 16]], clusterer=Cut()).predict([[3, 5]]).tolist() == [[1, 2]]
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_sweep_varies_an_estimators_parameter(spec):
    swept = sigt.sweep(spec(), "KMeans.n_clusters", [1, 3], KMeans(), trials=1)
    assert swept.rows[0].mean == pytest.approx(40, abs=0.1)
    assert swept.rows[1].mean > 50
