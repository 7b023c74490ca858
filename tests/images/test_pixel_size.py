"""One map gives the same lengths, areas and volumes, whichever program saved it and in what unit."""

from itertools import product
from pathlib import Path
from tempfile import mkdtemp

import nibabel
import nrrd
import numpy as np
import pyproj
import pytest
import rasterio
import SimpleITK
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import sigt_core as sigt

SCORES = ["dice", "hd", "assd", "nsd:tolerance=1.3"]
ENDINGS = [".tif", ".nii.gz", ".nrrd", ".mha"]


# Each takes slices, rows and columns, and their sides in mm.
def with_itk(path, values, sides):
    image = SimpleITK.GetImageFromArray(values)
    image.SetSpacing(sides[::-1])
    SimpleITK.WriteImage(image, path)


def with_nibabel(path, values, sides):
    steps = np.array([*sides[::-1], 1][:3]) * [-1000, -1000, 1000]
    file = nibabel.Nifti1Image(values.T, np.diag([*steps, 1]))
    file.header.set_xyzt_units("micron")
    file.to_filename(path)


def with_pynrrd(path, values, sides):
    header = {"space dimension": values.ndim, "space directions": np.diag(sides[::-1]) / 10}
    nrrd.write(path, values, header | {"space units": ["cm"] * values.ndim}, index_order="C")


def as_imagej(path, values, sides):
    *depth, height, width = np.multiply(sides, 1000).tolist()
    metadata = {"axes": "ZYX"[-values.ndim :], "unit": "\\u00B5m", "spacing": [*depth, 1][0]}
    tifffile.imwrite(
        path, values, imagej=True, resolution=(1 / width, 1 / height), metadata=metadata
    )


def as_ome(path, values, sides):
    metadata = {"axes": "ZYX"[-values.ndim :]}
    for axis, side in zip(metadata["axes"], sides, strict=True):
        metadata |= {f"PhysicalSize{axis}": side * 1e6, f"PhysicalSize{axis}Unit": "nm"}
    tifffile.imwrite(path, values, ome=True, photometric="minisblack", metadata=metadata)


WRITERS = {
    **dict.fromkeys(["itk.nrrd", "itk.mha", "itk.nii"], with_itk),
    "nibabel.nii.gz": with_nibabel,
    "pynrrd.nrrd": with_pynrrd,
    "imagej.tif": as_imagej,
    "ome.tif": as_ome,
}


