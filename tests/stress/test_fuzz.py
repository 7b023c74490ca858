"""Whatever goes in, what comes out is a result or a `SigtError`."""

import json
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

import sigt_core as sigt
from sigt_core.plugins.resolve import resolve
from sigt_external.command import Command


def soup(*words):
    return st.lists(st.sampled_from(words) | st.text(max_size=3), max_size=14).map("".join)


def now_and_then(odd, usual):
    """Input that is all noise is refused at the door, and tests nothing behind it."""
    return st.integers(0, 5).flatmap(lambda throw: odd if throw == 3 else usual)


def mostly_valid(*strategies):
    """Runs a property that may raise `SigtError`, and fails unless most examples get through."""

    def decorate(check):
        def test():
            passed = []

            @given(st.tuples(*strategies))
            def run(arguments):
                try:
                    check(*arguments)
                    passed.append(True)
                except sigt.SigtError:
                    passed.append(False)

            run()
            assert 0.5 < np.mean(passed) < 1, f"{sum(passed)} of {len(passed)} were valid"

        return test

    return decorate


OPTIONS = {
    "kmeans": ["init=random", "init=[1, 2.5]", "max_iter=7", "TOL=1e-3"],
    "fcm": ["m=1.5", "init='memberships'", "max-iter = 0", "tol=0"],
    "pso": ["w1=0", "particles=3", "vmax=none", "c1=2"],
}
JUNK = soup(*"=,:[]{}'\"", "init", "m", "w1", "tol", "1", "-1", "1e999", "nan", "null", "9" * 30)


@st.composite
def clusterers(draw):
    name = draw(st.sampled_from(list(OPTIONS)))
    options = draw(st.lists(st.sampled_from(OPTIONS[name]), unique_by=lambda o: o[:4]))
    name = draw(now_and_then(st.sampled_from(["exec", "sklearn", "a.py", ""]), st.just(name)))
    return f"{name}:{','.join(options)}{draw(now_and_then(JUNK, st.just('')))}"


@mostly_valid(clusterers())
def test_clusterer_options(text):
    assert isinstance(resolve(text), sigt.SpectralClusterer | sigt.SpatialClusterer)


WORDS = ["{image}", "{output:png}", "--k={k}", "{{k}}", "'a {mask:npy}'", '"$x y"', "a\\ b", "{ }"]


@mostly_valid(
    st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join),
    now_and_then(soup(*"{}:'\" \\$=/|", "{imag}", "{mask:gif}", "{{", "\0"), st.just("")),
    st.sampled_from([None, "out.raw"]),
)
def test_command_templates(words, junk, output):
    command = Command(f'"{sys.executable}" {words} {junk}')
    filled = command.filled(Path("a b"), {"k": 3}, output)
    # Nothing that is filled in can split a word or join two.
    assert len(filled) == len(command.words)
    assert ("--k=3" in filled) == ("--k={k}" in command.words)
    assert command.program() == Path(sys.executable)


@st.composite
def lists(draw):
    rows = draw(st.integers(1, 3))
    if draw(st.booleans()):
        name, line = "l.txt", st.sampled_from(["a.raw a.raw 2 2 2 8", '"a.raw", a.raw, 1, 2, 2, 1'])
        lines = [str(rows), *(draw(line) for _ in range(rows))]
    else:
        name, delimiter = "l.csv", draw(st.sampled_from([",", ";", "\t", ", "]))
        cells = st.sampled_from(["a.png a.png   ", "a.png a.png 2.0  ", "a.raw a.raw 1 0 2x2"])
        lines = ["Image reference K ignore size", *(draw(cells) for _ in range(rows))]
        lines = [line.replace(" ", delimiter) for line in lines]
    junk = soup(*',;\t\n\r" #x-', "a.png", "a.raw", "2", "0", "9" * 25, "image", "reference")
    place = draw(st.integers(0, rows))
    lines[place] += draw(now_and_then(junk, st.just("")))
    title = draw(st.sampled_from([[], ["My images"], [""]]))
    return name, draw(st.sampled_from(["\n", "\r\n", "\n\n"])).join([*title, *lines])


