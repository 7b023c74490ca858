"""One legend says what each stored value means, in all the files of a comparison."""

import json
import pickle
from collections import Counter
from pathlib import Path

import nrrd
import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import f1_score

import sigt_core as sigt
from sigt_core.scoring.counts import Counts
from sigt_core.trials import stored_maps

CITY = "name,reference,result\nroad,7,0\nvehicle,26 27 28,13 14\nignore,0 1 2,\n"
BRATS = {"whole": [1, 2, 4], "core": [1, 4], "enhancing": 4}
RED, BLUE, PURPLE, WHITE = (255, 0, 0), (0, 0, 255), (128, 64, 128), (255, 255, 255)


def bands(*values, dtype="u1"):
    """A picture of equal stripes."""
    return np.repeat(np.array([values], dtype), 4, axis=1).repeat(8, axis=0)


def save(folder, *maps):
    Path(folder).mkdir(exist_ok=True)
    for case, labels in enumerate(maps):
        Image.fromarray(labels).save(f"{folder}/{case}.png")


def pooled_dice(results):
    (method,) = results.by_class.values()
    return {row.name or row.label: row.pooled["dice"] for row in method.rows}


@pytest.mark.parametrize("match", ["none", None])
@pytest.mark.parametrize(("true", "given"), [(255, 1), (1, 255)])
def test_an_empty_reference_does_not_split_a_class(match, true, given):
    save("truth", bands(0, 0, true), bands(0, 0, 0))
    save("model", bands(0, 0, given), bands(0, 0, given))
    results = sigt.compare("truth", "model", match=match)
    assert pooled_dice(results) == pytest.approx({0: 8 / 9, true: 2 / 3})
    for named in (true, given):
        results = sigt.compare("truth", "model", match=match, classes={0: "air", named: "lesion"})
        assert list(pooled_dice(results).values()) == pytest.approx([8 / 9, 2 / 3])


def test_a_class_may_be_absent_from_some_cases(cli):
    cases = [(0, 1, 2), (0, 1, 1), (0, 2, 2), (1, 1, 1), (2, 1, 2)]
    save("truth", *(np.uint8([0, 128, 255])[bands(*case)] for case in cases))
    save("numbers", *(bands(*case) for case in cases))
    words = "compare", "truth", "numbers", "truth", "--match", "none"
    printed = cli(*words, "--json").json
    assert [row["mean"] for row in printed["results"]] == [100] * 10
    assert printed["legend"][1] == {
        "label": 128,
        "name": None,
        "colour": None,
        "reference": [128],
        "results": {"numbers": [1], "truth": [128]},
    }
    assert "Legend" in cli(*words, "-o", "run").out
    assert "Legend" in cli("report", "run").out
    assert "Legend" not in cli("compare", "numbers", "numbers", "--match", "none").out


def test_white_may_have_sixteen_bits():
    assert sigt.compare(bands(0, 65535, dtype="u2"), bands(0, 1), match="none").accuracy == 100


def test_to_ignore_blue_is_not_to_ignore_a_white_tile():
    for folder in ("truth", "model"):
        save(folder, bands(PURPLE, BLUE), bands(WHITE, WHITE))
    results = sigt.compare("truth", "model", match="none", ignore="#0000ff")
    assert (results.failed, pooled_dice(results)) == (0, {"#804080": 1, "#ffffff": 1})


def test_plain_maps_are_decoded_once(monkeypatch, rng):
    for folder in ("truth", "model"):
        save(folder, *(rng.integers(0, 1 + n % 4, (9, 9), "u1") for n in range(12)))
    reads, read = Counter(), stored_maps.read_raster
    monkeypatch.setattr(stored_maps, "read_raster", lambda p, *a: reads.update([p]) or read(p, *a))
    sigt.compare("truth", "model", match="none")
    assert (len(reads), max(reads.values())) == (24, 1)


@pytest.mark.parametrize("match", ["none", "optimal"])
def test_a_colour_is_one_class_throughout(cli, match):
    for folder in ("truth", "model"):
        save(folder, bands(PURPLE, BLUE, WHITE), bands(WHITE, WHITE, WHITE))
    results = sigt.compare("truth", "model", match=match)
    assert pooled_dice(results) == {"#0000ff": 1, "#804080": 1, "#ffffff": 1}
    assert [row.cases for row in results.by_class["model"].rows] == [1, 1, 2]
    for maps in (("truth", "model"), ("truth/0.png", "model/0.png")):
        out = cli("compare", *maps, "--match", match, "--metric", "dice:label=#804080").out
        assert "#804080" in out
        assert "8405120" not in out


