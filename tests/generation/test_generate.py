from fractions import Fraction
from hashlib import sha256
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

import sigt_core as sigt
from sigt_core.generation.bayes import bayes_accuracy

LAYOUTS = ["voronoi", "blobs", "stripes"]


def largest_remainder(total, weights):
    shares = [Fraction(total * weight, sum(weights)) for weight in weights]
    order = sorted(range(len(shares)), key=lambda at: -(shares[at] % 1))
    extra = order[: total - sum(map(int, shares))]
    return [int(share) + (at in extra) for at, share in enumerate(shares)]


def joint(scene):
    return np.unique(scene.labels.astype(int) << 16 | scene.image, return_counts=True)


@given(
    st.integers(10, 70),
    st.integers(10, 70),
    st.integers(1, 99),
    st.integers(1, 8),
    st.integers(1, 40),
)
def test_counts_are_largest_remainders(rows, columns, percent, trials, width):
    clusters = [
        {"percent": percent, "distribution": "binomial", "width": trials},
        {"percent": 100 - percent, "distribution": "uniform", "width": width, "separation": 3},
    ]
    scene = sigt.generate({"size": [rows, columns], "cluster": clusters})
    first, second = largest_remainder(rows * columns, [percent, 100 - percent])
    bell = np.trim_zeros(largest_remainder(first, [comb(trials - 1, x) for x in range(trials)]))
    flat = np.trim_zeros(largest_remainder(second, [1] * width))
    assert np.bincount(scene.image.ravel()).tolist() == [*bell, 0, 0, 0, *flat]
    assert np.array_equal(scene.labels, 1 + (scene.image >= len(bell)))


@pytest.mark.parametrize("layout", ["random", *LAYOUTS])
@pytest.mark.parametrize("bits", [8, 16])
def test_seed_and_layout_only_move_pixels(spec, layout, bits):
    plain = sigt.generate(spec(size=[300, 333], bits=bits))
    moved = sigt.generate(spec(size=[300, 333], bits=bits, layout=layout), seed=5)
    assert np.array_equal(joint(plain), joint(moved))
    assert not np.array_equal(plain.image, moved.image)
    assert moved.image.dtype == f"uint{bits}"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_regions_are_tens_of_pixels_across(spec, layout):
    labels = sigt.generate(spec(size=[512, 512], layout=layout)).labels
    assert 10 < 1 / np.mean(labels[:, 1:] != labels[:, :-1]) < 100


def test_blocks_of_a_large_shuffle_vary_as_in_a_true_one():
    """A shuffle that gave each block its exact share would have far too little variance."""
    halves = [{"percent": 50, "distribution": "uniform", "width": 1}] * 2
    spec = sigt.Spec({"size": [1500, 2048], "cluster": halves})
    sums = np.array(
        [sigt.generate(spec, seed).image.reshape(6, -1).sum(axis=1) for seed in range(60)]
    )
    assert sums.std() == pytest.approx(
        stats.hypergeom(3_072_000, 1_536_000, 512_000).std(), rel=0.15
    )
    pixels = sigt.generate(spec).image.ravel()
    assert abs(np.mean(pixels[1:] == pixels[:-1]) - 0.5) < 0.002


def test_random_sampling_follows_the_distribution():
    spec = {
        "sampling": "random",
        "cluster": [{"percent": 100, "distribution": "binomial", "width": 9}],
    }
    counts, other = (np.bincount(sigt.generate(spec, seed).image.ravel()) for seed in (0, 1))
    assert not np.array_equal(counts, other)
    assert stats.chisquare(counts, stats.binom(8, 0.5).pmf(range(9)) * 512**2).pvalue > 0.001


@pytest.mark.parametrize(("k", "levels"), [(3, [85, 170, 255]), (300, list(range(1, 301)))])
def test_thematic_levels(k, levels):
    clusters = [{"percent": 100 / k, "distribution": "uniform", "width": 2}] * k
    assert np.unique(sigt.generate({"bits": 10, "cluster": clusters}).thematic).tolist() == levels


def test_own_label_map_as_layout(spec):
    labels = np.repeat([[7, 0, 200]], 20, axis=0).repeat([5, 10, 15], axis=1).astype(np.uint8)
    sigt.write_image("map.png", labels)
    scene = sigt.generate({"layout": "map.png", "cluster": spec()["cluster"]})
    assert np.array_equal(scene.labels, np.searchsorted([0, 7, 200], labels) + 1)
    assert np.bincount(scene.image[labels == 0]).tolist() == [4] * 50


