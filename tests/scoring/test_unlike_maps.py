"""A result's extent, unit or axes must not decide how it is scored."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
import rasterio
import SimpleITK
import tifffile

import sigt_core as sigt


def save_cropped(name, labels):
    Path(name).parent.mkdir(exist_ok=True)
    inside = np.argwhere(labels)
    low, high = inside.min(axis=0), inside.max(axis=0) + 1
    image = SimpleITK.GetImageFromArray(labels[tuple(map(slice, low, high))])
    image.SetOrigin(low[::-1].astype(float))
    image.SetMetaData("Segment0_Name", "liver")
    SimpleITK.WriteImage(image, name)


def test_a_speck_far_away_does_not_lift_a_cropped_result(cli):
    cube = np.zeros((40, 40, 40), np.uint8)
    cube[5:15, 5:15, 5:15] = 1
    half = np.roll(cube, 5, axis=0)
    speck = half.copy()
    speck[-1, -1, -1] = 1
    for name, labels in {"truth": cube, "half": half, "speck": speck, "best": cube}.items():
        save_cropped(f"{name}/c.seg.nrrd", labels)
    clean, specked = (
        sigt.compare("truth/c.seg.nrrd", f"{name}/c.seg.nrrd", match="none")
        for name in ("half", "speck")
    )
    assert (clean.compared, specked.compared) == (1500, 1501)
    assert specked.accuracy < clean.accuracy
    cli("compare", "truth", "half", "--match", "none", "-o", "base")
    statuses = [
        cli("compare", "truth", name, "--match", "none", "--against", "base").status
        for name in ("best", "speck")
    ]
    assert statuses == [0, 3]


@pytest.mark.parametrize(("match", "offset"), [("none", 0), ("optimal", 4)])
def test_padding_with_background_lifts_no_score(match, offset):
    def save(name, labels):
        place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}
        with rasterio.open(
            name, "w", "GTiff", *labels.shape[::-1], 1, dtype="uint8", **place
        ) as file:
            file.write(labels, 1)

    truth = np.zeros((10, 10), np.uint8)
    truth[:5] = 1
    result = np.pad(np.roll(truth, 1, axis=0), (0, 90))
    result[50, 50] = 1
    save("truth.tif", truth)
    save("result.tif", result + offset)
    score = sigt.compare("truth.tif", "result.tif", match=match, background=0)
    assert (score.compared, score.accuracy) == (101, pytest.approx(100 * 80 / 101))


def test_methods_are_not_ranked_in_different_units(cli):
    labels = np.pad(np.ones((5, 5), np.uint8), 5)
    for folder in ("truth", "plain"):
        sigt.write_image(f"{folder}/c.png", labels)
    Path("micro").mkdir()
    tifffile.imwrite("micro/c.tif", labels, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    cli("compare", "truth", "plain", "micro", "--metric", "hd").refuses("micro on c", "--spacing")


def test_a_square_map_that_fits_only_when_transposed_is_refused(rng):
    labels = rng.integers(0, 3, (30, 30), "u1")
    affine = np.diag([-2.0, 2, 2, 1])
    affine[:3, 3] = 90, -126, -72
    nibabel.Nifti1Image(labels, affine).to_filename("slice.nii")
    with pytest.raises(sigt.DataError, match="axes reversed"):
        sigt.compare("slice.nii", labels)
    assert sigt.compare("slice.nii", labels.T).accuracy == 100
    assert sigt.compare("slice.nii", rng.permuted(labels)).accuracy < 50


@pytest.mark.parametrize(("top", "dtype"), [(100, "u1"), (255, "i4"), (255, "u2"), (10_000, "u2")])
def test_probabilities_on_any_scale_ask_for_a_threshold(rng, top, dtype):
    truth = np.indices((60, 60))[0] > 30
    levels = (top * (truth + rng.normal(0, 0.2, truth.shape)).clip(0, 1)).astype(dtype)
    with pytest.raises(sigt.DataError, match=f"threshold={top // 2}"):
        sigt.compare(truth, levels)
    assert sigt.compare(truth, levels, match="optimal").accuracy < 60


def test_superpixels_with_gaps_in_their_numbers_are_clusters():
    rows, columns = np.indices((60, 60))
    assert sigt.compare(rows > 30, np.uint8(rows // 10 * 17 + columns // 10)).accuracy < 10
