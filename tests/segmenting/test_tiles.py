"""Steps that see neighbours, by windows and on many images."""

from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import sigt_core as sigt

TILES = {"tiled": True, "blockxsize": 256, "blockysize": 256}


class Box(sigt.Step, dict=True):
    radius: int = 4

    def reach(self, spacing):
        return self.radius

    def transform_tile(self, tile, parameters):
        self.largest = max(vars(self).get("largest", 0), tile.values[..., 0].size)
        size = (2 * self.radius + 1,) * 2 + (1,)
        sums = ndimage.uniform_filter(tile.values.astype(float), size)
        counts = ndimage.uniform_filter(tile.image.mask()[..., None].astype(float), size)
        return sums / np.maximum(counts, 1e-9)


class Column(sigt.Step):
    def reach(self, spacing):
        return 0

    def transform_tile(self, tile, parameters):
        columns = (np.indices(tile.grid)[1] + tile.origin[1]) / tile.whole[1]
        return np.dstack([tile.values, columns * tile.spacing[1]])


class Centre(sigt.Step):
    """Learns from tiles, and then takes each pixel by itself."""

    def fit_tiles(self, tiles):
        rows = np.concatenate([tile.values[tile.image.mask()] for tile in tiles])
        return {"mean": rows.mean(axis=0, dtype=float), "pixels": len(rows)}

    def transform(self, values, parameters, image):
        return values - parameters["mean"]


class Squares(sigt.Step):
    def superpixels(self, tile, parameters):
        rows, columns = np.indices(tile.grid) // 10
        return rows * 1000 + columns


@pytest.fixture
def scene(fields, write_map, by_windows, monkeypatch):
    monkeypatch.setattr("sigt_core.clustering.tiles._ROWS", 256)
    monkeypatch.setattr("sigt_core.clustering.tiles._COLUMNS", 256)
    pixels = fields(560, 530, 2)[0]
    pixels[:258, :262] = pixels[300:330, 500:520] = 0
    write_map("tiled.tif", pixels, nodata=0, **TILES)
    write_map("striped.tif", pixels, nodata=0)
    by_windows()
    return pixels, pixels.any(axis=-1)


@pytest.mark.parametrize("name", ["tiled.tif", "striped.tif"])
def test_windows_leave_no_seams(scene, name):
    pixels, valid = scene
    box = Box(3)
    method = [Centre, box, "standardize", Column, Box(5), "pca:2", "fcm"]
    windowed = sigt.segment(name, 4, method, sample=5000)
    labels, memberships = windowed.labels, windowed.memberships
    assert "by windows" in windowed.describe()
    assert box.largest <= (256 + 2 * 8) ** 2
    whole = sigt.segment(pixels, clusterer=windowed.model, mask=valid)
    assert np.array_equal(labels, whole.labels)
    assert np.allclose(memberships, whole.memberships, atol=1e-5)
    assert windowed.masked == (~valid).sum()
    centre, _, standardize, *_ = windowed.model.steps
    assert centre.parameters["pixels"] == valid.sum()
    assert np.allclose(standardize.parameters["mean"], 0, atol=50)


def test_a_sample_of_features_is_the_same_however_the_file_is_cut(scene):
    pixels, valid = scene
    tiled, striped = (
        sigt.fit(f"{n}.tif", 4, [Box, "kmeans"], sample=9000) for n in ("tiled", "striped")
    )
    assert tiled.centers == striped.centers
    whole = sigt.segment(pixels, clusterer=tiled, mask=valid)
    assert np.allclose(tiled.colors, whole.colors, rtol=0.02)


def test_a_step_learns_from_small_tiles_of_a_file_in_strips(write_map, by_windows, monkeypatch):
    monkeypatch.setattr("sigt_core.images.windows._WINDOW_PIXELS", 2**17)
    pixels = np.random.default_rng(0).integers(1, 255, (8, 9000), np.uint8)
    write_map("tiled.tif", pixels, **TILES)
    write_map("striped.tif", pixels)
    by_windows()
    tiled, striped = (sigt.fit(f"{n}.tif", 2, [Centre, "kmeans"]) for n in ("tiled", "striped"))
    assert tiled.steps == striped.steps
    assert striped.steps[0].parameters["pixels"] < pixels.size / 2


def test_a_step_without_a_reach_gets_the_whole_image(scene):
    segmentation = sigt.segment("tiled.tif", 4, [Squares, "kmeans"])
    assert "by windows" not in segmentation.describe()
    assert np.array_equal(segmentation.model.predict("tiled.tif"), segmentation.labels)
    with pytest.raises(sigt.OptionError, match="the step Squares takes whole images"):
        sigt.segment("tiled.tif", 4, [Squares, "kmeans"], sample=100)


@pytest.mark.parametrize("steps", [[Box(1), Centre], [Centre, Squares, "standardize"]])
def test_one_model_serves_many_images(fields, steps):
    images, truths = zip(*(fields(seed=seed) for seed in range(3)), strict=True)
    model = sigt.fit(list(images), 4, [*steps, "kmeans"])
    labels = model.predict(list(images))
    assert sigt.compare(np.vstack(truths), np.vstack(labels)).accuracy > 80
    learnt = next(step.parameters for step in model.steps if step.name == "Centre")
    assert learnt["pixels"] == 3 * 60 * 80
    assert np.allclose(model.colors[0], np.vstack(images)[np.vstack(labels) == 1].mean(0), atol=1)


MINE = """
import sigt_core as sigt
def halved(image):
    if len(image) < 40:
        raise sigt.DataError("it is too small")
    return image[::2, ::2]
"""


def test_a_joint_fit_in_workers_spares_the_images_that_its_steps_can_do(cli, fields):
    Path("mine.py").write_text(MINE)
    Path("in").mkdir()
    for name, rows in {"a": 60, "b": 20, "c": 50}.items():
        sigt.write_image(f"in/{name}.tif", fields(rows)[0])
    method = "mine.py:halved | standardize | kmeans"
    said = cli("segment", "in", "-k", 4, "-c", method, "--joint", "--sample", 3000, "--json").json
    a, b, c = said["images"]
    assert (a["centers"], a["failure"]) == (c["centers"], None)
    assert "the step halved: it is too small" in b["failure"]
    assert said["joint"]["sample"]["pixels"] == 2000
