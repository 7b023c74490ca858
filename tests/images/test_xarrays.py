"""An xarray keeps its axes and its place."""

import numpy as np
import pytest
import rasterio

import sigt_core as sigt

rioxarray = pytest.importorskip("rioxarray")


@pytest.fixture
def scene(fields, write_map):
    pixels, truth = fields()
    pixels[:5], truth[:5] = 0, 0
    write_map("a.tif", pixels, nodata=0)
    return truth


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a,
        lambda a: a.isel(x=slice(10, 70, 2), y=slice(None, None, -1)),
        lambda a: a.transpose("y", "x", "band"),
        lambda a: a.transpose("x", "band", "y"),
        lambda a: a.sel(band=2),
        lambda a: a.sel(band=[2]),
        lambda a: a.to_dataset("band"),
        lambda a: a.expand_dims(time=[7]),
        lambda a: a.rename(band="time"),
    ],
)
@pytest.mark.parametrize("masked", [False, True])
def test_labels_lie_where_their_pixels_did(scene, change, masked):
    with rioxarray.open_rasterio("a.tif", masked=masked) as opened:
        given = change(opened.load())
    found = sigt.segment(given, 4, output="c.tif")
    labels = found.to_xarray()
    assert labels.dims == tuple(name for name in given.dims if name in ("x", "y"))
    assert (labels.rio.crs, labels.rio.nodata) == ("EPSG:32618", 0)
    rows, columns = ((4e6 - labels.y) // 10).astype(int), ((labels.x - 5e5) // 10).astype(int)
    assert np.array_equal(labels.transpose("y", "x"), scene[np.ix_(rows, columns)])
    with rasterio.open("c.tif") as file:
        place = float(labels.x[7]), float(labels.y[20])
        assert (file.crs, next(file.sample([place]))[0]) == (
            "EPSG:32618",
            scene[rows[20], columns[7]],
        )
    assert found.areas[0] == found.sizes[0] * abs(np.prod(given.rio.resolution(recalc=True)))


def test_a_part_of_a_turned_grid_keeps_its_place(fields, write_map):
    turned = rasterio.Affine(8, 6, 5e5, 6, -8, 4e6)
    with rioxarray.open_rasterio(write_map("a.tif", fields()[0], transform=turned)) as opened:
        sigt.segment(opened[:, 10::2, 20::2], 4, output="c.tif")
    with rasterio.open("c.tif") as file:
        assert file.xy(3, 4) == pytest.approx(rasterio.transform.xy(turned, 16, 28), abs=1e-6)


@pytest.mark.parametrize("scales", [(0.5,) * 4, (1, 0.5, 2, 1e-3)])
def test_scales_are_applied_as_for_the_file(scene, scales):
    with rasterio.open("a.tif", "r+") as file:
        file.scales = scales
    with rioxarray.open_rasterio("a.tif") as opened:
        found = sigt.segment(opened.sel(band=[2, 4]), 4)
    assert np.array_equal(found.centers, sigt.segment("a.tif", 4, use_bands="2,4").centers)


def test_a_file_gives_an_xarray_and_an_xarray_is_placed_for_scoring(scene):
    labels = sigt.segment("a.tif", 4, output="c.tif").to_xarray()
    with rioxarray.open_rasterio("c.tif") as stored:
        assert labels.rio.transform() == stored.rio.transform()
        assert labels.rio.crs == stored.rio.crs
    score = sigt.compare(labels[20:, 30:], "c.tif", match="none")
    assert (score.accuracy, score.compared) == (100, 40 * 50)
