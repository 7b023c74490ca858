"""Lists of stored maps, and the pictures of those that scored worst."""

import base64
import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sigt_core as sigt

PAIRS = "reference,result,method\nt.png,t.png,ours\nt.png,r.png,theirs\n"


@pytest.fixture
def maps():
    sigt.write_image("t.png", np.eye(4, dtype="u1"))
    sigt.write_image("r.png", np.tri(4, dtype="u1"))


@pytest.mark.parametrize(
    "row",
    ["Total,,", "Total,2", ",,Total", "Mean,0.93,ours", "reference,result,method", "Made by J."],
)
def test_a_row_that_names_no_map_is_refused(cli, maps, row):
    Path("pairs.csv").write_text(PAIRS + row)
    cli("compare", "--pairs", "pairs.csv").refuses("pairs.csv, line 4", row.strip(",")[:4])


@pytest.mark.parametrize("row", ["t.png,gone.png,theirs", "t.png,,theirs"])
def test_a_missing_result_is_still_a_failed_trial(maps, row):
    Path("pairs.csv").write_text(PAIRS + row)
    assert sigt.compare_pairs("pairs.csv").failed == 1


def worst_cases(run):
    """By title: the pictures as RGB, and the colour of each name in the legend."""
    cases = {}
    for card in Path(run, "report.html").read_text().split('<article class="card">')[1:]:
        card = card.split("</article>")[0]
        if 'alt="Errors, in white"' in card:
            encoded = re.findall(r"image/png;base64,([^\"]+)", card)
            opened = (Image.open(io.BytesIO(base64.b64decode(text))) for text in encoded)
            legend = {n: c for c, n in re.findall(r'background:(#\w+)"></i>([^<]*)', card)}
            pictures = [np.array(picture.convert("RGB")) for picture in opened]
            cases[re.search("<h4>.* on (.*)</h4>", card)[1]] = pictures, legend
    return cases


@pytest.mark.parametrize(("classes", "void"), [(21, 255), (300, 9999)])
def test_worst_cases_leave_ignored_pixels_out_and_repeat_no_colour(cli, classes, void):
    every = np.arange(classes, dtype="u2").repeat(2) * np.ones((40, 1), "u2")
    few = np.uint16([[0, 0, 1, 1, void, void]] * 6)
    for name, truth in (("every", every), ("few", few)):
        result = np.where(truth == void, 1, truth)
        result[:2, 0] = 1
        sigt.write_image(f"truth/{name}.png", truth)
        sigt.write_image(f"ours/{name}.png", result)
    words = ("--ignore", void, "--match", "none", "--metric", "dice", "-o", "run")
    assert cli("compare", "truth", "ours", *words).status == 0
    cases = worst_cases("run")
    (reference, result, errors), legend = cases["few"]
    assert list(legend) == ["0", "1", "left out"]
    assert (reference[:, -1] == 255).all()
    assert (result[:, -1] == 255).all()
    assert not errors[:, -1].any()
    (reference, *_), legend = cases["every"]
    drawn = {"#" + bytes(pixel).hex() for pixel in reference[0]}
    assert len(drawn) == classes
    assert drawn == set(legend.values())


def test_a_spare_cluster_does_not_borrow_a_class_of_another_image(cli):
    maps = {"a": ([0, 0, 1, 1, 1], [7, 7, 8, 8, 9]), "b": ([0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 4])}
    for name, (truth, result) in maps.items():
        sigt.write_image(f"truth/{name}.png", np.uint8([truth] * 5))
        sigt.write_image(f"ours/{name}.png", np.uint8([result] * 5))
    cli("compare", "truth", "ours", "--match", "optimal", "--metric", "dice", "-o", "run")
    (_, result, _), legend = worst_cases("run")["a"]
    assert list(legend) == ["0", "1", "no class"]
    assert "#" + bytes(result[0, -1]).hex() == legend["no class"]


def test_the_first_64_colours_are_far_apart():
    from skimage.color import deltaE_ciede2000, rgb2lab

    from sigt_core.images.colours import label_colours

    lab = rgb2lab(label_colours(64) / 255)
    first, second = np.triu_indices(len(lab), 1)
    assert deltaE_ciede2000(lab[first], lab[second]).min() > 8
