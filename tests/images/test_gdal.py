"""Whatever GDAL writes, SIGT reads as GDAL does, and gives back in the same place."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp

import sigt_core as sigt

PLACE = {"crs": "EPSG:32618", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 4e6)}
pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def pixels(path, **options):
    return np.asarray(sigt.read_image(path, **options))


def geotiff(path, bands, driver="GTiff", then=lambda file: None, **options):
    count, height, width = bands.shape
    with rasterio.open(
        path, "w", driver, width, height, count, dtype=bands.dtype, **(PLACE | options)
    ) as file:
        then(file)
        file.write(bands)


def at(column, row, down=-30):
    return rasterio.Affine(30, 0, 5e5 + 30 * column, 0, down, 4e6 - 30 * row)


@st.composite
def rasters(draw):
    def one_of(*choices):
        return draw(st.sampled_from(choices))

    driver = one_of("GTiff", "GTiff", "GTiff", "COG", "ENVI", "EHdr", "PNG")
    types = ("u1", "u2") if driver == "PNG" else ("u1", "u2", "i2", "i4", "u4", "f4")
    dtype = np.dtype(one_of(*types, *["f8", "i1"] * (driver == "GTiff")))
    count = one_of(1, 3) if driver == "PNG" else one_of(1, 2, 3, 5)
    options = {
        "crs": one_of("EPSG:32618", "EPSG:4326", "EPSG:3116", "+proj=eqearth +datum=WGS84"),
        "transform": one_of(
            at(0, 0),
            rasterio.Affine(0.25, 0, -3.5, 0, -0.5, 40),
            *[at(1, 1, 30)] * (driver == "GTiff"),
        ),
    }
    if driver in ("GTiff", "COG"):
        options["compress"] = one_of("none", "lzw", "deflate", "zstd", "lerc", "lerc_zstd", "lzma")
        options["bigtiff"] = one_of("no", "yes")
    if driver == "GTiff":
        options |= one_of(
            {}, {"tiled": True, "blockxsize": 16, "blockysize": 16}, {"sparse_ok": True}
        )
        options |= {
            "interleave": one_of("pixel", "band"),
            "profile": one_of("GDALGeoTIFF", "BASELINE"),
        }
        if options["compress"] in ("lzw", "deflate", "zstd"):
            options |= {"predictor": one_of(1, 2), "endianness": one_of("little", "big")}
    if driver == "ENVI":
        options["interleave"] = one_of("bsq", "bil", "bip")
    gap = one_of(None, "nodata", "nodata", "mask")
    if gap == "nodata":
        info = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        options["nodata"] = one_of(
            0, float(info.min), float(info.max), *[np.nan] * (dtype.kind == "f")
        )
    scales = one_of(None, None, 0.0001, 2.5) if driver in ("GTiff", "COG") else None
    return driver, dtype, count, options, gap, scales, draw(st.integers(0, 99))


@given(rasters())
def test_values_mask_and_place_are_gdals(tmp_path_factory, raster):
    driver, dtype, count, options, gap, scale, seed = raster
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("gdal")
    path = folder / {"ENVI": "a.img", "EHdr": "a.bil", "PNG": "a.png"}.get(driver, "a.tif")
    bands, inside = rng.integers(1, 120, (count, 37, 41)).astype(dtype), rng.random((37, 41)) < 0.8
    inside[:16] = False
    if gap == "nodata":
        bands[:, ~inside] = options["nodata"]

    def describe(file):
        if scale:
            file.scales, file.offsets = scale * np.arange(1, count + 1), np.arange(count) - 0.5
        if gap == "mask" and driver != "PNG":
            file.write_mask(inside)

    geotiff(path, bands, driver, describe, **options)
    with rasterio.open(path) as file:
        expected = np.moveaxis(file.read(), 0, -1) * np.array(file.scales) + file.offsets
        valid, place = file.dataset_mask() > 0, (file.crs, file.transform)
    # ESRI's header has too few digits for some values, which GDAL then loses itself.
    assert valid.all() == (gap is None or (gap, driver) == ("mask", "PNG")) or driver == "EHdr"
    assume(driver != "EHdr" or gap is None or not valid.all())
    fit = sigt.segment(path, 2)
    assert np.array_equal(fit.image.mask(), valid)
    values = fit.image.pixels.reshape(expected.shape)
    np.testing.assert_allclose(values[valid], expected[valid], rtol=1e-7)
    for name in ("out.tif", "out.png"):
        fit.save(folder / name)
        with rasterio.open(folder / name) as file:
            assert file.crs.to_proj4() == place[0].to_proj4()
            assert file.transform.almost_equals(place[1])
            assert np.array_equal(file.read(1, masked=True).mask, ~valid) or valid.all()


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_infrared_that_a_writer_called_alpha_stays_a_band(rng, dtype):
    bands = rng.integers(0, 256, (4, 9, 8)).astype(dtype)
    geotiff("a.tif", bands)
    tifffile.imwrite("b.tif", np.moveaxis(bands, 0, -1), photometric="rgb")
    assert sigt.read_image("a.tif").bands == sigt.read_image("b.tif").bands == 4


def test_geotiff_keeps_its_place_and_its_empty_border(cli, rng):
    bands = rng.integers(1, 255, (3, 20, 30), np.uint8)
    bands[:, :2], bands[0, 5] = 0, 0
    geotiff("scene.tif", bands, nodata=0)
    assert cli("segment", "scene.tif", "-k", 3, "-o", "out.tif", "--json").json["masked"] == 60
    with rasterio.open("out.tif") as file:
        assert (file.crs, file.transform, file.nodata) == (PLACE["crs"], PLACE["transform"], 0)
        assert np.array_equal(file.read(1) > 0, bands.any(axis=0))


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [("i2", -9999), ("f4", -3.4028234663852886e38), ("f4", np.nan), ("u2", 65535)],
)
def test_a_sentinel_in_any_band_masks_the_pixel(dtype, nodata):
    bands = np.arange(24).reshape(2, 3, 4).astype(dtype)
    bands[1, 0, 0] = nodata
    geotiff("scene.tif", bands, nodata=nodata)
    assert sigt.segment("scene.tif", 2).masked == 1


def test_an_internal_mask_and_overviews(rng):
    geotiff("scene.tif", rng.integers(0, 255, (3, 64, 64), np.uint8))
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open("scene.tif", "r+") as file:
        file.write_mask(np.tri(64, dtype=bool))
        file.build_overviews([2, 4])
    image = sigt.read_image("scene.tif")
    assert (image.grid, image.masked) == ((64, 64), 2016)


@pytest.mark.parametrize(
    "change", [{"crs": "EPSG:32619"}, {"transform": rasterio.Affine(30, 0, 500_015, 0, -30, 4e6)}]
)
def test_maps_on_different_grids_are_refused(change):
    for name, options in (("a.tif", {}), ("same.tif", {}), ("b.tif", change)):
        geotiff(name, np.eye(4, dtype="u1")[None], **options)
    assert sigt.compare("a.tif", "same.tif").accuracy == 100
    with pytest.raises(sigt.DataError, match="different grids"):
        sigt.compare("a.tif", "b.tif")


@pytest.mark.parametrize(
    ("interleave", "axes"), [("bsq", (2, 0, 1)), ("bil", (0, 2, 1)), ("BIP", (0, 1, 2))]
)
@pytest.mark.parametrize(("order", "offset"), [(0, 0), (1, 17)])
def test_envi(rng, interleave, axes, order, offset):
    cube = rng.integers(-99, 9999, (4, 5, 6)).astype("<>"[order] + "i2")
    Path("cube.dat").write_bytes(bytes(offset) + cube.transpose(axes).tobytes())
    keys = (
        f"header offset = {offset}\ninterleave = {interleave}\nbyte order = {order}\ndata type = 2"
    )
    place = "map info = {UTM, 1, 1, 500000, 4000000, 30, 30, 18, North, WGS-84}"
    Path("cube.hdr").write_text(f"ENVI\nsamples = 5\nlines = 4\nbands = 6\n{keys}\n{place}\n")
    assert np.array_equal(pixels("cube.dat"), cube)
    assert np.array_equal(pixels("cube.hdr"), cube)
    assert sigt.read_image("cube.hdr").frame.affine[0].tolist() == [30, 0, 500_000]
    Path("cube.dat").write_bytes(Path("cube.dat").read_bytes()[:-8])
    with pytest.raises(sigt.DataError, match="expected"):
        pixels("cube.dat")


def test_a_band_of_flags_is_no_alpha(rng):
    geotiff("a.tif", rng.integers(0, 2, (4, 9, 8), np.uint8))
    assert sigt.read_image("a.tif").bands == 4


def test_an_external_mask():
    geotiff("a.tif", np.ones((1, 8, 8), np.uint8))
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open("a.tif", "r+") as file:
        file.write_mask(np.tri(8, dtype=bool))
    assert sigt.read_image("a.tif").masked == 28


def test_writing_keeps_the_mask_or_says_so():
    geotiff("a.tif", np.stack([np.tri(6, dtype="u1")] * 3), nodata=0)
    image = sigt.read_image("a.tif")
    sigt.write_image("b.tif", image)
    sigt.write_image("c.npy", np.ma.masked_equal(np.tri(6), 0))
    sigt.segment(image, 1).save("d.tif")
    assert [sigt.segment(name, 1).masked for name in ("b.tif", "c.npy", "d.tif")] == [15] * 3
    assert sigt.read_image("d.tif").frame.crs == PLACE["crs"]
    with pytest.warns(sigt.SigtWarning, match="mask"):
        sigt.write_image("e.ppm", image)


@pytest.mark.parametrize("declared", ["-3.40282e+38", "-3.4e38", "-1.79769e+308", None])
def test_a_fill_declared_in_few_digits(declared):
    values = np.arange(12, dtype="f4").reshape(3, 4)
    values[0, :2] = np.finfo("f4").min
    tifffile.imwrite("a.tif", values, extratags=[(42113, 2, 0, declared, True)] * bool(declared))
    assert sigt.segment("a.tif", 2).masked == 2


@pytest.mark.parametrize(
    ("name", "world"),
    [("a.tif", "a.tfw"), ("a.png", "a.pgw"), ("a.JPG", "a.JGW"), ("a.bmp", "a.wld")],
)
def test_side_files(name, world):
    Image.fromarray(np.repeat(np.uint8([[0, 200]]), 8, 1).repeat(8, 0)).save(name)
    Path(world).write_text("30\r\n0\r\n0\r\n-30\r\n500015\r\n3999985\r\n")
    band = '<PAMRasterBand band="1"><NoDataValue>0</NoDataValue></PAMRasterBand>'
    Path(f"{name}.aux.xml").write_text(f"<PAMDataset><SRS>EPSG:32618</SRS>{band}</PAMDataset>")
    image = sigt.read_image(name)
    assert (image.masked, image.frame.crs) == (64, PLACE["crs"])
    assert image.frame.affine.ravel().tolist() == list(PLACE["transform"])


def test_side_files_go_and_come_with_their_picture(cli, rng):
    geotiff("scene.tif", rng.integers(1, 255, (1, 9, 8), np.uint8))
    sigt.write_image("plain.png", pixels("scene.tif"))
    Path("theirs.pgw").write_text("1 0 0 -1 0 0")
    cli("segment", "scene.tif", "-k", 2, "-o", "theirs.png").refuses("theirs.pgw", "--force")
    cli("segment", "scene.tif", "-k", 2, "-o", "out.png")
    assert Path("out.pgw").read_text().split() == [
        "30.0",
        "0.0",
        "0.0",
        "-30.0",
        "500015.0",
        "3999985.0",
    ]
    cli("segment", "plain.png", "-k", 2, "-o", "out.png")
    assert sorted(map(str, Path().glob("out.*"))) == ["out.png"]


@pytest.mark.parametrize("name", ["out.tif", "out.png"])
def test_control_points_are_kept(rng, name):
    points = [GroundControlPoint(r, c, 10 + c, 50 - r) for r, c in ((0, 0), (0, 8), (9, 0))]
    geotiff("a.tif", rng.integers(1, 255, (1, 9, 8), np.uint8), transform=None, gcps=points)
    sigt.segment("a.tif", 2).save(name)
    with rasterio.open(name) as file:
        assert [(p.col, p.x) for p in file.gcps[0]] == [(p.col, p.x) for p in points]
        assert file.gcps[1] == PLACE["crs"]


@pytest.mark.parametrize(
    ("dtype", "count"), [("u1", 5), ("f4", 1), ("f4", 3), ("i2", 3), ("u2", 2)]
)
def test_alpha_beside_any_bands_of_any_type(rng, dtype, count):
    def call_it_alpha(file):
        file.colorinterp = [ColorInterp.undefined] * count + [ColorInterp.alpha]

    bands = rng.integers(1, 99, (count + 1, 6, 6)).astype(dtype)
    bands[-1] = np.tri(6) * (255 if dtype != "i2" else 32767)
    geotiff("a.tif", bands, then=call_it_alpha, photometric="minisblack")
    image = sigt.read_image("a.tif")
    assert (image.bands, image.masked) == (count, 15)


@pytest.mark.parametrize("place", [PLACE, {"crs": None, "transform": None}])
def test_lerc_keeps_nan_and_jpeg_may_go_band_by_band(rng, place):
    bands = rng.random((1, 20, 20), np.float32)
    bands[0, :3] = np.nan
    geotiff("lerc.tif", bands, compress="lerc", **place)
    assert sigt.segment("lerc.tif", 2).masked == 60
    geotiff(
        "j.tif",
        rng.integers(0, 255, (3, 32, 32), np.uint8),
        compress="jpeg",
        interleave="band",
        **place,
    )
    with rasterio.open("j.tif") as file:
        assert np.array_equal(pixels("j.tif"), np.moveaxis(file.read(), 0, -1))


@pytest.mark.parametrize("place", [PLACE, {"crs": None, "transform": None}])
@pytest.mark.parametrize(
    ("dtype", "nodata"), [("i4", -(2**31)), ("u4", 2**32 - 1), ("i4", 1234567)]
)
def test_a_long_nodata_value_is_written_exactly(dtype, nodata, place):
    geotiff("a.tif", np.where(np.tri(4), 7, nodata).astype(dtype)[None], nodata=nodata, **place)
    sigt.write_image("b.tif", sigt.read_image("a.tif"))
    with rasterio.open("b.tif") as file:
        assert (file.nodata, file.read(masked=True).mask.sum()) == (nodata, 6)


@pytest.mark.parametrize("name", ["b.tif", "b.png", "placed.tif"])
def test_a_mask_is_kept_where_no_value_is_free(rng, name):
    values = np.arange(256, dtype="u1").reshape(16, 16).repeat(2, 0)
    geotiff("a.tif", values[None], then=lambda file: file.write_mask(np.tri(32, 16, dtype=bool)))
    image = sigt.read_image("a.tif")
    sigt.write_image(name, image if "placed" in name else np.ma.array(values, mask=~image.valid))
    assert np.array_equal(sigt.read_image(name).valid, image.valid)


def test_a_name_with_an_accent_in_the_coordinate_system(rng):
    wkt = rasterio.CRS.from_string("+proj=tmerc +lat_0=4.5 +lon_0=-74.1 +ellps=intl").to_wkt()
    geotiff("a.tif", rng.random((1, 5, 5)), crs=wkt.replace('"unknown"', '"Bogotá"', 1))
    sigt.segment("a.tif", 2).save("b.tif")
    with rasterio.open("b.tif") as file:
        assert "Bogotá" in file.crs.to_wkt()


def envi(cube, *keys):
    rows, columns, bands = cube.shape
    sizes = f"samples = {columns}\nlines = {rows}\nbands = {bands}\ndata type = 4\ninterleave = bip"
    Path("cube.hdr").write_text("\n".join(["ENVI", sizes, "byte order = 0", *keys, ""]))
    return cube.astype("<f4").tobytes()


def test_bad_bands_are_left_out_unless_asked_for(rng):
    truth = rng.integers(2, size=(20, 20))
    cube = np.dstack([truth, rng.normal(0, 99, truth.shape), truth])
    Path("cube.img").write_bytes(envi(cube, "bbl = {\n 1.0, 0,\n 1}"))
    fit = sigt.segment("cube.hdr", 2)
    assert sigt.compare(truth, fit.labels).accuracy == 100
    assert "2 bands of float32, 1 bad band(s) left out" in fit.image.describe()
    np.testing.assert_allclose(pixels("cube.hdr", use_bands="2"), cube[..., 1], rtol=1e-6)


@pytest.mark.parametrize("name", ["cube.img", "cube.img.gz"])
def test_gzipped_envi(rng, name):
    cube = rng.random((4, 5, 6), np.float32)
    Path(name).write_bytes(gzip.compress(envi(cube, "file compression = 1")))
    assert np.array_equal(pixels(name), cube)
    assert np.array_equal(pixels("cube.hdr"), cube)


@pytest.mark.skipif(os.name != "posix", reason="Windows makes links only with a privilege")
def test_envi_files_that_are_links_into_a_store(rng):
    cube = rng.random((4, 5, 6), np.float32)
    Path("cube.img").write_bytes(envi(cube))
    for name, key in (("cube.img", "1f"), ("cube.hdr", "2e")):
        Path(name).rename(key)
        Path(name).symlink_to(key)
    assert np.array_equal(pixels("cube.hdr"), cube)


def test_a_short_esri_file_is_refused(rng):
    geotiff("a.bil", rng.integers(1, 99, (3, 9, 8), np.uint8), "EHdr")
    Path("a.bil").write_bytes(Path("a.bil").read_bytes()[:-9])
    with pytest.raises(sigt.DataError, match="expected"):
        pixels("a.bil")


def test_maps_that_cover_parts_of_one_grid(cli, rng):
    whole = rng.integers(1, 4, (1, 20, 30), np.uint8)
    geotiff("whole.tif", whole)
    geotiff("part.tif", whole[:, 5:15, 10:25], transform=at(10, 5))
    geotiff("south-up.tif", whole[:, ::-1], transform=at(0, 20, 30))
    geotiff("away.tif", whole, transform=at(30, 0))
    for result in ("whole.tif", "south-up.tif"):
        score = sigt.compare("part.tif", result, match="none")
        assert (score.accuracy, score.compared) == (100, 150)
    # A result cannot choose the pixels on which it is scored.
    assert sigt.compare("whole.tif", "part.tif").accuracy == 25
    assert sigt.compare("whole.tif", "whole.tif", mask="part.tif").compared == 150
    row = sigt.verify("whole.tif", "part.tif", trials=1).rows[0]
    assert (row.mean, row.facts.compared) == (100, 150)
    cli("compare", "whole.tif", "away.tif").refuses("do not overlap")


def test_one_class_and_no_data_is_asked_about(cli):
    geotiff("truth.tif", np.tri(6, dtype="u1")[None], nodata=0)
    geotiff("all.tif", np.ones((1, 6, 6), "u1"))
    cli("compare", "truth.tif", "all.tif").refuses("truth.tif", "--ignore 0")
    assert cli("compare", "truth.tif", "all.tif", "--ignore", 0, "--json").json["compared"] == 21


@pytest.mark.parametrize("name", ["d.tif", "d.png"])
def test_the_difference_declares_what_was_not_scored(cli, name):
    geotiff("truth.tif", np.uint8([[[9, 1, 1, 2]]]))
    geotiff("found.tif", np.uint8([[[1, 1, 2, 2]]]))
    cli("compare", "truth.tif", "found.tif", "--ignore", 9, "--diff", name)
    with rasterio.open(name) as file:
        assert file.read(1, masked=True).tolist() == [[None, 0, 255, 0]]
        assert file.transform == PLACE["transform"]


@pytest.mark.parametrize("saturated", [0.58, 0.9])
@pytest.mark.parametrize("zeros", ["none", "scattered", "border"])
@pytest.mark.parametrize("stack", [False, True])
def test_saturated_infrared_is_no_alpha(rng, saturated, zeros, stack):
    bands, draws = rng.integers(1, 255, (4, 60, 60), np.uint8), rng.random((60, 60))
    bands[3][draws < saturated] = 255
    bands[3][draws > 0.95] *= zeros != "scattered"
    bands[:, :9] *= zeros != "border"
    geotiff("a.tif", bands)
    image = sigt.read_image(["a.tif"] * 2, stack=True) if stack else sigt.read_image("a.tif")
    assert (image.bands, image.masked) == (4 + 4 * stack, 0)


def test_alpha_with_a_soft_edge_is_still_alpha(rng):
    bands = rng.integers(1, 255, (4, 60, 60), np.uint8)
    bands[3] = np.clip((20 - np.hypot(*np.ogrid[-30:30, -30:30])) * 128, 0, 255)
    geotiff("a.tif", bands)
    image = sigt.read_image("a.tif")
    assert (image.bands, image.masked) == (3, np.count_nonzero(bands[3] == 0))


@pytest.mark.parametrize("blur", [1, 3, 6])
def test_a_feathered_alpha_is_alpha(rng, blur):
    from scipy.ndimage import gaussian_filter

    inside = np.hypot(*(np.indices((300, 300)) - 150)) < 120
    alpha = gaussian_filter(255.0 * inside, blur).round().astype(np.uint8)
    tifffile.imwrite("a.tif", np.dstack([rng.integers(1, 255, (300, 300, 3), "u1"), alpha]))
    image = sigt.read_image("a.tif")
    assert (image.bands, image.masked) == (3, np.count_nonzero(alpha == 0))
