"""A folder in, and a folder out."""

import os
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sigt_core as sigt


@pytest.fixture
def photos(fields):
    os.mkdir("in")
    made = {f"p{n}": fields(40 + n, 50, 3, "u1", seed=n) for n in (1, 2, 10)}
    # One lacks the darkest class, so by itself it would number the others from 1.
    pixels, truth = made["p2"]
    made["p2"] = pixels[truth > 1][:900].reshape(30, 30, 3), truth[truth > 1][:900].reshape(30, 30)
    for name, (pixels, _) in made.items():
        Image.fromarray(pixels).save(f"in/{name}.png")
    Path("in/notes.txt").write_text("not an image")
    return made


def labels(path):
    return sigt.read_labels(path).labels


@pytest.mark.parametrize("where", [[], ["--jobs", 2]])
def test_each_image_gets_its_own_result_and_a_bad_one_spares_the_rest(cli, photos, where):
    Path("in/bad.jpg").write_bytes(b"\xff\xd8 cut short")
    more = "--painted", "paint", "--centers", "models", "--sizes", "sizes.csv", "--json"
    said = cli("segment", "in", "-k", 3, "-o", "out", *more, *where)
    assert said.status == 1
    assert "failed: in/bad.jpg: it cannot be read".replace("/", os.sep) in said.err
    assert [each["name"] for each in said.json["images"]] == ["bad", "p1", "p2", "p10"]
    assert (
        sorted(os.listdir("out")) == sorted(os.listdir("paint")) == ["p1.png", "p10.png", "p2.png"]
    )
    for row in said.json["images"][1:]:
        alone = sigt.segment(row["source"], 3)
        assert np.array_equal(labels(f"out/{row['name']}.png"), alone.labels)
        assert sigt.Model.load(f"models/{row['name']}.json").centers == alone.centers.tolist()
        assert f"{row['name']},3,{alone.sizes[2]}," in Path("sizes.csv").read_text()


def test_a_joint_label_means_the_same_in_every_image(cli, photos):
    Image.new("L", (9, 9)).save("in/a-grey.png")
    said = cli("segment", "in", "-k", 4, "--joint", "-o", "out", "--centers", "m.json", "--json")
    assert "a-grey.png: it has 1 band(s) of uint8, but the joint model is for 3" in said.err
    for name, (_, truth) in photos.items():
        assert np.array_equal(labels(f"out/{name}.png"), truth)
    together = np.concatenate([pixels.reshape(-1, 1, 3) for pixels, _ in photos.values()])
    assert np.allclose(
        said.json["joint"]["centers"], sigt.segment(together, 4, channel_axis=-1).centers
    )
    again = cli("segment", "in/p2.png", "in/p1.png", "--apply", "m.json", "-o", "again")
    assert "Clusters" in again.out
    assert Path("again/p2.png").read_bytes() == Path("out/p2.png").read_bytes()


def test_a_joint_sample_counts_each_pixel_the_same(rng):
    sigt.write_image("in/large.npy", rng.normal(0, 1, (300, 300)))
    sigt.write_image("in/small.npy", rng.normal(100, 1, (100, 100)))
    found = sigt.segment("in", 1, joint=True, sample=2000)
    assert found.joint["sample"] == {"pixels": 2000, "seed": 0}
    assert found.model.centers[0][0] == pytest.approx(10, abs=1)
    assert [each.labels.shape for each in found] == [(300, 300), (100, 100)]


def test_outputs_keep_places_and_never_share_a_name(photos, fields, write_map, by_windows):
    write_map("in/P1.tif", fields(300, 280, 3, "u1")[0])
    by_windows()
    found = sigt.segment("in", 4, output="out", joint=True)
    assert sorted(os.listdir("out")) == ["P1-tif.tif", "p1-png.png", "p10.png", "p2.png"]
    assert sigt.read_labels("out/P1-tif.tif").frame.crs == "EPSG:32618"
    assert sum(found.images[1].scalars["areas"]) == 300 * 280 * 100


def test_each_folder_of_bands_is_an_image(cli, fields, write_map):
    for seed, name in enumerate(["may", "june"]):
        pixels, truth = fields(seed=seed)
        for band in range(4):
            write_map(f"in/{name}/B{band}.tif", pixels[..., band])
    assert not cli("segment", "in", "--stack", "--joint", "-k", 4, "-o", "out").status
    assert np.array_equal(labels("out/june.tif"), truth)


def test_a_function_that_crashes_on_one_image_fails_only_that(cli, photos):
    Path("mine.py").write_text(
        "import os\ndef f(image, k, seed):\n    if len(image) == 30: os.abort()\n    return image[..., 0] > 100\n"
    )
    said = cli("segment", "in", "-k", 2, "-c", "mine.py:f", "-o", "out")
    assert (said.status, sorted(os.listdir("out"))) == (1, ["p1.png", "p10.png"])
    assert "p2.png" in said.err


