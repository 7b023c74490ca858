"""Methods with steps, on one image that is held."""

from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from skimage.transform import resize
from sklearn.cluster import KMeans

import sigt_core as sigt
from sigt_core.plugins.pipeline import split_stages


class Squares(sigt.Step):
    """Superpixels, with numbers that are neither from 1 nor all used."""

    side: int = 5

    def superpixels(self, tile, parameters):
        rows, columns = np.indices(tile.grid)[-2:] // self.side
        return rows * 1000 + columns - 7


class Spy(sigt.SpatialClusterer, dict=True):
    def prepare(self, tile):
        self.tiles = [*vars(self).get("tiles", ()), tile]
        return lambda k, seed: np.indices(tile.grid)[0] % k + 1


def blur(image, size=3):
    return ndimage.uniform_filter(image.astype(float), (size, size, 1)[: image.ndim])


def given(image, *steps, **options):
    """The tile that a clusterer gets after the steps."""
    sigt.segment(image, 1, [*steps, spy := Spy()], **options)
    return spy.tiles[0]


@pytest.mark.parametrize(
    ("text", "stages"),
    [
        ("Ours=lab|pca:2 | fcm:m=2", ["lab", "pca:2", "fcm:m=2"]),
        ("a.py:f:mode='x|y' | gmm", ["a.py:f:mode='x|y'", "gmm"]),
        ("exec:command=sh a|b | c", ["exec:command=sh a|b | c"]),
        ("lab | exec:command=a | b", ["lab", "exec:command=a | b"]),
    ],
)
def test_text_is_cut_at_its_own_bars(text, stages):
    assert split_stages(text) == stages


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lab |", "needs a step before it, and something after"),
        ("lab", "lab is a step; end it with a clusterer"),
        ("lab | pca", r"as in 'lab \| pca \| kmeans'"),
        ("kmeans | fcm", "kmeans is a clusterer, so it must come last"),
        ("kmeans | lab", "kmeans is a clusterer, so it must come last"),
        ("pca(components=2) | fcm", r"unknown step 'pca\(components=2\)'"),
        ("lba | fcm", "did you mean 'lab'"),
        ([KMeans(2), "fcm"], "the step must be"),
    ],
)
def test_a_wrong_method_is_explained(text, cause):
    with pytest.raises(sigt.OptionError, match=cause):
        sigt.segment([[0, 1]], 2, text)


def test_options_text_and_lists_spell_the_same_steps(fields):
    pixels = fields(bands=3, dtype="u1")[0]
    expected = sigt.segment(pixels, 4, "fcm", space="lab", standardize=True, pca=2, m=1.5)
    for method, options in [
        ("lab | standardize | pca:2 | fcm:m=1.5", {}),
        (["lab | standardize", "pca:components=2", "fcm"], {"m": 1.5}),
        ("pca:2 | fcm:m=1.5", {"space": "lab | standardize"}),
    ]:
        segmentation = sigt.segment(pixels, 4, method, **options)
        assert segmentation.scalars() == expected.scalars()


def test_pixelwise_steps_see_each_value_once():
    pixels = np.random.default_rng(0).integers(0, 3, (90, 90, 3), np.uint8)
    assert len(sigt.segment(pixels, 2, "lab | standardize | kmeans").points) == 27


def test_a_function_is_a_step_before_an_estimator(fields):
    pixels = fields()[0]
    segmentation = sigt.segment(pixels, None, [blur, "pca", KMeans(4)])
    by_hand = sigt.segment(blur(pixels).astype("f4"), None, ["pca", KMeans(4)])
    assert sigt.compare(by_hand.labels, segmentation.labels).accuracy == 100
    for label, color in enumerate(segmentation.colors, 1):
        assert np.allclose(color, pixels[segmentation.labels == label].mean(axis=0))


@pytest.mark.parametrize(
    ("grid", "shape"),
    [((40, 60), (4, 6, 5)), ((40, 60), (7, 7)), ((40, 60), (80, 120)), ((6, 20, 30), (6, 2, 3, 2))],
)
def test_features_of_any_resolution_are_resized(rng, grid, shape):
    coarse = rng.random(shape)
    tile = given(np.zeros(grid), lambda image: coarse, channel_axis=None)
    expected = resize(coarse, grid, order=1, mode="edge", anti_aliasing=False)
    assert np.allclose(tile.features, expected.reshape(*grid, -1), atol=1e-6)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (np.zeros((3, 40, 60)), "3 x 40 x 60; return 40 x 60 x features"),
        (np.zeros((60, 40)), "shape 60 x 40"),
        (np.zeros((384, 3, 4)), "the features last"),
        (np.zeros((14, 20, 30)), "the features last"),
        (np.zeros(7), "shape 7;"),
        (np.zeros((40, 60, 0)), "shape 40 x 60 x 0"),
        (None, "an array of real numbers, not NoneType"),
        (np.zeros((40, 60), complex), "real numbers, not complex128"),
        (np.full((4, 6), np.nan), "NaN or infinity"),
        (np.full((40, 60), 1e300), "NaN or infinity"),
    ],
)
def test_a_wrong_answer_names_its_step(answer, cause):
    def broken(image):
        return answer

    with pytest.raises(sigt.ClustererError, match=f"the step broken: .*{cause}"):
        sigt.segment(np.eye(40, 60), 2, [blur, broken, "standardize", "kmeans"])


