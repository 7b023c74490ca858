"""Label maps as viewers see them, their sizes on the ground, and their specks."""

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy import ndimage

import sigt_core as sigt
from sigt_core.kernels.specks import strips_without_specks, without_specks


@pytest.mark.parametrize("name", ["c.png", "c.tif"])
@pytest.mark.parametrize("is_placed", [True, False])
@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_labels_show_in_colour_and_stay_numbers(fields, write_map, name, is_placed):
    pixels, truth = fields()
    pixels[:5], truth[:5] = 0, 0
    image = write_map("a.tif", pixels, nodata=0) if is_placed else np.ma.masked_equal(pixels, 0)
    sigt.segment(image, 4, output=name)
    with Image.open(name) as picture:
        assert np.array_equal(picture, truth)
        shown = np.asarray(picture.convert("RGB"))[5:].reshape(-1, 3)
    assert len(np.unique(shown, axis=0)) == 4
    assert shown.max(axis=1).min() > 150
    with rasterio.open(name) as file:
        assert (file.nodata, file.colormap(1)[0][3], file.colormap(1)[1]) == (
            0,
            0,
            (0, 114, 178, 255),
        )
    assert sigt.compare(truth, name, ignore=0, match="none").accuracy == 100


def test_a_colour_table_does_not_make_clusters_look_like_classes(cli):
    cli("generate", "omran2004/image-03", "-o", "s")
    cli("segment", "s/image.png", "-k", 3, "-o", "c.png")
    levels = sigt.read_labels("s/reference.png").labels
    sigt.write_image(
        "r.png", np.where(levels == 170, levels, 340 - levels.astype(int)).astype("u1")
    )
    assert cli("compare", "r.png", "c.png", "--fail-under", 50).status == 0


def test_hundreds_of_labels_have_colours_of_their_own(write_map):
    sigt.segment(
        write_map("a.tif", np.arange(600, dtype="u2").reshape(20, 30)), 300, output="c.tif"
    )
    with rasterio.open("c.tif") as file:
        assert file.read(1).max() == 300 == len(set(list(file.colormap(1).values())[1:301]))


def test_a_large_geotiff_is_tiled_and_compressed_and_has_overviews(write_map, fields):
    pixels = fields(2100, 700, 1, "u1")[0][..., 0]
    pixels[:300, :333] = 0
    found = sigt.segment(write_map("a.tif", pixels, nodata=0), 4, output="c.tif")
    with rasterio.open("c.tif") as file:
        assert (file.block_shapes, file.compression.name, file.overviews(1)) == (
            [(256, 256)],
            "deflate",
            [2, 4],
        )
        assert np.array_equal(file.read(1), found.labels)
    for level, step in enumerate([2, 4]):
        with rasterio.open("c.tif", overview_level=level) as file:
            assert np.array_equal(file.read(1), found.labels[::step, ::step])
    assert np.array_equal(sigt.read_labels("c.tif"), found.labels)


def test_a_mask_that_no_value_can_stand_for_has_overviews_too(write_map, rng):
    image = sigt.read_image(write_map("a.tif", rng.integers(0, 2, (1100, 40), "u1")))
    valid = rng.random(image.grid) < 0.5
    sigt.write_image("b.tif", sigt.Image(image.pixels, "grey", valid=valid, frame=image.frame))
    with rasterio.open("b.tif") as file, rasterio.open("b.tif", overview_level=0) as half:
        assert np.array_equal(file.read_masks(1) > 0, valid)
        assert np.array_equal(half.read_masks(1) > 0, valid[::2, ::2])


def between_parallels(south, north, degrees):
    """The area on WGS 84, in closed form."""
    a, e = 6378137, np.sqrt(0.00669437999014)
    sines = np.sin(np.radians([south, north]))
    q = sines / (1 - (e * sines) ** 2) + np.arctanh(e * sines) / e
    return a**2 * (1 - e**2) * np.radians(degrees) * (q[1] - q[0]) / 2


@pytest.mark.parametrize("is_large", [False, True])
def test_areas_are_those_on_the_ground(write_map, by_windows, is_large):
    if is_large:
        by_windows()
    halves = np.repeat(np.array([1, 9], "u1"), 300)[:, None].repeat(100, 1)

    def areas(**place):
        return sigt.segment(write_map("a.tif", halves, **place), 2).areas

    assert areas().tolist() == [3e6, 3e6]
    assert areas(crs="EPSG:2263", corner=(1e6, 2e5)) == pytest.approx(3e6 * 0.3048006**2)
    expected = between_parallels(60, 90, 10), between_parallels(30, 60, 10)
    assert areas(crs="EPSG:4326", side=0.1, corner=(175, 90)) == pytest.approx(expected, rel=1e-4)
    # Web Mercator makes a place at 60 degrees four times too large.
    edges = np.degrees(np.arctan(np.sinh((84e5 - 3000 * np.arange(3)) / 6378137)))
    expected = [
        between_parallels(edges[n + 1], edges[n], np.degrees(1000 / 6378137)) for n in (0, 1)
    ]
    assert areas(crs="EPSG:3857", corner=(0, 84e5)) == pytest.approx(expected, rel=1e-4)
    globe = areas(crs="EPSG:4326", side=180 / 599, corner=(0, 90 + 90 / 599))
    assert globe == pytest.approx([between_parallels(0, 90, 18000 / 599)] * 2, rel=1e-4)
    assert areas(crs=None) is None


