"""Methods with steps, in experiments."""

import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import sigt_core as sigt

CALLS = Counter()


@pytest.fixture
def pair(fields):
    CALLS.clear()
    return fields(bands=3, dtype="u1")


def blur(image, size=3):
    CALLS[size] += 1
    time.sleep(0.02)
    return ndimage.uniform_filter(image.astype(float), (size, size, 1))


def jitter(image, seed):
    CALLS["seed", seed] += 1
    return image + np.random.default_rng(seed).normal(0, 9, image.shape)


def test_a_trial_is_what_segment_gives(pair):
    pixels, truth = pair
    methods = {"a": "lab | fcm", "b": [blur, "kmeans"], "c": [jitter, "pca", "hmrf"]}
    for trial in sigt.verify(pixels, truth, methods, trials=2).trials:
        labels = sigt.segment(pixels, 4, methods[trial.clusterer], seed=trial.seed).labels
        assert trial.scores["accuracy"] == sigt.compare(truth, labels).accuracy


def test_trials_share_the_steps_without_a_seed_and_pay_for_them(pair):
    methods = [[blur, "kmeans"], "kmeans", [blur, "pca", "fcm"], [blur, jitter, "kmeans"]]
    results = sigt.bench([pair], methods, trials=3, k="2..3")
    assert CALLS.pop(3) == 1
    assert list(CALLS.values()) == [2, 2, 2]
    assert all(trial.seconds > 0.02 for trial in results.trials if "blur" in trial.clusterer)


def test_each_worker_keeps_to_its_image(rng):
    Path("mine.py").write_text(
        "def logged(image):\n"
        "    with open('calls', 'a') as file:\n"
        "        file.write('.')\n"
        "    return image\n"
    )
    images = [(rng.random((20, 20)), rng.integers(1, 3, (20, 20))) for _ in range(10)]
    results = sigt.bench(images, "mine.py:logged | kmeans", trials=4, k="2..3", jobs=2)
    assert len(results.trials) == 80
    # At the end, and now and then by a race, two share an image.
    assert 10 <= len(Path("calls").read_text()) <= 15


def test_steps_that_only_look_alike_are_not_shared(pair):
    class Band:
        def __init__(self, band):
            self.band = band

        def __call__(self, image):
            CALLS[self.band] += 1
            return image[..., self.band]

    sigt.bench([pair], [[Band(0), "kmeans"], [Band(1), "kmeans"]], trials=2)
    assert CALLS == {0: 1, 1: 1}


def test_what_is_shared_is_bounded_and_the_slowest_stays(pair, monkeypatch):
    def quick(image):
        CALLS["quick"] += 1
        return image

    def other(image):
        return image

    monkeypatch.setattr("sigt_core.clustering.shared_steps._MOST_BYTES", 9 * pair[0].size)
    sigt.bench([pair], [[step, "kmeans"] for step in (blur, quick, other)], trials=2, k="2..3")
    assert CALLS == {3: 1, "quick": 2}


def test_a_list_is_one_method_only_if_it_cannot_be_several(pair):
    def labels(methods):
        return [row.clusterer for row in sigt.bench([pair], methods, trials=1).rows]

    assert labels([blur, "pca", "kmeans"]) == ["blur | pca | kmeans"]
    assert labels(["kmeans", "lab | fcm"]) == ["kmeans", "lab | fcm"]
    assert labels([lambda image, n=2, state=0: image[..., 0] > 99, "fcm"]) == ["<lambda>", "fcm"]
    with pytest.raises(sigt.OptionError, match="lab is a step"):
        labels(["lab", "kmeans", "fcm"])


@pytest.mark.parametrize("spelling", [{"clusterers": "lab | kmeans"}, {"space": "lab"}])
def test_a_step_that_cannot_do_an_image_skips_it(pair, spelling):
    library = [pair, (pair[0][..., 0], pair[1])]
    colour, grey = sigt.bench(library, trials=1, **{"clusterers": "kmeans"} | spelling).rows
    assert (colour.mean, colour.trials) == (100, 1)
    assert "the step lab: CIELAB needs red" in grey.skipped


def test_a_blank_image_is_skipped_after_steps_too(pair):
    methods = ["kmeans", "smooth | kmeans", "slic | fcm", "position | kmeans"]
    results = sigt.bench([(0 * pair[0], pair[1])], methods, trials=1)
    assert {row.clusterer for row in results.rows if row.skipped} == set(methods[:3])
    assert [trial.failure for trial in results.trials] == [None]


def test_a_broken_step_fails_its_trials_alone(pair):
    methods = {"nan": [lambda image: image * np.nan, "kmeans"], "plain": "kmeans"}
    broken, plain = sigt.bench([pair], methods, trials=1).trials
    assert ("NaN" in broken.failure, plain.failure) == (True, None)


