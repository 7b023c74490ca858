from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt
from sigt_core.generation.vary import with_value


def test_accuracy_falls_with_separation_and_the_break_is_named():
    clusters = [{"percent": 50, "distribution": "uniform", "width": width} for width in (20, 120)]
    results = sigt.sweep(
        {"size": [60, 80], "cluster": clusters}, "separation", [0, 100, 20, 60], "optimal-1d", 2
    )
    means = {results.plan.sweep.values[row.image]: row.mean for row in results.rows}
    assert means[0] < means[20] < 95 < means[60] <= means[100] == 100
    assert [point.value for point in results.breaking_points] == [20]


def test_each_trial_has_a_fresh_realisation(spec):
    quiet, noisy = sigt.sweep(spec(), "noise", np.array([0, 9]), "optimal-1d", 4).rows
    assert (quiet.sd, len(set(noisy.values))) == (0, 4)


@pytest.mark.parametrize(
    ("parameter", "value", "check"),
    [
        ("imbalance", 9, lambda s: [c.pixels for c in s.modes] == [2127, 709, 236]),
        ("cluster.2.percent", 50, lambda s: [c.pixels for c in s.modes] == [819, 1536, 717]),
        ("cluster.1.width", 7, lambda s: s.modes[0].histograms[0].end == 7),
        ("degrade.rician", 2, lambda s: s.degrade.rician == 2),
        ("layout.size", 9, lambda s: s.layout.size == 9),
        ("size", 20, lambda s: s.size == (20, 20)),
    ],
)
def test_what_can_be_varied(spec, parameter, value, check):
    assert check(with_value(sigt.Spec(spec(layout="blobs")), parameter, value))


def test_an_option_through_the_store_and_the_workers(cli):
    words = [
        "sweep",
        "omran2004/image-07",
        "--vary",
        "fcm.m=1.5..2.5:0.5",
        "-c",
        "fcm",
        "-c",
        "kmeans",
        "--trials",
        2,
        "--json",
    ]
    stored = cli(*words, "-o", "run", "-j", 2).json
    assert stored == cli(*words).json == cli("report", "run", "--json").json
    assert [t.details["m"] for t in sigt.load_run("run").trials if t.details] == [
        1.5,
        1.5,
        2,
        2,
        2.5,
        2.5,
    ]
    assert Path("run/figures/sweep.pdf").exists()


@pytest.mark.parametrize(
    ("vary", "words"),
    [
        ("seperation=1,2", "did you mean 'separation'"),
        ("separation=500", "spans levels"),
        ("noise", "NAME=VALUES"),
        ("noise=0..99999", "larger step"),
        ("cluster.9.width=3", "from 1 to 2"),
    ],
)
def test_mistakes(cli, vary, words):
    cli("sweep", "omran2004/image-01", "--vary", vary).refuses(words)


def test_a_method_that_passes_the_ceiling_shows_where_the_others_break():
    flat = [{"percent": 25, "mean": mean, "sd": 0.1} for mean in (60, 100, 140, 180)]
    spec = {"size": [96, 96], "layout": "voronoi", "cluster": flat}
    results = sigt.sweep(spec, "noise", [0, 20], ["fcm", "spatial-fcm"], 8)
    fcm, spatial = results.breaking_points
    assert (fcm.value, spatial.value) == (20, None)
    assert "below spatial-fcm" in fcm.verdict
    assert "spatial-fcm is significantly better than fcm at noise = 20" in repr(results)


def test_real_images_are_degraded_by_the_seed_and_count_once_each(rng):
    truth, seen = np.arange(40)[None].repeat(30, axis=0) // 20, []
    library = [(np.uint8(100 + gap * truth), truth) for gap in (20, 60)]

    def middle(image, k, seed):
        seen.append(image)
        return image > 110

    results = sigt.sweep(library, "noise", [0, 10], middle, trials=3)
    clean, noisy = results.rows
    assert (clean.values, noisy.trials, noisy.unit) == ([100, 100], 6, "images")
    accuracies = [trial.scores["accuracy"] for trial in noisy.records]
    assert noisy.values == pytest.approx([np.mean(accuracies[:3]), np.mean(accuracies[3:])])
    assert np.std(seen[3] - np.float64(library[0][0])) == pytest.approx(10, rel=0.1)
    assert len({image.tobytes() for image in seen}) == 2 + 6
    assert sigt.sweep(library, "noise", [10], middle, trials=3).rows[0].values == noisy.values
    assert library[0][0].std() == 10


@pytest.mark.parametrize("dtype", [np.int16, np.float64])
def test_signed_images_are_not_clipped(dtype):
    truth, seen = np.arange(40)[None].repeat(30, axis=0) // 20, []
    image = (200 * truth - 500).astype(dtype)
    sigt.sweep(
        [(image, truth)], "noise", [5], lambda image, k, seed: seen.append(image) or truth, 1
    )
    assert np.std(seen[0] - image) == pytest.approx(5, rel=0.1)


def test_two_values_make_a_grid(cli, scratch):
    words = ("sweep", "regions/01-control", "-c", "kmeans", "-c", "fcm", "--trials", 2)
    done = cli(*words, "--vary", "rician=0..30:15", "--vary", "bias=0,0.5", "-o", "run")
    assert "Accuracy (%) by rician and bias" in done.out
    results = sigt.load_run("run")
    line = sigt.sweep("regions/01-control", "rician", [0, 15, 30], "fcm", 2)
    assert [results[f"rician = {v}, bias = 0", "fcm"].mean for v in (0, 15, 30)] == pytest.approx(
        [row.mean for row in line.rows], abs=0.05
    )
    assert results["rician = 0, bias = 0.5", "fcm"].mean < line.rows[0].mean
    assert [point.second_value for point in results.breaking_points] == [0, 0, 0.5, 0.5]
    assert (scratch / "run/figures/sweep.pdf").exists()
    cli(*words, "--vary", "bias=0", "--vary", "bias=1").refuses("two different")


def test_a_real_image_has_no_spec_to_vary():
    with pytest.raises(sigt.OptionError, match="speckle"):
        sigt.sweep([(np.eye(9), np.eye(9))], "separation", [1], "kmeans")