def test_dask_gives_the_same_maps(photos):
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, dashboard_address=None, n_workers=1) as client:
        there = sigt.segment("in", 4, joint=True, scheduler=client)
    for ours, theirs in zip(sigt.segment("in", 4, joint=True), there, strict=True):
        assert np.array_equal(ours.labels, theirs.labels)


def test_nothing_of_the_users_is_written_over(cli, photos):
    cli("segment", "in", "-k", 2, "-o", "in").refuses("holds the images")
    cli("segment", "in", "-k", 2, "-o", "out", "--painted", "out").refuses("other outputs")
    os.mkdir("out")
    Image.new("L", (3, 3)).save("out/p1.png")
    before = Path("out/p1.png").read_bytes()
    said = cli("segment", "in", "-k", 2, "-o", "out")
    assert (said.status, Path("out/p1.png").read_bytes()) == (1, before)
    assert "--force" in said.err
    os.mkdir("empty")
    cli("segment", "empty", "-k", 2).refuses("empty", "no images")
    cli("segment", "in/p1.png", "-k", 2, "--joint").refuses("--joint is for a folder")
    cli("segment", "in/p1.png", "-k", 2, "--jobs", 0).refuses("--jobs is for a folder")
    cli("segment", "in", "-k", 2, "--joint", "-c", "flicm").refuses("--apply")


def test_an_image_on_another_scale_fails_a_joint_run(fields):
    sigt.write_image("in/counts.npy", pixels := fields(dtype="f4")[0])
    sigt.write_image("in/shares.npy", pixels / 1e4)
    with pytest.warns(sigt.SigtWarning, match=r"shares\.npy: .*rescale"):
        sigt.segment("in", 4, joint=True)


def test_large_images_are_done_where_ctrl_c_is_heard(fields, write_map, by_windows):
    threads = set()

    class Spy(sigt.SpectralClusterer):
        def fit(self, points, k, rng):
            threads.add(threading.current_thread())
            return points.values[:k]

    files = [write_map(f"{n}.tif", fields(200, 200)[0]) for n in "ab"]
    by_windows()
    assert not sigt.segment(files, 2, Spy()).failed
    assert threads == {threading.main_thread()}


@pytest.mark.parametrize("how", [[], ["--joint"], ["--jobs", 2]])
def test_the_old_results_of_an_image_that_fails_cannot_pass_for_new(cli, photos, how):
    words = ("segment", "in", "-o", "out", "--painted", "paint", *how, "-k")
    assert cli(*words, 2).status == 0
    old = Path("out/p2.png").read_bytes()
    Path("in/p2.png").write_bytes(b"cut short")
    said = cli(*words, 3)
    assert said.status == 1
    assert "p2.png.stale" in said.err
    for folder in ("out", "paint"):
        assert sorted(os.listdir(folder)) == ["p1.png", "p10.png", "p2.png.stale"]
    assert Path("out/p2.png.stale").read_bytes() == old


def test_a_corrected_map_stays_and_is_named_when_its_image_fails(cli, photos):
    sigt.segment("in", 2, output="out")
    Image.new("L", (30, 30)).save("out/p2.png")
    Path("out/p2.png.stale").write_text("older still")
    Path("in/p2.png").write_bytes(b"cut short")
    assert "not of this run: p2.png\n" in cli("segment", "in", "-k", 3, "-o", "out").err
    assert cli("segment", "in", "-k", 3, "-o", "out", "--force").status == 1
    assert sorted(os.listdir("out"))[2:] == ["p2.png.stale", "p2.png.stale-2"]


def test_a_run_in_which_all_fail_changes_nothing(cli, photos):
    words = ("segment", "in", "-k", 2, "-o", "out", "--sizes", "out/sizes.csv")
    assert cli(*words).status == 0
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert cli(*words, "--use-bands", 9).status == 1
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_sizes_show_what_a_label_means_in_each_image(cli):
    sigt.write_image("in/pores.png", np.uint8([[10, 200, 200, 200]]))
    sigt.write_image("in/solid.png", np.uint8([[198, 198, 202, 202]]))
    said = cli("segment", "in", "-k", 2, "--sizes", "sizes.csv")
    assert "labels do not compare between images; --joint" in said.err
    assert "198" in said.out
    assert Path("sizes.csv").read_text().splitlines() == [
        "image,label,pixels,percent_of_labelled,center",
        *("pores,1,1,25.0000,10", "pores,2,3,75.0000,200"),
        *("solid,1,2,50.0000,198", "solid,2,2,50.0000,202"),
    ]
    assert "--joint" in sigt.segment("in", 2).notes[0]
    assert not sigt.segment("in", 2, joint=True).notes
    sigt.write_image("in/tinted.png", np.uint8([[[1, 2, 3], [7, 8, 9]]] * 5))
    assert cli("segment", "in", "-k", 2, "--sizes", "sizes.csv").status == 0
    rows = Path("sizes.csv").read_text().splitlines()
    assert (rows[1], rows[-1]) == ("pores,1,1,25.0000,10,,", "tinted,2,5,50.0000,7,8,9")