def test_an_experiment_pools_by_colour_too():
    save("truth", bands(BLUE, WHITE), bands(WHITE, WHITE))
    save("images", bands(10, 200), bands(200, 200))
    rows = [f"images/{case}.png,truth/{case}.png" for case in range(2)]
    Path("list.csv").write_text("\n".join(["image,reference", *rows]))
    results = sigt.bench("list.csv", "optimal-1d", metric="dice", trials=1)
    cases = {row.name: row.cases for row in results.by_class["optimal-1d"].rows}
    assert cases == {"#0000ff": 1, "#ffffff": 2}


def test_palettes_that_order_their_colours_differently_pool_by_colour():
    for folder in ("truth", "model"):
        Path(folder).mkdir()
        for case, colours in enumerate([(RED, BLUE), (BLUE, RED)]):
            picture = Image.fromarray(bands(0, 1, 1))
            picture.putpalette(np.uint8(colours).tobytes())
            picture.save(f"{folder}/{case}.png")
    matrix = sigt.compare("truth", "model", match="none").by_class["model"].confusion.matrix
    assert matrix.tolist() == [[96, 0, 0], [0, 96, 0]]


def test_segments_pool_by_name():
    def write(name, stripes, numbers):
        header = {}
        for place, (segment, number) in enumerate(numbers.items()):
            header |= {f"Segment{place}_Name": segment, f"Segment{place}_LabelValue": number}
            header[f"Segment{place}_Layer"] = 0
        Path(name).parent.mkdir(exist_ok=True)
        labels = bands(*(numbers.get(stripe, 0) for stripe in stripes))
        nrrd.write(f"{name}.seg.nrrd", np.dstack([labels] * 3), header)

    write("truth/a", "-ls", {"l": 1, "s": 2})
    write("truth/b", "-ls", {"s": 1, "l": 2})
    write("truth/c", "--s", {"s": 1})
    write("model/a", "-l-", {"l": 1})
    write("model/b", "-lk", {"k": 1, "l": 2})
    write("model/c", "--s", {"s": 5})
    results = sigt.compare("truth", "model", match="none", metric="dice:label=L")
    assert pooled_dice(results) == pytest.approx({0: 8 / 9, "l": 1, "s": 0.5, "k": 0})
    assert results.overall[0].mean == 1
    for case in "abc":
        sigt.write_image(f"plain/{case}.npy", np.zeros((8, 12, 3), "u1") + np.uint8([0, 1, 2]))
    with pytest.raises(sigt.DataError, match="different numbers"):
        sigt.compare("truth", "plain", match="none")


@pytest.mark.parametrize(
    ("references", "results"),
    [
        ([(0, 255, 255)], [(0, 1, 2)]),
        ([(0, 100, 200)], [(0, 1, 2)]),
        ([(0, 1, 2)], [(0, 50, 100)]),
        ([(RED, BLUE, PURPLE)], [(0, 1, 2)]),
        ([(0, 1, 2)], [(RED, WHITE, PURPLE)]),
        ([(0, 1, 1), (0, 255, 255)], [(0, 1, 1), (0, 1, 1)]),
    ],
)
def test_what_is_ambiguous_is_refused_with_a_legend_that_works(cli, references, results):
    save("truth", *(bands(*case) for case in references))
    save("model", *(bands(*case) for case in results))
    for maps in [("truth", "model"), ("truth/0.png", "model/0.png")][: 3 - len(references)]:
        refused = cli("compare", *maps, "--match", "none")
        refused.refuses("--classes", "name,reference")
        Path("legend.csv").write_text("\n".join(refused.err.splitlines()[:-1]))
        assert cli("compare", *maps, "--match", "none", "--classes", "legend.csv").status == 0


def test_every_command_prints_the_legend_to_edit(cli):
    Path("city.csv").write_text(CITY)
    save("truth", bands(7, 8, 26))
    refused = cli("verify", "truth/0.png", "truth/0.png", "--classes", "city.csv")
    refused.refuses("does not list 8")
    assert refused.err.splitlines()[:2] == ["name,reference", "road,7"]


def test_thin_classes_are_never_merged_unasked():
    layers = np.uint8([[0] * 20 + [60, 120, 180] + [250] * 20] * 30)
    result = np.where(layers > 100, 250, 0)
    with pytest.raises(sigt.DataError, match="thin classes"):
        sigt.compare(layers, result)
    names = {level: f"layer {level}" for level in (0, 60, 120, 180, 250)}
    assert sigt.compare(layers, result, classes=names).accuracy == pytest.approx(4000 / 43)


