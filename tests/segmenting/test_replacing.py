"""A result is replaced only while it is as it was written."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image, PngImagePlugin

import sigt_core as sigt

SEGMENT = ("segment", "scene.tif", "-c", "fcm", "-k")
OUTPUTS = [
    *(("-o", f"l.{end}") for end in ("png", "tif", "pgm", "npy", "mat", "raw", "nii.gz", "nrrd")),
    ("--painted", "p.tif"),
    ("--memberships", "m.tif"),
    ("--centers", "c.json"),
    ("--sizes", "s.csv"),
    ("--figure", "f.svg"),
]


@pytest.fixture(autouse=True)
def scene(fields, write_map, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    write_map("scene.tif", fields(bands=3, dtype="u1")[0])


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def copy_bytes(folder, to):
    shutil.copytree(folder, to, copy_function=shutil.copyfile)


def edit(path):
    Path(path).write_bytes(Path(path).read_bytes() + b"\n")


@pytest.mark.parametrize(("option", "name"), OUTPUTS)
def test_every_kind_is_replaced_until_it_is_edited(cli, option, name):
    assert cli(*SEGMENT, 2, option, f"out/{name}").status == 0
    first = Path("out", name).read_bytes()
    copy_bytes("out", "copy")
    assert cli(*SEGMENT, 3, option, f"copy/{name}").status == 0
    assert Path("copy", name).read_bytes() != first
    edit(f"copy/{name}")
    before = contents()
    for k in (3, 4):
        cli(*SEGMENT, k, option, f"copy/{name}").refuses(name, "--force")
    assert contents() == before
    assert cli(*SEGMENT, 4, option, f"copy/{name}", "--force").status == 0
    assert cli(*SEGMENT, 2, option, f"copy/{name}").status == 0
    assert not list(Path().rglob(".*"))


def in_gdal():
    with rasterio.open("l.tif", "r+") as file:
        file.write(np.full((1, 1, 1), 7, "u1"), window=((0, 1), (0, 1)))
    return "l.tif"


def in_tifffile():
    tifffile.tiffcomment("l.tif", "checked by me", tagcode="Software")
    return "l.tif"


def in_a_painter():
    with Image.open("l.png") as picture:
        picture.load()
    texts = PngImagePlugin.PngInfo()
    for key, text in picture.text.items():
        texts.add_text(key, text)
    picture.putpixel((0, 0), 0)
    picture.save("l.png", pnginfo=texts)
    return "l.png"


@pytest.mark.parametrize("correct", [in_gdal, in_tifffile, in_a_painter])
def test_a_corrected_map_is_refused_before_the_fit(correct):
    found, calls = sigt.segment("scene.tif", 3), []
    found.save("l.tif")
    found.save("l.png")
    name, before = correct(), contents()
    with pytest.raises(sigt.OutputError, match="force=True"):
        sigt.segment("scene.tif", 3, lambda image, k, seed: calls.append(k), output=name)
    with pytest.raises(sigt.OutputError, match="force=True"):
        found.save(name)
    assert (calls, contents()) == ([], before)


@pytest.mark.parametrize(
    ("name", "side"),
    [
        *(("l.tif", s) for s in ("l.tif.aux.xml", "l.tif.ovr", "l.tfw", "l.qml", "l.tif.vat.dbf")),
        *(("l.png", s) for s in ("l.png.aux.xml", "l.pgw", "l.wld")),
        ("l.raw", "l.hdr"),
    ],
)
def test_a_side_file_makes_it_the_users(cli, name, side):
    assert cli(*SEGMENT, 3, "-o", f"out/{name}").status == 0
    Path("out", side).write_text("mine")
    copy_bytes("out", "copy")
    before = contents()
    for folder in ("out", "copy"):
        cli(*SEGMENT, 3, "-o", f"{folder}/{name}").refuses(side, "--force")
    assert contents() == before


def test_the_side_files_of_an_input_of_the_same_name_are_no_edits(cli, rng):
    Image.fromarray(rng.integers(0, 255, (40, 40), np.uint8)).save("map.png")
    Path("map.wld").write_text("10\n0\n0\n-10\n500005\n4000005\n")
    Path("map.prj").write_text(rasterio.CRS.from_epsg(32633).to_wkt())
    before = contents()
    command = ("segment", "map.png", "-o", "map.tif", "-k")
    assert [cli(*command, k).status for k in (2, 2, 3)] == [0, 0, 0]
    assert before.items() <= contents().items()
    Path("map.qml").write_text("mine")
    cli(*command, 2).refuses("map.qml", "--force")


def test_an_edited_picture_of_a_larger_k_is_kept(cli):
    assert cli(*SEGMENT, 4, "--memberships", "out/m.png").status == 0
    edit("out/m-4.png")
    copy_bytes("out", "copy")
    before = contents()
    for folder in ("out", "copy"):
        cli(*SEGMENT, 2, "--memberships", f"{folder}/m.png").refuses("m-4.png", "--force")
    assert contents() == before


def test_an_edited_difference_is_kept(cli):
    for k in (2, 3):
        sigt.segment("scene.tif", k, output=f"{k}.tif")
        assert cli("compare", "2.tif", f"{k}.tif", "--diff", "l.tif").status == 0
    cli("compare", "2.tif", "3.tif", "--diff", in_gdal()).refuses("l.tif", "--force")


def test_a_result_from_elsewhere_is_replaced_only_by_the_same_bytes(cli, monkeypatch):
    assert cli(*SEGMENT, 3, "-o", "out/l.tif").status == 0
    copy_bytes("out", "copy")
    # No folder can be made there, as where the home is read-only.
    monkeypatch.setenv("XDG_STATE_HOME", os.path.abspath("scene.tif"))
    cli(*SEGMENT, 2, "-o", "copy/l.tif").refuses("written elsewhere", "--force")
    assert cli(*SEGMENT, 3, "-o", "copy/l.tif").status == 0


def test_a_file_that_carries_its_digest_needs_no_home(cli, monkeypatch):
    try:
        os.setxattr("scene.tif", "user.test", b"")
    except (AttributeError, OSError):
        pytest.skip("there are no extended attributes here")
    monkeypatch.setenv("XDG_STATE_HOME", os.path.abspath("scene.tif"))
    assert [cli(*SEGMENT, k, "-o", "l.tif").status for k in (2, 3)] == [0, 0]
    cli(*SEGMENT, 3, "-o", in_gdal()).refuses("edited")


def test_the_ledger_keeps_its_newest_digests(monkeypatch, rng):
    from sigt_core.support import ledger

    monkeypatch.setattr(ledger, "_MOST_BYTES", 128)
    digests = [b"\0" + rng.bytes(31) for _ in range(9)]
    for digest in digests:
        ledger.remember(digest)
    assert list(map(ledger.knows, digests)) == [False] * 4 + [True] * 5
