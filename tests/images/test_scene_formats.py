"""JPEG 2000, WebP and VRT."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.shutil import copy
from rasterio.vrt import WarpedVRT

import sigt_core as sigt

LOSSLESS = {"driver": "JP2OpenJPEG", "reversible": "yes", "quality": 100}


def vrt(*sources, kind="", more=""):
    bands = "".join(
        f'<VRTRasterBand dataType="{dtype}" band="{band}" {kind}>{more}<SimpleSource>'
        f'<SourceFilename relativeToVRT="1">{name}</SourceFilename></SimpleSource></VRTRasterBand>'
        for band, (name, dtype) in enumerate(sources, 1)
    )
    Path("a.vrt").write_text(f'<VRTDataset rasterXSize="80" rasterYSize="60">{bands}</VRTDataset>')
    return "a.vrt"


@pytest.mark.parametrize("bands", [1, 3, 4])
def test_jpeg_2000_keeps_values_depth_and_place(fields, write_map, bands):
    pixels = np.squeeze(fields(bands=bands)[0])
    image = sigt.read_image(write_map("a.JP2", pixels, **LOSSLESS, nbits=15))
    assert np.array_equal(image, pixels)
    assert (image.bits, image.frame.crs, image.valid) == (15, "EPSG:32618", None)


def test_a_jpeg_2000_of_many_tiles_is_whole_or_refused(cli, fields, write_map):
    pixels = fields(700, 600, 1)[0][..., 0]
    write_map("a.jp2", pixels, **LOSSLESS, blockxsize=256, blockysize=256)
    assert np.array_equal(sigt.read_image("a.jp2"), pixels)
    Path("a.jp2").write_bytes(Path("a.jp2").read_bytes()[:-90_000])
    cli("segment", "a.jp2", "-k", 2, "--threads", 2).refuses("a.jp2", "cannot be read")


def test_lossy_maps_are_refused_and_lossless_ones_read(cli, fields, write_map):
    truth = fields()[1] * 60
    write_map("exact.jp2", truth, **LOSSLESS)
    write_map("lossy.jp2", truth, driver="JP2OpenJPEG", quality=5)
    Image.fromarray(truth).save("exact.webp", lossless=True, exif=Image.Exif().tobytes())
    Image.fromarray(truth).save("lossy.webp")
    assert sigt.compare("exact.jp2", "exact.webp", match="none").accuracy == 100
    cli("compare", "exact.jp2", "lossy.jp2").refuses("lossy.jp2", "JPEG 2000 is lossy")
    cli("compare", "exact.jp2", "lossy.webp").refuses("lossy.webp", "WebP is lossy")


@pytest.mark.parametrize("name", ["a.webp", "a.jp2"])
def test_alpha_is_a_mask(fields, name):
    pixels = np.dstack([fields(bands=3, dtype="u1")[0], np.tri(60, 80, dtype="u1") * 255])
    Image.fromarray(pixels).save(
        name, **{"lossless": True, "exact": True} if "webp" in name else {}
    )
    image = sigt.read_image(name)
    assert np.array_equal(image, pixels[..., :3])
    assert np.array_equal(image.valid, pixels[..., 3] > 0)


def test_a_vrt_stacks_types_nests_and_warps(fields, write_map):
    pixels, truth = fields()
    write_map("b.jp2", pixels[..., 0], **LOSSLESS)
    write_map("c.tif", truth)
    copy("c.tif", "c.vrt", driver="VRT")
    image = sigt.read_image(vrt(("c.vrt", "Byte"), ("b.jp2", "UInt16")))
    assert np.array_equal(image, np.dstack([truth, pixels[..., 0]]))
    with rasterio.open("c.tif") as file, WarpedVRT(file, crs="EPSG:4326") as warped:
        copy(warped, "w.vrt", driver="VRT")
        assert np.array_equal(sigt.read_image("w.vrt"), warped.read(1))


def test_a_vrt_leads_only_to_pictures_and_runs_no_code(cli, fields, write_map, monkeypatch):
    monkeypatch.setenv("GDAL_VRT_ENABLE_PYTHON", "YES")
    write_map("c.tif", fields()[1])
    code = (
        "<PixelFunctionType>f</PixelFunctionType><PixelFunctionLanguage>Python</PixelFunctionLanguage>"
        "<PixelFunctionCode>open('ran', 'w')</PixelFunctionCode>"
    )
    Path("service.tif").write_text("<GDAL_WMS></GDAL_WMS>")
    for source, options, cause in [
        ("c.tif", {"kind": 'subClass="VRTDerivedRasterBand"', "more": code}, "pixelfunction"),
        ("c.tif", {"kind": 'subClass="VRTRawRasterBand"'}, "VRTRawRasterBand"),
        ("/vsimem/c.tif", {}, "not a plain file"),
        ("GTIFF_DIR:1:c.tif", {}, "not a plain file"),
        ("service.tif", {}, "must be TIFF"),
        ("lost.tif", {}, "lost.tif: no such file"),
        ("a.vrt", {}, "source of itself"),
    ]:
        cli("segment", vrt((source, "Byte"), **options), "-k", 2).refuses("a.vrt", cause)
    assert not Path("ran").exists()


def test_a_vrts_source_is_an_input_too(cli, fields, write_map):
    name = vrt((write_map("c.tif", fields()[1]), "Byte"))
    cli("segment", name, "-k", 2, "-o", "c.tif", "--force").refuses("c.tif", "also an input")
    cli("compare", name, name, "--diff", "c.tif", "--force").refuses("c.tif", "also an input")
