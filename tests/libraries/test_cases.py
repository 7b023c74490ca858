"""Folders as data sets and frameworks lay them out."""

import re
from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt
from sigt_core.libraries.pair_lists import pairs_in_folders

pytestmark = pytest.mark.filterwarnings("ignore:the names differ")

CITIES = ["bonn_000000_000019", "bonn_000001_000019", "ulm_000000_000019", "ulm_000001_000001"]
KIDNEYS = ["00000", "00001", "00002"]
BRAINS = ["BraTS-GLI-00000-000", "BraTS-GLI-00000-001", "BraTS-GLI-00002-000"]
SPLEENS = ["spleen_1", "spleen_10", "spleen_2"]
FINE = [f"{{city}}/{{0}}_gtFine_{k}" for k in ("labelIds.png", "color.png", "instanceIds.png")]
FINE += ["{city}/{0}_gtFine_polygons.json"]
KITS = ["case_{0}/segmentation.nii.gz", "case_{0}/imaging.nii.gz"]
KITS += [f"case_{{0}}/instances/kidney_instance-{n}_annotation-1.nii.gz" for n in (1, 2)]
BRATS = [f"{{0}}/{{0}}-{kind}.nii.gz" for kind in ("seg", "t1c", "t1n", "t2f", "t2w")]

# The cases, and the files of each among the references and among the results; the first is meant.
LAYOUTS = [
    (CITIES, FINE, ["{0}_leftImg8bit.png"]),
    (CITIES, FINE, ["{city}/{0}.png"]),
    (CITIES, FINE, ["{city}/{0}_leftImg8bit.png", "{city}/{0}_overlay.png"]),
    (CITIES, FINE, ["{0}_leftImg8bit/{0}_leftImg8bit_seg.png"]),
    (KIDNEYS, KITS, ["case_{0}.nii.gz"]),
    (KIDNEYS, KITS, ["prediction_{0}.nii.gz"]),
    (KIDNEYS, KITS, ["case_{0}/prediction.nii.gz"]),
    (BRAINS, BRATS, ["{0}.nii.gz"]),
    (BRAINS, BRATS, ["{0}-t1c/{0}-t1c_seg.nii.gz"]),
    (SPLEENS, ["{0}.nii.gz"], ["{0}/{0}_seg.nii.gz"]),
    (SPLEENS, ["{0}.nii.gz"], ["{0}_0000/{0}_0000_trans.nii.gz"]),
    (SPLEENS, ["{0}.nii.gz"], ["fold_{at}/validation/{0}.nii.gz"]),
    (SPLEENS, ["{0}.nii.gz"], ["best/{0}.nii.gz", "last/{0}.nii.gz"]),
    (SPLEENS, ["{0}_mask.png", "{0}.png"], ["{0}.png"]),
    (["1", "2"], ["a/{0}_gt.png"], ["a/pred-{0}.png"]),
]


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def lay_out(folder, cases, forms):
    names = [
        [f"{folder}/" + form.format(case, city=case.split("_")[0], at=at) for form in forms]
        for at, case in enumerate(cases)
    ]
    touch(*(name for files in names for name in files))
    return [files[0] for files in names]


def paired(references, results):
    pairs = pairs_in_folders(Path(references), results)
    return {(p.reference.as_posix(), p.result.as_posix()) for p in pairs if not p.problem}


def offered(references="truth", results="mine"):
    with pytest.raises(sigt.DataError) as refusal:
        paired(references, results)
    patterns = re.findall("'(.*?)'", str(refusal.value))
    return [[p for p in patterns if p.startswith(side)] or [side] for side in ("truth", "mine")]


@pytest.mark.parametrize("count", [1, 2, None])
@pytest.mark.parametrize(("cases", "references", "results"), LAYOUTS)
def test_one_kind_of_file_pairs_up_by_the_rule(cases, references, results, count):
    truths, maps = (
        lay_out("truth", cases, references[:1]),
        lay_out("mine", cases[:count], results[:1]),
    )
    assert paired("truth", "mine") == set(zip(truths, maps, strict=False))


@pytest.mark.parametrize(
    ("cases", "references", "results"), [row for row in LAYOUTS if len(row[1] + row[2]) > 2]
)
def test_several_kinds_are_refused_with_the_patterns_that_work(cases, references, results):
    meant = set(
        zip(lay_out("truth", cases, references), lay_out("mine", cases, results), strict=True)
    )
    truths, maps = offered()
    assert sum(paired(truth, mine) == meant for truth in truths for mine in maps) == 1


