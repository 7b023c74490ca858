"""Maps as people store them: in colours, as probabilities, with soft edges or with gaps."""

import unicodedata
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFilter
from scipy import ndimage

import sigt_core as sigt

COLOURS = np.uint8([[0, 0, 0], [200, 30, 30], [255, 255, 255]])


def disc(side=96, scale=1):
    rows, columns = (np.indices((side * scale,) * 2) + 0.5) / scale
    return np.hypot(rows - 45.3, columns - 50.1) < 27


def with_palette(name, indices, colours, **options):
    picture = Image.fromarray(np.uint8(indices))
    picture.putpalette(np.uint8(colours).tobytes())
    picture.save(name, **options)
    return name


@pytest.fixture
def truth():
    return disc() * np.where(np.arange(96) < 50, 1, 2)


@pytest.mark.parametrize(
    ("reference", "result", "accuracy"),
    [
        ([0, 128, 255, 255], [0, 255, 255, 255], 75),
        ([0, 127, 255, 255], [0, 255, 255, 255], 75),
        ([85, 170, 255, 255], [127, 127, 255, 255], 50),
        ([0, 128, 255, 255], [0, 1, 2, 2], 100),
        ([0, 0, 255, 255], [0, 1, 1, 1], 75),
        ([0, 1, 2, 2], [0, 255, 255, 255], 75),
        ([0, 1, 1, 1], [0, 2, 2, 2], 25),
    ],
)
def test_a_grey_level_means_the_same_in_both_maps(reference, result, accuracy):
    assert sigt.compare(reference, result, match="none").accuracy == accuracy


def test_an_ignored_level_still_tells_the_others_apart():
    assert sigt.compare([85, 170, 255], [1, 2, 3], match="none", ignore=85).accuracy == 100