@settings(max_examples=6)
@given(
    shape=st.sampled_from([(7, 7), (6, 9), (6, 6, 6), (5, 6, 8)]),
    sides=st.permutations([0.25, 0.7, 2.0]),
    seed=st.integers(0, 99),
)
def test_any_two_formats_give_the_same_scores(save_dicom, shape, sides, seed):
    rng, sides = np.random.default_rng(seed), sides[: len(shape)]
    maps = (rng.random((2, *shape)) < 0.2).astype(np.uint8)
    expected = sigt.compare(*maps, match="none", spacing=sides, metric=SCORES).metrics
    saved = []
    for values in maps:
        folder = mkdtemp(dir=".")
        for name, write in WRITERS.items():
            write(f"{folder}/{name}", values, sides)
        for at, piece in enumerate(values.reshape(-1, *shape[-2:])):
            place = {"PixelSpacing": sides[-2:], "ImagePositionPatient": [0, 0, at * sides[0]]}
            save_dicom(f"{folder}/dicom/{at}", piece, at=at, **place)
        for name, ending in product(["imagej.tif", "pynrrd.nrrd", "nibabel.nii.gz"], ENDINGS):
            sigt.write_image(f"{folder}/from-{name}{ending}", sigt.read_image(f"{folder}/{name}"))
        saved.append([sigt.read_labels(path) for path in sorted(Path(folder).iterdir())])
    for pair in product(*saved):
        score = sigt.compare(*pair, match="none", metric=SCORES)
        assert score.metrics == pytest.approx(expected, rel=1e-5), [m.source for m in pair]
        assert score.geometry.unit == "mm"


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("shape", [(9, 9), (6, 6, 6)])
@pytest.mark.parametrize("name", ["imagej.tif", "pynrrd.nrrd", "nibabel.nii.gz"])
def test_every_output_keeps_the_size_and_the_rows(cli, rng, name, shape, ending):
    values, sides = (rng.random(shape) < 0.3).astype(np.uint8), [0.004, 0.002, 0.001][: len(shape)]
    WRITERS[name](name, values * 200, sides)
    outputs = [word + ending for word in ("labels", "painted", "shares", "diff")]
    flags = ("-o", outputs[0], "--painted", outputs[1], "--memberships", outputs[2])
    summary = cli("segment", name, "-k", 2, "-c", "fcm", *flags, "--json").json
    extent = summary["volumes"][1] if len(shape) == 3 else summary["areas"][1] * 1e6
    assert extent == pytest.approx(values.sum() * np.prod(sides))
    assert cli("compare", name, outputs[0], "--diff", outputs[3], "--json").json["accuracy"] == 100
    for output in outputs:
        assert sorted(sigt.read_image(output).spacing) == pytest.approx(sorted(sides))
    if ending == ".tif":
        with tifffile.TiffFile(outputs[0]) as file:
            written, width = file.asarray(), 1 / file.pages.first.resolution[0]
            unit = file.imagej_metadata["unit"]
    else:
        image = SimpleITK.ReadImage(outputs[0])
        written, width = SimpleITK.GetArrayFromImage(image), image.GetSpacing()[0]
        unit = nrrd.read_header(outputs[0])["space units"][0] if ending == ".nrrd" else "mm"
    assert np.array_equal(written, values + 1)
    assert width * {"um": 0.001, "mm": 1, "cm": 10}[unit] == pytest.approx(sides[-1])


@pytest.mark.parametrize(
    ("unit", "side"),
    [
        ("microns", 2e-3),
        ("µm", 2e-3),
        ("Millimetres", 2),
        ("m", 2e3),
        ("nm", 2e-6),
        ("pixel", None),
    ],
)
@pytest.mark.parametrize(
    "fields",
    ["spacings: 2 2\nunits", "space dimension: 2\nspace directions: (2,0) (0,2)\nspace units"],
)
def test_a_nrrds_units_as_people_spell_them(fields, unit, side):
    header = f'NRRD0004\ntype: uchar\ndimension: 2\nsizes: 2 2\nencoding: raw\n{fields}: "{unit}" "{unit}"\n\n'
    Path("a.nrrd").write_bytes(header.encode() + bytes(4))
    assert sigt.read_image("a.nrrd").spacing == (side and pytest.approx((side, side)))


def test_a_nifti_file_without_an_affine_has_its_units():
    file = nibabel.Nifti1Image(np.arange(24, dtype="u1").reshape(2, 3, 4), None)
    file.header.set_zooms((2, 3, 5))
    file.header.set_xyzt_units("micron")
    file.to_filename("a.nii")
    for name in ("b.nii", "b.nrrd", "b.tif"):
        sigt.segment("a.nii", 2).save(name)
        assert sigt.read_image(name).spacing == pytest.approx((0.002, 0.003, 0.005))


def test_a_resolution_for_printing_and_an_array_have_no_size():
    tifffile.imwrite("a.tif", np.eye(4, dtype="u1"), resolution=(300, 300), resolutionunit="inch")
    nrrd.write("b.nrrd", np.eye(4, dtype="u1"))
    for name in ("c.nrrd", "c.nii", "c.mha"):
        sigt.write_image(name, np.eye(4, dtype="u1"))
    assert [sigt.read_image(path).spacing for path in Path().iterdir()] == [None] * 5


