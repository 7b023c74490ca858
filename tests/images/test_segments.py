"""3D Slicer's segmentations, and other references that cover only a part of the result."""

import nrrd
import numpy as np
import pytest
import rasterio

import sigt_core as sigt

STEPS, SHAPE = np.diag([0.5, 0.8, 2.0]), (20, 18, 12)


def box(*sides):
    inside = np.zeros(SHAPE, np.uint8)
    inside[tuple(slice(*side) for side in sides)] = 1
    return inside


LIVER, SPLEEN = box((2, 7), (3, 9), (1, 4)), box((9, 12), (4, 8), (2, 6))
BLOB = box((15, 19), (12, 17), (8, 11))


def save(path, layers, segments=None, *, is_cropped=True):
    """`segments` are each one's name, layer and value."""
    layers = np.array(layers, ndmin=4)
    places = np.argwhere(layers.any(axis=0) | (not is_cropped))
    start, stop = places.min(axis=0), places.max(axis=0) + 1
    values = layers[(..., *map(slice, start, stop))]
    header = {"space": "left-posterior-superior", "space origin": start @ STEPS + 7}
    header |= {"space directions": STEPS, "kinds": ["domain"] * 3}
    if len(layers) > 1:
        header["space directions"] = np.vstack([np.full(3, np.nan), STEPS])
        header["kinds"].insert(0, "list")
    for number, (name, layer, value) in enumerate(segments or ()):
        fields = {"ID": f"Segment_{number + 1}", "Name": name, "Layer": layer, "LabelValue": value}
        header |= {
            f"Segment{number}_{key}": text for key, text in fields.items() if text is not None
        }
    nrrd.write(path, values if len(layers) > 1 else values[0], header)


@pytest.mark.parametrize("truth", [LIVER, box((2, 7), (3, 9), (1, 2)), box((2, 3), (3, 4), (1, 2))])
@pytest.mark.parametrize("result", [LIVER | BLOB, BLOB, box((4, 12), (1, 5), (0, 3))])
def test_around_a_cropped_segmentation_is_background(cli, truth, result):
    rules = {"match": "none", "background": 0, "metric": ["dice", "hd", "assd"]}
    expected = sigt.compare(truth, result, spacing=STEPS.diagonal(), **rules).metrics
    for name, values in (("truth", truth), ("result", result)):
        save(f"{name}.seg.nrrd", values, [("liver", 0, 1)])
        save(f"{name}.nrrd", values, is_cropped=False)
    for first, second in ((".seg", ""), ("", ".seg"), (".seg", ".seg")):
        pair = f"truth{first}.nrrd", f"result{second}.nrrd"
        assert sigt.compare(*pair, **rules).metrics == pytest.approx(expected)
        assert cli("compare", *pair, "--diff", "diff.nii.gz", "--force").status == 0
    assert (
        cli(
            "compare", "truth.seg.nrrd", "result.nrrd", "--match", "none", "--diff", "d.nrrd"
        ).status
        == 0
    )
    save("wrong.nrrd", (truth != result).astype("u1"), is_cropped=False)
    assert sigt.compare("wrong.nrrd", "d.nrrd").accuracy == 100


def test_an_experiment_and_further_references_see_the_whole_scan():
    save("scan.nrrd", (LIVER | BLOB) * 90, is_cropped=False)
    save("a.seg.nrrd", LIVER, [("liver", 0, 1)])
    save("b.seg.nrrd", LIVER | BLOB, [("liver", 0, 1)])
    accuracy = 100 - 100 * BLOB.mean()
    assert sigt.verify("scan.nrrd", "a.seg.nrrd", trials=1).mean == pytest.approx(accuracy)
    score = sigt.compare(["a.seg.nrrd", "b.seg.nrrd"], "scan.nrrd")
    assert [one.accuracy for one in score.each] == pytest.approx([accuracy, 100])


@pytest.mark.parametrize("is_old", [False, True])
def test_layers_are_one_map_of_named_segments(cli, is_old):
    tumour = box((3, 5), (4, 6), (1, 3))
    if is_old:
        names = [(name, None, None) for name in ("liver", "spleen", "tumour")]
        save("a.seg.nrrd", [LIVER, SPLEEN, tumour], names)
    else:
        names = [("liver", 0, 1), ("spleen", 0, 2), ("tumour", 1, 1)]
        save("a.seg.nrrd", [LIVER + 2 * SPLEEN, tumour], names)
    save("b.nrrd", LIVER + 2 * SPLEEN + 2 * tumour, is_cropped=False)
    scores = cli("compare", "a.seg.nrrd", "b.nrrd", "--match", "none", "--json").json
    assert (scores["accuracy"], scores["names"]) == (100, [None, "liver", "spleen", "tumour"])
    assert "overlap in 8 voxels" in scores["notes"][0]


def test_two_segmentations_meet_by_name():
    save("a.seg.nrrd", LIVER + 2 * SPLEEN, [("liver", 0, 1), ("spleen", 0, 2)])
    names = [("Spleen", 0, 1), ("kidney", 0, 2), ("liver", 0, 3)]
    save("b.seg.nrrd", SPLEEN + 2 * BLOB + 3 * LIVER, names)
    score = sigt.compare("a.seg.nrrd", "b.seg.nrrd", match="none")
    assert score.dice[1:].tolist() == [1, 1, 0]
    assert score.names == {1: "liver", 2: "spleen", 3: "kidney"}


@pytest.mark.parametrize("kind", ["scan", "map", "large map"])
def test_a_result_beyond_its_reference_is_counted(monkeypatch, kind):
    whole = np.zeros((20, 18), np.uint8)
    whole[2:6, 3:8] = whole[12:16, 10:15] = 1
    names = [name + (".nrrd" if kind == "scan" else ".tif") for name in "ab"]
    for name, start, values in zip(names, (1, 0), (whole[1:8, 1:10], whole), strict=True):
        if kind == "scan":
            header = {
                "space dimension": 2,
                "space directions": np.eye(2),
                "space origin": [start] * 2,
            }
            nrrd.write(name, values, header, index_order="C")
            continue
        place = {
            "crs": "EPSG:32633",
            "transform": rasterio.Affine(1, 0, 5e5 + start, 0, -1, 5e6 - start),
        }
        with rasterio.open(
            name, "w", "GTiff", *values.shape[::-1], 1, dtype="uint8", **place
        ) as file:
            file.write(values, 1)
    if kind == "large map":
        monkeypatch.setattr("sigt_core.images.windows.Windows.is_large", True)
        monkeypatch.setattr("sigt_core.images.formats.tiff.is_large", lambda *_: True)
    score = sigt.compare(*names)
    assert (score.compared, score.left_out, score.accuracy) == (63, 297, 100)
    score = sigt.compare(*names, background=0)
    assert (score.left_out, score["dice"]) == (277, pytest.approx(2 / 3))
    assert sigt.compare(*names, background=0, mask=names[0])["dice"] == 1
    assert sigt.verify(*names[::-1], background=0, metric="dice", trials=1).mean == pytest.approx(
        2 / 3
    )


def test_an_empty_segmentation_is_background_anywhere():
    header = {"space": "left-posterior-superior", "space directions": np.eye(3)}
    nrrd.write("empty.seg.nrrd", np.zeros((1, 1, 1), "u1"), header | {"Segment0_Name": "liver"})
    save("a.nrrd", LIVER, is_cropped=False)
    for pair in (("a.nrrd", "empty.seg.nrrd"), ("empty.seg.nrrd", "a.nrrd")):
        assert sigt.compare(*pair).accuracy == pytest.approx(100 - 100 * LIVER.mean())