def test_each_band_has_its_exact_histogram_independently():
    bands = [{"distribution": "uniform", "width": 4, "start": start} for start in (0, 100, 50)]
    image = sigt.generate({"size": [200, 200], "cluster": [{"percent": 100, "band": bands}]}).image
    for band, start in zip(image.reshape(-1, 3).T, (0, 100, 50), strict=True):
        assert np.bincount(band - start).tolist() == [10_000] * 4
    assert abs(np.corrcoef(image.reshape(-1, 3).T)[0, 1]) < 0.02


@pytest.mark.parametrize("dtype", ["integer", "float"])
def test_mean_and_covariance(rng, dtype):
    factor = rng.normal(size=(40, 30)) * 20
    mean, covariance = rng.uniform(1500, 2500, 40), factor @ factor.T
    clusters = [
        {"percent": 50, "mean": mean, "covariance": covariance},
        {"percent": 50, "mean": 100, "sd": 2},
    ]
    scene = sigt.generate({"bits": 12, "dtype": dtype, "layout": "blobs", "cluster": clusters})
    first, second = scene.image[scene.labels == 1].astype(float), scene.image[scene.labels == 2]
    np.testing.assert_allclose(first.mean(axis=0), mean, atol=2)
    np.testing.assert_allclose(np.cov(first.T), covariance, atol=0.02 * covariance.max())
    assert second.std(dtype=float) == pytest.approx(2, abs=0.05)


def flat(**degrade):
    cluster = {"percent": 100, "distribution": "uniform", "width": 1, "start": 100}
    return sigt.generate({"dtype": "float", "degrade": degrade, "cluster": [cluster]}).image


def test_noise_has_the_stated_distribution():
    assert stats.kstest(flat(gaussian=7).ravel(), stats.norm(100, 7).cdf).pvalue > 0.001
    assert stats.kstest(flat(rician=60).ravel(), stats.rice(100 / 60, scale=60).cdf).pvalue > 0.001
    values, counts = np.unique(flat(salt_and_pepper=0.2), return_counts=True)
    assert values.tolist() == [0, 100, 255]
    np.testing.assert_allclose(counts / 512**2, [0.1, 0.8, 0.1], atol=0.003)


def test_bias_is_smooth_and_spans_its_strength():
    image = flat(bias=0.3)
    assert (image.min(), image.max()) == pytest.approx((70, 130))
    assert np.abs(image - ndimage.uniform_filter(image, 5))[2:-2, 2:-2].max() < 0.02


def test_degradation_clips_and_leaves_the_reference_true(spec):
    clean, noisy = (sigt.generate(spec(degrade={"gaussian": sd})) for sd in (0, 20))
    assert np.array_equal(clean.labels, noisy.labels)
    assert np.abs(noisy.image.astype(int) - clean.image).max() < 110


def test_the_ceiling_of_two_normals_is_known():
    clusters = [{"percent": 50, "mean": [mean, 0, 0], "sd": 0.6} for mean in (0, 2)]
    scene = sigt.generate({"dtype": "float", "degrade": {"gaussian": 0.8}, "cluster": clusters})
    assert bayes_accuracy(scene) == pytest.approx(100 * stats.norm.cdf(1), abs=0.3)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("changes", "digest"),
    [
        ({}, "fadd5c0dcddae0ec"),
        ({"size": [1500, 1600], "bits": 16}, "4710ee4d411fe195"),
        ({"sampling": "random"}, "fb35e2bd1db62304"),
        ({"layout": "voronoi"}, "622ec6590f521585"),
        ({"layout": "blobs"}, "45678cc3ba830e1c"),
        ({"layout": "stripes", "bands": 3}, "09745fb33ca63fc6"),
        (
            {"degrade": {"bias": 0.2, "gaussian": 3, "rician": 2, "salt_and_pepper": 0.1}},
            "043911b3a1a02842",
        ),
        (
            {
                "dtype": "float",
                "cluster": [{"percent": 100, "mean": [1, 2], "covariance": [[2, 1], [1, 3]]}],
            },
            "1cff8080aa988fda",
        ),
    ],
)
def test_bytes_never_change(spec, threads, changes, digest):
    sigt.set_threads(threads)
    scene = sigt.generate(spec(**{"size": [700, 900], **changes}), seed=3)
    assert sha256(scene.image.tobytes() + scene.labels.tobytes()).hexdigest()[:16] == digest


@pytest.mark.parametrize(
    ("library", "digest"), [("omran2004", "d82f8ff40a5fa644"), ("regions", "6da57a63087dda48")]
)
def test_built_in_libraries_never_change(cli, scratch, library, digest):
    assert cli("generate", library, "-o", "out", "--format", "raw").status == 0
    files = sorted((scratch / "out").glob("*.raw"))
    assert sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16] == digest