@mostly_valid(lists())
def test_library_lists(listed):
    for name in ("a.png", "a.raw"):
        sigt.write_image(name, np.eye(2, dtype=np.uint8))
    Path(listed[0]).write_bytes(listed[1].encode())
    rows = sigt.bench(listed[0], "kmeans", 1).rows
    assert {row.mean for row in rows} <= {50, 100}
    assert rows


VALUES = st.recursive(
    st.integers(-3, 70)
    | st.floats()
    | st.booleans()
    | st.sampled_from(
        [10**30, "uniform", "poisson", "normal", "histogram", "float", "blobs", "x.png", None]
    ),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["name", "size", "gaussian", "bias", "width"]), inner, max_size=2
        )
    ),
    max_leaves=5,
)
TOP_KEYS = ["size", "bits", "bands", "dtype", "sampling", "layout", "degrade", "name", "cluster"]
CLUSTER_KEYS = "percent distribution width start separation mean sd p weights band covariance"
TOPS = st.fixed_dictionaries(
    {},
    optional={
        "bits": st.integers(7, 16),
        "layout": st.sampled_from(["random", "blobs", "voronoi", "stripes"]),
        "degrade": st.dictionaries(st.sampled_from(["gaussian", "rician"]), st.floats(0, 50)),
    },
)
CLUSTERS = st.fixed_dictionaries({"mean": st.floats(0, 99), "sd": st.floats(0.1, 30)}) | (
    st.fixed_dictionaries(
        {
            "distribution": st.sampled_from(["uniform", "binomial", "poisson", "normal"]),
            "width": st.integers(1, 70),
        }
    )
)


@mostly_valid(
    TOPS,
    CLUSTERS,
    now_and_then(st.dictionaries(st.sampled_from(TOP_KEYS), VALUES, max_size=1), st.just({})),
    now_and_then(
        st.dictionaries(st.sampled_from(CLUSTER_KEYS.split()), VALUES, max_size=2), st.just({})
    ),
)
def test_specs(top, cluster, odd_top, odd_cluster):
    clusters = [{"percent": 100, **cluster, **odd_cluster}]
    scene = sigt.generate({"size": [6, 7], "cluster": clusters, **top, **odd_top})
    assert np.isfinite(scene.image).all()
    assert (scene.labels == 1).all()


@pytest.mark.filterwarnings("ignore::sigt_core.SigtWarning")
@mostly_valid(
    now_and_then(
        arrays.arrays(
            arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.boolean_dtypes(),
            arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4),
        ),
        st.sampled_from(["u1", "i1", ">u2", "i4", "f2", "f4", "f8"]).flatmap(
            lambda dtype: arrays.arrays(
                dtype, st.sampled_from([(9,), (3, 4), (5, 5, 1), (5, 5, 3)]), unique=True
            )
        ),
    ),
    st.integers(1, 3),
    st.sampled_from(
        ["kmeans", "kmeans:init=random", "fcm", "pso:generations=2", "optimal-1d", "spatial-fcm"]
    ),
)
def test_arrays(image, k, clusterer):
    try:
        found = sigt.segment(image, k, clusterer)
    except sigt.ClustererError as error:
        pytest.fail(f"a standard clusterer crashed: {error}")
    assert np.isfinite([*found.centers.ravel(), found.objective]).all()
    assert np.count_nonzero(found.labels == 0) == found.masked
    assert found.labels.max() <= k


