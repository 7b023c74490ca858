import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from skimage.metrics import variation_of_information
from sklearn import metrics

import sigt_core as sigt


def maps_of(table):
    cells = np.repeat(np.arange(np.size(table)), np.ravel(table))
    return np.divmod(cells, len(table[0]))


@st.composite
def map_pairs(draw):
    rng, size = (
        np.random.default_rng(draw(st.integers(0, 2**32))),
        draw(st.sampled_from([1, 9, 200, 5000])),
    )
    maps = []
    for _ in range(2):
        info = np.iinfo(
            draw(st.sampled_from(["u1", "i1", "u2", ">i2", "i4", "u4", "i8"])).strip(">")
        )
        low, high = (info.min, info.max) if draw(st.booleans()) else (0, 100)
        labels = rng.integers(low, high, draw(st.sampled_from([1, 2, 5, 14, 15, 60])), info.dtype)
        maps.append(rng.choice(labels, size).repeat(draw(st.sampled_from([1, 50])))[:size])
    return *maps, rng.random(size) < 0.8 if draw(st.booleans()) and size > 9 else None


@given(map_pairs())
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scores_agree_with_scikit_learn_and_scipy(pair):
    *maps, mask = pair
    truth, found = (each if mask is None else each[mask] for each in maps)
    # In a result, -1 is noise, which is in no cluster.
    assume(-1 not in found.tolist())
    score = sigt.compare(*maps, match="optimal", mask=mask)
    # A lone class that is empty, or was left by the mask, has a rule of its own.
    assume(score.match == "optimal")
    table = metrics.cluster.contingency_matrix(truth, found)
    right = table[linear_sum_assignment(table, maximize=True)].sum()
    assert score.accuracy == pytest.approx(100 * right / len(truth))
    assert np.count_nonzero(score.difference) == len(truth) - right
    assert score.ari == pytest.approx(metrics.adjusted_rand_score(truth, found))
    assert score.rand == pytest.approx(metrics.rand_score(truth, found))
    assert score.nmi == pytest.approx(metrics.normalized_mutual_info_score(truth, found), abs=1e-9)
    codes = [np.unique(each, return_inverse=True)[1] for each in (truth, found)]
    assert score.vi == pytest.approx(variation_of_information(*codes).sum(), abs=1e-9)
    sizes = table.sum(axis=1, keepdims=True)
    overlaps = table / (sizes + table.sum(axis=0) - table)
    assert score.covering == pytest.approx(sizes.ravel() @ overlaps.max(axis=1) / len(truth))
    assert score.baseline == pytest.approx(100 * sizes.max() / len(truth))
    assert np.array_equal(
        score.confusion, table[:, np.searchsorted(np.unique(found), score.clusters)]
    )
    if len(table) > 1:
        recalls = (table / sizes)[linear_sum_assignment(table / sizes, maximize=True)]
        assert score.nca == pytest.approx((recalls.sum() - 1) / (len(table) - 1), abs=1e-9)
        rows = {label: row for row, label in enumerate(score.classes.tolist())}
        said = [rows.get(score.matching.get(cluster), -1) for cluster in found.tolist()]
        assert score.kappa == pytest.approx(metrics.cohen_kappa_score(codes[0], said), abs=1e-12)
        expected = metrics.precision_recall_fscore_support(
            codes[0], said, labels=range(len(table)), average=None, zero_division=np.nan
        )
        np.testing.assert_allclose([score.precision, score.recall, score.dice], expected[:3])
        np.testing.assert_allclose(score.iou, score.dice / (2 - score.dice))


@pytest.mark.parametrize(
    ("k", "dtype"), [(3, "u1"), (14, "i8"), (200, "u1"), (900, "u2"), (9000, "i4")]
)
def test_large_maps_on_several_threads(rng, k, dtype):
    sigt.set_threads(3)
    truth, found = rng.integers(0, k, (2, 2_500_001)).astype(dtype)
    # Labels that turn up late send the count down another path.
    found[-5:] = np.arange(5) + k
    rows, columns, counts = (score := sigt.compare(truth, found)).table.cells().T
    keys, expected = np.unique(truth.astype(int) << 20 | found, return_counts=True)
    assert np.array_equal(score.classes[rows] << 20 | score.table.columns()[columns], keys)
    assert np.array_equal(counts, expected)


