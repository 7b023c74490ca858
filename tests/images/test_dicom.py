from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK
from PIL import Image
from pydicom import Dataset, uid
from pydicom.pixels import apply_modality_lut

import sigt_core as sigt


@pytest.fixture
def mask():
    """Square, so that its shape cannot show a transposition."""
    mask = np.zeros((16, 16), np.uint8)
    mask[2:5, 4:14] = 1
    return mask


@pytest.mark.parametrize("name", ["a.dcm", "a.IMA", "IM0001", "1.2.840.113619.2", "alone/a.dcm"])
def test_a_slice_is_the_picture_that_a_mask_was_drawn_on(cli, save_dicom, mask, name):
    save_dicom(name, mask.astype("i2") * 500)
    name = name.partition("/")[0]
    Image.fromarray(mask).save("mask.png")
    image = sigt.read_image(name)
    assert np.array_equal(image.pixels, mask.astype("i2") * 500)
    assert image.spacing == pytest.approx((0.8, 0.5))
    assert sigt.verify(name, "mask.png", trials=1).mean == 100
    areas = cli("segment", name, "-k", 2, "-o", "out.png", "--json").json["areas"]
    assert areas[1] == pytest.approx(30 * 0.4e-6)
    assert np.array_equal(Image.open("out.png"), mask + 1)


@pytest.mark.parametrize("name", ["out.nrrd", "out.mha", "out.nii.gz"])
@pytest.mark.parametrize("turn", [[1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, -1], [0.8, 0.6, 0, 0, 0, -1]])
def test_a_slices_labels_lie_on_it(cli, save_dicom, mask, name, turn):
    save_dicom("a.dcm", mask.astype("i2") * 500, ImageOrientationPatient=turn)
    assert cli("segment", "a.dcm", "-k", 2, "-o", name).status == 0
    source, written = map(SimpleITK.ReadImage, ("a.dcm", name))
    for fact in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(written, fact)() == pytest.approx(getattr(source, fact)(), abs=1e-5)
    assert np.array_equal(SimpleITK.GetArrayFromImage(written)[0], mask + 1)
    assert np.array_equal(sigt.read_labels(name), mask + 1)


@pytest.mark.parametrize("dtype", ["u2", "i2"])
def test_each_slice_has_its_own_rescaling(save_dicom, rng, dtype):
    rescalings = [(1, 0), (100, 0), (0.25, -1024), (1, -70000), (3, 5)]
    for at, (slope, intercept) in enumerate(rescalings):
        stored = rng.integers(0, 2001, (6, 8)).astype(dtype)
        save_dicom(f"s/{9 - at}", stored, at=at, RescaleSlope=slope, RescaleIntercept=intercept)
    files = [pydicom.dcmread(f"s/{9 - at}") for at in range(len(rescalings))]
    expected = [apply_modality_lut(file.pixel_array, file) for file in files]
    assert np.array_equal(sigt.read_image("s").pixels.T, expected)


@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize(
    ("dtype", "padding", "more"),
    [
        ("i2", -2000, {}),
        ("u2", 0, {}),
        ("u2", 63536, {"RescaleSlope": 0.5}),
        ("i2", -2000, {"PixelPaddingRangeLimit": -1990}),
        ("u2", 7, {"photometric": "MONOCHROME1"}),
        ("i2", -7, {"photometric": "MONOCHROME1"}),
    ],
)
def test_padding_is_no_data(save_dicom, mask, dtype, padding, more, implicit):
    stored = mask.astype(dtype) * 500 + 24
    stored[-3:] = padding
    stored[-1] = more.get("PixelPaddingRangeLimit", padding)
    tags = {"RescaleSlope": 1, "RescaleIntercept": -1024, "PixelPaddingValue": padding} | more
    for at in range(2):
        save_dicom(f"s/{at}.dcm", stored, at=at, implicit=implicit, **tags)
    assert sorted(sigt.segment("s", 2).sizes) == [60, 356]
    assert np.array_equal(sigt.read_image("s/0.dcm").valid[:, 0], np.arange(16) < 13)