@pytest.mark.filterwarnings("ignore::sigt_core.SigtWarning")
@mostly_valid(
    st.sampled_from(["u1", "i2", "f4", "f8"]).flatmap(
        lambda dtype: arrays.arrays(
            dtype,
            st.sampled_from([(6, 5, 2), (5, 6, 3), (5, 5, 4)]),
            fill=st.nothing(),
            elements={"min_value": 0, "max_value": 99},
        )
    ),
    st.fixed_dictionaries(
        {},
        optional={
            "space": now_and_then(st.just("lab"), st.just("angle")),
            "pca": now_and_then(st.integers(-1, 5), st.integers(1, 2)),
            "standardize": st.booleans(),
            "min_size": st.integers(1, 40),
            "sample": st.integers(5, 40),
            "use_bands": now_and_then(soup("1", "2", "-", ",", "..", " "), st.just("2,1")),
        },
    ),
    st.sampled_from(["kmeans", "fcm", "gmm"]),
)
def test_the_options_of_scenes(image, options, clusterer):
    try:
        found = sigt.segment(image, 2, clusterer, **options)
    except sigt.ClustererError as error:
        pytest.fail(f"a standard clusterer crashed: {error}")
    assert found.sizes.tolist() == np.bincount(found.labels.ravel(), minlength=3)[1:].tolist()
    found.model.save("m.json")
    again = sigt.segment(
        image, clusterer=sigt.Model.load("m.json"), min_size=options.get("min_size")
    )
    assert again.labels.shape == found.labels.shape


@given(st.data())
def test_saved_centres_with_a_value_changed(data):
    image = np.random.default_rng(0).random((6, 7, 4))
    found = sigt.segment(image, 2, "fcm", use_bands=[0, 1, 3], standardize=True, pca=2)
    saved = json.loads(found.model.to_json())
    old = json.loads(
        (Path(__file__).parents[1] / "fixtures/saved-centres/format-2.json").read_text()
    )
    steps = [*saved["steps"], *(step["parameters"] for step in saved["steps"])]
    part = data.draw(st.sampled_from([saved, saved["reading"], *steps, old, old["space"]]))
    if part is old or part is old["space"]:
        saved, image = old, image[..., :3]
    part[data.draw(st.sampled_from(sorted(part)))] = data.draw(VALUES)
    Path("m.json").write_text(json.dumps(saved))
    with suppress(sigt.SigtError):
        assert sigt.segment(image, clusterer=sigt.Model.load("m.json")).labels.shape == (6, 7)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, pixels = (
        tmp_path_factory.mktemp("samples"),
        np.random.default_rng(0).integers(1, 255, (40, 50, 3), np.uint8),
    )
    for suffix in ("png", "tif", "npy", "ppm", "mat", "nii", "nii.gz"):
        sigt.write_image(folder / f"a.{suffix}", pixels)
    for suffix in ("jpg", "bmp"):
        Image.fromarray(pixels).save(folder / f"a.{suffix}")
    Image.fromarray(pixels).save(folder / "a.webp", lossless=True)
    Image.fromarray(pixels).save(folder / "a.jp2", tile_size=(32, 32))
    np.savez_compressed(folder / "a.npz", pixels)
    tifffile.imwrite(folder / "tiles.tif", pixels, tile=(16, 16), compression="zlib")
    first, *rest = map(Image.fromarray, pixels[:6])
    first.save(folder / "pages.tif", save_all=True, append_images=rest)
    tifffile.imwrite(folder / "stack.tif", pixels.reshape(6, 20, 50), imagej=True)
    return {
        path.name: (path.read_bytes(), sigt.read_image(path).pixels)
        for path in sorted(folder.iterdir())
    }


@given(st.floats(0, 1, exclude_max=True))
def test_a_file_cut_short_is_refused_or_whole(samples, share):
    for name, (content, pixels) in samples.items():
        Path(name).write_bytes(content[: int(share * len(content))])
        with suppress(sigt.DataError):
            assert np.array_equal(sigt.read_image(name).pixels, pixels), name


@given(st.integers(0, 400), st.integers(0, 255))
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_header(samples, place, byte):
    for name, (content, _) in samples.items():
        Path(name).write_bytes(content[:place] + bytes([byte]) + content[place + 1 :])
        with suppress(sigt.DataError):
            assert sigt.read_image(name).pixels.dtype.kind in "buif"