def test_colours_meet_colours(truth):
    order, greys = np.array([2, 0, 1]), np.uint8([0, 100, 255])
    Image.fromarray(COLOURS[truth]).save("rgb.png")
    Image.fromarray(greys[truth]).save("grey.png")
    Image.fromarray(np.uint8(truth)).save("indices.png")
    with_palette("palette.png", truth, COLOURS)
    with_palette("shuffled.png", order[truth], COLOURS[order.argsort()])
    with_palette("recoloured.png", truth, COLOURS // 2 + 9)
    with_palette("grey-palette.png", truth, greys.repeat(3))
    for pair in [
        *(("palette", other) for other in ("rgb", "shuffled", "recoloured", "indices")),
        ("shuffled", "rgb"),
        ("grey-palette", "grey"),
    ]:
        for first, second in (pair, pair[::-1]):
            score = sigt.compare(f"{first}.png", f"{second}.png", match="none")
            assert score.accuracy == 100, (first, second)
    # A picture of black and white alone is stored as greys, but its white is still white.
    Image.fromarray(COLOURS[truth // 2 * 2]).save("white.png")
    assert sigt.compare("rgb.png", "white.png", match="none").accuracy == pytest.approx(
        100 * np.mean(truth != 1)
    )


@pytest.mark.parametrize("match", ["optimal", "none", "majority"])
@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.npy", None])
def test_a_result_gains_nothing_by_declaring_no_data(match, name):
    truth = np.tile([1, 1, 2, 2], (200, 1))
    found = np.ma.masked_equal(
        np.where(truth == 1, 1, 0).astype("f4" if name == "a.npy" else "u1"), 0
    )
    if name:
        sigt.write_image(name, found)
    score = sigt.compare(truth, name or found, match=match)
    assert score.accuracy == pytest.approx(50, abs=5 * (match == "majority"))
    assert score.covering == pytest.approx(0.5, abs=0.05)
    assert "count as wrong" in score.notes[0]


@pytest.mark.parametrize("ink", [(255, 0, 0), (0, 0, 0), (255, 255, 255)])
@pytest.mark.parametrize("kind", ["alpha", "soft", "palette", "tiff"])
def test_a_transparent_ground_is_a_class(ink, kind):
    inside = disc()
    opacity = disc(scale=5).reshape(96, 5, 96, 5).mean(axis=(1, 3)) if kind == "soft" else inside
    picture = np.dstack([np.full((96, 96, 3), ink), 255 * opacity]).astype("u1")
    name = "a.tif" if kind == "tiff" else "a.png"
    if kind == "palette":
        with_palette(name, ~inside, [ink, (9, 9, 9)], transparency=1)
    else:
        Image.fromarray(picture).save(name)
    assert sigt.compare(name, np.ones((96, 96))).accuracy == pytest.approx(75, abs=1)
    assert sigt.compare(name, inside, match="none").accuracy > 99.9 or kind == "palette"
    assert sigt.compare(name, name).accuracy == 100
    assert sigt.verify(inside, name, trials=1).rows[0].facts.k == 2
    assert sigt.segment(np.eye(96), 2, mask=name).masked == pytest.approx((~inside).sum(), abs=9)


@pytest.mark.parametrize("how", ["BOX", "BILINEAR", "BICUBIC", "LANCZOS", "blur", "wide blur"])
@pytest.mark.parametrize("tones", [[0, 255], [30, 200], [[0, 0, 90], [250, 128, 0]]])
def test_soft_edges_are_no_classes(how, tones):
    sharp = Image.fromarray(np.uint8(tones)[disc(scale=4).astype(int)])
    if "blur" in how:
        soft = sharp.resize((96, 96), Image.NEAREST).filter(
            ImageFilter.GaussianBlur(1 + ("wide" in how))
        )
    else:
        soft = sharp.resize((96, 96), getattr(Image, how))
    soft.save("soft.png")
    with pytest.raises(sigt.DataError, match="soft edges") as refusal:
        sigt.compare("soft.png", disc())
    with pytest.raises(sigt.DataError, match="soft edges"):
        sigt.verify(disc(), "soft.png", trials=1)
    Path("legend.csv").write_text(refusal.value.__notes__[0])
    score = sigt.compare("soft.png", disc(), classes="legend.csv")
    assert (len(score.classes), "soft edges" in score.notes[0]) == (2, True)
    assert score.accuracy > 99.5
    assert sigt.verify(disc(), "soft.png", trials=1, classes="legend.csv").rows[0].facts.k == 2


def test_a_blend_is_not_taken_for_a_class_that_is_elsewhere():
    sharp = disc(scale=4) * np.uint8(255)
    sharp[:40] = 128
    soft = np.asarray(Image.fromarray(sharp).resize((96, 96), Image.BILINEAR))
    legend = {"ground": 0, "sky": 128, "disc": 255, "blend": "*"}
    assert sigt.compare(soft, sharp[2::4, 2::4], match="none", classes=legend).accuracy > 99.5


def test_thin_small_and_many_classes_are_no_soft_edges(rng):
    levels = np.uint8([0, 50, 90, 130, 170, 210, 255])
    specks, objects = np.zeros((2, 200, 200), np.uint16)
    specks.flat[rng.choice(40_000, 400)] = levels[rng.integers(7, size=400)]
    for label in range(1, 400):
        row, column = rng.integers(197, size=2)
        objects[row : row + 3, column : column + 3] = label
    shuffled = levels[rng.choice(7, (200, 200), p=[0.82, *[0.03] * 6])]
    noisy = np.where(rng.random((200, 200)) < 0.25, shuffled, levels[np.arange(200) // 30])
    for labels in (specks, objects, shuffled, noisy):
        assert len(sigt.compare(labels, labels).classes) == len(np.unique(labels))


@pytest.mark.parametrize("scale", [1, 20])
def test_probabilities_need_a_threshold(cli, rng, scale):
    chances = (0.6 * disc() + 0.4 * rng.random((96, 96)) - 0.5) * scale + 0.5
    np.save("truth.npy", disc())
    np.save("p.npy", chances)
    cli("compare", "truth.npy", "p.npy").refuses("p.npy", "probabilities", "--threshold")
    cli("compare", "p.npy", "truth.npy").refuses("p.npy", "probabilities")
    assert (
        cli("compare", "truth.npy", "p.npy", "--threshold", 0.5, "--json").json["accuracy"] == 100
    )
    (trial,) = sigt.verify(chances, disc(), lambda image, k, seed: image, trials=1).trials
    assert "threshold" in trial.failure


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("kind", ["one-hot", "soft", "logits", "bytes"])
def test_the_largest_channel_wins(cli, rng, truth, axis, kind):
    truth = truth + (np.arange(96)[:, None] > 80) * 3 * (truth == 0)
    hot = np.eye(4, dtype=bool)[truth]
    logits = 3.0 * hot + rng.random(hot.shape) - 2
    soft = np.exp(logits) / np.exp(logits).sum(axis=-1, keepdims=True)
    channels = {"one-hot": hot, "soft": soft, "logits": logits, "bytes": np.uint8(soft * 255)}[kind]
    result = np.moveaxis(channels, -1, axis)
    np.save("truth.npy", truth)
    np.save("found.npy", result)
    assert (
        cli("compare", "truth.npy", "found.npy", "--match", "none", "--json").json["accuracy"]
        == 100
    )
    assert sigt.compare(truth + 1, result[None], match="none").accuracy == 100
    assert sigt.compare(np.moveaxis(hot, -1, axis), result).compared == truth.size
    assert sigt.verify(truth, truth, lambda image, k, seed: result, trials=1).mean == 100


def test_channels_in_scans_and_in_bands(rng):
    truth = rng.integers(0, 3, (6, 7, 8), np.uint8)
    hot = np.eye(3, dtype="f4")[truth]
    for name, values in (("truth.nii", truth), ("hot.nii", hot)):
        nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), name)
    tifffile.imwrite("hot.tif", hot[0], photometric="minisblack", planarconfig="contig")
    assert sigt.compare("truth.nii", "hot.nii", match="none").accuracy == 100
    assert sigt.compare(truth[0], "hot.tif", match="none").accuracy == 100
    with pytest.raises(sigt.DataError, match="must match"):
        sigt.compare(truth[0], truth)


@pytest.mark.parametrize("match", ["optimal", "majority"])
@pytest.mark.parametrize("rule", [{"ignore": 0}, {"mask": disc()}])
def test_an_empty_prediction_finds_no_lesion(match, rule):
    empty = sigt.compare(disc(), np.zeros((96, 96)), match=match, **rule)
    assert (empty.accuracy, empty.dice[0]) == (0, 0)
    assert np.isnan(empty.ari)
    assert sigt.compare(disc(), disc(), match=match, **rule).accuracy == 100
    assert sigt.compare(np.zeros((9, 9)), np.ones((9, 9)), match=match).accuracy == 0


@pytest.mark.parametrize("match", ["optimal", "none"])
def test_a_class_that_the_reference_lacks_has_a_dice_of_zero(truth, match):
    found = truth.copy()
    found[0, :9] = 7
    score = sigt.compare(truth, found, match=match)
    assert (score.classes.tolist(), score.dice[-1], score.confusion.shape) == (
        [0, 1, 2, 7],
        0,
        (4, 4),
    )
    assert score.scalars()["mean_dice"] == pytest.approx(0.75, abs=0.001)
    assert len(sigt.compare(truth, found, match=match, unassigned=7).classes) == 3


def test_noise_is_wrong(truth):
    noisy = np.where(truth == 0, -1, truth - 1)
    share = pytest.approx(100 * disc().mean())
    assert sigt.compare(truth, noisy).accuracy == share
    assert sigt.compare(truth, np.full_like(truth, -1)).accuracy == 0
    results = sigt.verify(truth, truth, lambda image, k, seed: noisy, trials=1)
    assert (results.mean, "no cluster" in results.rows[0].notes[0]) == (share, True)
    # Not where it is a class, or a sign.
    assert (
        sigt.compare(noisy, noisy).accuracy == sigt.compare(disc(), 2 * disc() - 1).accuracy == 100
    )


def test_a_gate_does_not_guess(cli, truth):
    for name, labels in (
        ("truth/a.npy", truth),
        ("mine/a.npy", -truth % 3),
        ("other.npy", truth + 5),
    ):
        sigt.write_image(name, labels)
    swapped = ("compare", "truth/a.npy", "mine/a.npy")
    printed = cli(*swapped, "--json")
    assert (printed.json["accuracy"], "1 to 2, 2 to 1" in printed.err) == (100, True)
    assert printed.json["accuracy_as_numbered"] == pytest.approx(100 * np.mean(truth == 0))
    assert "As numbered" in cli("compare", "truth", "mine").out
    for words in (swapped, ("compare", "truth", "mine")):
        cli(*words, "--fail-under", 95).refuses("--match none")
        assert cli(*words, "--fail-under", 50).status == 0
        assert cli(*words, "--fail-under", 95, "--match", "none").status == 3
        assert cli(*words, "--fail-under", 95, "--match", "optimal").status == 0
    assert cli("compare", "truth/a.npy", "other.npy", "--fail-under", 95).status == 0
    cli(*swapped, "--fail-under", 0.9).refuses("percent", "90")
    assert cli(*swapped, "--fail-under", "0.9%").status == 0


@pytest.mark.parametrize(
    ("references", "results"),
    [
        (["café.png"], [unicodedata.normalize("NFD", "CAFÉ.png")]),
        (["case_00.npy", "case_01.npy"], ["case_00_seg.npy", "case_01_seg.npy"]),
        (["s/1_gt.png", "s/11_gt.png"], ["s/pred-1.png", "s/pred-11.png"]),
        (["21_manual1.png", "22_manual1.png"], ["21_test.png", "22_test.png"]),
        (["a.nii.gz", "b.nii.gz"], ["a.nii.gz", "b.nii.gz", "b.npz"]),
        (["a.png", "b.png"], ["a.nii.gz", "b.nii.gz", "b.npz"]),
    ],
)
@pytest.mark.filterwarnings("ignore:the names differ")
def test_files_pair_up(references, results):
    for folder, names in (("truth", references), ("mine", results)):
        for place, name in enumerate(names):
            if name.endswith(".npz"):
                np.savez(Path(folder, name), np.zeros(3))
            else:
                sigt.write_image(Path(folder, name), np.tri(5, k=place, dtype="u1"))
    assert [row.mean for row in sigt.compare_pairs("truth", "mine").rows] == [100] * len(references)


def test_an_interval_knows_its_score_in_any_case():
    assert sigt.confidence_interval(-0.2, 0.1, 5, metric="ARI") == pytest.approx(
        (-0.324, -0.076), abs=0.001
    )
    with pytest.raises(sigt.OptionError, match="unknown"):
        sigt.confidence_interval(0.5, 0.1, 5, metric="arri")


def test_a_smooth_result_is_not_sharpened():
    blurred = ndimage.gaussian_filter(disc() * 200.0, 1.5)
    found = sigt.segment(blurred.round().astype("u1"), 6)
    assert (
        sigt.compare(disc(), found.painted).accuracy
        == sigt.compare(disc(), found.labels).accuracy
        < 99
    )
    with pytest.raises(sigt.DataError, match="probabilities"):
        sigt.compare(disc(), blurred / 1000)
    with pytest.raises(sigt.DataError, match="whole numbers up to 200"):
        sigt.compare(disc(), np.uint8(blurred.round()), threshold=0.5)
    # As a second reference or a mask, it is.
    soft = np.uint8(blurred.round())
    legend = {"ground": 0, "disc": 200, "blend": "*"}
    assert sigt.compare([200 * np.uint8(disc()), soft], disc(), classes=legend).accuracy > 99.8
    assert sigt.segment(blurred, 1, mask=soft).masked == pytest.approx((~disc()).sum(), abs=20)


def test_painted_floats_and_surfaces_are_no_channels(truth):
    warm = np.array([[0.9, 0.1, 0.1], [0.9, 0.8, 0.1], [0.5, 0.4, 0.3]])[truth]
    for picture in (warm, np.dstack([warm, np.ones((96, 96))])):
        assert sigt.compare(truth, picture).accuracy == 100
    surface = np.zeros((20, 50, 50), "u1")
    surface[10] = 1
    assert sigt.compare(surface, np.roll(surface, 1, 0)).accuracy == 90


def test_channels_are_numbered_as_the_classes_are(truth):
    hot, gapped = np.eye(3, dtype="u1")[truth], truth * (truth != 1)
    for result in (hot * np.uint8(255), hot[..., 1:]):
        assert sigt.compare(truth, result, match="none").accuracy == 100
    void = np.where(np.arange(96) < 3, 255, gapped)
    assert sigt.compare(void, np.eye(3)[gapped], 255, "none").accuracy == 100
    assert sigt.compare(truth, 0 * truth, ignore=0).accuracy == 0


@pytest.mark.parametrize("top", [255, 200, 65535])
@pytest.mark.parametrize("softness", [0.5, 2, 12])
def test_probabilities_in_whole_numbers_need_a_threshold(cli, top, softness):
    depth = 20 - np.hypot(*np.ogrid[-40:40, -40:40])
    chances = np.rint(top / (1 + np.exp(-depth / softness))).astype("u1" if top < 256 else "u2")
    sigt.write_image("truth.png", (chances > top // 2).astype("u1"))
    sigt.write_image("p.png", chances)
    cli("compare", "truth.png", "p.png").refuses("p.png", "--threshold")
    assert sigt.compare("truth.png", "p.png", threshold=top // 2).accuracy == 100
    assert sigt.compare("truth.png", "p.png", match="majority").accuracy > 90


def test_many_numbered_clusters_are_no_probabilities(rng):
    truth = np.tri(60, dtype="u1")
    tiles = np.arange(100, dtype="u1").reshape(10, 10).repeat(6, 0).repeat(6, 1)
    for result in (tiles, rng.integers(1, 101, (60, 60), np.uint8)):
        assert len(sigt.compare(truth, result).clusters) == 100


@pytest.mark.parametrize(("dtype", "void"), [("u1", 255), ("u2", 65535), ("i2", 32767)])
def test_a_spare_cluster_never_wraps_into_a_class(dtype, void):
    truth = np.zeros((20, 20), np.int64)
    truth[5:15, 5:15] = 1
    result = truth + 2
    truth[0], result[8:11, 8:11], result[17:19, 3:6] = void, 0, 1
    narrow, wide = (sigt.compare(truth.astype(t), result.astype(t), void) for t in (dtype, "i8"))
    assert narrow["assd"] == wide["assd"]
    assert np.array_equal(narrow.matched()[1], wide.matched()[1])
