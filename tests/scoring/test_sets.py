"""A set's scores equal those of all its pixels taken as one map."""

import pickle

import numpy as np
import pytest
from sklearn import metrics

import sigt_core as sigt
from sigt_core.scoring.cases import case_of
from sigt_core.scoring.counts import numbered
from sigt_core.scoring.metrics import as_metric
from sigt_core.scoring.sets import SetCounts
from sigt_core.support.errors import SigtError


def cases(count=6, classes=4, seed=0):
    """The last class is in the first case alone."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        reference = rng.integers(0, classes - (number > 0), (8 + number % 5, 9))
        noise = rng.integers(0, classes, reference.shape)
        yield reference, np.where(rng.random(reference.shape) < 0.75, reference, noise)


def summed(pairs, text="miou", match="none"):
    named, total = as_metric(text), SetCounts(match)
    for reference, result in pairs:
        score = sigt.compare(reference, result, match=match)
        total.add(case_of(score, {named.key: named.measure_case(score)[2]}))
    return total


def pooled(pairs, text, match="none"):
    named = as_metric(text)
    return summed(pairs, text, match).measure(named, named.record())[0]


def as_one(pairs):
    return [
        np.concatenate([labels.ravel() for labels in side]) for side in zip(*pairs, strict=True)
    ]


ORACLES = {
    "miou": lambda a, b: metrics.jaccard_score(a, b, average="macro"),
    "iou:over=set,label=3": lambda a, b: metrics.jaccard_score(a, b, average=None)[3],
    "dice:over=set": lambda a, b: metrics.f1_score(a, b, average="macro"),
    "precision:over=set": lambda a, b: metrics.precision_score(a, b, average="macro"),
    "recall:over=set": lambda a, b: metrics.recall_score(a, b, average="macro"),
    "accuracy:over=set": lambda a, b: 100 * metrics.accuracy_score(a, b),
    "kappa:over=set": metrics.cohen_kappa_score,
    "ari:over=set": metrics.adjusted_rand_score,
    "nmi:over=set": metrics.normalized_mutual_info_score,
}


@pytest.mark.parametrize("text", ORACLES)
@pytest.mark.parametrize("match", ["none", "optimal"])
def test_a_pooled_score_is_that_of_all_the_pixels(text, match):
    pairs = list(cases())
    renamed = pairs if match == "none" else [(a, np.array([7, 2, 9, 0])[b]) for a, b in pairs]
    assert pooled(renamed, text, match) == pytest.approx(ORACLES[text](*as_one(pairs)))


@pytest.mark.parametrize("match", ["optimal", "majority"])
def test_clusters_that_change_their_meaning_get_one_matching(match):
    reference = np.repeat([[0, 1]], 200, axis=0)
    pairs = [(reference, reference)] * 3 + [(reference, 1 - reference)]
    assert pooled(pairs, "accuracy:over=set", match) == 75


def test_a_class_that_only_the_results_have_counts_unless_it_is_ignored():
    total = SetCounts("optimal", ignore=(255,))
    total.add({"counts": np.array([[0, 0, 8], [1, 1, 8], [1, 5, 1], [1, 255, 1]], float)})
    named = as_metric("miou")
    assert total.measure(named, named.record())[1] == {0: 1, 1: 0.8, 5: 0}


def test_sums_add_pickle_and_do_not_grow():
    pairs = list(cases(400))
    total = pickle.loads(pickle.dumps(summed(pairs[:150]))) + summed(pairs[150:])
    assert total.cases == 400
    assert (total.confusion.matrix[:, :-1] == metrics.confusion_matrix(*as_one(pairs))).all()
    assert len(pickle.dumps(total)) < len(pickle.dumps(summed(pairs[:5]))) + 100


class Missed(sigt.ClassMetric):
    """Written for one row at a time."""

    def tally(self, found):
        return np.transpose([found.overlap.right, found.overlap.belong])

    def from_tallies(self, tallies):
        right, belong = tallies
        return 1 - right / belong


class Largest(sigt.Metric):
    needs_only_counts = True

    def measure(self, found):
        return found.confusion.max()


@pytest.mark.parametrize("classes", [2, 4])
def test_a_strangers_score_is_pooled(classes):
    pairs = list(cases(classes=classes))
    recall = metrics.recall_score(*as_one(pairs), average="macro")
    assert pooled(pairs, Missed(over="set")) == pytest.approx(1 - recall)
    assert pooled(pairs, Largest(over="set")) == metrics.confusion_matrix(*as_one(pairs)).max()


def test_tallies_of_different_matchings_are_not_added():
    reference = np.array([[0, 0, 1, 1]])
    with pytest.raises(SigtError, match="one matching"):
        pooled([(reference, reference), (reference, 1 - reference)], Missed(over="set"), "optimal")


@pytest.mark.parametrize("text", ["hd95:over=set", "psnr:over=set", "je:over=set"])
def test_a_score_without_counts_refuses_to_be_pooled(text):
    with pytest.raises(SigtError, match="not made of counts"):
        as_metric(text)


def test_a_case_under_another_matching_has_the_classes_that_it_invents():
    score = sigt.compare([[1, 1, 1, 2]], [[7, 7, 8, 9]]).under({7: 1, 8: 3})
    assert score.classes.tolist() == [1, 2, 3]
    assert score.accuracy == 50
    assert score["dice"] == pytest.approx(0.8 / 3)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([], np.int64),
        np.array([7, -3, 7, 40, 0]),
        np.array([127, -128, 127], np.int8),
        np.array([2**63 - 1, -(2**63), 5, 5]),
    ],
)
def test_labels_are_numbered_alike_however_far_apart(labels):
    values, places = numbered(labels)
    assert values.tolist() == sorted(set(labels.tolist()))
    assert values[places].tolist() == labels.tolist()
