import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt


@pytest.fixture
def scene(cli):
    assert cli("generate", "omran2004/image-04", "-o", ".").status == 0
    return sigt.generate("omran2004/image-04")


def test_the_main_job(cli):
    output = cli("bench", "--json")
    rows, fields = (
        output.json["results"],
        {"image", "clusterer", "trials", "failed", "mean", "sd", "ci", "best", "ceiling"},
    )
    assert (output.status, len(rows)) == (0, 40)
    assert all(fields <= row.keys() and row["trials"] == 30 for row in rows)
    assert [row["clusterer"] for row in output.json["overall"]] == [
        "kmeans:init=random",
        "kmeans",
        "fcm",
        "pso",
    ]
    assert output.json["overall"][1]["mean"] == pytest.approx(
        np.mean([row["mean"] for row in rows[1::4]])
    )
    assert f"{rows[-1]['mean']:.2f} ± {rows[-1]['sd']:.2f}" in cli("bench").out


@pytest.mark.parametrize("kind", ["png", "raw", "tiff", "npy"])
@pytest.mark.parametrize("bits", [3, 12])
def test_generate_then_verify(cli, kind, bits):
    cluster = '[[cluster]]\npercent = 50\ndistribution = "uniform"\nwidth = 3\nseparation = 1\n'
    Path("s.toml").write_text(f"size = [10, 30]\nbits = {bits}\n{cluster * 2}")
    cli("generate", "s.toml", "-o", "out", "--format", kind)
    files, raw = (f"out/image.{kind}", f"out/reference.{kind}"), ("--size", "10x30", "--bits", bits)
    assert (
        cli("verify", *files, *raw, "-c", "fcm", "--match", "none", "--json").json["results"][0][
            "mean"
        ]
        == 100
    )
    assert np.unique(sigt.read_labels(files[1], size=(10, 30))).tolist() == [127, 255]


def test_segment_then_compare(cli, scene):
    outputs = (
        "-o",
        "l.png",
        "--painted",
        "p.png",
        "--memberships",
        "m.npy",
        "--centers",
        "c.json",
        "--figure",
        "f.svg",
    )
    printed = cli("segment", "image.png", "-k", 3, "-c", "fcm", *outputs, "--json").json
    found = sigt.segment(scene.image, 3, "fcm")
    assert (printed["centers"], printed["objective"]) == (found.centers.tolist(), found.objective)
    assert np.array_equal(sigt.read_image("p.png"), found.painted)
    np.testing.assert_allclose(np.load("m.npy"), found.memberships, atol=1e-7)
    cli("segment", "image.png", "--apply", "c.json", "-o", "again.tif")
    assert cli("compare", "l.png", "again.tif", "--match", "none", "--json").json["accuracy"] == 100
    score = sigt.compare(scene.labels, found.labels)
    assert (
        cli("compare", "reference.png", "l.png", "--diff", "d.png", "--json").json["ari"]
        == score.ari
    )
    assert np.array_equal(sigt.read_image("d.png"), score.difference)
    cli("segment", "image.png", "-k", 3, "-c", "fcm", "--memberships", "m.png")
    assert np.abs(sigt.read_image("m-3.png").pixels / 255 - found.memberships[..., 2]).max() < 0.003


def test_several_values_of_k(cli):
    cli("generate", "regions/01-control", "-o", ".")
    assert (
        "Davies-Bouldin prefers K = 3"
        in cli("segment", "image.png", "-k", "2..5", "--figure", "k.png").out
    )
    assert [
        each["k"] for each in cli("segment", "image.png", "-k", "2,4", "--json").json["results"]
    ] == [2, 4]


def test_exit_statuses(cli, scene):
    verify = ("verify", "image.png", "reference.png", "--trials", 2)
    assert cli(*verify, "--fail-under", 50).status == 0
    assert cli(*verify, "--fail-under", 99.9).status == 3
    assert cli("compare", "reference.png", "image.png", "--fail-under", 50).status == 3
    failed = cli(*verify, "-c", "kmeans", "--exec", f"{sys.executable} -c 1/0 {{output}}")
    assert failed.status == 1
    assert "2 of 2" in failed.out
    assert "ZeroDivisionError" in failed.err


