"""What the user says of the axes wins, then what the file says; the rest is asked."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

import sigt_core as sigt


@pytest.mark.parametrize(
    "shape",
    [
        *[(3, 71, 79), (1, 30, 40), (13, 64, 50), (200, 45, 45), (1, 3, 32, 32), (4, 20, 30, 25)],
        *[(204, 83, 86), (204, 86, 83), (103, 610, 340), (224, 50, 60), (30, 30, 30), (8, 40, 12)],
    ],
)
def test_an_array_that_may_have_its_bands_first_is_asked_about(rng, shape):
    array = rng.random(shape)
    with pytest.raises(sigt.DataError, match="channel_axis"):
        sigt.segment(array, 2)
    with pytest.raises(sigt.DataError, match="channel_axis"):
        sigt.bench([array], k=2, trials=1)
    with pytest.raises(sigt.DataError, match="channel_axis"):
        sigt.write_image("a.tif", array)
    assert sigt.segment(array, 2, channel_axis=0).centers.shape == (2, shape[0])


@pytest.mark.parametrize(
    "shape", [(71, 79, 3), (2, 50, 4), (83, 86, 204), (33, 36, 104), (17, 20, 16), (122, 68, 21)]
)
def test_a_last_axis_that_is_short_or_the_odd_one_holds_the_bands(rng, shape):
    assert sigt.segment(rng.random(shape), 2).labels.shape == shape[:-1]


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_reference_settles_the_axes_of_a_cube(rng, axis):
    truth = rng.integers(2, size=(23, 26))
    assert sigt.verify(np.stack([truth] * 54, axis), truth, trials=1).mean == 100


def test_the_reference_or_the_names_of_the_axes_settle_it(rng):
    class Named(np.ndarray):
        dims = ("band", "y", "x")

    truth = rng.integers(2, size=(20, 30))
    array = np.stack([truth] * 3)
    assert sigt.verify(array, truth, trials=1).mean == 100
    assert sigt.segment(array.view(Named), 2).labels.shape == truth.shape
    with pytest.raises(sigt.DataError, match="channel_axis"):
        sigt.write_image("a.tif", array)
    sigt.write_image("a.tif", array, channel_axis=0)
    assert sigt.read_image("a.tif").bands == 3


@pytest.mark.parametrize(
    ("shape", "planes"), [((3, 9, 8), "separate"), ((4, 9, 8), "separate"), ((9, 8, 3), "contig")]
)
def test_slices_that_a_writer_called_colours(cli, rng, shape, planes):
    labels = rng.integers(1, 3, shape, np.uint8)
    for name, volume in (("scan.tif", labels * 100), ("truth.tif", labels)):
        tifffile.imwrite(name, volume, photometric="rgb", planarconfig=planes)
    assert sigt.read_image("scan.tif").grid == (9, 8)
    assert np.array_equal(sigt.segment("scan.tif", 2, channel_axis=None).labels, labels)
    volume = ("--channel-axis", "none", "--json")
    row = cli("verify", "scan.tif", "truth.tif", "--trials", 1, *volume).json["results"][0]
    assert (row["mean"], row["compared"]) == (100, labels.size)
    assert cli("compare", "truth.tif", "truth.tif", *volume).json["compared"] == labels.size


def test_bands_can_be_chosen(cli, rng):
    cube = rng.random((9, 8, 6))
    np.save("a.npy", cube)
    words = ("segment", "a.npy", "-k", 1, "--channel-axis", -1, "--json", "--use-bands")
    expected = cube.mean(axis=(0, 1))[[0, 1, 2, 5]]
    assert cli(*words, "1-3, 6").json["centers"][0] == pytest.approx(expected)
    assert sigt.segment(cube, 1, use_bands=[0, 1, 2, 5]).centers[0] == pytest.approx(expected)
    cli(*words, "0").refuses("from 1 to 6")
    cli(*words, "2,2").refuses("twice")


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("segment rgb.tif -k 2 --bands 2", "--use-bands"),
        ("segment rgb.tif -k 2 --size 5x5", "--size describes raw files"),
        ("segment rgb.tif -k 2 --bits 16", "--bits describes raw files"),
        ("segment rgb.tif -k 2 --bits 2", "--bits describes raw files"),
        ("segment rgb.tif -k 2 --byte-order big", "--byte-order describes raw files"),
        ("segment grey.png -k 2 --channel-axis 0", "--channel-axis does not apply"),
        ("segment grey.png -k 2 --use-bands 1", "--use-bands does not apply"),
        ("segment rgb.tif --apply c.json --restarts 3", "--restarts"),
        ("verify rgb.tif grey.png --bands 2", "--use-bands"),
        ("bench --bits 12", "--bits describes raw files"),
        ("bench list.csv --size 9x8", "--size describes raw files"),
        ("bench --reuse", "-o"),
        ("compare grey.png grey.png --size 3x3", "--size describes raw files"),
        ("compare grey.png grey.png --interval t", "--interval"),
        ("compare . . --byte-order big", "--byte-order describes raw files"),
    ],
)
def test_an_option_that_does_not_apply(cli, rng, words, meant):
    sigt.write_image("rgb.tif", rng.integers(0, 255, (9, 8, 3), np.uint8))
    sigt.write_image("grey.png", np.tri(9, 8, dtype="u1"))
    Path("list.csv").write_text("image,reference\nrgb.tif,grey.png")
    cli(*words.split()).refuses(meant)
