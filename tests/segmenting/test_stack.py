"""A product of one file for each band is the same image as one file with them all."""

import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
from rasterio.warp import Resampling, calculate_default_transform, reproject

import sigt_core as sigt

NAMES = ("B2", "B3", "B8A", "B11")


@pytest.fixture
def product(fields, write_map):
    pixels, truth = fields()
    pixels[:5] = 0
    write_map("whole.tif", pixels, nodata=0)
    write_map("truth.tif", truth)
    files = [
        write_map(f"a/T33_{n}_10m.tif", pixels[..., at], nodata=0) for at, n in enumerate(NAMES)
    ]
    return pixels, files


def labels(path):
    return sigt.read_labels(path).labels


def test_files_a_folder_and_one_file_give_one_map(cli, product):
    _, files = product
    whole = cli("segment", "whole.tif", "-k", 4, "-o", "1.tif", "--json").json
    listed = cli("segment", *files, "--stack", "-k", 4, "-o", "2.tif", "--json")
    assert "stacked as B2 B3 B8A B11" in listed.err
    folder = cli("segment", "a", "--stack", "-k", 4, "-o", "3.tif", "--json").json
    assert whole["centers"] == listed.json["centers"] == folder["centers"]
    assert whole["masked"] == folder["masked"] == 400
    assert Path("1.tif").read_bytes() == Path("2.tif").read_bytes() == Path("3.tif").read_bytes()
    assert np.array_equal(sigt.segment(files, 4, stack=True).labels, labels("1.tif"))
    assert np.array_equal(
        sigt.read_image("a", stack=True, use_bands="4,1"), product[0][..., [3, 0]]
    )


@pytest.mark.parametrize(("dtype", "masked"), [("u2", 2), ("u1", 1)])
def test_no_data_in_one_file_masks_a_pixel_unless_it_is_a_mere_byte(write_map, dtype, masked):
    files = [write_map(f"{n}.tif", np.array([[0, n, 5]], dtype), nodata=0) for n in (0, 1)]
    assert sigt.read_image(files, stack=True).masked == masked


def test_each_file_keeps_its_type_and_scale(write_map):
    write_map("a.tif", np.full((4, 5), 200, "u1"))
    write_map("b.tif", np.full((4, 5, 2), -3, "i2"))
    with rasterio.open("b.tif", "r+") as file:
        file.scales = (1, 0.5)
    assert sigt.read_image(["a.tif", "b.tif"], stack=True).pixels[0, 0].tolist() == [200, -3, -1.5]


