import locale
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK

import sigt_core as sigt

SPACING, ORIGIN = (0.5, 0.8, 2.5), (10.0, -20.0, 30.0)
OBLIQUE = (0.8, -0.6, 0.0, 0.6, 0.8, 0.0, 0.0, 0.0, 1.0)


def placed(values):
    image = SimpleITK.GetImageFromArray(values)
    image.SetSpacing(SPACING)
    image.SetOrigin(ORIGIN)
    image.SetDirection(OBLIQUE)
    return image


@pytest.fixture
def labels():
    """Slices first, as ITK has them."""
    labels = np.zeros((6, 10, 12), np.uint8)
    labels[1:4, 2:5, 3:9] = 1
    return labels


def save_series(folder, image, series="1.2.3"):
    """Named against their order, and without an ending."""
    Path(folder).mkdir(exist_ok=True)
    writer, before = SimpleITK.ImageFileWriter(), locale.setlocale(locale.LC_ALL)
    writer.KeepOriginalImageUIDOn()
    writer.SetImageIO("GDCMImageIO")
    for z in range(image.GetDepth()):
        piece = image[:, :, z]
        tags = {
            "0008|0060": "CT",
            "0020|000e": series,
            "0020|0032": "\\".join(map(str, image.TransformIndexToPhysicalPoint((0, 0, z)))),
            "0020|0037": "\\".join(str(OBLIQUE[at]) for at in (0, 3, 6, 1, 4, 7)),
        }
        for tag, value in tags.items():
            piece.SetMetaData(tag, value)
        writer.SetFileName("slice.dcm")
        writer.Execute(piece)
        Path("slice.dcm").rename(f"{folder}/IM{series[-1]}{9 - z}")
    # ITK's writer leaves the whole process in the C locale.
    locale.setlocale(locale.LC_ALL, before)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.mha", "a.mhd", "series"])
def test_each_format_lies_where_its_nifti_does(cli, labels, name):
    image = placed(labels)
    save_series(name, image) if name == "series" else SimpleITK.WriteImage(image, name)
    SimpleITK.WriteImage(SimpleITK.DICOMOrient(placed(np.roll(labels, 1, 0)), "ASL"), "b.nii.gz")
    loaded = sigt.read_labels(name)
    assert np.array_equal(loaded.labels, labels.T)
    SimpleITK.WriteImage(image, "a.nii")
    np.testing.assert_allclose(loaded.frame.affine, nibabel.load("a.nii").affine, atol=1e-5)
    scores = cli("compare", name, "b.nii.gz", "--metric", "hd:label=1", "--json").json
    assert scores["metrics"]["hd:label=1"] == pytest.approx(2.5)


@pytest.mark.parametrize("name", ["out.nrrd", "out.mha", "out.nii.gz"])
def test_labels_keep_the_geometry_of_a_series(cli, labels, name):
    save_series("series", placed(labels.astype(np.int16) * 500 - 100))
    for _ in range(2):
        assert cli("segment", "series", "-k", 2, "-o", name).status == 0
    written = SimpleITK.ReadImage(name)
    geometry = *written.GetSpacing(), *written.GetOrigin(), *written.GetDirection()
    assert geometry == pytest.approx((*SPACING, *ORIGIN, *OBLIQUE), abs=1e-5)
    assert np.array_equal(SimpleITK.GetArrayFromImage(written), labels + 1)
    assert cli("verify", "series", name, "--trials", 1, "-o", "run", "--no-report").status == 0


def test_a_picture_and_its_bands_come_back(rng):
    for values in (rng.random((7, 9)), rng.integers(0, 255, (7, 9, 3), np.uint8)):
        sigt.write_image("a.nrrd", values)
        assert np.array_equal(sigt.read_image("a.nrrd").pixels, values)


def test_what_is_no_single_whole_scan_is_refused(cli, labels):
    save_series("gap", placed(labels))
    Path("gap/IM37").unlink()
    cli("segment", "gap", "-k", 2).refuses("gap", "unevenly spaced")
    save_series("two", placed(labels))
    save_series("two", placed(labels), "1.2.4")
    cli("segment", "two", "-k", 2).refuses("two", "2 DICOM series")
    SimpleITK.WriteImage(placed(labels), "cut.nrrd")
    Path("cut.nrrd").write_bytes(Path("cut.nrrd").read_bytes()[:-50])
    cli("segment", "cut.nrrd", "-k", 2).refuses("cut.nrrd", "cannot be read")
    header = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 90000 90000 90000\nencoding: raw\n\n"
    Path("huge.nrrd").write_text(header)
    cli("segment", "huge.nrrd", "-k", 2).refuses("huge.nrrd", "limit")
