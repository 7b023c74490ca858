from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt

TEXT = """size = [20, 30]
[[cluster]]
percent = 40
distribution = "uniform"
width = 50
[[cluster]]
percent = 60
distribution = "binomial"
width = 80
separation = 5
"""


def generate(text):
    Path("spec.toml").write_bytes(text.encode())
    return sigt.generate("spec.toml").image


@pytest.mark.parametrize(
    "variant",
    [
        TEXT.replace("uniform", "Uniform"),
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.upper(),
        TEXT.replace("= 50", "= 50.0"),
    ],
)
def test_spellings_give_the_same_image(variant):
    assert np.array_equal(generate(variant), generate(TEXT))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("width = 50", "widht = 50", "cluster 1: unknown key 'widht'; did you mean 'width'"),
        ("percent = 40", "precent = 40", "'precent'; did you mean 'percent'"),
        ("distribution", "distrbution", "'distrbution'"),
        ("size", "sise", "'sise'"),
        ("uniform", "unifrom", "did you mean 'uniform'"),
        ("= 60", "= 70", "sum to 110"),
        ("= 50", "= 250", "cluster 2: it spans levels 245 to 270"),
        ("separation = 5", "separation = -60", "levels -10"),
        ("separation = 5", "separation = 5\nstart = 9", "not both"),
        ("separation = 5", "p = 2", "p must be a number > 0 and < 1"),
        ("[20, 30]", "[1, 1]", "no pixel"),
        ("[20, 30]", "[100000, 100000]", "limit"),
        ("[20, 30]", "[20, 30]\nbits = 17", "bits must be"),
        ("[20, 30]", '[20, 30]\nlayout = "blob"', "did you mean 'blobs'"),
        ("= 40", "= nan", "percent must be"),
        ("= 40", "= ", "not valid TOML"),
    ],
)
def test_mistakes_are_named_with_the_file(old, new, words):
    with pytest.raises(sigt.SpecError, match=f"^spec.toml: .*{words}"):
        generate(TEXT.replace(old, new))


@pytest.mark.parametrize(
    "cluster",
    [{"covariance": [[1, 2], [2, 1]]}, {"covariance": [[1, 0], [1, 1]]}, {"sd": [1, 2, 3]}, {}],
)
def test_impossible_covariances(cluster):
    with pytest.raises(sigt.SpecError, match="covariance"):
        sigt.generate({"cluster": [{"percent": 100, "mean": [5, 5], **cluster}]})
