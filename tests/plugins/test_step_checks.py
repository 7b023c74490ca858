"""Each check of a step can fail."""

import numpy as np
import pytest
from scipy import ndimage

import sigt_core as sigt


class Short(sigt.Step):
    def reach(self, spacing):
        return 2

    def transform_tile(self, tile, parameters):
        return ndimage.maximum_filter(tile.values, 7, axes=range(len(tile.grid)))


class Right(Short):
    def reach(self, spacing):
        return 3


class Leaky(Right):
    def transform_tile(self, tile, parameters):
        return ndimage.uniform_filter(tile.values, 7, axes=range(len(tile.grid)))


class Placeless(Right):
    def transform_tile(self, tile, parameters):
        return np.indices(tile.grid)[0]


class Greedy(sigt.Step):
    def transform(self, values, parameters, image):
        return values - values.mean(axis=0)


class Stateful(sigt.Step, dict=True):
    def fit(self, points):
        self.top = points.bounds[1]
        return {}

    def transform(self, values, parameters, image):
        return values / vars(self).get("top", 1)


def unseeded(image):
    return np.random.default_rng().random(image.shape)


def fragile(image):
    with np.errstate(all="ignore"):
        return image / image.std()


@pytest.mark.parametrize(
    ("step", "check", "words"),
    [
        (Short, "windows leave no seams", "further than its reach of 2"),
        (Placeless, "windows leave no seams", "origin"),
        (Greedy, "windows leave no seams", "depends on the others"),
        (Leaky, "masked pixels left out", "change their neighbours"),
        (Stateful, "saved model gives what the fit did", "a fresh copy"),
        (unseeded, "same image, same result", "`seed`"),
        (fragile, "degenerate images handled", "a constant image: the step fragile"),
        (lambda image: image.T, "output shape", "the features last"),
    ],
)
def test_each_fault_is_caught(step, check, words):
    failed = {c.name: c.detail for c in sigt.check_plugin(step) if c.status == "failed"}
    assert words in failed[check]


@pytest.mark.parametrize("step", [Right, "lab", "angle", "standardize", "pca:2"])
def test_a_sound_step_passes(step):
    assert {check.status for check in sigt.check_plugin(step)} == {"passed"}


def test_a_new_step_conforms(cli):
    assert "bench" in cli("plugins", "new", "contrast", "--kind", "step").out
    step = "sigt-contrast/sigt_contrast/__init__.py:ContrastStep"
    checks = cli("plugins", "check", step, "--json").json[step]
    assert {check["status"] for check in checks} == {"passed"}
    cli("plugins", "check", "lab | kmeans").refuses("each step", "by itself")
