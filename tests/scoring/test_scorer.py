import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import confusion_matrix, jaccard_score

import sigt_core as sigt

NAMES = ["sky", "road", "car", "sign"]
OF_THE_SET = ["miou", "dice:over=set", "accuracy:over=set", "ari:over=set", "miou:label=2"]
OF_CASES = ["miou", "dice", "hd95", "covering:over=set", "accuracy"]


@pytest.fixture
def cases(rng):
    """Six references of blocks, not all with all classes, and results with errors."""
    references = rng.integers(0, 4, (6, 3, 4), np.uint8).repeat(8, 1).repeat(8, 2)
    references[0][references[0] == 3] = 0
    results = np.roll(references, 1, axis=2).astype(np.int64)
    results[:, 10:13, 5:9] = rng.integers(0, 4, (6, 1, 1))
    results[1][results[1] == 2] = 1
    references[:, :2] = 255
    return references, results


def logits_of(labels, rng, axis=1):
    logits = 8 * np.eye(4, dtype=np.float32)[labels] + rng.random((*labels.shape, 4), np.float32)
    return np.moveaxis(logits - 3, -1, axis).copy()


def scored(references, results, metric="miou", size=2, **options):
    scorer = sigt.Scorer(metric, **{"match": "none", "ignore": 255} | options)
    for start in range(0, len(references), size):
        scorer.update(references[start : start + size], results[start : start + size])
    return scorer


def assert_as_folders(references, results, metrics, **options):
    options = {"match": "none", "ignore": 255} | options
    for folder, maps in (("truth", references), ("model", results)):
        Path(folder).mkdir()
        for place, labels in enumerate(maps):
            np.save(f"{folder}/{place}.npy", labels)
    folders = sigt.compare("truth", "model", metric=metrics, **options)
    expected = {text: folders.on(text).overall[0].mean for text in metrics}
    assert np.isfinite(list(expected.values())).all()
    for size in (1, 4):
        assert scored(references, results, metrics, size, **options).compute() == pytest.approx(
            expected
        )


def test_miou_and_the_classes_are_scikit_learns(cases):
    references, results = cases
    true, given = references[references != 255], results[references != 255]
    scorer, ious = scored(*cases, classes=NAMES), jaccard_score(true, given, average=None)
    assert scorer.compute() == {"miou": pytest.approx(ious.mean())}
    assert scorer.by_class() == {"miou": pytest.approx(dict(zip(NAMES, ious, strict=True)))}
    assert (scorer.classes, scorer.cases) == (NAMES, 6)
    np.testing.assert_array_equal(scorer.confusion, confusion_matrix(true, given))


@pytest.mark.parametrize("metrics", [OF_THE_SET, OF_CASES])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"background": "sky", "classes": NAMES, "spacing": (2, 0.5)},
        {"unassigned": 3, "mask": np.tri(24, 32) == 0},
        {
            "classes": {
                "a": {"reference": [0, 1], "result": [0, 1]},
                "b": {"reference": [2, 3], "result": 2},
            }
        },
        {"match": "optimal"},
        {"match": "majority"},
    ],
)
def test_the_figures_are_those_of_folders(cases, metrics, options):
    assert_as_folders(*cases, metrics, **options)


@pytest.mark.parametrize("metrics", [["miou"], ["dice:over=set", "hd95:label=core"]])
def test_regions(cases, metrics):
    assert_as_folders(*cases, metrics, classes={"whole": [1, 2, 3], "core": [2, 3]})


@pytest.mark.parametrize("objects", ["labels", "components"])
def test_objects(cases, objects):
    assert_as_folders(*cases, ["object-f1", "pq:over=set", "miou"], objects=objects)
    with pytest.raises(sigt.OptionError, match="objects="):
        sigt.Scorer("pq")


def test_clusters_get_one_matching(cases):
    references, results = cases
    clusters = np.array([2, 3, 1, 0])[results]
    clusters[2] = results[2]
    # One class and one cluster have an ARI only if they are matched.
    references[5], clusters[5] = 1, 3
    assert_as_folders(references, clusters, ["miou", "dice", "accuracy", "ari"], match="joint")
    table = confusion_matrix(references[references != 255], clusters[references != 255])
    classes, matched = linear_sum_assignment(table, maximize=True)
    scorer = scored(references, clusters, match="joint")
    assert scorer.matching == dict(zip(matched, classes, strict=True))
    with pytest.raises(sigt.OptionError, match="first pass"):
        sigt.Scorer("hd95", match="joint")


@pytest.mark.parametrize("metrics", [["miou"], ["dice"]])
def test_masks_of_255_meet_probabilities(cases, rng, metrics):
    masks = np.uint8(255) * (cases[0] == 1)
    chances = 0.6 * (cases[1] == 1) + 0.39 * rng.random(masks.shape)
    assert_as_folders(masks, chances, metrics, ignore=None, threshold=0.5)


