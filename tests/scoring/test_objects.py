"""`objects=`: how maps are read, and what is said and shown of their objects."""

import json
import pickle

import numpy as np
import pytest
from PIL import Image

import sigt_core as sigt

# One object is found and one missed, one is invented, one is split, and two are merged.
REFERENCE = np.array([[1, 1, 0, 2, 0, 0, 0, 3, 3, 3, 3, 3, 3, 0, 4, 4, 5, 5, 0]] * 2, np.uint8)
RESULT = np.array([[9, 9, 0, 0, 0, 8, 0, 7, 7, 6, 6, 5, 5, 0, 1, 1, 1, 1, 1]] * 2, np.uint8)
COUNTS = {"true": 5, "found": 1, "missed": 4, "invented": 5, "split": 1, "merged": 2}


def totals(counts):
    return {name: counts[name] for name in COUNTS}


def squares(side):
    """So many squared objects of 3 x 3 pixels."""
    cell = np.pad(np.ones((3, 3), np.uint16), (1, 0))
    return np.kron(np.arange(1, side**2 + 1, dtype=np.uint16).reshape(side, side), cell)


def test_outcomes_are_counted_and_pictured(tmp_path):
    score = sigt.compare(REFERENCE, RESULT, objects="labels", diff=tmp_path / "diff.png")
    assert totals(score.object_counts) == COUNTS
    by_size = [(n["min_size"], n["true"], n["invented"]) for n in score.object_counts["by_size"]]
    assert by_size == [(2, 1, 1), (4, 3, 3), (8, 1, 1)]
    assert list(score.metrics) == ["object-f1", "object-ap", "pq", "lesion-dice"]
    picture = Image.open(tmp_path / "diff.png")
    assert np.array(picture)[0].tolist() == [1, 1, 0, 3, 0, 2, 0, *[5] * 6, 0, *[4] * 5]
    assert len(picture.convert("RGB").getcolors()) == 6
    assert pickle.loads(pickle.dumps(score))["pq"] == score.metrics["pq"]


def test_the_counts_follow_the_first_score():
    score = sigt.compare(REFERENCE, RESULT, objects="labels", metric=["dice", "pq:iou=0.3"])
    assert score.object_counts["found"] == 3
    assert score["dice"] == sigt.compare(REFERENCE > 0, RESULT > 0)["dice:label=1"]


def test_ignored_and_background_labels_are_stored_ones():
    ignored = sigt.compare(REFERENCE, RESULT, [1, 3], objects="labels").object_counts
    assert (ignored["true"], ignored["found"], ignored["invented"]) == (3, 0, 2)
    shifted = sigt.compare(REFERENCE - 1, RESULT - 1, objects="labels", background=255)
    assert totals(shifted.object_counts) == COUNTS
    assert sigt.compare(REFERENCE, RESULT, objects="labels", unassigned=1)["count-error"] == 0


def test_a_declared_no_data_is_the_background():
    score = sigt.compare(np.ma.masked_equal(REFERENCE, 0), RESULT, objects="labels")
    assert totals(score.object_counts) == COUNTS


def test_a_legend_gives_labelled_objects_their_classes():
    classes = {"ground": [0], "cell": [1, 2], "debris": [3, 4]}
    score = sigt.compare([[1, 2, 0, 3, 4]], [[2, 1, 0, 4, 1]], objects="labels", classes=classes)
    assert score["object-f1:label=debris"] == pytest.approx(2 / 3)


def test_regions_have_objects_of_their_own():
    classes = {"whole": [1, 2], "core": [2]}
    score = sigt.compare(
        [[2, 1, 2, 0, 1]], [[2, 1, 1, 0, 0]], objects="components", classes=classes
    )
    assert [(n["true"], n["found"]) for n in score.object_counts["by_class"]] == [(2, 1), (2, 1)]
    assert score["lesion-dice:label=core"] == 0.5


def test_each_reference_has_its_own_objects():
    score = sigt.compare([REFERENCE, RESULT], RESULT, objects="labels")
    assert score["object-f1"] == pytest.approx((2 / 11 + 1) / 2)


def test_a_mask_among_labels_is_pointed_out():
    mask = squares(3) > 0
    assert "--match optimal" in sigt.compare(squares(3), mask, objects="labels").notes[0]
    assert "--objects components" in sigt.compare(mask, mask, objects="labels").notes[0]
    assert "clusters" in sigt.compare(mask, mask + 1, objects="components").notes[0]
    assert sigt.compare(squares(3), 2 - mask, match="optimal", objects="labels")["pq"] == 1


