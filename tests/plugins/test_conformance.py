"""Each check can fail."""

import numpy as np
import pytest

import sigt_core as sigt


def sound(image, k, seed):
    return sigt.segment(image, k, seed=seed).labels


def transposed(image, k, seed):
    return sound(image, k, seed).T


def unseeded(image, k, seed):
    return sigt.segment(
        image, k, init="random", max_iter=0, seed=np.random.default_rng().integers(2**31)
    ).labels


def scribbling(image, k, seed):
    labels = sound(image, k, seed)
    image[:] = 0
    return labels


def blind(image, k, seed):
    return np.zeros(image.shape[:2])


def in_columns(image, k, seed):
    return sound(image, k, seed).ravel(order="F")


def fragile(image, k, seed):
    return sound(image, k, seed) + 0 * (1 // (k - 1))


class Forgetful(sigt.SpectralClusterer):
    def fit(self, points, k, rng):
        return sigt.segment(points.values, k, channel_axis=-1).centers


class Scaling(sigt.SpectralClusterer):
    def fit(self, points, k, rng):
        points.values[:] /= 2
        return sigt.kernels.spread_out_centers(points, k, rng)


@pytest.mark.parametrize(
    ("clusterer", "check", "words"),
    [
        (transposed, "output shape", "72 x 48"),
        (unseeded, "same seed, same result", "different maps"),
        (scribbling, "input left unchanged", "changed"),
        (Scaling, "input left unchanged", "changed"),
        (blind, "easy clusters found", "at best"),
        (in_columns, "easy clusters found", "column order"),
        (fragile, "degenerate images handled", "ZeroDivisionError"),
        (Forgetful, "weights act like repeats", "points.weights"),
    ],
)
def test_each_fault_is_caught(clusterer, check, words):
    failed = {c.name: c.detail for c in sigt.check_clusterer(clusterer) if c.status == "failed"}
    assert words in failed[check]
    with pytest.raises(AssertionError, match=check):
        sigt.assert_conforms(clusterer)


def test_grey_only_is_no_fault():
    checks = sigt.check_clusterer(
        lambda image, k, seed: sound(image.reshape(image.shape[:2]), k, seed)
    )
    assert [check.status for check in checks] == ["passed"] * 5 + ["unsupported"]


def test_the_command_fails_with_the_checks(cli):
    assert cli("plugins", "check", "kmeans").status == 0
    assert cli("plugins", "check", f"{__file__}:blind").status == 1