def test_a_legend_that_later_cases_change():
    masks, results = np.uint8([[[0, 0, 0]], [[0, 255, 255]]]), np.uint8([[[0, 0, 1]], [[0, 1, 1]]])
    assert scored(masks, results, size=1, ignore=None).by_class()["miou"][255] == pytest.approx(
        2 / 3
    )
    with pytest.raises(sigt.DataError, match="meant other classes"):
        scored(masks, results, "dice", size=1, ignore=None)


@pytest.mark.parametrize("metrics", [["miou"], ["miou", "hd95"]])
def test_every_layout_gives_the_same(cases, rng, metrics):
    references, results = cases[0][:, 2:], cases[1][:, 2:]
    logits, hot = logits_of(results, rng), np.eye(4, dtype=np.int64)[references]
    first, last = np.moveaxis(hot, -1, 1), np.moveaxis(logits, 1, -1)
    expected = scored(references, results, metrics).compute()
    for truth, model, axis in [
        (references[:, None], results, "auto"),
        (references[..., None].astype("f4"), results[..., None], -1),
        (references[:, None], results[:, None], 1),
        (references, results, 1),
        (references, logits, "auto"),
        (references[:, None], logits.astype("f2"), 1),
        (references, last, -1),
        (references, last.copy(), "auto"),
        (references, np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True), 1),
        (first.astype("f4"), logits, 1),
        (hot, logits, 1),
        (first.astype(bool), results[:, None], 1),
        (hot, results, "auto"),
        (list(references), list(logits), 1),
        (references.tolist(), results, "auto"),
    ]:
        assert scored(truth, model, metrics, channel_axis=axis).compute() == expected


def test_volumes_of_unequal_size(cases, rng):
    references, results = ([side[:2], side[2:, 4:]] for side in cases)
    assert_as_folders(references, results, OF_CASES, spacing=(3, 1, 1), channel_axis=None)
    logits = [logits_of(result, rng, 0) for result in results]
    by_logits = scored(references, logits, OF_CASES, channel_axis=1).compute()
    assert by_logits == scored(references, results, OF_CASES).compute()


def test_painted_maps(cases):
    colours = np.uint8(
        [[70, 130, 180], [128, 64, 128], [0, 0, 142], [220, 220, 0]] + [[0] * 3] * 252
    )
    scorer = scored(colours[cases[0]], colours[cases[1]], channel_axis=-1, ignore="#000000")
    assert scorer.by_class()["miou"]["#804080"] == scored(*cases).by_class()["miou"][1]


class Tensor:
    """As PyTorch's, it gives NumPy nothing that needs a gradient, is on a GPU or is bfloat16."""

    def __init__(self, values, dtype="float32", states=("grad", "gpu")):
        self.values, self.dtype, self.states = values, dtype, set(states)

    def detach(self):
        return Tensor(self.values, self.dtype, self.states - {"grad"})

    def cpu(self):
        return Tensor(self.values, self.dtype, self.states - {"gpu"})

    def float(self):
        return Tensor(self.values, "float32", self.states)

    def __array__(self, dtype=None, copy=None):
        if self.states or self.dtype == "bfloat16":
            raise TypeError(f"cannot convert: {self.states} {self.dtype}")
        return self.values


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors(cases, rng, dtype):
    references, results = cases
    scorer = sigt.Scorer(match="none", ignore=255, channel_axis=1)
    scorer.update(Tensor(references, "uint8"), Tensor(logits_of(results, rng), dtype))
    assert scorer.compute() == scored(*cases).compute()
    tensor = Tensor(logits_of(results, rng)[0], dtype)
    assert sigt.compare(results[0], tensor, match="none").accuracy == 100


def test_the_bits_of_bfloat16(cases, rng):
    def bfloat(values):
        return (values.view("u4") >> 16).astype("i2").view([("bfloat16", "i2")])

    references, results = cases
    assert scored(references, bfloat(logits_of(results, rng))).compute() == scored(*cases).compute()
    masks, logits = references == 1, logits_of(results, rng)[:, 1:2].copy()
    expected = scored(masks, results == 1).compute()
    assert scored(masks, bfloat(logits), threshold=0, channel_axis=1).compute() == expected


@pytest.mark.parametrize("metrics", [OF_THE_SET, OF_CASES])
def test_scorers_pickle_add_and_reset(cases, metrics):
    whole = scored(*cases, metrics, classes=NAMES)
    parts = [scored(cases[0][at], cases[1][at], metrics, classes=NAMES) for at in np.s_[:1, 1:, :0]]
    before = parts[0].compute()
    total = sum(pickle.loads(pickle.dumps(parts)))
    assert (total.compute(), total.cases) == (pytest.approx(whole.compute()), 6)
    for made in (sum(parts[:1]), parts[0] + parts[2], parts[2] + parts[0]):
        made.update(*cases)
    assert parts[0].compute() == before
    total.reset()
    with pytest.raises(sigt.DataError, match="empty"):
        total.compute()
    total.update(*cases)
    assert total.compute() == pytest.approx(whole.compute())


