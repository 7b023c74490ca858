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