def test_many_unnamed_classes_get_a_warning():
    labels, scorer = squares(6), sigt.Scorer(match="none")
    scorer.update([labels], [labels])
    for call in (
        lambda: sigt.compare(labels, labels),
        lambda: sigt.compare(labels, labels, ignore=0),
        lambda: sigt.compare(squares(17) + 1, squares(17)),
        lambda: sigt.compare(labels > 0, labels, match="none"),
        lambda: sigt.verify(labels, labels, trials=1, k=2),
        scorer.compute,
    ):
        with pytest.warns(sigt.SigtWarning, match="objects=.labels"):
            call()
    assert not sigt.compare(labels, labels, classes={n: f"c{n}" for n in range(37)}).notes


@pytest.mark.filterwarnings("error")
def test_numbered_regions_get_no_warning():
    regions = np.arange(1, 101, dtype=np.uint8).reshape(10, 10).repeat(4, 0).repeat(4, 1)
    assert not sigt.compare([regions, regions.T], regions).notes
    assert not sigt.verify(regions, regions, trials=1, k=2).rows[0].notes


def test_a_score_of_objects_never_guesses():
    for call in (
        lambda: sigt.compare(REFERENCE, RESULT)["pq"],
        lambda: sigt.compare(REFERENCE, RESULT, limit={"object-f1": 0.5}),
        lambda: sigt.verify(RESULT, REFERENCE, metric="count-error"),
    ):
        with pytest.raises(sigt.OptionError, match="what an object is"):
            call()


def test_a_trial_gives_clusters_or_objects(tmp_path):
    labels = squares(4)
    image = np.where(labels > 0, 20, 200).astype(np.uint8)
    methods = {"kmeans": "kmeans", "pairs": lambda image, k, seed: (labels + 1) // 2}
    results = sigt.verify(image, labels, methods, 2, objects="labels", output=tmp_path)
    assert [row.mean for row in results.overall] == pytest.approx([1, 2 / 3])
    assert sigt.load_run(tmp_path).object_counts["pairs"]["merged"] == 16
    assert (tmp_path / "report.html").read_text().count('alt="True objects"') == 2
    # The same foreground with other objects is another reference.
    again = sigt.verify(image, labels > 0, "kmeans", 2, objects="labels", output=tmp_path)
    assert again.mean == 0


def test_folders_in_the_shell(tmp_path, cli):
    for folder, labels in (("truth", REFERENCE), ("model", RESULT)):
        (tmp_path / folder).mkdir()
        for case in "ab":
            np.save(tmp_path / folder / f"{case}.npy", np.stack([labels, 0 * labels]))
    command = "compare", tmp_path / "truth", tmp_path / "model", "--objects", "labels"
    printed = json.loads(cli(*command, "--json", "-o", tmp_path / "run").out)
    assert totals(printed["objects"]["model"]) == {name: 2 * n for name, n in COUNTS.items()}
    assert (tmp_path / "run/report.html").read_text().count('alt="True objects"') == 2
    assert "Accuracy" not in (text := cli(*command).out)
    assert "Invented" in text


def test_a_failed_trial_misses_its_objects(tmp_path):
    for name, labels in (("truth/a", REFERENCE), ("truth/b", REFERENCE), ("model/a", RESULT)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, labels)
    results = sigt.compare(tmp_path / "truth", tmp_path / "model", objects="labels")
    assert totals(results.object_counts["model"]) == COUNTS | {"true": 10, "missed": 9}
    methods = {"kmeans": "kmeans", "broken": lambda image, k, seed: 1 / 0}
    counts = sigt.verify(RESULT, REFERENCE, methods, 2, objects="labels").object_counts["broken"]
    assert totals(counts) == dict.fromkeys(COUNTS, 0) | {"true": 5, "missed": 5}


def test_a_case_without_such_objects_is_left_out_and_no_evidence(tmp_path):
    for folder in ("truth", "model"):
        (tmp_path / folder).mkdir()
        for case, labels in (("small", REFERENCE == 2), ("large", REFERENCE == 3)):
            np.save(tmp_path / folder / f"{case}.npy", labels)
    folders = tmp_path / "truth", tmp_path / "model"
    results = sigt.compare(*folders, objects="components", limit={"pq:min_size=9": 0.9})
    assert results.on("pq:min_size=9").overall[0].mean == 1
    assert results.gate.passed
    with pytest.raises(sigt.OptionError, match="no value"):
        sigt.compare(*folders, objects="components", limit={"pq:min_size=99": 0.9})


@pytest.mark.parametrize("objects", ["labels", "components"])
def test_a_scorer_gives_what_compare_does(objects):
    scorer = sigt.Scorer(["pq", "object-f1:over=set", "count-error"], objects=objects)
    maps = (REFERENCE, RESULT) if objects == "labels" else (REFERENCE > 0, RESULT > 0)
    scorer.update(*(np.stack([labels, labels[:, ::-1]]) for labels in maps))
    score = sigt.compare(*maps, objects=objects)
    assert scorer.compute() == pytest.approx({name: score[name] for name in scorer.compute()})