@pytest.mark.parametrize(
    "other",
    [{"metric": "dice"}, {"ignore": 0}, {"match": None}, {"classes": NAMES}, {"mask": np.eye(9)}],
)
def test_other_settings_do_not_add(other):
    with pytest.raises(sigt.OptionError, match=f"differ in .*{next(iter(other))}"):
        sigt.Scorer(match="none") + sigt.Scorer(**{"match": "none"} | other)


@pytest.mark.parametrize("metrics", [OF_THE_SET, ["dice", "miou"]])
def test_memory_does_not_grow(cases, metrics):
    scorer = scored(*cases, metrics)
    size = len(pickle.dumps(scorer))
    for _ in range(20):
        scorer.update(*cases)
    assert len(pickle.dumps(scorer)) < size + 200


@pytest.mark.parametrize("metrics", [["miou"], ["miou", "dice"]])
def test_a_bad_batch_changes_nothing(cases, rng, metrics):
    references, results = cases
    logits, stray = logits_of(results, rng), results.copy()
    broken = logits.copy()
    stray[5, 9, 9], broken[5, 2, 9, 9] = 4, np.nan
    scorer = scored(*cases, metrics, classes=NAMES)
    before = scorer.compute(), scorer.confusion.tolist(), scorer.cases
    for truth, model, message in [
        (references, results[:5], "same cases"),
        (references, results.swapaxes(1, 2), "must match"),
        (references, logits[..., 1:], "must match"),
        (references[0, 0], results[0, 0], "first axis"),
        (list(references), list(results[1:]), "6 references but 5"),
        (list(references), [*results[:5], results[5].T], "case 5"),
        (references, broken, "NaN or infinite in 1 pixel"),
        (references, stray, "results hold 4"),
        (stray, results, "references hold 4"),
        (list(references), list(stray), "results hold 4"),
        (references, logits[:, 0], "threshold"),
        (references / 255, results, "fractions"),
        (logits > 0, logits > 0, "channel_axis=1"),
        (references[:, :4, :4], logits[..., :4, :4], "first or last"),
        (references[:, :0], results[:, :0], "no pixels"),
        (logits, references, "references first"),
        (references, None, "numbers"),
    ]:
        with pytest.raises(sigt.DataError, match=message):
            scorer.update(truth, model)
    assert (scorer.compute(), scorer.confusion.tolist(), scorer.cases) == before


def test_what_is_forgotten_gives_no_wrong_figure(cases, rng):
    references, results = cases
    assert scored(*cases, OF_CASES, match=None).compute() == scored(*cases, OF_CASES).compute()
    with pytest.raises(sigt.OptionError, match=r'match="none".*match="joint"'):
        scored(references, (results + 1) % 4, match=None).compute()
    assert scored(references, (results + 1) % 4, "ari", match=None).compute()["ari"] > 0.5
    with pytest.raises(sigt.DataError, match=r"label 255.*ignore="):
        scored(references, logits_of(results, rng), ignore=None)
    with pytest.raises(sigt.DataError, match="first axis"):
        sigt.Scorer("dice", match="none").update(references[0], results[0])
    with pytest.raises(sigt.OptionError, match="counts cases"):
        sigt.Scorer(channel_axis=0)


@pytest.mark.parametrize("metric", ["miou", "dice"])
def test_a_case_that_is_all_ignored_adds_nothing(cases, metric):
    scorer = scored(np.full_like(cases[0], 255), cases[1], metric)
    with pytest.raises(sigt.DataError, match="no pixel is left"):
        scorer.compute()
    scorer.update(*cases)
    assert scorer.compute() == pytest.approx(scored(*cases, metric).compute())


@pytest.mark.parametrize("void", [255, -100])
@pytest.mark.parametrize("metric", ["miou", "dice"])
def test_an_ignored_label_takes_no_absent_class_channel(cases, rng, void, metric):
    references = np.array([0, 0, 2, 3, void])[np.minimum(cases[0], 4)]
    logits, options = logits_of(cases[1], rng), {"match": "none", "ignore": void}
    expected = scored(references, cases[1], metric, **options).compute()
    assert scored(references, logits, metric, **options).compute() == expected
    by_logits, by_labels = (
        sigt.compare(references[2], r[2], **options) for r in (logits, cases[1])
    )
    assert by_logits.accuracy == by_labels.accuracy


def test_each_class_needs_a_channel(cases, rng):
    references, logits = cases[0][:, 2:], logits_of(cases[1][:, 2:], rng)
    assert scored(references + 1, logits).compute() == scored(references, logits).compute()
    for labels in ([0, 1, 2, 4], [1, 1, 3, 4]):
        with pytest.raises(sigt.DataError, match="none for the references' label 4"):
            scored(np.array(labels)[references], logits).compute()
    assert scored(references, 0 * logits, classes=NAMES).compute() == {"miou": 0}


def test_masked_references_are_left_out(cases):
    masked = np.ma.masked_equal(cases[0], 255)
    assert scored(masked, cases[1], ignore=None).compute() == scored(*cases).compute()


def test_objects_are_not_taken_for_classes_without_a_word():
    numbers = np.arange(400).reshape(1, 20, 20)
    with pytest.warns(sigt.SigtWarning, match="objects"):
        scored(numbers, numbers).compute()