def test_sizes_are_printed_and_in_the_json(cli, fields, write_map):
    pixels, truth = fields()
    write_map("=a.tif", pixels, side=30)
    sizes = np.bincount(truth.ravel())[1:]
    found = cli("segment", "=a.tif", "-k", 4, "--json", "--sizes", "s.csv").json
    assert (found["sizes"], found["areas"]) == (sizes.tolist(), (900 * sizes).tolist())
    with open("s.csv") as file:
        row = file.read().splitlines()[1].split(",")
    assert row[:5] == ["'=a.tif", "1", str(sizes[0]), f"{sizes[0] / 48:.4f}", str(900 * sizes[0])]
    assert list(map(float, row[5:])) == pytest.approx(found["colors"][0])


def naive_without_specks(labels, least):
    labels, sizes = labels.copy(), sorted({min(2**power, least) for power in range(1, 8)})
    for size in sizes:
        for place in np.ndindex(labels.shape):
            while labels[place]:
                regions = ndimage.label(labels == labels[place])[0]
                region = regions == regions[place]
                padded, inside = np.pad(labels, 1), np.pad(region, 1)
                sides = [
                    padded[np.roll(inside, by, axis) & ~inside]
                    for axis in range(labels.ndim)
                    for by in (1, -1)
                ]
                border = np.bincount(np.concatenate(sides), minlength=2)[1:]
                if region.sum() >= size or not border.any():
                    break
                labels[region] = border.argmax() + 1
    return labels


@given(
    arrays(
        "u1",
        array_shapes(min_dims=2, max_dims=3, max_side=6),
        elements=st.integers(0, 3),
        fill=st.nothing(),
    ),
    st.integers(2, 12),
)
def test_specks_merge_as_in_the_naive_version(labels, least):
    assert np.array_equal(without_specks(labels, least), naive_without_specks(labels, least))


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 30), st.sampled_from(["u1", "u2"]))
def test_strips_give_the_same_map_and_no_speck_is_left(seed, least, height, dtype):
    labels = np.random.default_rng(seed).integers(1, 5, (90, 23)).astype(dtype)
    whole = without_specks(labels, least)
    strips = strips_without_specks(np.split(labels, range(height, 90, height)), least)
    assert np.array_equal(np.concatenate(list(strips)), whole)
    for label in np.unique(whole):
        assert np.bincount(ndimage.label(whole == label)[0].ravel())[1:].min() >= least


def test_merged_specks_are_in_the_sizes_and_the_painting(fields, rng):
    pixels, truth = fields()
    pixels[3::10, 3::10] = pixels[truth == 1][0]
    found = sigt.segment(pixels, 4, min_size=3)
    assert np.array_equal(found.labels, truth)
    assert found.sizes.tolist() == np.bincount(truth.ravel())[1:].tolist()
    assert np.array_equal(found.painted, found.colors.round()[truth - 1])


def test_the_figure_has_a_legend_and_spectra(cli, fields, write_map):
    write_map("a.tif", fields(bands=30)[0])
    sizes = cli(
        "segment", "a.tif", "-k", 4, "--use-bands", "1-9,20-30", "--figure", "f.svg", "--json"
    ).json["sizes"]
    from matplotlib.text import Text

    from sigt_core.reports.segment_figures import side_by_side

    figure = side_by_side(sigt.segment("a.tif", 4, use_bands="1-9,20-30"))
    texts = {text.get_text() for text in figure.findobj(Text)}
    assert {"Bands 27, 21, 4 as RGB", "Mean spectra", f"4: {sizes[3] / 4800:.1%}"} <= texts
    spectra = next(axes for axes in figure.axes if axes.get_title() == "Mean spectra").lines
    assert len(spectra) == 4
    np.testing.assert_equal(spectra[0].get_xdata()[8:11], [9, np.nan, 20])
    shown = figure.axes[0].images[0].get_array()[..., :3]
    assert (shown.min(axis=(0, 1)).tolist(), shown.max(axis=(0, 1)).tolist()) == (
        [0] * 3,
        [255] * 3,
    )


