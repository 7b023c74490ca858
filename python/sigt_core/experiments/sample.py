"""Points to label, and the page to label them in."""

from sigt_core.images.axes import ChannelAxis
from sigt_core.images.image import ImageLike
from sigt_core.images.labels import LabelsLike
from sigt_core.libraries.sample import Sample, draw_sample, outputs_of
from sigt_core.support.defaults import POINTS
from sigt_core.support.files import PathLike, result_mark, text_output, write_files
from sigt_core.support.parse import Bands


def sample(
    image: ImageLike,
    n: int = POINTS,
    seed: int = 0,
    *,
    output: PathLike | None = None,
    strata: LabelsLike | None = None,
    mask: LabelsLike | None = None,
    channel_axis: ChannelAxis = "auto",
    use_bands: Bands = None,
    force: bool = False,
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
        Gets them as CSV, and beside it a page of the same name in which to label them.
    strata : array_like or path, optional
        A label map. Equally many points are drawn from each of its labels.
    mask : array_like or path, optional
        Only the pixels where this map is not zero are used.
    channel_axis : int, None or "auto", optional
        The axis of the bands, or `None` for a grey volume. By default the file or the shape tells.
    use_bands : str or sequence of int, optional
        The bands to use: text such as `"1-3,7"` or `"grey"`, or indices from 0.
    force : bool, optional
        Whether to replace other files of the same names.

    Returns
    -------
    Sample
        Its `places` has a row of indices for each point, in random order, and `to_csv()` gives the
        list.

    Examples
    --------
    >>> import sigt_core as sigt
    >>> image = sigt.generate("regions/01-control").image
    >>> sigt.sample(image, 100, output="points.csv").places.shape
    (100, 2)
    """
    drawn = draw_sample(image, n, seed, strata, mask, channel_axis, use_bands)
    if output is not None:
        from sigt_core.reports.labelling import page

        (listed, shown), mark = outputs_of(output), result_mark("labelling page")
        # The list bears no mark, so one that holds someone's labels is never replaced unasked.
        files = {
            listed: text_output(drawn.to_csv()),
            shown: text_output(page(drawn, listed.name, mark), mark),
        }
        write_files(files, force=force)
    return drawn