def test_what_is_masked_reaches_no_step(rng):
    pixels, mask = rng.normal(100, 1, (30, 40)), rng.random((30, 40)) < 0.8
    fills = (np.nan, 1e9)
    first, second = (given(np.where(mask, pixels, fill), blur, mask=mask) for fill in fills)
    assert np.array_equal(first.features, second.features)
    assert np.abs(first.features[mask] - 100).max() < 3
    assert not first.features[~mask].any()
    assert not second.image.pixels[~mask].any()
    told = given(pixels, lambda image, mask: np.where(mask, 1, np.nan), mask=mask)
    assert np.array_equal(told.features[..., 0], mask)


def test_superpixels_are_weighted_points(rng):
    pixels, mask = rng.integers(0, 256, (12, 20, 3), np.uint8), rng.random((12, 20)) < 0.8
    mask[:5, :5] = False
    segmentation = sigt.segment(pixels, 3, [Squares, blur, "fcm"], mask=mask)
    tile = given(pixels, Squares, blur, mask=mask)
    assert np.array_equal(np.unique(tile.superpixels[mask]), np.arange(1, 12))
    inside = [tile.superpixels == number for number in range(1, 12)]
    assert segmentation.points.weights.tolist() == [group.sum() for group in inside]
    assert np.allclose(segmentation.points.values, [tile.features[g].mean(0) for g in inside])
    assert all(len(set(segmentation.labels[group])) == 1 for group in inside)
    assert np.array_equal(segmentation.labels > 0, mask)
    assert np.array_equal(segmentation.memberships.argmax(-1)[mask] + 1, segmentation.labels[mask])
    assert np.allclose(segmentation.colors[0], pixels[segmentation.labels == 1].mean(axis=0))
    with pytest.raises(sigt.DataError, match="only 11 superpixel"):
        sigt.segment(pixels, 12, [Squares, "kmeans"], mask=mask)


@pytest.mark.parametrize(
    "method",
    [
        *({"clusterer": [Squares, name]} for name in ("gmm", "pso", "threshold", "hmrf")),
        {"optimizer": [Squares, "de"], "objective": "otsu"},
    ],
)
def test_any_method_clusters_superpixels(fields, method):
    pixels, truth = fields(bands=1)
    noisy = pixels[..., 0] + np.random.default_rng(0).normal(0, 400, truth.shape)
    assert sigt.compare(truth, sigt.segment(noisy, 4, **method).labels).accuracy > 99


def test_k_is_chosen_on_features_that_are_made_once(fields):
    calls = []
    segmentation = sigt.segment(
        fields()[0], "auto", [lambda i: calls.append(1) or i, Squares, "kmeans"]
    )
    assert (segmentation.k, calls) == (4, [1])


def test_one_preparation_serves_every_k(fields):
    sigt.segment(fields()[0], "2..5", [blur, spy := Spy()])
    assert len(spy.tiles) == 1
    assert given(fields()[0], Squares).features is None


def test_psnr_is_of_the_image_whatever_the_steps(fields):
    pixels = fields(bands=3, dtype="u1")[0]
    for method in ("lab | kmeans", [blur, "kmeans"], [Squares, "lab", "kmeans"]):
        segmentation = sigt.segment(pixels, 3, method)
        plain = sigt.segment(pixels, 3, lambda *_, labels=segmentation.labels: labels)
        for score in ("psnr", "ssim"):
            assert segmentation[score] == pytest.approx(plain[score])


MINE = """
from pathlib import Path
Path("ran").touch()
def shifted(image, by=0):
    return image + by
"""


def test_a_model_holds_no_code_and_asks_for_it(cli, fields):
    Path("mine.py").write_text(MINE)
    sigt.write_image("a.tif", fields()[0])
    method = "mine.py:shifted:by=900 | standardize | gmm"
    assert not cli(
        "segment", "a.tif", "-k", 4, "-c", method, "--model", "m.json", "-o", "1.png"
    ).status
    Path("ran").unlink()
    cli("segment", "a.tif", "--apply", "m.json").refuses("shifted", "your own code", "-c")
    assert not Path("ran").exists()
    cli("segment", "a.tif", "--apply", "m.json", "-c", "mine.py:shifted | gmm", "-o", "2.png")
    assert np.array_equal(sigt.read_labels("1.png"), sigt.read_labels("2.png"))


def test_no_step_can_write_to_what_trials_share(rng):
    mask = rng.random((10, 10)) < 0.8
    tile = given(rng.random((10, 10)), blur, Squares, mask=mask)
    arrays = tile.image.pixels, tile.valid, tile.features, tile.values, tile.superpixels
    assert not any(array.flags.writeable for array in arrays)


def test_there_may_be_more_regions_than_values():
    truth = np.tile(np.repeat([1, 2, 3], 20), (40, 1))
    stripes = (truth == 2).astype(np.uint8) * 200
    assert sigt.compare(truth, sigt.segment(stripes, 3, "merge").labels).accuracy == 100
    assert sigt.verify(stripes, truth, "merge", trials=1).mean == 100


@pytest.mark.parametrize(("unit", "zero"), [(1, 3e7), (1e100, 0), (1e-60, 0)])
def test_values_that_single_precision_would_spoil_are_refused(rng, unit, zero):
    class Same(sigt.Step):
        def transform_tile(self, tile, parameters):
            return tile.values

    truth = np.tile(np.repeat([1, 2], 10), (20, 1))
    image, mask = rng.normal(truth, 0.1) * unit + zero, rng.random(truth.shape) < 0.9
    with pytest.raises(sigt.DataError, match="put standardize first"):
        sigt.segment(image, 2, [Same, "kmeans"], mask=mask)
    assert np.array_equal(sigt.segment(image, 2, ["standardize", Same, "kmeans"]).labels, truth)