def test_a_legend_remaps_merges_and_ignores(cli):
    Path("city.csv").write_text(CITY)
    save("truth", bands(0, 2, 7, 7, 26, 27, 28, 28))
    save("model", bands(5, 0, 0, 7, 14, 13, 13, 0))
    maps, legend = ("truth/0.png", "model/0.png"), {"classes": "city.csv"}
    score = sigt.compare(*maps, **legend, diff="wrong.png")
    assert (score.accuracy, score.left_out) == (pytest.approx(400 / 6), 64)
    assert score["dice:label=vehicle"] == score["dice:label=26"] == pytest.approx(6 / 7)
    assert score["hd:label=Vehicle"] == 4
    assert score.difference[0, ::4].tolist() == [0, 0, 0, 255, 0, 0, 0, 255]
    assert sigt.compare(*maps, **legend, match="optimal").accuracy == score.accuracy
    assert sigt.compare(*maps, **legend, ignore=26).left_out == 96
    assert pooled_dice(sigt.compare("truth", "model", **legend)) == {"road": 0.5, "vehicle": 6 / 7}
    for words in (maps, ("truth", "model")):
        words = "compare", *words, "--classes", "city.csv"
        assert "26 27 28" in cli(*words).out
        assert cli(*words, "--limit", "dice:label=vehicle=0.8").status == 0
        assert cli(*words, "--limit", "dice:label=road=0.8").status == 3
        cli(*words, "--metric", "dice:label=vehicel").refuses("vehicle")
    save("truth", bands(0, 2, 7, 8, 26, 27, 28, 28))
    for words in (maps, ("truth", "model")):
        cli("compare", *words, "--classes", "city.csv").refuses("does not list 8")
    Path("city.csv").write_text(CITY + "ignore,*,\n")
    assert sigt.compare(*maps, **legend).left_out == 96


def test_points_and_experiments_take_the_legend_too():
    Path("city.csv").write_text(CITY)
    rows = [f"0,{4 * n},{label}" for n, label in enumerate([1, "road", 27, "vehicle", 28])]
    Path("points.csv").write_text("\n".join(["row,column,class", *rows]))
    points = sigt.compare("points.csv", bands(0, 0, 13, 14, 0), classes="city.csv")
    assert (points.accuracy, [(c.name, c.points) for c in points.classes]) == (
        75,
        [("road", 1), ("vehicle", 3)],
    )
    image, reference = bands(90, 10, 200, 200, 200), bands(1, 7, 26, 27, 28)
    results = sigt.verify(image, reference, classes="city.csv", metric="dice:label=vehicle")
    assert (results.rows[0].facts.k, results.rows[0].facts.left_out) == (2, 32)
    assert pooled_dice(results) == {"road": 1, "vehicle": 1}
    assert results.to_dict()["legend"][1]["reference"] == [26, 27, 28]
    numbered = sigt.verify(
        image, reference, lambda *_: bands(0, 0, 13, 14, 0), classes="city.csv", match="none"
    )
    assert numbered.mean == 75


def test_regions_have_the_scores_of_their_masks(cli, rng):
    truth, model = np.uint8([0, 1, 2, 4])[rng.integers(4, size=(2, 3, 12, 12))]
    save("truth", *truth)
    save("model", *model)
    Path("dataset.json").write_text(json.dumps({"labels": BRATS}))
    score = sigt.compare(truth[0], model[0], classes=BRATS)
    results = sigt.compare("truth", "model", classes="dataset.json")
    for name, values in BRATS.items():
        masks = np.isin([truth, model], values)
        alone = sigt.compare(*masks[:, 0], match="none")
        for metric in ("dice", "assd", "boundary-f"):
            assert score[f"{metric}:label={name}"] == alone[f"{metric}:label=1"]
        assert pooled_dice(results)[name] == pytest.approx(f1_score(*masks.reshape(2, -1)))
    assert score["dice"] == pytest.approx(score.dice.mean()) == results.rows[0].mean
    assert np.isnan(score.accuracy)
    for maps in (("truth", "model", "-o", "run"), ("truth/0.png", "model/0.png")):
        words = "compare", *maps, "--classes", "dataset.json"
        assert "enhancing" in cli(*words).out
        assert cli(*words, "--json").json["legend"][0]["reference"] == [1, 4]
        assert cli(*words, "--limit", "dice:label=core=0.99").status == 3
        cli(*words, "--metric", "ari").refuses("by class")
        cli(*words, "--fail-under", 90).refuses("accuracy")
    clustered = sigt.verify(50 * truth[0], truth[0], "optimal-1d", classes=BRATS, output="more")
    assert (clustered.metric, clustered.mean) == ("dice", 1)


