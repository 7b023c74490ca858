import csv
import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
import rasterio
from scipy import ndimage
from scipy.stats import binomtest

import sigt_core as sigt
from sigt_core.scoring.estimates import wilson

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def label(sample, truth, path="points.csv"):
    header, *rows = sample.table
    classes = truth[tuple(sample.places.T)].tolist()
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows(
            [header, *([*r[:-1], c] for r, c in zip(rows, classes, strict=True))]
        )
    return path


def noisy(rng, shares, right):
    truth = rng.choice(len(shares), (120, 150), p=shares).astype(np.uint8)
    guesses = rng.integers(len(shares), size=truth.shape)
    return truth, np.uint8(np.where(rng.random(truth.shape) < right, truth, guesses))


def test_wilsons_interval_is_scipys():
    for hits in (0, 3, 50, 100):
        assert wilson(hits / 100, 100) == pytest.approx(
            binomtest(hits, 100).proportion_ci(method="wilson")
        )


@pytest.mark.parametrize(
    ("shares", "right", "is_stratified"),
    [([0.5, 0.3, 0.2], 0.85, False), ([1 / 6] * 6, 0.25, False), ([0.85, 0.1, 0.05], 0.8, True)],
)
def test_intervals_cover_the_truth_about_95_times_in_100(rng, shares, right, is_stratified):
    truth, found = noisy(rng, shares, right)
    whole, covered = sigt.compare(truth, found), []
    for seed in range(300):
        drawn = sigt.sample(found, 100, seed, strata=found if is_stratified else None)
        score = sigt.compare_points(label(drawn, truth), found)
        first = score.classes[0]
        pairs = [(score.ci, whole.accuracy), (first.area.ci, np.sum(truth == 0))]
        covered.append([low <= value <= high for (low, high), value in pairs])
    assert np.mean(covered, axis=0) == pytest.approx([0.96, 0.96], abs=0.035)


def test_a_matching_fitted_on_the_points_does_not_make_guessing_look_good(rng):
    truth, found = noisy(rng, [1 / 12] * 12, 0)
    whole = sigt.compare(truth, found).accuracy
    samples = (sigt.sample(found, 60, seed) for seed in range(40))
    scores = [sigt.compare_points(label(sample, truth), found) for sample in samples]
    assert min(score.accuracy for score in scores) > 2 * whole
    assert np.mean([score.ci[0] <= whole for score in scores]) >= 0.9


def test_the_example_of_olofsson_and_others():
    """Their 2014 paper's table of counts, and the figures that they derive from it."""
    counts = [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]]
    found = np.arange(4, dtype=np.uint8).repeat([2000, 1500, 32_000, 64_500])[None]
    starts, lines = [0, 2000, 3500, 35_500], ["row,column,class"]
    for start, row in zip(starts, counts, strict=True):
        lines += [f"0,{start + at},{own}" for at, own in enumerate(np.arange(4).repeat(row))]
    Path("points.csv").write_text("\n".join(lines))
    assert sigt.compare("points.csv", found).accuracy == pytest.approx(100 * 587 / 640)
    score = sigt.compare_points("points.csv", found, match="none", stratified=True)
    assert [c.users_accuracy.value for c in score.classes] == pytest.approx(
        [88, 73, 93, 96], abs=0.5
    )
    assert [c.producers_accuracy.value for c in score.classes] == pytest.approx(
        [75, 85, 93, 96], abs=0.5
    )
    assert score.accuracy == pytest.approx(95, abs=0.5)
    # Here a pixel is 9 hectares.
    area = score.classes[0].area
    assert (9 * area.value, 9 * np.ptp(area.ci) / 2) == pytest.approx((21_158, 6158), rel=0.02)


def test_an_experiments_interval_and_test_cover_the_sampling_of_points(rng):
    truth = rng.integers(2, size=(100, 100))
    image = np.uint8(rng.normal(100 + 40 * truth, 20).clip(0, 255))
    # Mirror images, which are equally good but differ on many pixels.
    methods = {
        "low": lambda image, k, seed: image > 110,
        "high": lambda image, k, seed: image >= 130,
    }
    whole, covered, called = sigt.verify(image, truth, methods, 1).rows[0].mean, [], []
    for seed in range(150):
        results = sigt.verify(image, label(sigt.sample(image, 100, seed), truth), methods, 2)
        covered.append(results.rows[0].ci[0] <= whole <= results.rows[0].ci[1])
        called += [pair.significant for pair in results.comparisons["image"]]
    assert 0.91 <= np.mean(covered) <= 0.99
    assert np.mean(called) <= 0.07
    assert results.rows[0].ceiling is None