@pytest.mark.parametrize("shape", [(5, 5), (5, 5, 5)])
def test_an_array_comes_back_from_every_format(rng, shape):
    values = rng.integers(0, 3, shape, np.uint8)
    for ending in ENDINGS:
        sigt.write_image(f"a{ending}", values, channel_axis=None)
    nibabel.Nifti1Image(values, np.eye(4)).to_filename("b.nii")
    tifffile.imwrite("b.tif", values)
    for pair in product([values, *Path().iterdir()], repeat=2):
        assert sigt.compare(*pair).accuracy == 100


def test_a_folder_of_several_units_gives_one():
    truth = np.zeros((20, 20), np.uint8)
    truth[3:8, 3:8] = 1
    for folder, values in (("truth", truth), ("found", np.roll(truth, 4, axis=1))):
        Path(folder).mkdir()
        for number, (name, write) in enumerate(WRITERS.items()):
            write(f"{folder}/{number}{name}", values, [0.002, 0.001])
    results = sigt.compare_pairs("truth", "found", match="none", metric="hd:label=1")
    assert [row.mean for row in results.rows] == pytest.approx([0.004] * len(WRITERS))


def test_the_default_tolerance_suits_a_microscope():
    truth = np.zeros((20, 20), np.uint8)
    truth[3:8, 3:8] = 1
    as_imagej("a.tif", truth, [0.0005] * 2)
    score = sigt.compare("a.tif", moved := np.roll(truth, 4, axis=1))
    assert score["nsd"] == sigt.compare(truth, moved)["nsd"] < 1
    with pytest.raises(sigt.SigtError, match=r"tolerance=0\.002"):
        score["nsd:tolerance=2"]


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("name", ["a.npy", "a.nrrd", "a.nii.gz"])
def test_one_slice_stored_as_a_volume_is_a_picture(cli, name, axis):
    truth = np.zeros((20, 20), np.uint8)
    truth[3:12, 3:16] = 1
    result, scores = np.roll(truth, 3, axis=0), [*SCORES, "boundary-f"]
    volume = np.expand_dims(truth, axis)
    np.save(name, volume) if name == "a.npy" else with_itk(name, volume, [1, 1, 1])
    Image.fromarray(result).save("b.png")
    expected = sigt.compare(truth, result, metric=scores).metrics
    assert sigt.compare(name, "b.png", metric=scores).metrics == pytest.approx(expected)
    assert sigt.compare(name, "b.png", spacing=(2, 2, 2))["hd"] == 2 * expected["hd"]
    assert cli("segment", name, "-k", 2, "--channel-axis", "none", "-o", "c.png").status == 0
    assert np.array_equal(Image.open("c.png"), truth + 1)
    assert cli("compare", name, "b.png", "--diff", "d.png").status == 0


@pytest.mark.parametrize("shape", [(1, 8, 8), (8, 1, 8), (8, 8, 1)])
def test_a_slice_meets_the_array_that_nibabel_gives(rng, shape):
    with_itk("a.nii", rng.integers(0, 2, shape, np.uint8), [2, 3, 5])
    array = np.asarray(nibabel.load("a.nii").dataobj)
    other = np.roll(array, 1)
    sides = [5, 3, 2]
    expected = sigt.compare(array, other, match="none", spacing=sides, channel_axis=None)["assd"]
    for pair in (("a.nii", other), (other, "a.nii")):
        assert sigt.compare(*pair, match="none")["assd"] == pytest.approx(expected)
    assert sigt.compare("a.nii", other, match="none", spacing=sides)["assd"] == pytest.approx(
        expected
    )


def save_map(path, values, crs, transform):
    place = {"crs": crs, "transform": transform, "height": len(values), "width": values.shape[1]}
    with rasterio.open(path, "w", driver="GTiff", count=1, dtype="uint8", **place) as file:
        file.write(values, 1)