def test_matching_is_optimal_and_not_greedy():
    assert sigt.compare(*maps_of([[5, 4], [4, 0]])).accuracy == pytest.approx(800 / 13)


def test_pair_counts_do_not_overflow():
    score = sigt.compare(*maps_of([[400_000, 100_000], [100_000, 400_000]]))
    assert score.ari == pytest.approx(0.35999935999872, abs=1e-14)


def test_seventeen_classes_in_bytes():
    labels = np.arange(17, dtype=np.uint8)
    assert sigt.compare(labels, labels).accuracy == 100


def test_thousands_of_labels_keep_only_occupied_cells():
    score = sigt.compare(np.arange(10**6) % 8000, np.arange(10**6) % 7000)
    assert len(score.table.cells()) == 56_000
    assert score.accuracy == pytest.approx(100 * 7000 * 18 / 10**6)


def test_every_value_is_a_class_and_absent_ones_are_not():
    score = sigt.compare([-1, 7, 4_000_000_000, 7], [0, 1, 2, 2])
    assert score.classes.tolist() == [-1, 7, 4_000_000_000]
    assert score.scalars()["mean_dice"] == pytest.approx((1 + 2 / 3 + 2 / 3) / 3)
    assert len(sigt.compare(np.array([0, 2**63 + 1, 2**63 + 2], np.uint64), [0, 1, 2]).classes) == 3


@pytest.mark.parametrize("labels", [[0, 0.9882, 2.0235, 3.0118], [0, 0.1, 0.2, 1e30]])
def test_float_labels_are_never_merged(labels):
    assert sigt.compare(labels, [3, 2, 1, 0]).accuracy == 100
    assert sigt.compare(labels, [3, 2, 1, 0], ignore=0).compared == 3


def test_shapes_must_match():
    with pytest.raises(sigt.DataError, match=r"50 x 100.*100 x 50"):
        sigt.compare(np.zeros((100, 50)), np.zeros((50, 100)))


def test_ignore_unassigned_and_no_data():
    truth = np.ma.masked_equal([0, 1, 1, 2, 2, 9, 2], 9)
    score = sigt.compare(truth, [5, 0, 0, 7, 7, 7, np.nan], ignore=0, unassigned=0)
    assert (score.accuracy, score.compared, score.left_out) == (40, 5, 2)
    assert score.difference.tolist() == [0, 255, 255, 0, 0, 0, 255]
    with pytest.raises(sigt.DataError, match="no pixel is left"):
        sigt.compare([1, 1], [1, 2], ignore=[1])


@pytest.mark.parametrize(
    ("truth", "found", "accuracy"),
    [
        ([85, 170, 255], [1, 2, 3], 100),
        ([85, 170, 255], [85, 255, 255], 200 / 3),
        ([1, 2, 3], [170, 85, 255], 100 / 3),
        ([0, 9, 12], [0, 9, 1], 200 / 3),
        ([1, 2, 2], [2, 1, 1], 0),
    ],
)
def test_the_literal_rule(truth, found, accuracy):
    assert sigt.compare(truth, found, match="none").accuracy == pytest.approx(accuracy)


def test_majority_merges_clusters_but_cannot_memorise(rng):
    truth = rng.integers(0, 2, 4000)
    merged = sigt.compare(truth, 10 * truth + rng.integers(0, 5, 4000), match="majority")
    assert (merged.accuracy, merged.compared) == (100, 2000)
    assert sigt.compare(truth, np.arange(4000) // 4, match="majority").accuracy < 55


def test_several_references_are_averaged(rng):
    *truths, found = rng.integers(0, 4, (4, 20, 30))
    score = sigt.compare(truths, found)
    assert score.rand == pytest.approx(
        np.mean([metrics.rand_score(t.ravel(), found.ravel()) for t in truths])
    )
    assert [each.accuracy for each in score.each] == [
        sigt.compare(t, found).accuracy for t in truths
    ]


def test_a_whole_label_among_fractions_can_be_ignored():
    assert sigt.compare([0, 0.25, 0.5, 1, 1, 1], [0, 1, 2, 3, 3, 3], ignore=1).left_out == 3


def test_arrays_of_colours_are_classes(rng):
    truth, colours = rng.integers(3, size=(8, 9)), np.eye(3, dtype=np.uint8) * 255
    assert sigt.compare(colours[truth], colours[(truth + 1) % 3]).accuracy == 100
