"""Points to label, and the page to label them in."""

from collections.abc import Sequence
from typing import Unpack

from sigt_core.experiments.files import open_with_maps
from sigt_core.images.image import ImageLike
from sigt_core.images.labels import LabelsLike
from sigt_core.images.opening import FileOptions
from sigt_core.libraries.sample import Sample, draw_sample, outputs_of
from sigt_core.support.defaults import POINTS
from sigt_core.support.errors import OptionError, check_keywords
from sigt_core.support.files import PathLike, result_mark, text_output, write_files
from sigt_core.support.parse import Bands


def sample(
    image: ImageLike | Sequence[ImageLike],
    n: int = POINTS,
    seed: int = 0,
    *,
    output: PathLike | None = None,
    strata: LabelsLike | None = None,
    mask: LabelsLike | None = None,
    use_bands: Bands = None,
    force: bool = False,
    **options: Unpack[FileOptions],
) -> Sample:
    """Draws pixels at random, for someone to label.

    Parameters
    ----------
    image : array_like, path or Image
        A picture or a volume.
    n : int, optional
        How many, up to 5,000.
    seed : int, optional
        The same seed gives the same result.
    output : path, optional
        Gets them as CSV, and beside it a page of the same name in which to label them. On a
        georeferenced image they have coordinates, and are written as GeoJSON too.
    strata : array_like or path, optional
        A label map. Equally many points are drawn from each of its labels.
    mask : array_like or path, optional
        Only the pixels where this map is not zero are used.
    use_bands : str or sequence of int, optional
        The bands to use: text such as `"1-3,7"` or `"grey"`, or indices from 0.
    force : bool, optional
        Whether to replace other files of the same names.
    **options
        Any of the following.

    Other Parameters
    ----------------
    channel_axis : int, None or "auto", optional
        The axis of the bands, or `None` for a grey volume. By default the file or the shape tells.
    stack, resample : bool, optional
        As for `segment`: several files are the bands of one image.
    size : sequence of int, optional
        Of raw files: rows and columns, or depth, rows and columns.
    bits : int, optional
        Of raw files: 1 to 16, or 32 or 64 for floats.
    bands : int, optional
        Of raw images.
    byte_order : {"little", "big"}, optional
        Of raw files.

    Returns
    -------
    Sample
        Its `places` has a row of indices for each point, in random order, and `to_csv()` and
        `to_geojson()` give the list.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> image = sigt.generate("regions/01-control").image
    >>> sigt.sample(image, 100, output="points.csv").places.shape
    (100, 2)
    """
    check_keywords(options, FileOptions)
    paths = None if output is None else outputs_of(output)
    pixels, (mask, strata) = open_with_maps(image, [mask, strata], options)
    axis = options.get("channel_axis", "auto")
    drawn = draw_sample(pixels, n, seed, strata, mask, axis, use_bands)
    if paths:
        from sigt_core.reports.labelling import page

        list_path, page_path, layer_path = paths
        mark = result_mark("labelling page")
        # The list bears no mark, so one that holds someone's labels is never replaced unasked.
        files = {
            list_path: text_output(drawn.to_csv()),
            page_path: text_output(page(drawn, list_path.name, mark), mark),
        }
        if layer := drawn.to_geojson():
            files[layer_path] = text_output(layer)
        elif str(output).lower().endswith(".geojson"):
            raise OptionError(f"{output}: the image has no place on the Earth; name a .csv")
        write_files(files, force=force)
    return drawn
