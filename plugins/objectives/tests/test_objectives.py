from itertools import pairwise

import numpy as np
import pytest

import sigt_core as sigt


def classes(image, thresholds):
    return [image[(image > a) & (image <= b)] for a, b in pairwise([-np.inf, *thresholds, np.inf])]


def otsu(image, thresholds):
    return sum(
        c.size / image.size * (c.mean() - image.mean()) ** 2 for c in classes(image, thresholds)
    )


def kapur(image, thresholds):
    shares = [np.unique_counts(c).counts / c.size for c in classes(image, thresholds)]
    return sum(-np.sum(p * np.log(p)) for p in shares)


def mce(image, thresholds):
    parts = [(c[c > 0], c.mean()) for c in classes(image, thresholds)]
    return sum(np.sum(c * np.log(c / mean)) for c, mean in parts) / image.size


def omran(d):
    own = [d[d.argmin(axis=1) == at, at].mean() for at in range(d.shape[1])]
    return 0.3 * max(own) + 0.4 * np.mean(own)


@pytest.mark.parametrize("name", ["otsu", "kapur", "mce", "sse", "fcm", "khm", "omran"])
def test_conforms(name):
    sigt.assert_conforms(name, "objective")


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize(("formula", "sign"), [(otsu, -1), (kapur, -1), (mce, 1)])
def test_thresholds_against_the_formulas(formula, sign, dtype):
    rng = np.random.default_rng(0)
    image = rng.triangular(0, 30, 250, (50, 60)).astype(dtype)
    rows = rng.uniform([5, 60, 120], [50, 110, 200], (20, 3))
    losses = sigt.problem(image, 4, formula.__name__)(rows)
    assert sign * losses == pytest.approx([formula(np.float64(image), t) for t in rows], rel=1e-9)


@pytest.mark.parametrize("bands", [1, 3, 11])
@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("sse", lambda d: np.sum(d.min(axis=1) ** 2)),
        ("fcm", lambda d: np.sum(np.sum(d**-2.0, axis=1) ** -1)),
        ("fcm:m=1.7", lambda d: np.sum(np.sum(d ** (-2 / 0.7), axis=1) ** -0.7)),
        ("khm", lambda d: np.sum(3 / np.sum(d**-3.5, axis=1))),
        ("omran:w2=0", omran),
    ],
)
def test_centres_against_the_formulas(name, formula, bands):
    rng = np.random.default_rng(0)
    image, centers = (
        rng.integers(0, 256, (40, 50, bands), np.uint8),
        rng.uniform(60, 200, (7, 3, bands)),
    )
    expected = [formula(np.linalg.norm(image.reshape(-1, 1, bands) - c, axis=2)) for c in centers]
    problem = sigt.problem(image, 3, name, channel_axis=-1)
    assert problem(centers.reshape(7, -1)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("name", ["fcm", "khm"])
def test_a_centre_on_a_pixel_is_no_nan(name):
    problem = sigt.problem(np.uint8([[0, 10, 200]]), 2, name)
    assert problem([0, 200]) == pytest.approx(problem([1e-7, 200 - 1e-7]), rel=1e-4)


@pytest.mark.parametrize(("clusterer", "name"), [("kmeans", "sse"), ("fcm", "fcm")])
def test_a_clusterer_reports_the_same_objective(clusterer, name):
    image = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
    found = sigt.segment(image, 3, clusterer)
    assert sigt.problem(image, 3, name)(found.centers.ravel()) == pytest.approx(
        found.objective, rel=1e-4
    )


def test_cross_entropy_refuses_negative_values():
    with pytest.raises(sigt.SigtError, match="negative"):
        sigt.problem(np.int16([[-5, 0, 9]]), 2, "mce")


def test_the_fitness_is_the_weighted_sum_of_the_public_criteria():
    rng = np.random.default_rng(0)
    points = sigt.kernels.Points(rng.uniform(0, 255, (500, 3)))
    centers = rng.uniform(60, 200, (7, 3, 3))
    dmax, dmin, je = sigt.kernels.swarm_criteria(points, centers).T
    expected = 0.3 * dmax + 0.3 * (points.zmax - dmin) + 0.4 * je
    assert sigt.kernels.swarm_fitness(points, centers) == pytest.approx(expected)
