"""Where a legend, an option and the files could be read in two ways, none is taken silently."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sigt_core as sigt

BLACK, WHITE, GREY = (0, 0, 0), (255, 255, 255), (128, 128, 128)
RED, BLUE = (255, 0, 0), (0, 0, 255)


def bands(*values, dtype="u1"):
    return np.repeat(np.array([values], dtype), 4, axis=1).repeat(8, axis=0)


def indexed(indices, *colours):
    picture = Image.fromarray(bands(*indices))
    picture.putpalette(np.uint8(colours).tobytes())
    return picture


def save(folder, *maps):
    Path(folder).mkdir(exist_ok=True)
    for case, labels in enumerate(maps):
        picture = labels if isinstance(labels, Image.Image) else Image.fromarray(labels)
        picture.save(f"{folder}/{case}.png")


def legend(text):
    Path("legend.csv").write_text(text)
    return "legend.csv"


def offered(refusal):
    return legend(refusal.value.__notes__[0])


@pytest.mark.parametrize(("ignore", "accuracy"), [(255, 60), ([255, 1], 50)])
def test_to_ignore_a_value_drops_no_unlisted_class(ignore, accuracy):
    maps = bands(1, 5, 2, 2, 0, 255), bands(1, 5, 0, 0, 0, 0)
    assert sigt.compare(*maps, classes={"organ": [1, 5]}, ignore=ignore).accuracy == accuracy


@pytest.mark.parametrize("stray", [1, 128, 254])
@pytest.mark.parametrize("folders", [("numbers", "levels"), ("levels", "numbers")])
def test_a_stray_level_is_refused(stray, folders):
    save("numbers", bands(0, 1, 1), bands(0, 1, 1))
    save("levels", bands(0, 255, 255), bands(0, 255, stray))
    with pytest.raises(sigt.DataError, match="edit this legend"):
        sigt.compare(*folders, match="none")


@pytest.mark.parametrize(
    ("references", "results"),
    [
        ([(0, 127), (0, 255)], [(0, 2), (0, 1)]),
        ([(0, 1), (0, 2)], [(0, 255), (0, 127)]),
        ([(0, 1), (0, 2), (0, 2)], [(0, 2), (0, 1), (0, 3)]),
    ],
)
def test_swapped_classes_do_not_pass_a_default_gate(references, results):
    save("truth", *(bands(*case) for case in references))
    save("model", *(bands(*case) for case in results))
    with pytest.raises(sigt.SigtError, match="renumbered"):
        sigt.compare("truth", "model", fail_under=99)


@pytest.mark.parametrize(
    "references",
    [
        (bands(0, 1, 1), bands(0, 255, 255)),
        (bands(0, 1, 1) > 0, bands(0, 255, 255)),
        (indexed((0, 1, 1), BLACK, RED), indexed((1, 0, 0), RED, BLACK)),
    ],
)
def test_an_experiment_by_class_needs_references_that_agree(references):
    save("truth", *references)
    save("images", *[bands(9, 200, 200)] * 2)
    library = [(f"images/{case}.png", f"truth/{case}.png") for case in range(2)]
    assert sigt.bench(library, "optimal-1d", 1).overall[0].mean == 100
    with pytest.raises(sigt.DataError, match="edit this legend") as refusal:
        sigt.bench(library, "optimal-1d", 1, metric="dice:label=1")
    results = sigt.bench(library, "optimal-1d", 1, metric="dice", classes=offered(refusal))
    assert results.by_class["optimal-1d"].confusion.matrix[:, :2].tolist() == [[64, 0], [0, 128]]


def test_black_is_not_the_class_that_a_table_paints_otherwise():
    maps = bands(GREY, RED, BLACK), bands(GREY, RED, RED)
    table = "label,name,r,g,b\n0,sky,128,128,128\n1,wall,255,0,0\n"
    for row, ignore in [("2,ignore,0,0,0", None), ("2,void,0,0,0", "#000000"), ("", "#000000")]:
        score = sigt.compare(*maps, ignore, "none", classes=legend(table + row))
        assert (score.accuracy, score.classes.tolist()) == (100, [0, 1])
    with pytest.raises(sigt.DataError, match="does not list #000000"):
        sigt.compare(*maps, classes=legend(table))
    score = sigt.compare(bands(GREY, RED), bands(BLACK, RED), None, "none", classes=legend(table))
    assert score.accuracy == 50


def test_a_legend_must_be_of_the_maps_kind():
    colours = legend("name,r,g,b\nsky,128,128,128\nwall,255,0,0\n")
    with pytest.raises(sigt.DataError, match="lists colours"):
        sigt.compare(bands(0, 1), bands(0, 1), classes=colours)
    with pytest.raises(sigt.DataError, match="lists numbers"):
        sigt.compare(bands(BLACK, RED), bands(BLACK, RED), classes=["sky", "wall"])


def test_among_colours_255_is_white(cli):
    save("truth", bands(WHITE, WHITE, BLUE, RED))
    save("model", bands(RED, RED, BLUE, RED))
    maps = "truth/0.png", "model/0.png"
    for options in ({"ignore": 255}, {"ignore": "#ffffff"}, {"classes": {255: "ignore"}}):
        assert sigt.compare(*maps, match="none", **options).accuracy == 100
        assert sigt.compare("truth", "model", match="none", **options).mean == 100
    assert cli("compare", *maps, "--ignore", "#0000ff", "--json").json["left_out"] == 32
    assert sigt.compare(*maps, background=255).background == (0xFFFFFF,)
    assert sigt.compare(bands(0, 9, 255), bands(0, 9, 9), "#0000ff").left_out == 0
    assert sigt.compare(bands(0, 255), bands(0, 255), background="#ffffff").background == (255,)
    merged = sigt.compare(*maps, 255, classes={"warm": ["#ff0000", "#ffff00"]})
    assert (merged.accuracy, merged.compared) == (100, 64)


def test_a_channel_for_each_region_is_refused():
    regions = {"all": [1, 2, 3], "most": [2, 3], "core": 3}
    truth = bands(0, 1, 2, 3).repeat(4, axis=0)
    channels = np.stack([np.isin(truth, values) for values in regions.values()]).astype("f4")
    for result in (
        channels,
        0.1 + 0.8 * channels * np.linspace(0.9, 1, truth.size).reshape(32, -1),
    ):
        with pytest.raises(sigt.DataError, match="channel for each region"):
            sigt.compare(truth, result, classes=regions)


def test_masks_are_paired_or_refused():
    white = bands(0, 255, 255)
    save("masks", white, bands(0, 65535, 65535, dtype="u2"), bands(BLACK, RED, RED))
    save("others", bands(0, 1, 1), indexed((1, 0, 0), WHITE, BLACK))
    for order in (1, -1):
        assert sigt.compare(*["masks/0.png", "masks/1.png"][::order], match="none").accuracy == 100
        for maps in (["masks/0.png", "masks/2.png"], ["others/0.png", "others/1.png"]):
            with pytest.raises(sigt.DataError, match="edit this legend"):
                sigt.compare(*maps[::order], match="none")


def test_one_bit_is_white_among_masks():
    save("mixed", bands(0, 255), bands(0, 1) > 0)
    save("numbers", bands(0, 1), bands(0, 1))
    for folders in (("mixed", "numbers"), ("numbers", "mixed"), ("mixed", "mixed")):
        (method,) = sigt.compare(*folders, match="none").by_class.values()
        assert method.confusion.matrix[:, :2].tolist() == [[64, 0], [0, 64]]


def test_a_name_for_1_names_a_masks_255():
    save("truth", bands(0, 255), bands(0, 0))
    options = {"classes": ["membrane", "cell"], "metric": "dice:label=cell"}
    assert sigt.compare("truth/0.png", "truth/0.png", **options)["dice:label=cell"] == 1
    assert sigt.compare("truth", "truth", **options).overall[0].mean == 1
    with pytest.raises(sigt.DataError, match="masks' own") as refusal:
        sigt.verify("truth/0.png", "truth/0.png", **options)
    options["classes"] = offered(refusal)
    assert sigt.verify("truth/0.png", "truth/0.png", trials=1, **options).mean == 1


def test_options_and_points_may_name_classes(cli):
    save("maps", bands(0, 1, 2, 3), bands(0, 1, 1, 1))
    maps, classes = ("maps/0.png", "maps/1.png"), {"sky": 0, "big car": [1, 2], "ignore": 3}
    assert sigt.compare(*maps, "big car", classes=classes).compared == 32
    assert sigt.compare(*maps, classes=classes, background="sky").background == (0,)
    with pytest.raises(sigt.SigtError, match="part of big car"):
        sigt.compare(*maps, classes=classes, metric="dice:label=2")
    words = "compare", *maps, "--classes", legend("0,open sky\n"), "--ignore"
    assert cli(*words, "open sky", "--json").json["left_out"] == 32
    cli(*words, "open ski").refuses("open sky")
    Path("points.csv").write_text("row,column,class\n0,0,sky\n0,4,big car\n0,12,ignore\n")
    score = sigt.compare("points.csv", maps[1], classes=classes)
    assert (score.points, score.accuracy) == (2, 100)


def test_a_colour_map_may_have_no_names():
    score = sigt.compare(bands(0, 1), bands(BLACK, RED), classes=legend("0 0 0 0\n1 255 0 0\n"))
    assert score.names == {0: "0", 1: "1"}


def test_an_ignored_255_is_no_second_way_to_store_a_class():
    library = [(bands(9, 200), bands(0, 1)), (bands(9, 200), bands(0, 255))]
    assert not sigt.bench(library, "optimal-1d", 1, metric="dice", ignore=255).failed
