"""By windows, the answers are those of the whole image."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import sigt_core as sigt

TILES = {"tiled": True, "blockxsize": 256, "blockysize": 256}


@pytest.fixture
def scene(fields, write_map, by_windows):
    pixels, truth = fields(600, 530)
    pixels[:270, :300] = 0
    write_map("scene.tif", pixels, nodata=0, **TILES)
    by_windows()
    return pixels, np.where(pixels.any(axis=-1), truth, 0)


def stored(path):
    with rasterio.open(path) as file:
        return np.squeeze(np.moveaxis(file.read(), 0, -1))


@settings(max_examples=25)
@given(
    dtype=st.sampled_from(["u1", "u2", "i2", "i4", "f4"]),
    bands=st.integers(1, 5),
    layout=st.sampled_from(
        [
            {},
            TILES,
            {"compress": "deflate", "interleave": "band"},
            {"driver": "ENVI"},
            {"driver": "COG"},
        ]
    ),
    gaps=st.sampled_from([None, "nodata", "mask", "scale", "alpha"]),
    min_size=st.sampled_from([1, 7]),
)
def test_any_raster_is_labelled_as_if_whole(
    fields, write_map, by_windows, dtype, bands, layout, gaps, min_size
):
    pixels, name = (
        fields(300, 270, bands, dtype)[0],
        f"{os.urandom(4).hex()}.{'img' if layout.get('driver') == 'ENVI' else 'tif'}",
    )
    pixels[100:280, 200:] = 0
    if gaps == "alpha" and "driver" not in layout and bands in (1, 3):
        pixels = np.dstack([pixels, (pixels.any(axis=-1) * 255).astype(dtype)])
        layout = layout | {
            "alpha": "yes",
            "photometric": "rgb" if bands == 3 and dtype[0] == "u" else "minisblack",
        }
    write_map(name, pixels, **layout, nodata=0 if gaps == "nodata" else None)
    if gaps in ("mask", "scale") and "driver" not in layout:
        with rasterio.open(name, "r+") as file:
            file.write_mask(pixels.any(axis=-1)) if gaps == "mask" else setattr(
                file, "scales", [0.01] * bands
            )
    by_windows()
    found = sigt.segment(name, 5, min_size=min_size, output="out.tif")
    assert "read by windows" in found.describe()
    whole = sigt.segment(sigt.read_image(name), clusterer=found.model, min_size=min_size)
    assert np.array_equal(stored("out.tif"), whole.labels)
    assert (found.sizes.tolist(), found.masked) == (whole.sizes.tolist(), whole.masked)
    assert np.array_equal(found.areas, 100 * whole.sizes)


@pytest.mark.parametrize(
    ("dtype", "bands"), [("u1", 1), ("u1", 2), ("u1", 3), ("u2", 1), ("i2", 1)]
)
def test_few_values_are_counted_exactly(fields, write_map, by_windows, dtype, bands):
    pixels = fields(600, 530, bands, dtype)[0] - (2000 if dtype == "i2" else 0)
    pixels[:270, :300] = 0
    values, counts = np.unique(pixels[pixels.any(axis=-1)], axis=0, return_counts=True)
    start = values[:: len(values) // 6][:6].tolist()
    whole = sigt.segment(write_map("a.tif", pixels, nodata=0, **TILES), 6, init=start)
    by_windows()
    found = sigt.segment("a.tif", 6, init=start)
    assert found.scalars()["sample"] is None
    assert np.array_equal(found.points.values, values)
    assert np.array_equal(found.points.weights, counts)
    assert found.quality == pytest.approx(whole.quality)
    assert np.array_equal(found.labels, whole.labels)


def test_the_sample_is_named_seeded_and_the_same_however_the_file_is_cut(cli, scene, write_map):
    pixels, truth = scene
    write_map("strips.tif", pixels, nodata=0)
    bands = [write_map(f"b{n}.tif", pixels[..., n], nodata=0, **TILES) for n in range(4)]

    def run(*words, seed=3):
        return cli("segment", *words, "-k", 4, "--sample", 5000, "--seed", seed, "--json")

    first = run("scene.tif", "-o", "c.tif")
    assert "a sample of 5,000 pixels, drawn with seed 3" in first.err
    assert first.json["sample"] == {"pixels": 5000, "seed": 3}
    assert np.array_equal(stored("c.tif"), truth)
    for words in (["strips.tif"], [*bands, "--stack"], ["scene.tif", "--threads", 1]):
        assert run(*words).json["centers"] == first.json["centers"]
    assert run("scene.tif", seed=4).json["centers"] != first.json["centers"]
    everything = cli("segment", "scene.tif", "-k", 4, "--sample", "all", "--json").json
    assert "sample" not in everything
    assert np.allclose(first.json["centers"], everything["centers"], atol=8)


def test_a_sample_is_even_and_full_where_little_has_data(write_map, by_windows):
    places = np.dstack(np.indices((700, 600), "f4"))
    places[:, 40:] = np.nan
    by_windows()
    table = sigt.segment(write_map("a.tif", places), 2, sample=4000).points.values
    assert len(np.unique(table, axis=0)) == 4000
    counts = np.histogram2d(*table.T, bins=4, range=[[0, 700], [0, 40]])[0]
    assert np.abs(counts - 250).max() < 60


def test_every_output_is_that_of_the_whole_image(cli, scene, write_map):
    mask = np.ones((500, 530), "u1")
    mask[:, 400:] = 0
    write_map("mask.tif", mask, corner=(5e5, 4e6 - 500))
    common = "--mask", "mask.tif", "--min-size", 120

    def outputs(name):
        files = {
            "-o": "l.tif",
            "--painted": "p.tif",
            "--memberships": "m.tif",
            "--sizes": "s.csv",
            "--figure": "f.png",
        }
        return [word for flag, file in files.items() for word in (flag, f"{name}/{file}")]

    assert not cli(
        "segment", "scene.tif", "-k", 4, "-c", "fcm", "--centers", "c.json", *common, *outputs("a")
    ).status
    image, model = sigt.read_image("scene.tif"), sigt.Model.load("c.json")
    whole = sigt.segment(image, clusterer=model, mask="mask.tif", min_size=120)
    assert not whole.labels[:50].any()
    assert np.array_equal(stored("a/l.tif"), whole.labels)
    assert np.array_equal(stored("a/p.tif"), whole.painted)
    assert np.allclose(np.nan_to_num(stored("a/m.tif")), whole.memberships, atol=1e-6)
    for name in ("l", "p", "m"):
        assert np.array_equal(sigt.read_image(f"a/{name}.tif").mask(), whole.labels > 0)
    assert Path("a/s.csv").read_text().splitlines()[1].split(",")[4] == f"{whole.areas[0]:.0f}"
    assert not cli("segment", "scene.tif", "--apply", "c.json", *common, "-o", "l.png").status
    assert np.array_equal(sigt.read_labels("l.png"), whole.labels)


def test_the_limit_of_pixels_holds_only_for_what_is_held(cli, scene, monkeypatch):
    monkeypatch.setattr("sigt_core.support.limits.MAX_PIXELS", 100_000)
    assert not cli("segment", "scene.tif", "-k", 4, "-o", "c.tif").status
    assert cli("compare", "c.tif", "c.tif", "--json").json["accuracy"] == 100
    cli("segment", "scene.tif", "-k", 4, "-o", "c.png").refuses("c.png", ".tif", "limit")
    cli("segment", "scene.tif", "-k", 4, "-c", "flicm").refuses("scene.tif", "limit")


def test_a_model_that_cannot_repeat_its_fit_is_refused(scene):
    class Stripes(sigt.SpectralClusterer):
        def fit(self, points, k, rng):
            return points.values[:, 0].astype(int) % k

    with pytest.raises(sigt.OptionError, match='sample="all"'):
        sigt.segment("scene.tif", 2, Stripes())


def test_a_failure_on_the_way_leaves_the_old_map_and_no_new_file(cli, scene):
    assert not cli("segment", "scene.tif", "-k", 4, "-o", "c.tif").status
    before, names = Path("c.tif").read_bytes(), sorted(os.listdir())
    seen = []

    def interrupt(done, total):
        seen.append(total)
        if len(seen) == 9 + 5:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        sigt.segment("scene.tif", 3, output="c.tif", progress=interrupt)
    assert seen == [9] * 14
    os.truncate("scene.tif", os.path.getsize("scene.tif") - 600_000)
    cli("segment", "scene.tif", "-k", 4, "-o", "c.tif").refuses("scene.tif", "cannot be read")
    assert (Path("c.tif").read_bytes(), sorted(os.listdir())) == (before, names)


def test_a_map_and_its_sizes_take_one_pass(scene):
    sigt.set_threads(1)
    steps = []
    found = sigt.segment(
        "scene.tif", 4, output="c.tif", progress=lambda done, _: steps.append(done)
    )
    assert found.sizes.sum() + found.masked == 600 * 530
    assert steps == [*range(1, 10)] * 2


def test_a_result_outlives_its_file_and_is_saved_as_it_was_edited(scene, write_map):
    found = sigt.segment("scene.tif", 4, "fcm")
    write_map("scene.tif", scene[0][::-1], **TILES)
    found.labels[found.labels == 4] = 3
    found.save("c.tif")
    assert np.array_equal(stored("c.tif"), np.minimum(scene[1], 3))
    with pytest.raises(sigt.DataError, match=r"scene\.tif: it has changed"):
        _ = found.memberships


def test_another_file_is_refused_before_the_work(cli, scene):
    tifffile.imwrite("mine.tif", np.eye(3))
    said = cli("segment", "scene.tif", "-k", 4, "-o", "mine.tif")
    said.refuses("mine.tif", "--force")
    assert "Fitting" not in said.err


def test_too_many_distinct_values_are_sampled_by_their_counts(write_map, by_windows, monkeypatch):
    monkeypatch.setattr("sigt_core.clustering.sampling._MOST_DISTINCT", 2)
    by_windows()
    found = sigt.segment(write_map("a.tif", np.tile(np.array([3, 3, 3, 8, 9], "u1"), (200, 60))), 1)
    assert found.scalars()["sample"] == {"pixels": 1_000_000, "seed": 0}
    assert found.centers[0, 0] == pytest.approx(5.2, abs=0.01)


@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_command_that_is_stopped_while_it_writes_leaves_the_old_map(
    cli, launch, wait_until, write_map, rng, name
):
    write_map("large.tif", np.tile(rng.integers(0, 200, (512, 4200), "u1"), (9, 1)), **TILES)
    cli("segment", write_map("small.tif", np.eye(3)), "-k", 2, "-o", "c.tif")
    before = Path("c.tif").read_bytes()
    running = launch("segment", "large.tif", "-k", 9, "--min-size", 99, "-o", "c.tif")
    wait_until(lambda: any(Path().glob(".sigt-partial-*/c.tif")))
    running.send_signal(getattr(signal, name))
    assert running.wait() == (130 if name == "SIGINT" else -signal.SIGKILL)
    assert Path("c.tif").read_bytes() == before
    wait_until(lambda: not any(Path().glob(".sigt-partial-*")), 10 * (name == "SIGKILL"))