@pytest.mark.parametrize("sample", [[], ["--sample", 2000]])
@pytest.mark.parametrize(
    ("bands", "fitted", "same", "others"),
    [
        (5, "1-3", "1,2,3", ["2-4", "3,2,1"]),
        (3, None, "1-3", ["3,2,1"]),
        (3, "grey", "gray", ["1"]),
        (3, "2", "2", ["grey", "1"]),
    ],
)
def test_a_model_keeps_to_its_bands(cli, fields, sample, bands, fitted, same, others):
    sigt.write_image("a.tif", fields(bands=bands, dtype="u1")[0], channel_axis=-1)
    chosen = ["--use-bands", fitted] if fitted else []
    cli("segment", "a.tif", "-k", 4, *chosen, *sample, "--centers", "m.json", "-o", "fit.png")
    apply = ("segment", "a.tif", "--apply", "m.json", "-o", "again.png", "--use-bands")
    for other in others:
        cli(*apply, other).refuses("leave --use-bands out")
        with pytest.raises(sigt.OptionError, match="fitted with the bands"):
            sigt.segment("a.tif", clusterer=sigt.Model.load("m.json"), use_bands=other)
    assert cli(*apply, same).status == 0
    assert np.array_equal(sigt.read_labels("again.png"), sigt.read_labels("fit.png"))


def test_the_user_picks_a_models_bands_from_an_image_that_has_others(fields):
    pixels = fields(bands=6)[0]
    found = sigt.segment(pixels[..., 2:], 4, use_bands="1-3", channel_axis=-1)
    again = sigt.segment(pixels, clusterer=found.model, use_bands="3-5", channel_axis=-1)
    assert np.array_equal(again.labels, found.labels)


FUNCTIONS = """
import numpy as np
import sigt_core as sigt
def halves(image, k, seed):
    return np.indices(image.shape)[1] < 40
def one_spot(image, k, seed):
    return (image > 100) & (np.indices(image.shape)[1] < 40)
def bright(image, k, seed):
    return image > 100
class Odd(sigt.SpectralClusterer):
    def fit(self, points, k, rng):
        return sigt.Fit(labels=points.values[:, 0].astype(int) % 2)
"""


@pytest.fixture
def spots(rng):
    with open("mine.py", "w") as file:
        file.write(FUNCTIONS)
    image = rng.integers(0, 30, (60, 80), "u1")
    image[5:9, 5:9] = image[5:9, 70:74] = 200
    sigt.write_image("a.png", image)


@pytest.mark.parametrize("name", ["halves", "one_spot", "Odd"])
def test_labels_that_centres_would_not_repeat_leave_no_model(cli, spots, name):
    said = cli("segment", "a.png", "-k", 2, "-c", f"mine.py:{name}", "--centers", "m.json")
    said.refuses("leaves no model", "--centers")
    with pytest.raises(sigt.OptionError, match="leaves no model"):
        _ = sigt.segment("a.png", 2, f"mine.py:{name}").model


@pytest.mark.parametrize(
    "clusterer",
    ["mine.py:bright", "kmeans", "kmeans:max_iter=1", "pso", "optimal-1d", "flicm", "frfcm"],
)
def test_a_saved_model_repeats_its_labels(cli, spots, clusterer):
    cli("segment", "a.png", "-k", 2, "-c", clusterer, "--centers", "m.json", "-o", "fit.png")
    assert cli("segment", "a.png", "--apply", "m.json", "-o", "again.png").status == 0
    assert np.array_equal(sigt.read_labels("again.png"), sigt.read_labels("fit.png"))


@pytest.mark.parametrize(("k", "shown"), [("2..4", [2, 3, 4]), ("2..15", range(2, 16, 2))])
def test_the_figure_of_several_k_shows_their_maps(rng, monkeypatch, k, shown):
    from sigt_core.reports import canvas

    figures = []
    monkeypatch.setattr(canvas, "render", lambda figure, _: figures.append(figure) or b"")
    results = sigt.segment(rng.random((9, 12)), k, figure="f.svg")
    maps = {axes.get_title(): axes.images[0].get_array() for axes in figures[0].axes if axes.images}
    assert list(maps) == [f"K = {k}" for k in shown]
    colours = np.unique(maps["K = 4"].reshape(-1, 4), axis=0, return_inverse=True)[1]
    assert sigt.compare(results[2].labels, colours.reshape(9, 12) + 1).accuracy == 100


def test_a_figure_is_true_to_the_sides_of_a_voxel(rng):
    import nibabel

    from sigt_core.reports.segment_figures import side_by_side

    nibabel.save(nibabel.Nifti1Image(rng.random((8, 12, 6)), np.diag([1, 1, 4, 1])), "a.nii")
    _, width, _, height = side_by_side(sigt.segment("a.nii", 2)).axes[0].images[0].get_extent()
    assert height / width == pytest.approx(12 / 24)