@pytest.mark.parametrize(
    ("references", "results"),
    [
        (["p1_s1", "p1_s2"], ["p2_s1", "p2_s2"]),
        (["s1_p1", "s2_p1"], ["s1_p2", "s2_p2"]),
        (["p1/s1", "p1/s2"], ["p2/s1", "p2/s2"]),
        (["p1/s1", "p1/s2"], ["p2_s1", "p2_s2"]),
        (["a/1", "b/2"], ["b/1", "a/2"]),
        (["a/1", "b/1"], ["1"]),
        (["case_1/seg"], ["case_2/seg"]),
        (["case_1"], ["case_2"]),
        (["cat_mask"], ["dog_mask"]),
        (["1_2"], ["1", "2"]),
        (["s1", "s2"], ["s1_a", "s2_a", "s1_b", "s2_b"]),
    ],
)
def test_other_cases_never_pair_up(references, results):
    touch(*(f"truth/{name}.png" for name in references), *(f"mine/{name}.png" for name in results))
    with pytest.raises(sigt.DataError, match=r"\{case\}"):
        paired("truth", "mine")


def test_the_pattern_names_the_split_that_has_results():
    lay_out("truth/train", ["jena_000000_000019"], FINE)
    lay_out("truth/val", CITIES, FINE)
    lay_out("mine", CITIES, ["{0}_leftImg8bit.png"])
    assert "truth/val/*/{case}_gtFine_labelIds.png" in offered()[0]


def test_a_patterns_case_may_lose_words_too():
    truths, maps = lay_out("truth", KIDNEYS, KITS), lay_out("mine", KIDNEYS, ["prediction_{0}.nii"])
    assert paired("truth/{case}/segmentation.nii.gz", "mine") == set(zip(truths, maps, strict=True))


def test_what_has_no_partner_is_kept():
    touch(*(f"truth/c{n}/seg.png" for n in (1, 2, 3)), *(f"mine/c{n}_x.png" for n in (2, 3, 4)))
    for references in ("truth", "truth/{case}/seg.png", "truth/**/s*.png"):
        pairs = pairs_in_folders(Path(references), "mine")
        states = [(bool(pair.problem), pair.is_stray) for pair in pairs]
        assert states == [(True, False), (False, False), (False, False), (True, True)]


def test_a_case_in_several_folders_pairs_up_by_them():
    truths = lay_out("truth", ["a/1", "b/1"], ["{0}_gt.png", "{0}_image.png"])
    meant = set(zip(truths, lay_out("mine", ["a/1", "b/1"], ["{0}.png"]), strict=True))
    assert paired("truth/*/{case}_gt.png", "mine") == meant


def test_links_are_followed_once():
    touch("truth/a/1.png", "elsewhere/2.png", "mine/1.png", "mine/2.png")
    links = {"b": "../elsewhere", "a/up": "..", "out": "..", "0": "a", "self": "self"}
    for link, target in links.items():
        Path("truth", link).symlink_to(target)
    meant = {("truth/a/1.png", "mine/1.png"), ("truth/b/2.png", "mine/2.png")}
    assert paired("truth", "mine") == meant


def test_a_folder_of_slices_is_one_image():
    touch(
        *(f"truth/c{n}/{at}.dcm" for n in (1, 2) for at in range(3)), "mine/c1.nii", "mine/c2.nii"
    )
    meant = {(f"truth/c{n}", f"mine/c{n}.nii") for n in (1, 2)}
    assert paired("truth", "mine") == paired("truth/{case}", "mine") == meant


def test_patterns_serve_in_the_shell_in_python_and_in_lists(cli):
    for at, case in enumerate(CITIES):
        for name in (f"gt [1]/x/{case}_ids.png", f"lr=1/{case}_left.png"):
            sigt.write_image(name, np.tri(6, k=at, dtype="u1"))
        sigt.write_image(f"gt [1]/x/{case}_color.png", np.eye(6, dtype="u1"))
    pattern, results = "gt [1]/*/{case}_ids.png", "lr=1/{case}_left.png"
    cli("compare", "gt [1]", "lr=1").refuses(f"'{pattern}'")
    cli("compare", "gt [1]/{case}.png", "lr=1").refuses("no image fits")
    rows = cli("compare", pattern, results, f"Ours={results}", "--json").json["results"]
    assert {(row["image"], row["clusterer"], row["mean"]) for row in rows} == {
        (case, method, 100) for case in CITIES for method in ("lr=1", "Ours")
    }
    Path("pairs.csv").write_text(
        f"reference,result,method\n{pattern},{results},a\n{pattern},lr=1,b"
    )
    assert [row.mean for row in sigt.compare(pairs="pairs.csv").rows] == [100] * 8
    assert sigt.compare(pattern, "lr=1").overall[0].mean == 100
