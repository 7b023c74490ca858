import csv
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score, jaccard_score

import sigt_core as sigt
from sigt_core.reports.outline import printout
from sigt_core.reports.table import Table, tables_text

NAMES = [f"class number {label}" for label in range(20)]
MODELS = [f"model-{number}" for number in range(8)]


@pytest.fixture
def maps(rng):
    """Each model is worse than the one before it."""
    made = {"truth": rng.integers(0, 20, (12, 30, 30))}
    for number, model in enumerate(MODELS):
        is_wrong = rng.random(made["truth"].shape) < 0.1 * (1 + number)
        made[model] = np.where(is_wrong, rng.integers(0, 20, is_wrong.shape), made["truth"])
    for folder, cases in made.items():
        Path(folder).mkdir()
        for number, case in enumerate(cases):
            np.save(f"{folder}/case{number:02}.npy", case)
    return made


def compared(models, **keywords):
    return sigt.compare("truth", models, **{"classes": NAMES, "match": "none"} | keywords)


def titles(text):
    return [paragraph.splitlines()[0] for paragraph in text.split("\n\n")]


def test_only_what_was_asked_for_is_printed(maps):
    printed = str(compared(MODELS[2::-1], metric="dice"))
    assert titles(printed)[:-1] == ["Dice on 12 images", "Mean Dice by class"]
    assert not re.search("ccuracy|IoU|case0", printed)
    assert re.findall(r"^model-\d(?=  )", printed, re.MULTILINE) == MODELS[:3]
    pairs = zip(maps["truth"] == 7, maps["model-1"] == 7, strict=True)
    dice = np.mean([f1_score(truth.ravel(), result.ravel()) for truth, result in pairs])
    assert re.search(rf"class number 7 \(7\) +\*[\d.]+ +{dice:.4f} +[\d.]+\n", printed)


@pytest.mark.parametrize("models", [1, 3, 8])
@pytest.mark.parametrize("scores", [1, 2, 3, 4])
def test_a_terminal_of_80_columns_has_one_table_of_scores(maps, models, scores):
    results = compared(MODELS[:models], metric=["dice", "accuracy", "iou", "ari"][:scores])
    printed = re.sub(r"\x1b\[\dm", "", printout(results, 80))
    assert max(map(len, printed.splitlines())) <= 80
    first, second, *_ = printed.split("\n\n")
    for view in results.by_metric.values():
        assert all(f"{method.mean:.{view.score.digits}f}" in first for method in view.overall)
    assert titles(second)[0].endswith("by class")


def test_the_exports_start_as_the_printout_does(maps):
    results = compared(MODELS[:2], metric=["recall", "ari"], output="run")
    for name in ("report.html", "tables.md", "tables.tex"):
        text = Path("run", name).read_text("utf-8")
        order = (
            "Scores on 12 images",
            "recall by class",
            "Differences in",
            "confusion matrix",
            "Recall by image",
        )
        assert sorted(order, key=text.index) == list(order)
    first, _ = csv.DictReader(Path("run/by-method.csv").read_text().splitlines())
    assert list(first)[:3] == ["method", "recall", "ari"]
    assert float(first["ari low"]) == results.on("ari").overall[0].ci[0]
    rows = list(csv.DictReader(Path("run/by-class.csv").read_text().splitlines()))
    dice = f1_score(maps["truth"].ravel(), maps["model-1"].ravel(), average=None)
    assert [float(row["pooled dice"]) for row in rows[1::2]] == pytest.approx(dice)


@pytest.fixture
def sizes():
    """`small` is right on the seven small images, and `large` on the one that outweighs them."""
    truth = [np.eye(40 if number == 0 else 4, dtype=np.uint8) for number in range(8)]
    made = {"truth": truth, "small": [np.roll(truth[0], 1), *truth[1:]]}
    made["large"] = [truth[0], *(np.triu(np.ones_like(case)) for case in truth[1:])]
    for folder, cases in made.items():
        Path(folder).mkdir()
        for number, case in enumerate(cases):
            np.save(f"{folder}/{number}.npy", case)
    return {name: np.concatenate([case.ravel() for case in made[name]]) for name in made}


def test_a_headline_has_the_other_way_beside_it_and_says_if_that_ranks_differently(sizes):
    by_class = jaccard_score(sizes["truth"], sizes["large"], average=None)
    means, pooled = (
        sigt.compare("truth", ["small", "large"], match="none", metric=metric)
        for metric in ("iou", "miou")
    )
    mean, miou = f"{means.overall[1].mean:.4f}", f"{by_class.mean():.4f}"
    assert re.search(rf"Mean ± SD .* Pooled.*\nlarge +{mean} [^\n]* {miou} ", str(means), re.DOTALL)
    assert "Pooled, IoU ranks the methods differently: large, small." in str(means)
    for words in (
        f"large ranks first, with a pooled mIoU of {miou} (mean over images: {mean}).",
        "As a mean over images, mIoU ranks the methods differently: small, large.",
        "Intervals: the jackknife's. Tests: paired permutation.",
        f"\n1      *{by_class[1]:.4f}",
    ):
        assert words in str(pooled)
    assert "differently" not in str(sigt.compare("truth", ["truth", "large"], metric="miou"))


@pytest.mark.parametrize(
    ("match", "words"),
    [("none", "as numbered"), ("joint", "once, for all"), ("optimal", "in each image for means")],
)
def test_the_matching_is_named(sizes, match, words):
    assert words in str(sigt.compare("truth", "large", match=match, metric="miou"))


def test_a_gate_calls_no_pooled_score_a_mean(sizes):
    rules = {"match": "none", "metric": "miou"}
    before = sigt.compare("truth", {"model": "large"}, **rules)
    printed = str(sigt.compare("truth", {"model": "small"}, against=before, **rules))
    assert "model: mIoU became worse" in printed
    assert "model: pooled IoU of class 1 became worse" in printed


def test_one_map_shows_what_was_asked_for(cli, maps):
    printed = cli("compare", "truth/case00.npy", "model-0/case00.npy", "--metric", "recall").out
    assert titles(printed.strip()) == ["Scores", "By class"]
    assert not re.search("ccuracy|Dice|Precision", printed)


def test_a_wide_table_is_split_between_groups_and_loses_no_cell():
    cells = [f"{number:08}" for number in range(6)]
    headers, groups = ["Class", *"abcabc"], ["", *"XXXYYY"]
    table = Table("T", headers, [["road", *cells]], bold={(0, 5)}, fixed=1, groups=groups)
    assert [(part.rows, part.bold) for part in table.in_parts(60)] == [
        ([["road", *cells[:3]]], set()),
        ([["road", *cells[3:]]], {(0, 2)}),
    ]
    assert re.findall(r"\d{8}", tables_text([table], 20)) == cells
