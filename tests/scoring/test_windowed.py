"""Large maps are compared by windows, to the same figures."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import sigt_core as sigt
from sigt_core.scoring.windowed import WindowedMaps

TILES = {"tiled": True, "blockxsize": 256, "blockysize": 256}
MERGED, REGIONS = {"low": [1, 2], "ignore": 4}, {"all": [1, 2, 3], "core": [2, 3]}
REMAPPED = {"a": {"reference": [1, 2], "result": [4, 3]}, "b": {"reference": "*", "result": 1}}


@pytest.fixture
def maps(fields, rng):
    truth = fields(530, 300)[1]
    return truth, np.where(
        rng.random(truth.shape) < 0.2, rng.integers(0, 6, truth.shape), 5 - truth
    )


@settings(max_examples=30)
@given(
    types=st.tuples(*[st.sampled_from(["u1", "i2", "f4"])] * 2),
    nodata=st.tuples(*[st.sampled_from([None, 0, 2])] * 2),
    shift=st.sampled_from([(0, 0), (40, -7), (-300, 0)]),
    rules=st.fixed_dictionaries(
        {},
        optional={
            "ignore": st.just(3),
            "match": st.just("none"),
            "mask": st.just(True),
            "unassigned": st.just(5),
            "classes": st.sampled_from([MERGED, REMAPPED, REGIONS]),
            "metric": st.just(["dice", "hd95"]),
        },
    ),
)
def test_the_scores_are_those_of_the_whole_maps(
    maps, write_map, by_windows, types, nodata, shift, rules
):
    tag = os.urandom(4).hex()
    first = write_map(f"{tag}a.tif", maps[0].astype(types[0]), nodata=nodata[0], **TILES)
    corner = 5e5 + 10 * shift[1], 4e6 - 10 * shift[0]
    second = write_map(f"{tag}b.tif", maps[1].astype(types[1]), corner=corner, nodata=nodata[1])
    if "mask" in rules:
        rules["mask"] = write_map(f"{tag}m.tif", np.tri(400, 300, dtype="u1"))
    by_windows()
    whole = sigt.compare(sigt.read_labels(first), sigt.read_labels(second), **rules)
    found = sigt.compare(first, second, **rules)
    assert isinstance(found.maps, WindowedMaps)
    np.testing.assert_equal(found.scalars(), whole.scalars())
    assert np.array_equal(found.confusion, whole.confusion)
    pictures = (each.maps.difference_picture(each.matching, 128) for each in (found, whole))
    assert np.array_equal(*pictures)
    assert np.array_equal(found.difference, whole.difference)


def test_the_command_never_holds_a_map(cli, maps, write_map, by_windows, monkeypatch):
    write_map("a.tif", maps[0], **TILES)
    write_map("b.tif", maps[1].astype("u1"), nodata=0, **TILES)
    write_map("part.tif", maps[0][300:350, 10:90], corner=(500_100, 3_997_000))
    rows = [f"{r},{r % 290},{maps[0][r, r % 290]}" for r in range(0, 530, 3)]
    Path("points.csv").write_text("\n".join(["row,column,class", *rows]))
    commands = [
        ["a.tif", "b.tif", "--diff", "d.tif"],
        ["part.tif", "b.tif"],
        ["a.tif", "part.tif"],
        ["points.csv", "b.tif", "--mask", "a.tif"],
    ]
    expected = [cli("compare", *words, "--json").json for words in commands]
    difference = sigt.read_labels("d.tif").labels
    majority = cli("compare", "a.tif", "b.tif", "--match", "majority", "--json").json
    by_windows()
    monkeypatch.setattr("sigt_core.support.limits.MAX_PIXELS", 100_000)
    assert [cli("compare", *words, "--json").json for words in commands] == expected
    Path("pairs.csv").write_text("reference,result\na.tif,b.tif\n")
    (row,) = cli("compare", "--pairs", "pairs.csv", "-o", "run", "--json").json["results"]
    assert row["mean"] == expected[0]["accuracy"]
    halves = cli("compare", "a.tif", "b.tif", "--match", "majority", "--json").json
    assert halves["matching"] == majority["matching"]
    assert halves["accuracy"] == pytest.approx(majority["accuracy"], abs=0.5)
    monkeypatch.setattr("sigt_core.support.limits.MAX_PIXELS", 10**9)
    assert np.array_equal(sigt.read_labels("d.tif"), difference)


def test_what_only_the_whole_map_shows_is_still_seen(cli, maps, write_map, by_windows, rng):
    disc = np.hypot(*np.indices((530, 300)) - 200) < 90
    write_map("soft.tif", gaussian_filter(disc * 255.0, 1).round().astype("u1"), **TILES)
    write_map("disc.tif", disc.astype("u1"), **TILES)
    write_map("lone.tif", disc.astype("u1"), nodata=0, **TILES)
    write_map("odds.tif", (disc * 0.5 + rng.random(disc.shape) / 2).astype("f4"), **TILES)
    write_map("small.tif", disc[1:].astype("u1"), crs=None, transform=None)
    by_windows()
    cli("compare", "soft.tif", "disc.tif").refuses("soft.tif", "soft edges", "--classes")
    legend = {"ground": 0, "disc": 255, "blend": "*"}
    assert len(sigt.compare("soft.tif", "disc.tif", classes=legend).classes) == 2
    cli("compare", "lone.tif", "disc.tif").refuses("lone.tif", "--ignore 0")
    cli("compare", "disc.tif", "odds.tif").refuses("odds.tif", "--threshold")
    assert sigt.compare("disc.tif", "odds.tif", threshold=0.5).accuracy == 100
    cli("compare", "disc.tif", "small.tif").refuses("529 x 300", "530 x 300")