@pytest.mark.parametrize("name", ["out.nrrd", "out.mha", "out.nii.gz", "out.tif"])
@pytest.mark.parametrize(
    "lacks", [("PixelSpacing",), ("ImagePositionPatient", "SliceThickness")], ids=str
)
def test_no_size_is_made_up(cli, save_dicom, mask, name, lacks):
    for at in range(3):
        save_dicom(f"s/{at}.dcm", np.roll(mask, at), at=at, **dict.fromkeys(lacks))
    assert "volumes" not in cli("segment", "s", "-k", 2, "-o", name, "--json").json
    assert sigt.compare(name, name).geometry.unit == "pixels"
    assert sigt.verify("s", name, trials=1).mean == 100


def test_a_radiograph_has_its_detectors_spacing_or_none(save_dicom, mask):
    plain = dict.fromkeys(["PixelSpacing", "ImagePositionPatient", "ImageOrientationPatient"])
    plain["SOPClassUID"] = uid.SecondaryCaptureImageStorage
    save_dicom("a.dcm", mask, **plain)
    assert sigt.segment("a.dcm", 2).areas is None
    save_dicom("a.dcm", mask, ImagerPixelSpacing=[0.2, 0.1], **plain)
    assert sigt.read_image("a.dcm").spacing == pytest.approx((0.2, 0.1))


@pytest.mark.parametrize("implicit", [False, True])
def test_frames_in_one_file(cli, save_dicom, mask, implicit):
    def item(**tags):
        (fit := Dataset()).update(tags)
        return [fit]

    def save(slopes):
        shared = item(
            PixelMeasuresSequence=item(PixelSpacing=[1, 1], SliceThickness=1),
            PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        )
        frames = [
            item(
                PlanePositionSequence=item(ImagePositionPatient=[0, 0, at]),
                PixelValueTransformationSequence=item(RescaleIntercept=0, RescaleSlope=slope),
            )[0]
            for at, slope in enumerate(slopes)
        ]
        tags = dict.fromkeys(["PixelSpacing", "SliceThickness", "ImagePositionPatient"])
        tags |= {"SharedFunctionalGroupsSequence": shared, "implicit": implicit}
        tags |= {"PerFrameFunctionalGroupsSequence": frames, "ImageOrientationPatient": None}
        stored = np.stack([mask] * 3).astype("u2")
        save_dicom("a.dcm", stored, SOPClassUID=uid.EnhancedCTImageStorage, **tags)

    save([2, 2, 2])
    fit = sigt.segment("a.dcm", 2)
    assert (fit.volumes[1], fit.colors[1]) == (90, 2)
    save([2, 3, 2])
    cli("segment", "a.dcm", "-k", 2).refuses("a.dcm", "rescale slopes")


@pytest.mark.parametrize("ending", [".dcm", ".IMA", ""])
def test_a_series_may_lie_beside_its_masks(cli, save_dicom, mask, ending):
    for at in range(3):
        save_dicom(f"s/slice{at}{ending}", mask.astype("i2") * 500, at=at)
    Image.fromarray(mask).save("s/preview.png")
    Path("s/README.txt").write_text("A phantom.")
    for _ in range(2):
        assert cli("segment", "s", "-k", 2, "-o", "s/mask.nii.gz").status == 0
    assert sigt.read_image("s").grid == (16, 16, 3)
    assert sigt.verify("s", "s/mask.nii.gz", trials=1).mean == 100


def test_unrelated_files_beside_other_images_are_many(cli, save_dicom, mask):
    for at in range(2):
        save_dicom(f"s/{at}.dcm", mask, SeriesInstanceUID=f"1.2.{at + 5}")
    Image.fromarray(mask).save("s/2.png")
    assert cli("segment", "s", "-k", 2, "-o", "out").status == 0
    assert sorted(file.name for file in Path("out").glob("?.*")) == ["0.nrrd", "1.nrrd", "2.png"]
