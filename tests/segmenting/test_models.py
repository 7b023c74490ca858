"""`fit`, `predict`, steps of one's own, and the keywords that do what the shell's options do."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt


@pytest.mark.parametrize("clusterer", ["kmeans", "gmm", "hmrf"])
def test_a_model_predicts_what_segment_gives(fields, clusterer):
    pixels, options = fields()[0], {"seed": 3, "pca": 2, "use_bands": "4,1,2"}
    model = sigt.fit(pixels, 4, clusterer, **options)
    assert np.array_equal(
        model.predict(pixels), sigt.segment(pixels, 4, clusterer, **options).labels
    )
    assert sigt.fit([pixels], 4, clusterer, **options) == model
    with pytest.raises(sigt.DataError, match="rescale"):
        model.predict(pixels / 1e4)


def test_arrays_a_folder_and_a_large_raster_give_one_model(fields, write_map, by_windows):
    pixels, truth = fields(300, 280, 3, "u1")
    parts = [pixels[:20], pixels[20:]]
    for number, part in enumerate(parts):
        write_map(f"in/{number}.tif", part)
    by_windows()
    model = sigt.fit(parts, 4, standardize=True)
    for images in ("in", write_map("whole.tif", pixels)):
        assert sigt.fit(images, 4, standardize=True).centers == model.centers
    assert np.array_equal(model.predict("whole.tif"), truth)
    for images in ("in", parts):
        assert np.array_equal(np.concatenate(model.predict(images)), truth)
    assert np.array_equal(model.predict("whole.tif", mask=truth > 1), truth * (truth > 1))


def test_fit_makes_no_map(fields, write_map, by_windows):
    by_windows()
    passes = []
    sigt.fit(
        write_map("a.tif", fields(300, 280)[0]), 4, progress=lambda done, _: passes.append(done)
    )
    assert passes.count(1) == 1


def test_fit_names_a_bad_file_and_refuses_what_gives_no_one_model(fields):
    sigt.write_image("in/a.png", pixels := fields(bands=3, dtype="u1")[0])
    Path("in/b.png").write_bytes(b"cut short")
    with pytest.warns(sigt.SigtWarning, match=r"b\.png"):
        assert sigt.fit("in", 4, model="m.json") == sigt.Model.load("m.json")
    with pytest.warns(sigt.SigtWarning, match=r"b\.png"):
        assert sigt.fit("in", 4).bands == 3
    with pytest.raises(sigt.OptionError, match="one whole image"):
        sigt.fit([pixels, pixels], 4, "hmrf")
    with pytest.raises(sigt.OptionError, match="one K"):
        sigt.fit(pixels, [2, 3])


def test_python_writes_the_files_that_the_shell_does(cli, fields):
    fields(bands=3, dtype="u1")[0].tofile("a.raw")
    names = {"output": "l.png", "painted": "p.png", "memberships": "m.npy", "model": "m.json"}
    names |= {"sizes": "s.csv", "figure": "f.png"}
    words = [word for name, file in names.items() for word in (f"--{name}", f"shell/{file}")]
    said = cli("segment", "a.raw", "--size", "60x80", "--bands", 3, "-k", 4, "-c", "fcm", *words)
    paths, lines = {name: f"python/{file}" for name, file in names.items()}, []
    made = sigt.segment("a.raw", 4, "fcm", size=(60, 80), bands=3, log=lines.append, **paths)
    for file in names.values():
        assert Path("python", file).read_bytes() == Path("shell", file).read_bytes()
    assert lines[0] == said.err.splitlines()[0]
    again = sigt.segment("a.raw", apply="shell/m.json", size=(60, 80), bands=3)
    assert np.array_equal(again.labels, made.labels)
    with pytest.raises(sigt.OutputError, match="also an input"):
        sigt.segment("python/p.png", apply="shell/m.json", centers="shell/m.json", force=True)
    with pytest.raises(sigt.OptionError, match="apply"):
        sigt.segment("python/p.png", 4, model=made.model)
    with pytest.raises(sigt.OptionError, match="raw files"):
        sigt.segment(made.painted, 4, bands=3)


@pytest.mark.parametrize("ks", ["2..4", range(2, 5), np.arange(2, 5)])
def test_several_k_give_a_list(fields, ks):
    pixels = fields()[0]
    segmentations = sigt.segment(pixels, ks, pca=2)
    assert sigt.segment(pixels, ks, pca=2, keep_labels=False)[1] == segmentations[1].scalars()
    assert segmentations[0].points is segmentations[-1].points
    for k, segmentation in zip((2, 3, 4), segmentations, strict=True):
        assert np.array_equal(segmentation.labels, sigt.segment(pixels, k, pca=2).labels)


ECHO = """
import sigt_core as sigt
class Echo(sigt.SpectralClusterer):
    sizes: str = "own"
    restarts: int = 1
    def fit(self, points, k, rng):
        return sigt.Fit(points.values[:k], details={"sizes": self.sizes, "restarts": self.restarts})
