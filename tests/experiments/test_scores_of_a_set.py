"""Scores of a set rank, test and gate, from folders, experiments and stored runs."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import sigt_core as sigt
from sigt_core.support.errors import OptionError

FIXTURES = Path(__file__).parents[1] / "fixtures"


def save(folder, maps):
    folder.mkdir()
    for number, labels in enumerate(maps):
        if labels is not None:
            sigt.write_image(folder / f"{number:02}.png", np.asarray(labels, np.uint8))
    return folder


def compare(tmp_path, truth, methods, **options):
    home = tmp_path / str(len(list(tmp_path.iterdir())))
    home.mkdir()
    folders = {name: save(home / name, maps) for name, maps in methods.items()}
    return sigt.compare(save(home / "truth", truth), folders, **options)


def stripes(count, classes=3):
    return [np.tile(np.arange(12 + n) * classes // (12 + n), (10, 1)) for n in range(count)]


def noisy(truth, share, seed=0):
    rng = np.random.default_rng(seed)
    return [np.where(rng.random(t.shape) < share, rng.integers(0, 3, t.shape), t) for t in truth]


def flat(maps):
    return np.concatenate([np.ravel(labels) for labels in maps])


def miou(truth, result):
    return metrics.jaccard_score(flat(truth), flat(result), average="macro")


def figures(results):
    return {summary.clusterer: summary.mean for summary in results.overall}


@pytest.fixture
def specks():
    """One model strays a pixel into a class that most images lack; the other is coarse."""
    truth = [*stripes(2), *stripes(10, 2)]
    speck, coarse = [t.copy() for t in truth], [np.roll(t, 1, axis=1) for t in truth]
    for labels, rough, reference in zip(speck, coarse, truth, strict=True):
        labels[0, 0], rough[5:] = 2, reference[5:]
    return truth, {"speck": speck, "coarse": coarse}


def test_the_pooled_score_ranks_and_the_mean_stands_beside_it(tmp_path, specks):
    truth, methods = specks
    results = compare(tmp_path, *specks, match="none", metric=["miou", "iou"])
    expected = {name: miou(truth, maps) for name, maps in methods.items()}
    assert figures(results) == pytest.approx(expected)
    assert list(results.ranking.mean_ranks) == ["speck", "coarse"]
    assert list(results.on("iou").ranking.mean_ranks) == ["coarse", "speck"]
    pooled, mean = results.to_dict()["headlines"].values()
    assert (pooled["over"], mean["over"]) == ("set", "images")
    assert pooled["other"] == mean["values"]
    assert mean["other"] == pytest.approx(expected)
    assert pooled["ranks_differently"]
    assert results.by_class["speck"].pooled["iou"] == pytest.approx(expected["speck"])
    by_class = [row.metrics["miou"].mean for row in results.by_class["speck"].rows]
    assert np.mean(by_class) == pytest.approx(expected["speck"])
    assert figures(pickle.loads(pickle.dumps(results)).on("miou")) == figures(results)


def test_the_test_is_scipys_paired_permutation_test(tmp_path):
    truth = stripes(7)
    first, second = noisy(truth, 0.2), noisy(truth, 0.24, 1)
    results = compare(tmp_path, truth, {"a": first, "b": second}, match="none", metric="miou")
    tables = [
        metrics.confusion_matrix(t.ravel(), r.ravel())
        for t, r in zip(truth * 2, first + second, strict=True)
    ]

    def of(places):
        table = np.sum([tables[place] for place in places], axis=0)
        return np.mean(table.diagonal() / (table.sum(0) + table.sum(1) - table.diagonal()))

    places = np.arange(14).reshape(2, 7)
    test = stats.permutation_test(places, lambda a, b: of(a) - of(b), permutation_type="samples")
    (pair,) = results.ranking.pairs
    assert (pair.p, pair.difference) == pytest.approx((test.pvalue, abs(test.statistic)))


def test_a_limit_and_a_baseline_hold_the_pooled_score(tmp_path, specks):
    truth, methods = specks
    value, speck = miou(truth, methods["speck"]), {"m": methods["speck"]}
    for limit, passes in ((value - 1e-6, True), (value + 1e-6, False)):
        results = compare(tmp_path, truth, speck, match="none", limit={"miou": limit})
        assert results.gate.passed is passes
    before = compare(tmp_path, truth, speck, match="none", metric="miou")
    assert compare(tmp_path, truth, speck, match="none", against=before).gate.passed
    worse = compare(tmp_path, truth, {"m": methods["coarse"]}, match="none", against=before)
    assert not worse.gate.passed
    assert worse.gate.changes[0].before == pytest.approx(value)


@pytest.mark.parametrize(
    "name", ["iou", "precision", "volume-error", "accuracy", "kappa", "ari", "vi", "covering"]
)
def test_failing_on_a_case_is_no_better_than_ruining_it(tmp_path, name):
    truth = stripes(4)
    rest = noisy(truth, 0.1)[1:]
    ruins = {"all": truth[0] * 0 + 1, "shifted": (truth[0] + 1) % 3, "fails": None}
    methods = {method: [first, *rest] for method, first in ruins.items()}
    results = compare(tmp_path, truth, methods, match="none", metric=f"{name}:over=set")
    *ruined, failed = (results.score.sign * s.mean_or_worst for s in results.overall)
    assert failed <= min(ruined)
    assert results.score.sign * results.overall[-1].mean_finished > failed
    precisions = [method.pooled["precision"] for method in results.by_class.values()]
    assert precisions[-1] == min(precisions)


@pytest.fixture
def fickle():
    """Clusters 5, 6 and 7, of which the last case swaps two, and the classes that they stand for."""
    truth = stripes(4)
    meant = [*truth[:3], np.array([1, 0, 2])[truth[3]]]
    return truth, [labels + 5 for labels in meant], meant


def test_whatever_is_pooled_has_one_matching(tmp_path, fickle):
    truth, clusters, meant = fickle
    scores = ["miou", "nsd:over=set", "hd", "dice"]
    known = compare(tmp_path, truth, {"m": meant}, match="none", metric=scores)
    own = compare(tmp_path, truth, {"m": clusters}, metric=scores)
    joint = compare(tmp_path, truth, {"m": clusters}, match="joint", metric=scores)
    assert figures(own)["m"] == pytest.approx(miou(truth, meant))
    assert own.by_class["m"].pooled == known.by_class["m"].pooled
    assert figures(own.on("nsd:over=set")) == figures(known.on("nsd:over=set"))
    assert figures(own.on("hd")) == {"m": 0}
    assert [t.scores for t in joint.trials] == [t.scores for t in known.trials]


def as_stored(image, k, seed):
    return image


def test_an_experiment_has_one_matching_too(tmp_path, fickle):
    truth, clusters, meant = fickle
    known = compare(tmp_path, truth, {"m": meant}, match="none", metric=["miou", "hd"])
    library = [(a.astype("u1"), b.astype("u1")) for a, b in zip(clusters, truth, strict=True)]
    options = {"trials": 2, "match": "joint", "metric": ["miou", "hd"], "report": False}
    joint = sigt.bench(library, {"m": as_stored}, output=tmp_path / "run", **options)
    for score in ("miou", "hd"):
        assert figures(joint.on(score)) == pytest.approx(figures(known.on(score)))
    # More trials of the same images are no more evidence.
    assert joint.overall[0].ci == pytest.approx(known.overall[0].ci)


def test_a_sweep_pools_each_values_realisations():
    methods = ["kmeans", "fcm"]
    results = sigt.sweep("regions/01-control", "noise", [40], methods, 6, metric="miou")
    row = results.rows[0]
    cells = np.concatenate([trial.confusion for trial in row.records]).T
    expected = metrics.jaccard_score(*cells[:2], average="macro", sample_weight=cells[2])
    assert row.mean == pytest.approx(expected, rel=1e-12)
    assert row.ci[0] < row.mean < row.ci[1]
    assert results.comparisons[row.label][0].pairs == 6


def test_a_stored_run_gives_a_pooled_score_that_it_was_not_asked(tmp_path, fickle):
    truth, clusters, meant = fickle
    compare(tmp_path, truth, {"m": clusters}, output=tmp_path / "run")
    results = sigt.load_run(tmp_path / "run", ["miou", "ari:over=set"], limit={"miou": 0.99})
    assert figures(results)["m"] == pytest.approx(miou(truth, meant))
    ari = metrics.adjusted_rand_score(flat(truth), flat(meant))
    assert figures(results.by_metric["ari:over=set"])["m"] == pytest.approx(ari)
    assert not results.gate.passed
    with pytest.raises(OptionError, match="did not keep what it is made of"):
        sigt.load_run(tmp_path / "run", "covering:over=set")


class Found(sigt.Metric):
    def tally(self, found):
        return found.overlap.right.sum(), found.compared

    def from_tallies(self, tallies):
        return tallies[..., 0] / tallies[..., 1]


def test_a_run_opens_without_the_code_that_pooled_it(tmp_path):
    truth = stripes(7)
    methods = {"a": noisy(truth, 0.1), "b": noisy(truth, 0.4)}
    results = compare(
        tmp_path, truth, methods, match="none", metric=Found(over="set"), output=tmp_path / "run"
    )
    assert figures(results)["a"] == pytest.approx(np.mean(flat(truth) == flat(methods["a"])))
    assert results.ranking.pairs[0].significant
    assert sigt.load_run(tmp_path / "run").to_dict() == results.to_dict()


@pytest.mark.parametrize("fixture", ["run-format-1", "run-format-2"])
def test_an_old_run_says_that_its_matching_is_not_known(tmp_path, fixture):
    run = shutil.copytree(FIXTURES / fixture, tmp_path / "run")
    assert all(headline.other is None for headline in sigt.load_run(run).headlines.values())
    with pytest.raises(OptionError, match="run the experiment again"):
        sigt.load_run(run, "accuracy:over=set")


@pytest.mark.parametrize("match", ["optimal", "joint", "majority"])
def test_regions_are_never_pooled_under_each_images_matching(tmp_path, fickle, match):
    truth, clusters, _ = fickle
    options = {"classes": {"whole": [1, 2], "core": [2]}, "match": match}
    with pytest.raises(OptionError, match="matched in each image"):
        compare(tmp_path, truth, {"m": clusters}, metric="miou", **options)
    with pytest.raises(OptionError, match="matched in each image"):
        sigt.Scorer("miou", **options)
    if match != "joint":
        results = compare(tmp_path, truth, {"m": clusters}, metric=["dice", "nsd"], **options)
        assert [headline.other for headline in results.headlines.values()] == [None, None]
        assert not results.by_class["m"].has_one_matching


def test_there_are_only_as_many_sets_as_an_image_has_trials(tmp_path):
    truth = stripes(5)
    first, second = noisy(truth, 0.1), noisy(truth, 0.5)
    for name, maps in (("truth", truth), ("first", first), ("second", second)):
        save(tmp_path / name, maps)
    rows = [f"truth/{n:02}.png,first/{n:02}.png,m,{10 + n}" for n in range(5)]
    rows.append("truth/00.png,second/00.png,m,99")
    (tmp_path / "pairs.csv").write_text("\n".join(["reference,result,method,trial", *rows]))
    figure = sigt.compare_pairs(tmp_path / "pairs.csv", metric="miou").pooled["m"]
    expected = [miou(truth, first), miou(truth, [second[0], *first[1:]])]
    assert [trial.scores["miou"] for trial in figure.sets] == pytest.approx(expected)


def test_a_run_of_0_2_is_pooled_if_its_labels_counted_as_numbered():
    truth = stripes(3)
    result = noisy(truth, 0.2)
    inside = flat(truth) > 0
    expected = metrics.jaccard_score(
        flat(truth)[inside], flat(result)[inside], labels=[1, 2], average="macro"
    )
    run = FIXTURES / "run-format-2-as-numbered"
    assert figures(sigt.load_run(run, "miou", experiment=1))["m"] == pytest.approx(expected)
    # Of several references, it counted only the first.
    assert sigt.load_run(run, experiment=2).headlines["iou"].other is None
    for score in ("miou", "iou:over=set"):
        with pytest.raises(OptionError, match="run the experiment"):
            sigt.load_run(run, score, experiment=2)


@pytest.mark.parametrize(
    ("before", "now", "objects"),
    [(None, "covering", None), (["pq:iou=0.1", "pq"], ["pq", "pq:iou=0.1"], "components")],
)
def test_a_used_folder_gives_what_a_new_one_does(tmp_path, before, now, objects):
    truth = stripes(2)
    library = [
        (a.astype("u1"), b.astype("u1")) for a, b in zip(noisy(truth, 0.6), truth, strict=True)
    ]

    def bench(metric, folder):
        options = {"objects": objects, "output": tmp_path / folder, "report": False}
        return sigt.bench(library, "kmeans", trials=1, metric=metric, **options)

    bench(before, "used")
    assert bench(now, "used").to_dict() == bench(now, "new").to_dict()
    assert bench(now, "used").reused == 2


class Precise(sigt.ClassMetric):
    """Undefined for a class that is never claimed."""

    bounds = (0, 1)

    def tally(self, found):
        return np.transpose([found.overlap.right, found.overlap.claimed])

    def from_tallies(self, tallies):
        return tallies[..., 0] / tallies[..., 1]


@pytest.mark.parametrize("score", [Precise(over="set"), Precise(over="set", label=2)])
def test_a_pooled_score_that_is_undefined_passes_no_gate(tmp_path, score):
    truth, options = stripes(3), {"match": "none", "metric": score}
    before = compare(tmp_path, truth, {"m": noisy(truth, 0.9)}, **options)
    assert compare(tmp_path, truth, {"m": truth}, against=before, **options).gate.passed
    without = {"m": [labels % 2 for labels in truth]}
    gate = compare(tmp_path, truth, without, against=before, **options).gate
    assert "undefined" in gate.gaps[0].cause


def test_a_run_of_format_3_keeps_its_counts_tallies_and_objects(tmp_path):
    truth = stripes(3)
    scores = ["object-f1:over=set", "covering:over=set", "miou"]
    methods = {"m": noisy(truth, 0.2)}
    fresh = compare(tmp_path, truth, methods, objects="components", metric=scores)
    stored = sigt.load_run(FIXTURES / "run-format-3", [*scores, "Found:over=set"])
    for score in scores:
        assert figures(stored.on(score)) == pytest.approx(figures(fresh.on(score)))
    right = np.mean(flat(truth) == flat(methods["m"]))
    assert figures(stored.on("Found:over=set"))["m"] == pytest.approx(right)
    assert stored.object_counts == fresh.object_counts


def test_a_score_written_for_0_2_keeps_its_own_options(tmp_path):
    class Sum(sigt.Metric):
        first: int
        second: int = 2

        def measure(self, found):
            return self.first + self.second

    class Above(sigt.Metric):
        over: float = 50

        def measure(self, found):
            return found.accuracy > self.over

    truth = stripes(2)
    results = compare(tmp_path, truth, {"m": truth}, metric=[Sum(3, 4), Above, Above(100)])
    assert [headline.values["m"] for headline in results.headlines.values()] == [7, 1, 0]
