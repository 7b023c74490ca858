"""A model labels as its fit did, also from a file, and its file runs no code."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

import sigt_core as sigt


class Reader(sigt.SpectralClusterer):
    name = "reader"
    objective: str = "otsu"

    def __post_init__(self):
        sigt.as_objective(self.objective)

    def apply_model(self, points, centers, parameters):
        return sigt.Fit(centers)


def test_a_models_options_run_no_file():
    Path("marker.py").write_text("open('ran', 'w')")
    saved = {"centers": [[10], [50]], "options": {"objective": "marker.py:f"}, "parameters": {}}
    Path("m.json").write_text(json.dumps(saved | {"clusterer": "threshold"}))
    assert sigt.Model.load("m.json").predict([[9, 51]]).tolist() == [[1, 2]]
    with pytest.raises(sigt.PluginError, match="data file"):
        sigt.Model.load("m.json", Reader).predict([[9, 51]])
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("shape", "axis"), [((20, 21, 22), None), ((22, 20, 21), 0), ((300, 5), -1), ((9, 30, 40), -1)]
)
def test_a_model_knows_the_axes_of_its_own_array(rng, shape, axis):
    array = rng.random(shape)
    labels = sigt.segment(array, 3, channel_axis=axis).labels
    assert np.array_equal(sigt.fit(array, 3, channel_axis=axis).predict(array), labels)


@pytest.mark.parametrize("sign", [1, -1])
def test_thresholds_after_a_step_keep_their_numbers(rng, sign):
    line = rng.choice([0, 1, 2], (30, 30)) + rng.normal(0, 0.05, (30, 30))
    image = 100 + sign * line[..., None] * [30, -25, -25]
    fitted = sigt.segment(image, 3, "threshold", pca=1)
    fitted.model.save("m.json")
    assert np.array_equal(sigt.Model.load("m.json").predict(image), fitted.labels)


def test_a_mixture_is_not_saved_as_its_centres(rng):
    image = rng.choice([10, 200], (30, 30)) + rng.normal(0, 2, (30, 30))
    with pytest.raises(sigt.OptionError, match="pickle"):
        sigt.fit(image, 2, GaussianMixture()).save("m.json")


def test_fit_takes_a_glob_and_no_least_size(rng):
    for name in "ab":
        sigt.write_image(f"{name}.png", rng.integers(0, 255, (9, 9), "u1"))
    assert len(sigt.fit(Path().glob("*.png"), 2).centers) == 2
    with pytest.raises(sigt.OptionError, match="min_size"):
        sigt.fit("a.png", 2, min_size=5)