@pytest.mark.parametrize(
    "other",
    [{"side": 20}, {"corner": (500_030, 4e6)}, {"corner": (500_004, 4e6)}, {"crs": "EPSG:32619"}],
)
def test_other_grids_are_refused_with_both(cli, product, write_map, other):
    pixels, files = product
    write_map(
        "odd.tif",
        pixels[:: other.get("side", 10) // 10, :: other.get("side", 10) // 10, 0],
        **other,
    )
    said = cli("segment", files[0], "odd.tif", "--stack", "-k", 2)
    said.refuses(
        Path(files[0]),
        "60 x 80 pixels of 10 x 10 from (500000, 4000000)",
        "odd.tif has",
        "--resample",
    )


@pytest.mark.parametrize("crs", ["EPSG:32618", "EPSG:4326"])
def test_resampling_agrees_with_gdal(write_map, rng, crs):
    write_map("fine.tif", rng.integers(1, 99, (300, 280), "u2"))
    bounds = 500_200, 3_997_500, 503_500, 3_999_900
    place, width, height = calculate_default_transform("EPSG:32618", crs, 55, 40, *bounds)
    write_map("coarse.tif", rng.integers(1, 999, (height, width), "u2"), crs=crs, transform=place)
    with rasterio.open("coarse.tif") as coarse, rasterio.open("fine.tif") as fine:
        expected = np.zeros(fine.shape, "u2")
        onto = {"dst_transform": fine.transform, "dst_crs": fine.crs}
        reproject(rasterio.band(coarse, 1), expected, **onto, resampling=Resampling.nearest)
    order = ["coarse.tif", "fine.tif"][:: 1 if crs == "EPSG:32618" else -1]
    image = sigt.read_image(order, stack=True, resample=True)
    found = np.where(image.mask(), image.pixels[..., order.index("coarse.tif")], 0)
    assert 0.2 < (expected == 0).mean() < 0.4
    # GDAL's own transform is approximate, by an eighth of a pixel.
    assert (found != expected).mean() <= (0 if crs == "EPSG:32618" else 0.01)


def test_plain_pictures_and_scans_stack_too(cli, rng):
    nibabel = pytest.importorskip("nibabel")
    sigt.write_image("a.png", first := rng.integers(0, 255, (6, 8), "u1"))
    sigt.write_image("b.png", first[::2, ::2])
    cli("segment", "a.png", "b.png", "--stack", "-k", 2).refuses("6 x 8", "3 x 4", "--resample")
    stacked = sigt.read_image(["b.png", "a.png"], stack=True, resample=True).pixels
    assert np.array_equal(stacked[..., 0], np.kron(first[::2, ::2], np.ones((2, 2))))
    for name in ("t1.nii", "t2.nii"):
        nibabel.save(nibabel.Nifti1Image(rng.random((5, 6, 7), "f4"), np.diag([1, 2, 3, 1])), name)
    found = cli("segment", "t1.nii", "t2.nii", "--stack", "-k", 2, "--json").json
    assert found["image"].startswith("5 x 6 x 7 volume, 2 bands")
    assert found["volumes"] == [6 * size for size in found["sizes"]]


def test_the_model_gathers_and_chooses_the_same_bands(cli, product, write_map):
    pixels, files = product
    files[3] = write_map(files[3], pixels[::2, ::2, 3], side=20, nodata=0)
    asked = "--stack", "--resample", "--use-bands", "4,3,2,1", "--standardize", "--pca", 2
    assert not cli("segment", *files, *asked, "-k", 4, "-o", "1.tif", "--centers", "m.json").status
    for source in (files, ["a"]):
        assert not cli("segment", *source, "--apply", "m.json", "-o", "2.tif").status
        assert np.array_equal(labels("1.tif"), labels("2.tif"))
    model = sigt.Model.load("m.json")
    assert np.array_equal(sigt.segment(files, clusterer=model).labels, labels("1.tif"))
    cli("segment", *files[::-1], "--apply", "m.json").refuses("B2 B3 B8A B11", "order")
    cli("segment", *files, "--apply", "m.json", "--pca", 3).refuses("--pca")


def test_a_model_takes_bands_that_were_chosen_already(fields):
    pixels, _ = fields()
    found = sigt.segment(pixels, 4, use_bands=[2, 0])
    for image in (pixels, pixels[..., [2, 0]]):
        assert np.array_equal(sigt.segment(image, clusterer=found.model).labels, found.labels)


@pytest.mark.parametrize("options", [{}, {"pca": 1}, {"space": "angle", "use_bands": "1-2 4"}])
def test_experiments_take_the_same_options(cli, product, options):
    _, files = product
    flags = [word for n, value in options.items() for word in (f"--{n.replace('_', '-')}", value)]
    run = "--trials", 1, "-c", "fcm", "--metric", "accuracy", "--metric", "objective", "--json"

    def scores(*words):
        return cli(*words, *run).json["results"][0]["metrics"]

    expected = scores("verify", "whole.tif", "truth.tif", *flags)
    alone = sigt.segment("whole.tif", 4, "fcm", restarts=5, **options)
    assert expected["objective"]["mean"] == pytest.approx(alone.objective, rel=0.3)
    Path("list.csv").write_text(
        f"name,image,reference,{','.join(options)}\nwhole,a/*_10m.tif,truth.tif,{','.join(map(str, options.values()))}\n"
    )
    assert scores("bench", "list.csv") == expected
    Path("list.csv").write_text(
        f"name,image,reference,stack\nwhole,{' | '.join(files)},truth.tif,Yes\n"
    )
    assert scores("bench", "list.csv", *flags) == expected
    stacked = scores("verify", *files, "truth.tif", "--stack", *flags)
    assert stacked["objective"]["mean"] == pytest.approx(alone.objective, rel=0.3)
    for source in (files, ["a"]):
        found = cli(
            "bench", *source, "--stack", *flags, "-k", 4, "-c", "kmeans", "--trials", 2, "--json"
        )
        assert len(found.json["results"]) == 1
        assert "stacked as B2 B3 B8A B11" in found.err


def test_a_stored_trial_is_not_reused_in_another_space(cli, product):
    words = "verify", "whole.tif", "truth.tif", "--trials", 2, "-o", "run", "--no-report"
    assert "reused" not in cli(*words).err
    assert "reused" not in cli(*words, "--space", "angle").err
    assert "2 of 2 trials were reused" in cli(*words, "--space", "angle").err


def test_a_folders_flags_previews_and_results_are_no_bands(cli, product, write_map, rng):
    pixels, _ = product
    write_map("a/T33_QA_PIXEL.TIF", rng.integers(0, 2**16, (60, 80), "u2"))
    sigt.write_image("a/T33_thumb.png", np.zeros((9, 9, 3), "u1"))
    assert np.array_equal(sigt.read_image("a", stack=True), pixels)
    write_map("b/red.tif", pixels[..., 0])
    write_map("b/nir.tif", pixels[..., 1])
    assert not cli("segment", "b", "--stack", "-k", 2, "-o", "b/classes.tif").status
    assert (
        "b (2 of its 3 images): 60 x 80 image, 2 bands"
        in cli("segment", "b", "--stack", "-k", 2).err
    )


def test_other_bands_are_not_taken_for_the_same(cli, product, write_map):
    for month, names in {"may": "B2 B3", "june": "b02 band_3", "july": "B2 B4"}.items():
        for at, name in enumerate(names.split()):
            write_map(f"dates/{month}/{name}.tif", product[0][..., at])
    cli("segment", "dates/may", "--stack", "-k", 4, "--centers", "m.json")
    for words in (["--apply", "m.json"], ["--stack", "--joint", "-k", 4]):
        failures = {
            row["name"]: row["failure"]
            for row in cli("segment", "dates", *words, "--json").json["images"]
        }
        assert (failures["may"], failures["june"]) == (None, None)
        assert "B2 B4" in failures["july"]


def test_a_flipped_scan_is_turned_back(rng):
    nibabel = pytest.importorskip("nibabel")
    scan = nibabel.Nifti1Image(values := rng.random((5, 6, 7), "f4"), np.diag([1, 2, 3, 1]))
    nibabel.save(scan, "t1.nii")
    nibabel.save(scan.slicer[::-1], "t2.nii")
    assert np.array_equal(
        sigt.read_image(["t1.nii", "t2.nii"], stack=True), np.stack([values] * 2, -1)
    )


def test_mistakes_are_named(cli, product):
    _, files = product
    cli("segment", files[0], "--stack", "-k", 2).refuses(files[0], "found 1 image")
    cli("segment", "whole.tif", "--resample", "-k", 2).refuses("add --stack")
    cli("segment", *files, "-k", 2, "-o", "c.tif").refuses("c.tif", "folder", "--stack")
    cli("segment", "a", "--stack", "-k", 2, "-o", files[1], "--force").refuses("also an input")
    cli("segment", files[0], "lost.tif", "--stack", "-k", 2).refuses("lost.tif", "no such file")
    cli("verify", *files, "truth.tif").refuses("add --stack")
    cli("bench", "--stack").refuses("--stack is for files")
    cli("segment", *files, "--stack", "-k", 2, "--centers", "m.json")
    assert json.loads(Path("m.json").read_text())["reading"]["stack"] == list(NAMES)
