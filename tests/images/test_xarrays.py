"""An xarray keeps its axes and its place."""

import numpy as np
import pytest
import rasterio

import sigt_core as sigt

rioxarray = pytest.importorskip("rioxarray")
xarray = pytest.importorskip("xarray")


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
        array = change(opened.load())
    fit = sigt.segment(array, 4, output="c.tif")
    labels = fit.to_xarray()
    assert labels.dims == tuple(name for name in array.dims if name in ("x", "y"))
    assert (labels.rio.crs, labels.rio.nodata) == ("EPSG:32618", 0)
    rows, columns = ((4e6 - labels.y) // 10).astype(int), ((labels.x - 5e5) // 10).astype(int)
    assert np.array_equal(labels.transpose("y", "x"), scene[np.ix_(rows, columns)])
    with rasterio.open("c.tif") as file:
        place = float(labels.x[7]), float(labels.y[20])
        assert (file.crs, next(file.sample([place]))[0]) == (
            "EPSG:32618",
            scene[rows[20], columns[7]],
        )
    assert fit.areas[0] == fit.sizes[0] * abs(np.prod(array.rio.resolution(recalc=True)))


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
        fit = sigt.segment(opened.sel(band=[2, 4]), 4)
    assert np.array_equal(fit.centers, sigt.segment("a.tif", 4, use_bands="2,4").centers)


def test_a_file_gives_an_xarray_and_an_xarray_is_placed_for_scoring(scene):
    labels = sigt.segment("a.tif", 4, output="c.tif").to_xarray()
    with rioxarray.open_rasterio("c.tif") as stored:
        assert labels.rio.transform() == stored.rio.transform()
        assert labels.rio.crs == stored.rio.crs
    score = sigt.compare(labels[20:, 30:], "c.tif", match="none")
    assert (score.accuracy, score.compared) == (100, 40 * 50)


@pytest.fixture
def band(write_map):
    """Opens a band whose first column has no data, and whose others hold 1, 2, 3 and 4."""

    def opened(nodata=0, scale=1, **options):
        values = np.tile(np.int16([nodata, 1, 2, 3, 4]), (6, 1))
        with rasterio.open(write_map("band.tif", values, nodata=nodata), "r+") as file:
            file.scales = (scale,)
        with rioxarray.open_rasterio("band.tif", **options) as array:
            return array.load().squeeze()

    # The default since xarray 2025.11.
    with xarray.set_options(keep_attrs=True):
        yield opened


def centres(array):
    return sigt.segment(array, 4).centers.ravel().tolist()


@pytest.mark.parametrize("options", [{}, {"masked": True}, {"mask_and_scale": True}])
@pytest.mark.parametrize("dtype", [bool, "int16", "float32"])
def test_a_comparison_has_no_scale_and_keeps_its_zeros(band, options, dtype):
    above = (band(scale=0.75, **options) > 2).astype(dtype)
    truth = np.array(above, int)
    truth[:3, 0] = 1
    for pair in ((above, truth), (truth, above)):
        score = sigt.compare(*pair, match="none")
        assert (score.accuracy, score.compared) == (90, 30)
    assert sigt.segment(above.to_dataset(name="a"), 2).centers.tolist() == [[0], [1]]


@pytest.mark.parametrize("options", [{}, {"masked": True}])
@pytest.mark.parametrize(
    "compute",
    [
        lambda a: a * a.scale_factor,
        lambda a: a - 1,
        lambda a: a.astype("float64"),
        lambda a: a.where(a > 0),
        lambda a: a.copy(data=a.values * 0.5),
        lambda a: (a * 0.5).to_dataset(name="a"),
    ],
)
def test_a_scale_that_may_have_been_applied_is_asked_about(band, options, compute):
    assert centres(band(scale=0.5, **options)) == [0.5, 1, 1.5, 2]
    with pytest.raises(sigt.DataError, match=r"scale_factor.*mask_and_scale"):
        centres(compute(band(scale=0.5, **options)))


@pytest.mark.parametrize(
    ("nodata", "compute"),
    [(0, lambda a: a - 1), (0, lambda a: a // 2), (-9999, lambda a: a * 0.01)],
)
def test_no_data_that_arithmetic_may_have_moved_is_asked_about(band, nodata, compute):
    with pytest.raises(sigt.DataError, match="no-data value"):
        centres(compute(band(nodata)))


def test_computed_values_that_leave_no_doubt(band):
    assert centres(band(scale=0.5, mask_and_scale=True) * 4 - 2) == [0, 2, 4, 6]
    assert centres(band(masked=True) - 1) == [0, 1, 2, 3]
    assert centres(band(-9999).astype("float32")) == [1, 2, 3, 4]
    assert centres(band().where(lambda a: a != 0)) == [1, 2, 3, 4]
    cleared = band(scale=0.5)[:, 1:] * 0.5
    cleared.attrs.clear()
    assert centres(cleared) == [0.5, 1, 1.5, 2]


def test_the_attributes_of_an_array_made_by_hand(band):
    attributes = {"_FillValue": 0, "scale_factor": 0.5}
    packed = xarray.DataArray(band().values, dims=("y", "x"), attrs=attributes)
    assert centres(packed) == [0.5, 1, 1.5, 2]
    assert sigt.compare(packed > 2, packed.values > 2).compared == 30
    with pytest.raises(sigt.DataError, match="scale_factor"):
        centres(packed * 0.5)
    assert sigt.segment(sigt.segment(packed, 1).to_xarray(), 1).sizes.tolist() == [24]