def test_points_show_a_clear_winner(cli):
    scene = sigt.generate("regions/07-gaussian-noise")
    sigt.write_image("image.png", scene.image)
    label(sigt.sample("image.png"), scene.labels)
    done = cli(
        "verify",
        "image.png",
        "points.csv",
        "-c",
        "kmeans",
        "-c",
        "spatial-fcm",
        "--trials",
        2,
        "-o",
        "run",
    )
    assert "spatial-fcm is significantly better than kmeans" in done.out
    assert "paired by point" in Path("run/report.html").read_text()
    cli("verify", "image.png", "points.csv", "--metric", "hd95").refuses("whole map")
    other = sigt.load_run("run", "ari")
    assert (other.rows[0].ci, other.comparisons["image"][0].p) == (None, None)


@pytest.fixture
def scene():
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)}
    with rasterio.open("map.tif", "w", "GTiff", 20, 10, 1, dtype="uint8", **place) as file:
        file.write(np.uint8(1 + (np.arange(20) >= 5))[None].repeat(10, axis=0), 1)
    return [
        (500_001, 3_999_999, "Water"),
        (500_049, 3_999_901, "\uff57ater"),
        (500_051, 3_999_950, "land"),
        (500_199, 3_999_901, "land"),
    ]


@pytest.mark.parametrize("kind", ["x", "degrees", "geojson", "projected"])
def test_points_from_the_field(cli, scene, kind):
    from rasterio.warp import transform

    x, y, names = zip(*scene, strict=True)
    if kind in ("degrees", "geojson"):
        x, y = transform("EPSG:32633", "EPSG:4326", x, y)
    rows, path = list(zip(x, y, names, strict=True)), "field.csv"
    header = "X;Y;Class" if kind == "x" else "longitude;latitude;class"
    text = "\n".join([header, *(f"{a};{b};{c}".replace(".", ",") for a, b, c in rows)])
    if kind in ("geojson", "projected"):
        features = [
            {"geometry": {"type": "Point", "coordinates": r[:2]}, "properties": {"class": r[2]}}
            for r in rows
        ]
        crs = (
            {"crs": {"properties": {"name": "urn:ogc:def:crs:EPSG::32633"}}}
            if kind == "projected"
            else {}
        )
        path, text = "field.geojson", json.dumps({"features": features, **crs})
    Path(path).write_text(text, "utf-8")
    found = cli("compare", path, "map.tif", "--stratified", "--json").json
    assert (found["accuracy"], found["area_unit"]) == (100, "m²")
    assert [(c["name"], c["area"]["value"]) for c in found["classes"]] == [
        ("land", 15_000),
        ("Water", 5000),
    ]
    assert "15,000" in cli("compare", path, "map.tif", "--stratified").out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("row,column,class\n0,0,1\n10,0,2", ["line 3", "outside"]),
        ("row,column,class\n0,-1,1", ["line 2", "outside"]),
        ("x,y,class\n14.9,36.1,1", ["outside", "coordinate system"]),
        ("row,column,class\n0.5,0,1", ["line 2", "whole number"]),
        ("x,y,class\n1.234.567,0,1", ["line 2", "number"]),
        ("row,column,class\n0,0,", ["label them"]),
        ("slice,row,column,class\n0,0,0,1", ["slice"]),
        ("row,column\n0,0", ["class"]),
        ("row,column,weight,class\n0,0,0,1", ["weight"]),
    ],
)
@pytest.mark.parametrize(
    "command", [("compare", "bad.csv", "map.tif"), ("verify", "map.tif", "bad.csv")]
)
def test_bad_points(cli, scene, command, text, words):
    Path("bad.csv").write_text(text)
    cli(*command).refuses("bad.csv", *words)


def test_a_sample_keeps_to_the_mask_and_never_replaces_labels(cli, rng):
    volume = rng.integers(1, 200, (6, 20, 30), np.uint8)
    nibabel.Nifti1Image(volume, np.eye(4)).to_filename("scan.nii.gz")
    nibabel.Nifti1Image(np.uint8(volume > 150), np.eye(4)).to_filename("mask.nii.gz")
    words = ("sample", "scan.nii.gz", "--mask", "mask.nii.gz", "-n", 40, "-o", "points.csv")
    assert cli(*words).status == cli(*words).status == 0
    places = np.loadtxt("points.csv", int, delimiter=",", skiprows=1, usecols=(0, 1, 2))
    assert len(np.unique(places, axis=0)) == 40
    assert volume[tuple(places.T)].min() > 150
    Path("points.csv").write_text(Path("points.csv").read_text().replace(",\n", ",1\n", 3))
    cli(*words).refuses("--force")
    assert "37 point(s) have no class" in cli("compare", "points.csv", "mask.nii.gz").err


def test_every_point_shows_in_the_report(rng):
    from sigt_core.reports.gallery import _as_dots

    points = np.zeros((900, 700), bool)
    points[7::90, 11::100] = True
    dots = _as_dots(points, points)
    assert ndimage.label(dots)[1] == points.sum()