def test_outputs_replace_only_earlier_results(cli, scene):
    Path("mine.png").write_text("precious")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    segment = ("segment", "image.png", "-k", 2)
    cli(*segment, "-o", "image.png", "--force").refuses("also an input")
    cli(*segment, "-o", "a.png", "--painted", "a.png").refuses("another output")
    cli(*segment, "-o", "new.png", "--painted", "mine.png").refuses("mine.png", "--force")
    cli(*segment, "-o", "reference.png").refuses("--force")
    cli("generate", "omran2004/image-05", "-o", ".").refuses("--force")
    assert cli("generate", "omran2004/image-04", "-o", ".").status == 0
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    assert cli(*segment, "-o", "mine.png", "--force").status == 0
    assert cli("segment", "image.png", "-k", 3, "-o", "mine.png").status == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("bench omran2005", "did you mean 'omran2004'"),
        ("bench --trials 0", "trials must be"),
        ("bench --seed -1", "seed must be"),
        ("bench --metric arri", "did you mean 'ari'"),
        ("bench --trails 3", "--trials"),
        ("bench --timeout 0", "number of seconds"),
        ("bench -o image.png", "is a file"),
        ("bench -k 999", "distinct values"),
        ("bench -c kmeans:init=[1]", "K x bands"),
        ("verify gone.png reference.png", "gone.png: no such file"),
        ("verify . reference.png", "folder"),
        ("verify image.png reference.png --ignore x", "'x'"),
        ("verify image.png reference.png --size 5", "ROWSxCOLS"),
        ("segment image.png", "-k"),
        ("segment image.png -k 2 -o out.jpg", ".png"),
        ("segment image.png -k 2 -o image.png/out.png", "is a file"),
        ("segment image.png -k 2 --space lab", "red, green and blue"),
        ("segment image.png -k 2 --memberships m.npy", "no memberships"),
        ("segment image.png --apply reference.png", "UTF-8"),
        ("compare image.png", "a reference and a result"),
        ("report .", "no run.sqlite"),
        ("generate image.png -o out", "not a library"),
    ],
)
def test_bad_input(cli, scene, words, cause):
    cli(*words.split()).refuses(cause)


def test_a_bad_thread_count_in_the_environment(launch):
    process = launch("bench", env=os.environ | {"SIGT_THREADS": "many"})
    assert "SIGT_THREADS must be" in process.communicate()[1]
    assert process.returncode == 2


@pytest.mark.parametrize(
    ("words", "unwanted"), [("--help", "numpy"), ("compare image.png image.png", "scipy")]
)
def test_start_up_imports_little(scene, words, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "sigt_core", *words.split()]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imported
    assert unwanted not in imported


def test_inputs_and_saved_references_are_safe(cli, scene):
    for name in ("scene.mat", "m-1.png", "truth.png"):
        sigt.write_image(name, scene.image)
    cli("segment", "scene.mat:image", "-k", 2, "-o", "scene.mat", "--force").refuses(
        "also an input"
    )
    cli("segment", "m-1.png", "-k", 2, "-c", "fcm", "--memberships", "m.png", "--force").refuses(
        "also an input"
    )
    cli("segment", "image.png", "-k", 2, "-o", "truth.png").refuses("--force")


def test_what_has_no_effect_is_said(cli, scene):
    assert "no pixel has" in cli("compare", "reference.png", "image.png", "--ignore", 7).err
    Path("list.csv").write_text("image,reference,task\nimage.png,reference.png,x")
    assert "columns not used: task" in cli("bench", "list.csv", "--trials", 1).err
    cli("bench", "--metric", "ari", "--fail-under", 90).refuses("accuracy")


@pytest.mark.parametrize("suffix", ["png", "pgm"])
def test_only_a_result_of_the_same_kind_is_replaced_and_whole(cli, scene, suffix):
    segment = ("segment", "image.png", "-c", "fcm", "-k")
    outputs = (
        "-o",
        "l.png",
        "--figure",
        "f.pdf",
        "--centers",
        "c.json",
        "--memberships",
        f"m.{suffix}",
    )
    assert cli(*segment, 5, *outputs).status == 0
    for option in ("--figure", "--painted", "--centers"):
        cli(*segment, 2, option, "l.png").refuses("l.png", "--force")
    cli("compare", "reference.png", "image.png", "--diff", "l.png").refuses("--force")
    assert cli(*segment, 2, *outputs).status == 0
    assert sorted(path.stem for path in Path().glob("m-*")) == ["m-1", "m-2"]
