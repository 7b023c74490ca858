"""Whatever goes in, what comes out is a result or a `SigtError`."""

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


@given(
    st.sampled_from(["kmeans", "fcm", "pso", "exec", "sklearn", "a.py", ""]),
    soup(
        *"=,:[]{}'\"",
        "init",
        "m",
        "w1",
        "tol",
        "command",
        "params",
        "1",
        "-1",
        "1e999",
        "nan",
        "null",
        "9" * 30,
    ),
)
def test_clusterer_options(name, rest):
    with suppress(sigt.SigtError):
        assert isinstance(resolve(f"{name}:{rest}"), sigt.SpectralClusterer | sigt.SpatialClusterer)


@given(
    soup(*"{}:'\" \\$=/", "cp ", "{image}", "{output:png}", "{k}", "{{", "mask", "raw", "\0"),
    st.sampled_from([None, "out.raw"]),
)
def test_command_templates(text, output):
    with suppress(sigt.SigtError):
        command = Command(text)
        # Nothing that is filled in can split a word or join two.
        assert len(command.filled(Path("a b"), {"k": 3}, output)) == len(command.words)
        assert command.named_files()


@given(
    st.sampled_from(
        [
            ("l.csv", "image,reference,k,ignore,size,bits\n"),
            ("l.csv", "spec;name\n"),
            ("l.txt", "1\n"),
            ("l.csv", ""),
        ]
    ),
    soup(
        *',;\t\n\r" #x-',
        "a.png",
        "a.raw",
        "a.raw a.raw ",
        "a.png,a.png,",
        "2",
        "0",
        "8 ",
        "2 ",
        "9" * 25,
        "image",
        "reference",
    ),
)
def test_library_lists(start, text):
    for name in ("a.png", "a.raw"):
        sigt.write_image(name, np.eye(2, dtype=np.uint8))
    Path(start[0]).write_bytes((start[1] + text).encode())
    with suppress(sigt.SigtError):
        assert sigt.bench(start[0], "kmeans", 1).rows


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
CLUSTER_KEYS = [
    "percent",
    "distribution",
    "width",
    "start",
    "separation",
    "mean",
    "sd",
    "p",
    "weights",
    "band",
    "covariance",
]


@given(
    st.dictionaries(st.sampled_from(TOP_KEYS), VALUES, max_size=1),
    st.dictionaries(st.sampled_from(CLUSTER_KEYS), VALUES, max_size=2),
    st.booleans(),
)
def test_specs(top, own, is_normal):
    base = {"mean": 9, "sd": 2} if is_normal else {"distribution": "normal", "width": 9}
    with suppress(sigt.SigtError):
        scene = sigt.generate({"size": [6, 7], "cluster": [{"percent": 100, **base, **own}], **top})
        assert np.isfinite(scene.image).all()
        assert (scene.labels == 1).all()


@given(
    arrays.arrays(
        arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.boolean_dtypes(),
        arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4),
    ),
    st.integers(1, 3),
    st.sampled_from(
        ["kmeans", "kmeans:init=random", "fcm", "pso:generations=2", "optimal-1d", "spatial-fcm"]
    ),
)
@pytest.mark.filterwarnings("ignore::sigt_core.SigtWarning")
def test_arrays(image, k, clusterer):
    try:
        found = sigt.segment(image, k, clusterer)
    except sigt.DataError:
        return
    assert np.isfinite([*found.centers.ravel(), found.objective]).all()
    assert np.count_nonzero(found.labels == 0) == found.masked
    assert found.labels.max() <= k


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