@pytest.mark.parametrize("moved", [(45, 45), (45, 5), (5, 45)])
@pytest.mark.parametrize(
    ("crs", "side", "place"),
    [
        ("EPSG:4326", 1e-4, (10, 60)),
        ("EPSG:4326", 1e-4, (179.999, -40)),
        ("EPSG:3857", 20, (10, 60)),
        ("EPSG:32633", 10, (15, 60)),
        ("EPSG:2263", 30, (-74, 40.7)),
    ],
)
def test_distances_on_a_map_are_metres_on_the_ground(crs, side, place, moved):
    to_degrees = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    x, y = to_degrees.transform(*place, direction="INVERSE")
    ends = []
    for name, (row, column) in (("a.tif", (5, 5)), ("b.tif", moved)):
        values = np.zeros((50, 50), np.uint8)
        values[row, column] = 1
        save_map(name, values, crs, rasterio.Affine(side, 0, x, 0, -side, y))
        ends += to_degrees.transform(x + (column + 0.5) * side, y - (row + 0.5) * side)
    score = sigt.compare("a.tif", "b.tif", match="none", background=0)
    assert score["hd"] == pytest.approx(pyproj.Geod(ellps="WGS84").inv(*ends)[2], rel=1e-3)
    assert (score["nsd"], score.geometry.unit) == (0, "m")


def test_a_continent_in_degrees_has_no_one_spacing(cli):
    save_map("a.tif", np.tri(40, dtype="u1"), "EPSG:4326", rasterio.Affine(1, 0, 0, 0, -1, 70))
    assert cli("compare", "a.tif", "a.tif").status == 0
    cli("compare", "a.tif", "a.tif", "--metric", "hd").refuses("reproject", "--spacing")
    assert cli("compare", "a.tif", "a.tif", "--metric", "hd", "--spacing", "111,72").status == 0


def test_a_large_picture_keeps_its_size(cli, monkeypatch):
    monkeypatch.setattr("sigt_core.images.windows.Windows.is_large", True)
    monkeypatch.setattr("sigt_core.images.formats.tiff.is_large", lambda *_: True)
    as_imagej("a.tif", values := np.tri(1100, 300, dtype="u1"), [0.002, 0.001])
    fit = sigt.segment("a.tif", 2)
    fit.save("b.tif")
    assert fit.areas[1] == pytest.approx(values.sum() * 2e-12)
    assert sigt.compare("b.tif", "a.tif").geometry.spacing == pytest.approx((0.002, 0.001))
    assert np.array_equal(sigt.read_labels("b.tif"), values + 1)
    for _ in range(2):
        assert cli("segment", "a.tif", "-k", 2, "-c", "fcm", "--memberships", "c.tif").status == 0
    assert sigt.read_image("c.tif").spacing == pytest.approx((0.002, 0.001))


@pytest.mark.parametrize("shape", [(6, 6, 6), (5, 6, 7)])
def test_a_plain_stacks_pages_are_the_slices_of_its_mask(rng, shape):
    values = rng.integers(0, 2, shape, np.uint8)
    first, *pages = map(Image.fromarray, values)
    first.save("pillow.tif", save_all=True, append_images=pages)
    tifffile.imwrite("array.tif", values)
    with_itk("mask.nrrd", values, [1, 1, 1])
    for name in ("pillow.tif", "array.tif"):
        assert sigt.verify(name, "mask.nrrd", trials=1, channel_axis=None).mean == 100
        sigt.segment(name, 2, channel_axis=None).save("out.nrrd", force=True)
        assert np.array_equal(nrrd.read("out.nrrd", index_order="C")[0], values + 1)
        assert sigt.compare(name, "out.nrrd").accuracy == 100


def test_a_volume_of_channels_is_a_picture_with_rows(rng):
    labels = rng.integers(0, 3, (8, 8), np.uint8)
    with_itk("a.nii", np.eye(3, dtype="f4")[:, labels], [1, 2, 3])
    assert sigt.compare(labels, "a.nii", match="none").accuracy == 100
    assert sigt.read_image("a.nii", channel_axis=-1).spacing == (2, 3)