def test_scores_without_a_reference_are_of_the_same_values(pair):
    methods = ["kmeans", "standardize | kmeans", [lambda image: image / 999, "kmeans"]]
    scores = ["je", "calinski_harabasz", "psnr", "ssim"]
    first, *others = sigt.bench([pair], methods, trials=1, metric=scores).trials
    for trial in others:
        assert trial.scores == pytest.approx(first.scores, rel=1e-4)
    (in_lab,) = sigt.bench([pair], "kmeans", trials=1, metric="je", space="lab").trials
    assert in_lab.scores["je"] == sigt.segment(pair[0], 4, space="lab", seed=in_lab.seed)["je"]
    with pytest.raises(sigt.OptionError, match="squared error after standardize"):
        sigt.bench([pair], methods[:2], trials=1, metric="objective")


def test_a_sweep_varies_the_option_of_a_step(pair):
    results = sigt.sweep([pair], "blur.size", [1, 15], [blur, "kmeans"], trials=2)
    sharp, blurred = (row.mean for row in results.rows)
    assert (sharp, CALLS) == (100, {1: 1, 15: 1})
    assert blurred < 80
    results = sigt.sweep([pair], "components", [1, 4], "pca | kmeans", trials=1)
    assert [bool(row.skipped) for row in results.rows] == [False, True]


MINE = """
def features(image):
    with open("calls", "a") as file:
        file.write("x")
    return image[::2, ::2]
"""


def test_a_worker_shares_a_files_step_and_a_folder_sees_it_change(cli, pair):
    Path("mine.py").write_text(MINE)
    sigt.write_image("a.png", pair[0])
    sigt.write_image("truth.png", pair[1])
    methods = "-c", "mine.py:features | kmeans", "-c", "Ours=mine.py:features|gmm"
    words = "verify", "a.png", "truth.png", *methods, "--trials", 2, "-o", "run", "--no-report"
    assert "Ours" in cli(*words).out
    assert Path("calls").read_text() == "x"
    assert "4 of 4 trials were reused" in cli(*words, "--reuse").err
    Path("mine.py").write_text(MINE.replace("::2", "::4"))
    assert "reused" not in cli(*words, "--reuse").err


def test_stored_trials_go_by_their_steps(pair):
    runs = ["pca:1 | kmeans", "pca:2 | kmeans", "kmeans", "pca:components=1|kmeans"]
    reused = [sigt.bench([pair], m, trials=1, output="run", report=False).reused for m in runs]
    assert reused == [0, 0, 0, 1]


BAND = """
import sigt_core as sigt
class Band(sigt.Step):
    is_thread_safe = is_reproducible = runs_in_process = True
    def transform(self, values, parameters, image):
        return values[:, {}]
"""


def test_stored_trials_go_by_the_code_of_their_space(pair):
    def reused(band):
        Path("band.py").write_text(BAND.format(band))
        options = {"space": "band.py:Band", "output": "run", "report": False}
        return sigt.bench([pair], "kmeans", trials=1, **options).reused

    assert [reused(0), reused(0), reused(-1)] == [0, 1, 0]


def test_dask_gives_the_same_trials_and_maps(pair):
    distributed = pytest.importorskip("distributed")
    methods = [
        "lab | smooth | fcm",
        "slic:count=40 | kmeans",
        [lambda image: image[::2, ::2], "gmm"],
    ]
    images, method = [pair[0], pair[0][::-1]], "mnf | smooth | position | kmeans"
    with distributed.Client(processes=False, dashboard_address=None, n_workers=1) as client:
        remote = sigt.bench([pair], methods, trials=3, scheduler=client)
        model = sigt.fit(images, 4, method, scheduler=client)
    assert remote.to_dict() == sigt.bench([pair], methods, trials=3).to_dict()
    assert model.to_json() == sigt.fit(images, 4, method).to_json()


def test_steps_get_the_sides_of_voxels(pair):
    class Sides(sigt.Step):
        def transform_tile(self, tile, parameters):
            CALLS[tile.spacing] += 1
            return tile.values

    volume, truth = pair[0][..., 0].reshape(6, 10, 80), pair[1].reshape(6, 10, 80)
    options = {"channel_axis": None, "spacing": (3, 0.5, 1)}
    assert sigt.verify(volume, truth, [Sides, "kmeans"], trials=1, **options).mean > 99
    assert CALLS == {(6, 1, 2): 1}


def test_a_list_of_images_names_steps_but_no_code(cli, pair, monkeypatch):
    Path("mine.py").write_text("open('ran', 'w').close()")
    sigt.write_image("a.png", pair[0])
    sigt.write_image("truth.png", pair[1])
    Path("list.csv").write_text("image,reference,space\na.png,truth.png,lab|pca:1\n")
    assert "1 principal" in cli("bench", "list.csv", "-c", "kmeans", "--trials", 1).err
    with monkeypatch.context() as patch:
        patch.setattr("sigt_core.plugins.registry.CORE_PACKAGE", "another")
        cli("bench", "list.csv", "-c", "kmeans").refuses("only steps that come with SIGT")
    Path("list.csv").write_text("image,reference,space\na.png,truth.png,lab|mine.py:f\n")
    cli("bench", "list.csv", "-c", "kmeans").refuses("a data file may not run")
    assert not Path("ran").exists()