"""


def test_a_clusterers_option_wins_a_keyword_but_never_a_flag(cli):
    Path("mine.py").write_text(ECHO)
    sigt.write_image("a.png", np.uint8([[0, 9]]))
    options = {"sizes": "s.csv", "restarts": 2}
    assert sigt.segment("a.png", 2, "mine.py:Echo", **options).details == options
    assert not Path("s.csv").exists()
    assert sigt.segment("a.png", 2, {"E": "mine.py:Echo"}, **options).details["sizes"] == "own"
    said = cli("segment", "a.png", "-k", 2, "-c", "mine.py:Echo", "--restarts", 2, "--json")
    assert (said.json["details"]["restarts"], Path("s.csv").exists()) == (1, True)


STEP = """
import numpy as np
import sigt_core as sigt
class Fold(sigt.Step):
    answer: str = "right"
    def fit(self, points):
        return {"middle": np.average(points.values, 0, points.weights)}
    def transform(self, values, parameters, image):
        folded = np.abs(values - parameters["middle"])
        return {"right": folded, "short": folded[1:], "nan": folded * np.nan}[self.answer]
"""


def test_a_step_of_ones_own(cli):
    Path("mine.py").write_text(STEP)
    image, truth = np.uint8([[0, 9, 11, 20]]), [[1, 2, 2, 1]]
    model = sigt.fit(image, 2, space="mine.py:Fold")
    assert model.steps[0].parameters == {"middle": [10]}
    assert len(set(model.predict(np.uint8([[1, 19]]))[0])) == 1
    assert sigt.verify(image, truth, trials=1, space="mine.py:Fold", output="run").mean == 100
    Path("mine.py").write_text(STEP.replace("np.abs", "np.array"))
    assert sigt.verify(image, truth, trials=1, space="mine.py:Fold", output="run").mean < 100
    for answer, cause in {"short": "a row for each pixel", "nan": "NaN or infinity"}.items():
        with pytest.raises(sigt.ClustererError, match=cause):
            sigt.segment(image, 2, space=f"mine.py:Fold:answer={answer}")
    cli("segment", "lost.png", "-k", 2, "--space", "lba").refuses("did you mean 'lab'")


@pytest.mark.parametrize("part", ["step", "clusterer"])
def test_a_saved_model_never_runs_a_file(part):
    Path("mine.py").write_text("open('ran', 'w')")
    saved = json.loads(sigt.fit([[0, 9]], 2, standardize=True).to_json())
    if part == "step":
        saved["steps"][0]["name"] = "mine.py:Fold"
    else:
        saved["clusterer"] = "mine.py:Fold"
    Path("m.json").write_text(json.dumps(saved))
    with pytest.raises(sigt.PluginError, match="not installed"):
        sigt.Model.load("m.json").predict([[0, 9]])
    assert not Path("ran").exists()


def test_an_old_model_is_saved_again_in_the_new_format():
    image = sigt.generate("regions/10-colour").image[:40]
    for file in (Path(__file__).parents[1] / "fixtures" / "saved-centres").iterdir():
        model = sigt.Model.load(file)
        model.save("again.json", force=True)
        for copy in (sigt.Model.load("again.json"), pickle.loads(pickle.dumps(model))):
            assert copy == model
            assert np.array_equal(copy.predict(image), model.predict(image))


@pytest.mark.parametrize("mean", [[None], ["n/a"], [1, [2]]])
def test_parameters_that_are_no_numbers_are_refused(mean):
    model = sigt.fit([[0, 9]], 2, standardize=True)
    model.steps[0].parameters["mean"] = mean
    with pytest.raises(sigt.DataError, match="not arrays of numbers"):
        model.predict([[0, 9]])


def test_a_model_takes_another_scale_only_if_it_learnt_none(rng):
    pixels = rng.integers(0, 256, (30, 30, 3), np.uint8)
    model = sigt.fit(pixels, 3, "smooth | angle | standardize | kmeans")
    assert (model.predict(pixels / 255) == model.predict(pixels)).mean() > 0.99
    with pytest.raises(sigt.DataError, match="rescale"):
        sigt.fit(pixels, 3, "standardize | angle | kmeans").predict(pixels / 255)
