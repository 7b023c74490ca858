import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import rgb2lab
from sklearn import metrics

import sigt_core as sigt

SPECTRAL = ["kmeans", "fcm", "pso:generations=5"]


@pytest.fixture
def photo(rng):
    colours = np.array([[200, 30, 30], [20, 40, 90], [220, 220, 160]])
    return (colours[rng.integers(3, size=(30, 40))] + rng.integers(-15, 16, (30, 40, 3))).astype(
        "u1"
    )


@pytest.mark.parametrize(
    "clusterer", [*SPECTRAL, "spatial-fcm", lambda image, k, seed: 9 - image[..., 0] // 210]
)
def test_labels_count_from_one_by_brightness(photo, clusterer):
    found = sigt.segment(photo, 2, clusterer)
    assert np.unique(found.labels).tolist() == [1, 2]
    assert photo[found.labels == 1].mean() < photo[found.labels == 2].mean()
    assert np.array_equal(found.painted, found.centers.round()[found.labels - 1])
    assert found.sizes.tolist() == np.bincount(found.labels.ravel())[1:].tolist()


@pytest.mark.parametrize("clusterer", ["kmeans", "fcm"])
@pytest.mark.parametrize("hole", [np.nan, np.inf, -np.inf])
def test_values_that_are_not_finite_are_masked(clusterer, hole):
    found = sigt.segment(np.array([[0, 1, hole, 10, 11]]), 2, clusterer)
    assert (found.labels.tolist(), found.masked) == ([[1, 1, 0, 2, 2]], 1)
    np.testing.assert_allclose(found.centers.ravel(), [0.5, 10.5], atol=1e-3)


def test_masks_and_masked_arrays_keep_pixels_out(rng):
    image = rng.random((60, 70, 2))
    inside = rng.random((60, 70)) < 0.6
    alone = sigt.segment(image[inside], 4, "fcm", channel_axis=-1)
    image[~inside, 1] = 1e9
    for found in (
        sigt.segment(image, 4, "fcm", mask=inside),
        sigt.segment(np.ma.masked_greater(image, 2), 4, "fcm"),
    ):
        assert np.array_equal(found.centers, alone.centers)
        assert np.array_equal(found.memberships[inside], alone.memberships)
        assert not found.labels[~inside].any()
        assert not found.memberships[~inside].any()


@given(
    st.sampled_from(
        ["u1", "i1", "u2", ">u2", "i2", "u4", ">i4", "i8", "u8", "f2", "f4", ">f8", "g"]
    ),
    st.sampled_from(
        [
            lambda a: a,
            np.asfortranarray,
            lambda a: a.repeat(2, 1)[::-1, ::2][::-1],
            lambda a: np.broadcast_to(a, a.shape),
        ]
    ),
    st.sampled_from([(), (3,), (5,)]),
    st.sampled_from(SPECTRAL[:2]),
)
def test_types_and_strides_change_nothing(dtype, layout, bands, clusterer):
    image = np.random.default_rng(0).integers(0, 100, (20, 31, *bands), np.uint8)
    start = image[0, :3] + 0.123
    plain = sigt.segment(image, 3, clusterer, init=start, max_iter=9)
    found = sigt.segment(layout(image.astype(dtype)), 3, clusterer, init=start, max_iter=9)
    np.testing.assert_allclose(found.centers, plain.centers, rtol=1e-9)
    assert np.array_equal(found.labels, plain.labels)


def test_axes_of_arrays(photo):
    assert sigt.segment(photo, 2, channel_axis=None).labels.shape == (30, 40, 3)
    assert sigt.segment(photo[0], 2, channel_axis=-1).centers.shape == (2, 3)
    first = sigt.segment(np.moveaxis(photo, -1, 0), 3, channel_axis=0)
    assert np.array_equal(first.labels, sigt.segment(photo, 3).labels)


def test_lab_is_scikit_images(photo):
    found = sigt.segment(photo, 3, space="lab")
    for label, (center, colour) in enumerate(zip(found.centers, found.colors, strict=True), 1):
        np.testing.assert_allclose(
            center, rgb2lab(photo)[found.labels == label].mean(axis=0), atol=1e-3
        )
        np.testing.assert_allclose(colour, photo[found.labels == label].mean(axis=0))


def test_standardising_lets_a_quiet_band_speak(rng):
    truth = rng.integers(2, size=(50, 50))
    image = np.dstack([rng.normal(0, 500, truth.shape), truth, np.full(truth.shape, 0.1)])
    assert sigt.compare(truth, sigt.segment(image, 2).labels).accuracy < 60
    assert (
        sigt.compare(truth, sigt.segment(image, 2, standardize=True, restarts=10).labels).accuracy
        == 100
    )


def test_restarts_keep_the_lowest_objective(rng):
    image = rng.random((40, 40, 2))
    once, often = (
        np.array([sigt.segment(image, 12, seed=seed, restarts=n).objective for seed in range(5)])
        for n in (1, 10)
    )
    assert np.all(often <= once)
    assert often.mean() < once.mean()


def test_saved_centres_label_another_image(photo):
    found = sigt.segment(photo, 3, space="lab", standardize=True)
    found.model.save("centres.json")
    again = sigt.segment(photo[:2, :1], clusterer=sigt.Model.load("centres.json"))
    assert np.array_equal(again.labels, found.labels[:2, :1])
    with pytest.raises(sigt.DataError, match="1 band"):
        sigt.segment(photo[..., 0], clusterer=found.model)


def test_quality_agrees_with_scikit_learn(photo):
    found = sigt.segment(photo, 4, "fcm")
    rows, labels, shares = photo.reshape(-1, 3), found.labels.ravel(), found.memberships
    radii = [
        np.linalg.norm(rows[labels == n + 1] - c, axis=1).mean()
        for n, c in enumerate(found.centers)
    ]
    gaps = metrics.pairwise_distances(found.centers)
    assert found.quality == pytest.approx(
        {
            "je": np.mean(radii),
            "dmax": max(radii),
            "dmin": gaps[gaps > 0].min(),
            "davies_bouldin": metrics.davies_bouldin_score(rows, labels),
            "calinski_harabasz": metrics.calinski_harabasz_score(rows, labels),
            "partition_coefficient": np.square(shares).sum() / len(rows),
            "partition_entropy": -(shares * np.log(shares)).sum() / len(rows),
        }
    )


@pytest.mark.parametrize(
    ("image", "k", "words"),
    [
        ([[0, 0, 255, 255]], 3, "only 2 distinct"),
        ([[np.nan]], 1, "every pixel is masked"),
        (np.zeros((0, 5)), 1, "no pixels"),
        ([["a"]], 1, "real numbers"),
        ([[1j]], 1, "real numbers"),
        ([[0, 1e200]], 2, "too large"),
        ([[np.nan, 0, 1e200]], 2, "too large"),
        ([[0, 2**60]], 2, "2\\^53"),
        ([[0, 1]], 0, "K must be"),
        ([[0, 1]], 1.5, "K must be"),
        ([[0, 1]], 10**6, "K must be"),
        (np.broadcast_to(np.uint8(0), (50_000, 50_000)), 2, "limit"),
        (np.zeros((2, 2, 5000)), 2, "limit"),
    ],
)
def test_bad_input(image, k, words):
    with pytest.raises(sigt.SigtError, match=words):
        sigt.segment(image, k)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("version", [1, 3])
def test_saved_centres_refuse_another_scale(photo, standardize, version):
    def model_of(image):
        saved = json.loads(sigt.segment(image, 3, standardize=standardize).model.to_json())
        if version == 1:
            space = saved["steps"][0]["parameters"] if standardize else {}
            saved = {"format": 1, "space": space, "centers": saved["centers"]}
        Path("centres.json").write_text(json.dumps(saved))
        return sigt.Model.load("centres.json")

    scales = [photo, photo / 255, photo * np.uint16(257)]
    for fitted, other in permutations(scales, 2):
        with pytest.raises(sigt.DataError, match=f"to {other.max():g}, but the centres are for"):
            sigt.segment(other, clusterer=model_of(fitted))
    for same_scale in (photo.astype("f4"), photo // 100, photo * 0):
        assert sigt.segment(same_scale, clusterer=model_of(photo)).labels.all()


@pytest.mark.parametrize("clusterer", [*SPECTRAL, "spatial-fcm:alpha=0"])
@pytest.mark.parametrize("noise", [0, 9])
def test_equally_bright_clusters_have_the_same_numbers_for_every_seed(rng, clusterer, noise):
    truth = rng.integers(3, size=(20, 20))
    image = np.eye(3)[truth] * 200 + noise * rng.random((20, 20, 3))
    maps = {sigt.segment(image, 3, clusterer, seed=seed).labels.tobytes() for seed in range(8)}
    assert len(maps) == 1


@pytest.mark.parametrize("clusterer", ["spatial-fcm", lambda image, k, seed: image])
def test_no_clusterer_makes_more_clusters_than_there_are_values(clusterer):
    with pytest.raises(sigt.DataError, match="only 2 distinct"):
        sigt.segment(np.tri(40), 3, clusterer)


class Talkative(sigt.SpectralClusterer):
    restarts: int = 1
    space: str = "own"

    def fit(self, points, k, rng):
        labels = np.where(points.values[:, 0] > 150, -1, 0)
        return sigt.Fit(labels=labels, details={"k": self.restarts, "space": self.space})


@pytest.mark.filterwarnings("ignore::sigt_core.SigtWarning")
def test_a_plugins_own_options_details_and_noise(photo):
    found = sigt.segment(photo, 2, Talkative, restarts=9, space="other")
    said, is_noise = found.scalars(), photo[..., 0] > 150
    assert (said["k"], said["space"], said["details"]) == (1, "rgb", {"k": 9, "space": "other"})
    assert np.array_equal(found.labels, ~is_noise)
    assert sigt.verify(photo, is_noise, Talkative, 1).mean == pytest.approx(
        100 * np.mean(~is_noise)
    )


OWN_MODEL = """
import sigt_core as sigt

class Split(sigt.SpectralClusterer):
    band: int = 0

    def fit(self, points, k, rng):
        labels = self.apply_model(points, None, {"cut": 205})
        return sigt.Fit(sigt.kernels.means(points, labels, 2), labels, parameters={"cut": 205})

    def apply_model(self, points, centers, parameters):
        return (points.values[:, self.band] < parameters["cut"]).astype(int)
"""


@pytest.mark.parametrize("clusterer", ["spatial-fcm:alpha=9", "fcm:m=1.5", "mine.py:Split:band=1"])
def test_a_clusterer_applies_its_own_saved_model(cli, photo, clusterer):
    Path("mine.py").write_text(OWN_MODEL)
    sigt.write_image("a.png", photo)
    cli("segment", "a.png", "-k", 2, "-c", clusterer, "-o", "fit.png", "--centers", "m.json")
    apply = ("segment", "a.png", "--apply", "m.json", "-o", "again.png")
    if "mine" in clusterer:
        cli(*apply).refuses("Split", "-c")
    assert cli(*apply, *["-c", "mine.py:Split"] * ("mine" in clusterer)).status == 0
    assert np.array_equal(sigt.read_labels("fit.png"), sigt.read_labels("again.png"))
