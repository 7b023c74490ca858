import math

import numpy as np
import pytest
from medpy.metric import binary
from scipy import ndimage

import sigt_core as sigt

NAMES = ("hd", "hd95", "assd", "nsd")
one_way = getattr(binary, "__surface_distances")


def blobs(seed, shape):
    """Three classes, which touch the edge."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).random(shape), 2)
    return np.digitize(field, np.quantile(field, [0.5, 0.8])).astype(np.uint8)


@pytest.mark.parametrize("name", [*NAMES, "boundary-f"])
def test_it_conforms(name):
    sigt.assert_conforms(name)


@pytest.mark.parametrize(
    ("shape", "spacing"),
    [((40, 33), (0.7, 1.9)), ((21, 18, 12), (0.8, 1.1, 3.0)), ((20, 1, 15), (1.0, 2.0, 0.5))],
)
def test_the_distances_are_medpys(shape, spacing):
    reference, result = blobs(0, shape), blobs(1, shape)
    score = sigt.compare(reference, result, match="none", spacing=spacing, background=0)
    # A volume of one slice is a picture.
    spacing = [side for side, count in zip(spacing, shape, strict=True) if count > 1]
    for label in range(3):
        a, b = (reference == label).squeeze(), (result == label).squeeze()
        both = one_way(a, b, spacing), one_way(b, a, spacing)
        expected = {
            "hd:": binary.hd(a, b, spacing),
            "hd95:": max(np.percentile(each, 95) for each in both),
            "assd:": binary.assd(a, b, spacing),
            "nsd:tolerance=1.7,": (np.concatenate(both) <= 1.7).mean(),
        }
        assert {n: score[f"{n}label={label}"] for n in expected} == pytest.approx(expected)
    assert score["hd"] == pytest.approx((score["hd:label=1"] + score["hd:label=2"]) / 2)


def test_single_voxels_lie_apart_by_their_centres():
    reference, result = np.zeros((2, 5, 6, 7), np.uint8)
    reference[0, 0, 0] = result[2, 3, 2] = 1
    score = sigt.compare(reference, result, background=0, spacing=(1, 1, 3))
    assert [score[name] for name in NAMES] == [7, 7, 7, 0]
    assert score["nsd:tolerance=7"] == 1


def test_hd95_sees_a_blob_that_pooling_would_hide():
    reference = np.zeros((60, 20, 20), np.uint8)
    reference[2:12, 2:12, 2:12] = 1
    result = reference.copy()
    result[40:43, 4:7, 4:8] = 1
    assert binary.hd95(result, reference) == 0
    assert sigt.compare(reference, result)["hd95:label=1"] == 29


def test_a_spacing_in_single_precision_does_not_cross_the_tolerance():
    reference, result = np.zeros((2, 9, 9), np.uint8)
    reference[4, 1] = result[4, 4] = 1
    score = sigt.compare(reference, result, spacing=np.float32(0.1))
    assert score["nsd:label=1,tolerance=0.3"] == 1


def test_a_class_in_one_map_takes_the_worst_and_one_in_neither_nothing():
    reference, result = np.zeros((2, 6, 4), np.uint8)
    reference[0, 0], result[5, 3] = 1, 2
    score = sigt.compare(reference, result, match="none", spacing=(1, 2), background=0)
    for label in ("", ":label=1", ":label=2"):
        assert [score[name + label] for name in NAMES] == [10, 10, 10, 0]
    assert all(math.isnan(score[f"{name}:label=3"]) for name in (*NAMES, "boundary-f"))


@pytest.mark.parametrize("dtype", ["u1", "i8"])
@pytest.mark.parametrize("match", ["optimal", "majority"])
def test_clusters_are_matched_first(match, dtype):
    reference = blobs(0, (40, 40))
    result = np.roll(reference, 1, axis=0)
    clusters = np.array([7, 3, 5], dtype)[result]
    if match == "majority":
        clusters[:20] += 10
    expected = sigt.compare(reference, result, match="none")["assd"]
    assert sigt.compare(reference, clusters, match=match)["assd"] == expected > 0


def test_pixels_that_are_left_out_belong_to_no_class():
    reference = blobs(0, (30, 30))
    result = reference.copy()
    reference[:8], result[:8] = 255, blobs(1, (8, 30))
    for rule in ({"ignore": 255}, {"mask": reference != 255}):
        score = sigt.compare(reference, result, match="none", **rule)
        assert (score["hd"], score["boundary-f"]) == (0, 1)


def stripes(*cuts):
    return np.digitize(np.arange(400), cuts)[None].repeat(300, axis=0)


def test_boundaries_match_one_to_one_within_the_tolerance():
    # The reach is 0.0075 x 500 = 3.75 pixels.
    assert sigt.compare(stripes(100), stripes(103))["boundary-f"] == 1
    assert sigt.compare(stripes(100), stripes(104))["boundary-f"] == 0
    assert sigt.compare(stripes(100), stripes(104))["boundary-f:tolerance=0.01"] == 1
    assert sigt.compare(stripes(100), stripes(98, 102))["boundary-f"] == pytest.approx(2 / 3)
    assert sigt.compare(stripes(100), stripes())["boundary-f"] == 0
    assert sigt.compare(stripes(), stripes())["boundary-f"] == 1


def test_recall_is_pooled_and_any_reference_makes_a_pixel_right():
    score = sigt.compare([stripes(100), stripes(200, 300)], stripes(100, 200))
    assert score["boundary-f"] == pytest.approx(2 / (3 / 2 + 1))


def test_boundaries_of_one_class_and_of_a_volume():
    reference, result = stripes(100, 200), stripes(100, 250)
    flat = sigt.compare(reference, result, match="none")
    assert [flat[f"boundary-f:label={n}"] for n in range(3)] == [1, 0.5, 0]
    volumes = np.dstack([reference, reference]), np.dstack([reference, result])
    assert sigt.compare(*volumes, channel_axis=None)["boundary-f"] == 0.75
