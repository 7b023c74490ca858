import re
from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt
from sigt_core.reports.outline import printout
from sigt_core.reports.remarks import failures
from sigt_core.reports.verdict import verdict


def save(**folders):
    for folder, cases in folders.items():
        Path(folder).mkdir()
        for number, case in enumerate(cases):
            np.save(f"{folder}/case{number}.npy", np.uint16(case))


def said(*folders, **keywords):
    return " ".join(verdict(sigt.compare(folders[0], list(folders[1:]), **keywords)))


def test_the_verdict_tells_of_a_renumbering_that_nobody_asked_for():
    truth = np.tile([0, 0, 0, 0, 0, 0, 1, 2], (3, 4, 1))
    save(truth=truth, same=truth, swapped=np.array([0, 2, 1])[truth])
    assert "accuracy is 75.00% for swapped." in said("truth", "same", "swapped", metric="miou")
    assert "--match none" in said("truth", "swapped", metric="miou")
    assert "renumbered" not in said("truth", "swapped", metric="ari")
    assert "renumbered" not in said("truth", "swapped", match="optimal")


@pytest.mark.parametrize("first", [lambda tile: 12 * tile, lambda tile: 0])
def test_tiles_of_few_objects_are_not_scored_as_classes_without_a_word(first):
    tiles = [np.tile(np.arange(16), (4, 1)) for _ in range(4)]
    tiles = [np.where((t > 0) & (t < 8 + 2 * n), t + first(n), 0) for n, t in enumerate(tiles)]
    save(truth=tiles, model=tiles)
    assert "--objects labels" in said("truth", "model")
    assert not said("truth", "model", objects="labels")
    assert not said("truth", "model", metric="ari")


def test_the_verdict_says_why_there_was_no_test():
    truth = np.tile([0, 1], (7, 2, 2))
    save(truth=truth, same=truth, other=[1 - truth[0], *truth[1:]])
    assert "they differ on 1 of 7 images" in said("truth", "same", "other", match="none")


def test_missing_results_take_one_line():
    truth = np.tile([0, 1], (6, 2, 2))
    save(truth=truth, model=truth[:2])
    (line,) = failures(sigt.compare("truth", "model").rows)
    assert line.startswith("model failed 4 trials on case2, case3, case4 and 1 more: model holds")


def lesions():
    truth = np.zeros((4, 20, 20))
    truth[:3, :8, :8] = truth[0, 12:14, 12:14] = truth[1, 15, 15] = 1
    save(truth=truth, worse=truth * (np.arange(20) < 10), better=truth)
    return sigt.compare("truth", ["worse", "better"], objects="components")


def test_a_case_without_objects_takes_one_line():
    (line,) = (line for line in str(lesions()).splitlines() if "case3" in line)
    assert line.startswith("worse, better on case3: neither map has anything to score")


def test_the_tables_of_objects_rank_as_the_scores_do():
    methods = re.findall(r"^(better|worse)  ", str(lesions()), re.MULTILINE)
    assert methods == ["better", "worse"] * 2


def test_intervals_take_the_room_that_there_is():
    results = lesions()
    shown = [printout(results, width).count("95% interval") for width in (80, None, 200)]
    assert shown == [0, 1, 4]


def test_methods_that_store_the_classes_alike_share_a_column_of_the_legend():
    result = np.tile([0, 1], (2, 2, 2))
    save(truth=7 + result, one=result, other=result)
    classes = {name: {"reference": 7 + n, "result": n} for n, name in enumerate(["road", "car"])}
    printed = str(sigt.compare("truth", ["one", "other"], classes=classes))
    assert re.search(r"Legend\nClass +Reference +Result\n", printed)


def test_mistakes_in_python_name_the_remedy():
    with pytest.raises(sigt.SigtError, match=r"headlines\['pq'\]"):
        lesions()["pq"]
    with pytest.raises(sigt.SigtError, match="a list of names, not 19"):
        sigt.Scorer(classes=19)
