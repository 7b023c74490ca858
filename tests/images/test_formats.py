import struct
import sys
import zlib
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image, ImageOps

import sigt_core as sigt

DEEP = np.array([[[1000, 1001, 65535], [0, 1, 2]]], np.uint16)


def pixels(path, **options):
    return np.asarray(sigt.read_image(path, **options))


@pytest.mark.parametrize("suffix", ["png", "tif", "npy", "ppm", "mat", "PNG"])
@pytest.mark.parametrize(
    "values", [DEEP, DEEP[..., 0], DEEP.astype("u1"), DEEP[..., 1].astype("u1")]
)
def test_what_is_written_is_read(suffix, values):
    sigt.write_image(f"image.{suffix}", values)
    assert np.array_equal(pixels(f"image.{suffix}"), values)


def test_sixteen_bit_colour_from_other_writers():
    Path("a.png").write_bytes(imagecodecs.png_encode(DEEP))
    tifffile.imwrite("a.tif", DEEP, photometric="rgb", byteorder=">")
    assert np.array_equal(pixels("a.png"), DEEP)
    assert np.array_equal(pixels("a.tif"), DEEP)


def png(width, height, bits, colour, rows, *chunks, interlaced=False):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = (b"IHDR", struct.pack(">IIBBBBB", width, height, bits, colour, 0, 0, interlaced))
    parts = [header, *chunks, (b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    Path("made.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*part) for part in parts))
    return "made.png"


@pytest.mark.parametrize(
    ("bits", "row", "values"),
    [(1, [0b10100000], [1, 0, 1]), (2, [0b00101100], [0, 2, 3]), (4, [0x3F, 0x10], [3, 15, 1])],
)
def test_shallow_png_is_not_rescaled(bits, row, values):
    image = sigt.read_image(png(3, 1, bits, 0, bytes([0, *row])))
    assert (image.pixels.tolist(), image.bits) == ([values], bits)


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_interlaced_png_takes_nothing_from_old_memory(rng, bits):
    values, rows = rng.integers(0, 2**bits, (21, 19), np.uint8), b""
    # Adam7: the first row and column of each pass, and its steps down and across.
    for top, left, down, across in zip(
        *(map(int, digits) for digits in ("0040201", "0402010", "8884422", "8844221")), strict=True
    ):
        for row in values[top::down, left::across]:
            rows += b"\0" + np.packbits(np.unpackbits(row[:, None], axis=1)[:, -bits:]).tobytes()
    path = png(19, 21, bits, 0, rows, interlaced=True)
    # NumPy hands a small buffer that was just freed to the next array of its size.
    np.full(21 * -(-19 * bits // 8), 255, np.uint8)
    assert np.array_equal(pixels(path), values)


@pytest.mark.parametrize(
    ("bits", "colour", "row", "clear"),
    [
        (8, 0, [7, 9], [0, 9]),
        (4, 0, [0x79], [0, 9]),
        (16, 0, [0, 7, 1, 9], [1, 9]),
        (8, 2, [1, 2, 4, 1, 2, 3], [0, 1, 0, 2, 0, 3]),
    ],
)
def test_a_transparent_colour_is_no_data(bits, colour, row, clear):
    path = png(2, 1, bits, colour, bytes([0, *row]), (b"tRNS", bytes(clear)))
    assert sigt.read_image(path).valid.tolist() == [[True, False]]


@pytest.mark.parametrize("text", [b"P2 3 1 4\n0 2 4\n", b"P5\n# note\n3 1\n4\n\0\2\4"])
def test_pgm_is_not_rescaled(text):
    Path("a.pgm").write_bytes(text)
    assert pixels("a.pgm").tolist() == [[0, 2, 4]]


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
def test_a_palette_is_indices_or_colours(suffix):
    picture = Image.fromarray(np.array([[0, 2, 1]], np.uint8))
    picture.putpalette([9, 8, 7, 200, 0, 0, 0, 0, 100])
    picture.save(f"a.{suffix}")
    assert sigt.read_labels(f"a.{suffix}").labels.tolist() == [[0, 2, 1]]
    assert pixels(f"a.{suffix}").tolist() == [[[9, 8, 7], [0, 0, 100], [200, 0, 0]]]


def test_colours_as_labels():
    picture = Image.fromarray(np.array([[[255, 0, 0], [0, 255, 0], [255, 0, 0]]], np.uint8))
    for name in ("a.png", "a.jpg"):
        picture.save(name)
    assert sigt.read_labels("a.png").labels.tolist() == [[0xFF0000, 0x00FF00, 0xFF0000]]
    with pytest.raises(sigt.DataError, match="lossy"):
        sigt.read_labels("a.jpg")


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("bands", [1, 3])
def test_alpha_is_a_mask_and_no_band(suffix, bands):
    Image.fromarray(np.array([[[5] * bands + [alpha] for alpha in (255, 0, 128)]], np.uint8)).save(
        f"a.{suffix}"
    )
    image = sigt.read_image(f"a.{suffix}")
    assert (image.bands, image.valid.tolist()) == (bands, [[True, False, True]])


@pytest.mark.parametrize(
    "options",
    [{}, {"tile": (16, 16), "compression": "lzw"}, {"bigtiff": True, "compression": "zstd"}],
)
def test_planar_tiled_and_compressed_tiff(rng, options):
    bands = rng.random((7, 20, 30), np.float32)
    tifffile.imwrite("a.tif", bands, photometric="minisblack", planarconfig="separate", **options)
    assert np.array_equal(pixels("a.tif", channel_axis=0), np.moveaxis(bands, 0, -1))


def test_a_volume_is_never_taken_for_bands(rng):
    volume = rng.integers(0, 200, (6, 7, 6), np.uint8)
    np.save("v.npy", volume)
    tifffile.imwrite("unsaid.tif", volume)
    for name in ("v.npy", "unsaid.tif"):
        with pytest.raises(sigt.DataError, match="channel_axis="):
            sigt.segment(name, 2)
        assert "volume" in sigt.verify(name, volume // 100, trials=1).rows[0].facts.understood
        assert "6 bands" in sigt.verify(name, volume[0] // 100, trials=1).rows[0].facts.understood
        assert sigt.segment(name, 2, channel_axis=None).labels.shape == volume.shape
    tifffile.imwrite("stack.tif", volume, imagej=True, metadata={"axes": "ZYX"})
    first, *rest = map(Image.fromarray, volume)
    first.save("pages.tif", save_all=True, append_images=rest)
    for plane in volume:
        tifffile.imwrite("appended.tif", plane, append=True)
    for name in ("stack.tif", "pages.tif", "appended.tif"):
        assert sigt.segment(name, 2).labels.shape == volume.shape


def test_nifti_keeps_its_affine(cli, rng):
    affine = np.array([[0, 2, 0, 5], [1, 0, 0, -7], [0, 0, 3, 9], [0, 0, 0, 1.0]])
    nibabel.save(nibabel.Nifti1Image(rng.random((5, 6, 3), np.float32), affine), "scan.nii.gz")
    assert "5 x 6 x 3 volume" in cli("segment", "scan.nii.gz", "-k", 2, "-o", "out.nii.gz").err
    out = nibabel.load("out.nii.gz")
    assert np.array_equal(out.affine, affine)
    nibabel.save(nibabel.Nifti1Image(np.asarray(out.dataobj), np.eye(4)), "moved.nii")
    cli("compare", "out.nii.gz", "moved.nii").refuses("different grids")


def test_a_missing_extra_says_how_to_get_it(cli, monkeypatch):
    Path("scan.nii").write_bytes(b"")
    monkeypatch.setitem(sys.modules, "nibabel", None)
    cli("segment", "scan.nii", "-k", 2).refuses("scan.nii", "pip install nibabel")


@pytest.mark.parametrize("name", ["a.mat", "a.npz", "new.mat"])
def test_files_of_several_arrays(name):
    def save(**arrays):
        if name == "new.mat":
            with pytest.importorskip("h5py").File(name, "w", userblock_size=512) as file:
                for key, array in arrays.items():
                    file.create_dataset(key, data=array.T).attrs["MATLAB_class"] = np.bytes_(
                        "double"
                    )
            with open(name, "r+b") as file:
                file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
        else:
            scipy.io.savemat(name, arrays) if name == "a.mat" else np.savez(name, **arrays)

    cube = np.arange(24.0).reshape(2, 3, 4)
    save(cube=cube)
    assert np.array_equal(pixels(name), cube)
    save(cube=cube, truth=np.eye(3))
    with pytest.raises(sigt.DataError, match=f"cube, truth.*{name}:cube"):
        pixels(name)
    assert np.array_equal(pixels(f"{name}:truth"), np.eye(3))


@pytest.mark.parametrize("count", [1, 3])
def test_references_in_the_berkeley_layout(rng, count):
    maps, cell = rng.integers(1, 5, (count, 6, 7), np.uint16), np.empty((1, count), object)
    cell[0] = [{"Segmentation": labels, "Boundaries": labels > 2} for labels in maps]
    scipy.io.savemat("truth.mat", {"groundTruth": cell})
    assert (
        sigt.compare("truth.mat", maps[0]).scalars() == sigt.compare(list(maps), maps[0]).scalars()
    )


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez)])
def test_pickles_are_never_loaded(name, save):
    save(name, np.array([Trap()]))
    with pytest.raises(sigt.DataError, match="pickled"):
        pixels(name)
    assert not Path("sprung").exists()


def test_raw():
    DEEP.astype(">u2").tofile("a.raw")
    assert np.array_equal(pixels("a.raw", size=(1, 2), bits=16, bands=3, byte_order="big"), DEEP)
    for options, words in [
        ({"size": (3, 3)}, "expected 9 bytes.*found 12"),
        ({"size": (2, 3), "bits": 12}, "over 12 bits"),
        ({}, "size=ROWSxCOLS"),
    ]:
        with pytest.raises(sigt.DataError, match=words):
            pixels("a.raw", **options)


def test_oversized_headers_are_refused_before_allocating():
    Path("a.pgm").write_bytes(b"P5 100000 100000 255\n" + bytes(99))
    with open("a.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        )
    for path in (png(100_000, 100_000, 8, 0, bytes(99)), "a.pgm", "a.npy"):
        with pytest.raises(sigt.DataError, match="limit"):
            pixels(path)


def test_white_is_inside_in_pbm_too():
    Image.fromarray(np.tri(9, dtype=bool)).save("a.pbm")
    assert np.array_equal(sigt.read_labels("a.pbm"), np.tri(9))


def test_other_colour_models_are_not_taken_for_rgb(rng):
    Image.fromarray(rng.integers(0, 255, (8, 8, 3), np.uint8)).convert("YCbCr").save("a.tif")
    with pytest.raises(sigt.DataError, match="YCbCr"):
        sigt.segment("a.tif", 2, space="lab")


def test_a_damaged_type_code_in_a_mat_file_is_no_crash():
    scipy.io.savemat("a.mat", {"image": np.eye(9), "title": "x", "more": {"a": [1], "b": []}})
    assert np.array_equal(pixels("a.mat:image"), np.eye(9))
    content = bytearray(Path("a.mat").read_bytes())
    content[content.index(b"image") + 8] = 200
    Path("a.mat").write_bytes(content)
    with pytest.raises(sigt.DataError, match="damaged"):
        pixels("a.mat:image")


@pytest.mark.parametrize(("tag", "value"), [("ImageWidth", 60_000), ("TileWidth", 2**30)])
def test_tiles_that_do_not_fit_the_image(tag, value):
    tifffile.imwrite("a.tif", np.eye(40, dtype="u1"), tile=(16, 16), compression="zlib")
    with tifffile.TiffFile("a.tif", mode="r+b") as file:
        file.pages.first.tags[tag].overwrite(value)
    with pytest.raises(sigt.DataError, match="tiles"):
        pixels("a.tif")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_stand_upright(rng, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    picture = Image.fromarray(
        rng.integers(0, 255, (700, 500, 3 + (suffix != "jpg")), np.uint8) // 200 * 255
    )
    picture.save(f"a.{suffix}", exif=exif, compression="tiff_lzw")
    with Image.open(f"a.{suffix}") as file:
        expected = np.asarray(ImageOps.exif_transpose(file))
    with Image.open(f"a.{suffix}") as file:
        images = sigt.read_image(f"a.{suffix}"), sigt.segment(file, 1).image
    for image in images:
        assert np.array_equal(image.pixels, expected[..., :3])
        assert np.array_equal(image.mask(), expected[..., 3:].all(axis=-1))


def test_exif_may_follow_the_pixels_of_a_png():
    exif = Image.Exif()
    exif[0x0112] = 3
    content = Path(png(3, 1, 8, 0, bytes([0, 1, 2, 3]), (b"eXIf", exif.tobytes()[6:]))).read_bytes()
    start, stop = content.index(b"eXIf") - 4, content.index(b"IDAT") - 4
    Path("a.png").write_bytes(
        content[:start] + content[stop:-12] + content[start:stop] + content[-12:]
    )
    assert pixels("a.png").tolist() == [[3, 2, 1]]


@pytest.mark.parametrize("mode", ["P", "RGBA", "LA", "1", "L", "I;16"])
def test_a_pillow_image_is_as_its_file(rng, mode):
    colours = Image.fromarray(rng.integers(0, 2, (9, 8, 4), np.uint8) * 255)
    picture = colours.convert("L").convert(mode) if mode == "I;16" else colours.convert(mode)
    picture.save("a.png")
    opened, read = (sigt.segment(source, 2).image for source in (picture, "a.png"))
    assert np.array_equal(opened.pixels, read.pixels)
    assert np.array_equal(opened.mask(), read.mask())
    assert sigt.compare("a.png", picture, match="none").accuracy == 100


@pytest.mark.parametrize(
    "description",
    ['{"shape": [80, 50], "axes": "YX"}', "ImageJ=1.11a\nimages=6\nslices=6\n", "ome"],
)
def test_a_description_that_was_copied_from_a_larger_file(rng, description):
    stack = rng.integers(0, 255, (6, 40, 50), np.uint8)
    if description == "ome":
        tifffile.imwrite("a.ome.tif", stack, metadata={"axes": "ZYX"})
        description = tifffile.tiffcomment("a.ome.tif")
    tifffile.imwrite("page.tif", stack[2], description=description, metadata=None)
    assert np.array_equal(pixels("page.tif"), stack[2])


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("a.ome.tif", [(9, 8), (9, 8)]),
        ("a.ome.tif", [(5, 9, 8)] * 2),
        ("a.tif", [(9, 8), (6, 7)]),
        ("a.tif", [(64, 80), (32, 40)]),
    ],
)
def test_a_tiff_of_several_images_asks_which(cli, rng, name, shapes):
    images = [rng.integers(0, 255, shape, np.uint8) for shape in shapes]
    with tifffile.TiffWriter(name) as file:
        for image in images:
            file.write(image)
    cli("segment", name, "-k", 2).refuses("2 images", f"{name}:1")
    assert np.array_equal(pixels(f"{name}:2", channel_axis=None), images[1])
    cli("segment", f"{name}:3", "-k", 2).refuses("no number 3")


@pytest.mark.parametrize("codec", ["webp", "jpeg2000"])
def test_a_lossy_tiff_is_no_label_map(rng, codec):
    picture = np.eye(3, dtype="u1")[rng.integers(3, size=(32, 32))] * 255
    for name, keeps in (("exact.tif", True), ("lossy.tif", False)):
        settings = {"lossless" if codec == "webp" else "reversible": keeps}
        tifffile.imwrite(name, picture, compression=codec, compressionargs=settings)
    assert len(np.unique(sigt.read_labels("exact.tif"))) == 3
    with pytest.raises(sigt.DataError, match="lossy"):
        sigt.read_labels("lossy.tif")


@pytest.mark.filterwarnings("ignore:.*True as black")
def test_white_is_inside_however_it_is_stored():
    inside = np.tri(9, dtype=bool)
    tifffile.imwrite("one-bit.tif", ~inside, photometric="miniswhite")
    tifffile.imwrite("bytes.tif", ~inside * np.uint8(255), photometric="miniswhite")
    picture = Image.fromarray((~inside).astype("u1"))
    picture.putpalette([255, 255, 255, 0, 0, 0])
    picture.save("palette.png")
    for name in ("one-bit.tif", "bytes.tif", "palette.png"):
        assert np.array_equal(sigt.segment(np.eye(9), 2, mask=name).image.valid, inside), name


def test_a_nifti_pair_and_an_analyze_one(rng):
    volume = rng.random((5, 6, 7), np.float32)
    for kind, name in (
        (nibabel.Nifti1Pair, "a.img"),
        (nibabel.AnalyzeImage, "b.img"),
        (nibabel.Nifti1Pair, "c.img.gz"),
    ):
        nibabel.save(kind(volume, np.diag([2, 2, 3, 1])), name)
        assert np.array_equal(pixels(name), volume)
        sigt.segment(name, 2).save("out.nii")
        assert np.array_equal(nibabel.load("out.nii").affine, nibabel.load(name).affine)
    assert np.array_equal(pixels("a.hdr"), volume)


@pytest.mark.parametrize("turn", [[[0, -1], [1, 1], [2, 1]], [[2, 1], [0, -1], [1, -1]]])
def test_scans_are_brought_to_one_orientation(rng, turn):
    affine = np.array([[0.9, 0.1, 0, 5], [-0.1, 0.9, 0, -7], [0, 0, 3, 9], [0, 0, 0, 1]])
    scan = nibabel.Nifti1Image(rng.integers(0, 3, (5, 6, 7), np.uint8), affine)
    nibabel.save(scan, "a.nii")
    nibabel.save(scan.as_reoriented(np.array(turn)), "turned.nii")
    nibabel.save(scan.slicer[1:4, :, 2:], "cropped.nii")
    assert sigt.compare("a.nii", "turned.nii", match="none").accuracy == 100
    assert sigt.compare("cropped.nii", "turned.nii", match="none").accuracy == 100
    assert sigt.verify("a.nii", "turned.nii", trials=1).mean == 100
    # With no orientation in the file, there is nothing to turn by.
    nibabel.save(nibabel.Nifti1Image(np.asarray(scan.dataobj), None), "bare.nii")
    assert sigt.compare("a.nii", "bare.nii", match="none").accuracy == 100


@pytest.mark.parametrize("is_compressed", [False, True])
def test_objects_in_a_mat_file_are_passed_over(is_compressed):
    def element(kind, body):
        return struct.pack("<II", kind, len(body)) + body + bytes(-len(body) % 8)

    def matrix(kind, *parts):
        return element(14, element(6, struct.pack("<II", kind, 0)) + b"".join(parts))

    def numbers(name, count):
        return matrix(
            9, element(5, struct.pack("<ii", 1, count)), element(1, name), element(2, bytes(count))
        )

    string = matrix(
        17, *(element(1, word) for word in (b"title", b"MCOS", b"string")), numbers(b"", 6)
    )
    handle = matrix(16, element(5, struct.pack("<ii", 1, 1)), element(1, b"f"), numbers(b"", 2))
    parts = [string, handle, numbers(b"", 99)]
    if is_compressed:
        parts = [struct.pack("<II", 15, len(z)) + z for z in map(zlib.compress, parts)]
    scipy.io.savemat("a.mat", {"img": np.eye(9)}, do_compression=is_compressed)
    content = Path("a.mat").read_bytes()
    Path("a.mat").write_bytes(content[:128] + parts[0] + content[128:] + parts[1] + parts[2])
    assert np.array_equal(pixels("a.mat"), np.eye(9))
    assert np.array_equal(pixels("a.mat:img"), np.eye(9))