@pytest.mark.parametrize(
    "text",
    [
        '# IDX -R- -G- -B- -A-- VIS MSH LABEL\n 0 0 0 0 0 0 0 "air"\n'
        ' 1 255 0 0 1 1 1 "left lung"\n 2 128 64 128 0.5 1 0 "C1"\n',
        "#No. Label Name: R G B A\n\n0 air 0 0 0 0\n1 left-lung 255 0 0 0\n2 C1 128 64 128 0\n",
        "# label:color_rgb:parts:actions\nair:0,0,0::\nleft lung:255,0,0::\nC1:128,64,128:a,b:\n",
        "# QGIS Generated Color Map Export File\nINTERPOLATION:EXACT\n0,0,0,0,255,air\n"
        "1,255,0,0,255,left lung\n2,128,64,128,255,C1\n",
        "0 0 0 0 255 air\n1 255 0 0 255 left lung\n2 128 64 128 255 C1",
    ],
)
def test_the_tables_of_labelling_tools_give_names_and_colours(text):
    Path("labels.txt").write_text(text)
    numbers, painted = bands(0, 1, 2), bands((0, 0, 0), RED, PURPLE)
    for maps in ((numbers, painted), (painted, numbers), (painted, painted), (numbers, numbers)):
        score = sigt.compare(*maps, match="none", classes="labels.txt")
        assert (score.accuracy, score.classes.tolist()) == (100, [0, 1, 2])
        assert [name.replace("-", " ") for name in score.names.values()] == [
            "air",
            "left lung",
            "C1",
        ]
    assert score.scalars()["legend"][2]["colour"] == "#804080"


def test_a_white_tile_is_the_tables_white():
    Path("labelmap.txt").write_text("water:0,0,255::\nroad:255,255,255::\n")
    save("truth", bands(BLUE, WHITE), bands(WHITE, WHITE))
    save("model", bands(0, 1), bands(1, 1))
    results = sigt.compare("truth", "model", match="none", classes="labelmap.txt")
    assert pooled_dice(results) == {"water": 1, "road": 1}
    Path("labelmap.txt").write_text("road:255,255,255::\nwater:0,0,255::\n")
    for reference, accuracy in (("truth/0.png", 50), ("truth/1.png", 100)):
        score = sigt.compare(reference, "truth/1.png", match="none", classes="labelmap.txt")
        assert score.accuracy == accuracy


def test_a_merge_asks_how_results_of_other_values_are_stored():
    with pytest.raises(sigt.DataError, match="none of the legend's values"):
        sigt.compare(bands(0, 128, 255), bands(0, 1, 2), classes={"tumour": [128, 255]})
    merged = sigt.compare(
        bands(0, 128, 255), bands(2, 1, 1), None, "optimal", classes={"t": [128, 255]}
    )
    assert merged.accuracy == 100


def test_the_label_that_nnunet_ignores_is_left_out():
    legend = {"background": 0, "organ": 1, "ignore": 2}
    score = sigt.compare(bands(0, 1, 2), bands(0, 1, 1), classes=legend)
    assert (score.accuracy, score.left_out) == (100, 32)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,reference,reslut\na,1,1\n", "result"),
        ("name,reference\na,1\nb,\n", "line 3"),
        ("name,reference\na,1\nignore,1\n", "line 3"),
        ("reference,result\n7,0\n", "`name`"),
        ("name;reference\na;1,0\n", "spaces"),
        ("name,reference\na,1,2\n", "more cells"),
    ],
)
def test_a_faulty_legend_is_refused(cli, text, words):
    save("truth", bands(0, 1))
    Path("c.csv").write_text(text)
    cli("compare", "truth", "truth", "--classes", "c.csv").refuses("c.csv", words)


def test_numbered_regions_are_no_classes(cli, rng):
    for folder, most in (("truth", (3, 9, 14)), ("model", (4, 4, 4))):
        save(folder, *(rng.integers(1, count + 1, (20, 20), "u1") for count in most))
    out = cli("compare", "truth", "model").out
    assert "by class" not in out
    assert "misses" not in out
    assert "Dice by class" in cli("compare", "truth", "model", "--metric", "dice").out


def test_counts_add_up_and_pickle(rng):
    reference, result = rng.integers(-3, 9, (2, 500))
    for weights in (np.ones(500), rng.random(500)):
        whole = Counts.of_cells(reference, result, weights)
        first, second = (
            pickle.loads(pickle.dumps(Counts.of_cells(reference[at], result[at], weights[at])))
            for at in (slice(7), slice(7, None))
        )
        np.testing.assert_allclose((first + second).cells, whole.cells)
        assert (first + second).best_matching() == whole.best_matching()
        assert whole.matrix[3, 3] == pytest.approx(weights[(reference == 0) & (result == 0)].sum())
