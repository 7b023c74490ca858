from pathlib import Path

import pytest

import sigt_core as sigt

FAMILY = """
size = [40, 50]
layout = "blobs"
texture.share = { between = [0.0, 0.5] }
degrade.gaussian = { between = [0.0, 2.0] }

[[cluster]]
count = { between = [2, 3] }
mean = { between = [20, 235] }
sd = { between = [1.0, 3.0] }
"""
MINE = """
import sigt_core as sigt

def blind_to_bright(image, k, seed):
    return sigt.segment(image, k, "optimal-1d").labels * (image.min() < 170)

def crashing(image, k, seed):
    assert image.min() < 170
    return sigt.segment(image, k, "optimal-1d").labels
"""


@pytest.fixture(autouse=True)
def files(scratch):
    Path("some.toml").write_text(FAMILY)
    Path("mine.py").write_text(MINE)


def test_a_planted_fault_is_found_simplified_and_confirmed(cli):
    words = ("worst-case", "some.toml", "-c", "mine.py:blind_to_bright", "--budget", 400)
    found = cli(*words, "--rival", "optimal-1d", "-o", "worst.toml", "--json").json
    assert found["found"]
    assert found["trials"] <= 400
    assert not found["spec"].keys() & {"texture", "degrade"}
    assert sigt.generate("worst.toml").image.min() >= 170
    both = sigt.bench("worst.toml", ["optimal-1d", "mine.py:blind_to_bright"], 1, seed=99).rows
    assert both[0].mean - both[1].mean == pytest.approx(found["gap"], abs=3)
    assert found["gap"] > 40
    assert sigt.read_image("worst.png").bands == 3


def test_the_budget_holds_and_the_confirming_seeds_are_fresh():
    seen = []

    def lazy(image, k, seed):
        seen.append(image.tobytes())
        return image > 128

    worst = sigt.worst_case("some.toml", lazy, budget=150)
    fresh = len(worst.confirmation.trials)
    assert len(seen) == worst.trials <= 150
    assert len(set(seen[-fresh:]) - set(seen[:-fresh])) == fresh >= 10


@pytest.mark.parametrize("clusterer", ["kmeans:init=random", "optimal-1d"])
def test_workers_that_make_the_images_find_the_same(clusterer):
    """`optimal-1d` declines the members of several bands."""
    found = []
    for threads in (1, 2):
        sigt.set_threads(threads)
        worst = sigt.worst_case("mixed", clusterer, budget=100)
        found.append((worst.spec.data, worst.gap, worst.trials))
    assert found[0] == found[1]


def test_a_search_that_finds_nothing_says_so(cli):
    done = cli(
        "worst-case", "some.toml", "-c", "A=optimal-1d", "--rival", "optimal-1d", "-o", "worst.toml"
    )
    assert (done.status, "no image was found" in done.out) == (0, True)
    assert not Path("worst.toml").exists()


def test_failures_are_a_finding_and_are_named(cli):
    done = cli("worst-case", "some.toml", "-c", "mine.py:crashing", "--budget", 200)
    assert (done.status, "trials failed" in done.out, "AssertionError" in done.err) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("regions", "not a family"),
        ("some.toml -c kmeans -c fcm", "one clusterer"),
        ("some.toml --budget 5", "budget"),
        ("some.toml -c kmeans:init=[1]", "init must be"),
        ("some.toml -o worst.png", ".toml"),
        ("some.toml -o some.toml", "also an input"),
        ("some.toml -o theirs.toml", "--force"),
    ],
)
def test_bad_input(cli, words, said):
    Path("theirs.toml").write_text("size = [1, 1]")
    cli("worst-case", *words.split()).refuses(said)
