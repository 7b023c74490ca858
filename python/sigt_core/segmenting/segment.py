"""`segment`, for one image or for many."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from sigt_core.clustering.model import Model
from sigt_core.clustering.segmentation import Segmentation
from sigt_core.clustering.space import space_choice
from sigt_core.images.axes import ChannelAxis
from sigt_core.images.image import ImageLike
from sigt_core.images.labels import LabelsLike
from sigt_core.images.opening import Reader, bands_in, images_of, is_folder
from sigt_core.images.windows import Progress
from sigt_core.images.xarrays import coordinates_of, is_xarray
from sigt_core.optimising.search import searches
from sigt_core.plugins.resolve import ClustererLike, label_of, option_names, resolve
from sigt_core.segmenting.large_image import LargeImage
from sigt_core.segmenting.recipe import Recipe
from sigt_core.support.defaults import CLUSTERER, FIT_SETTINGS
from sigt_core.support.errors import OptionError, SigtWarning
from sigt_core.support.files import PathLike
from sigt_core.support.limits import k_or_auto
from sigt_core.support.parse import Bands

# A larger map is made when it is asked for, so that saving it need not hold it.
_MOST_HELD = 2**28
_OF_MANY = ("joint", "jobs", "scheduler")


def segment(
    image: ImageLike,
    k: int | Literal["auto"] | None = None,
    clusterer: ClustererLike | Model | None = None,
    *,
    seed: int | None = None,
    mask: LabelsLike | None = None,
    channel_axis: ChannelAxis = "auto",
    use_bands: Bands = None,
    stack: bool | None = None,
    resample: bool | None = None,
    space: str | None = None,
    standardize: bool | None = None,
    pca: int | None = None,
    restarts: int | None = None,
    sample: int | Literal["all"] | None = None,
    min_size: int | None = None,
    output: PathLike | None = None,
    force: bool | None = None,
    joint: bool | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Segmentation:
    """Clusters the pixels of an image, or of many.

    A large raster is fitted on its distinct values or on a sample, and labelled by windows. A
    clusterer that has an option of the same name as one of these keywords gets the value instead.

    Parameters
    ----------
    image : array_like, path, Image, xarray or list of paths
        A picture or a volume. A folder or a list of files is many images, unless `stack` is given.
    k : int or "auto", optional
        The number of clusters; with "auto", the clusterer chooses. A `Model` brings its own.
    clusterer : str, callable, plugin or Model, optional
        Such as `"fcm:m=1.5"` or a function `f(image, k, seed)`; K-means by default. A `Model` is
        applied as it is.
    seed : int, optional
        The same seed gives the same result; 0 by default.
    mask : array_like or path, optional
        Only the pixels where this map is not zero are used.
    channel_axis : int, None or "auto", optional
        The axis of the bands, or `None` for a grey volume. By default the file or the shape tells.
    use_bands : str or sequence of int, optional
        The bands to use: text such as `"1-3,7"` or `"grey"`, or indices from 0.
    stack : bool, optional
        Takes a list of files, or a folder, as the bands of one image.
    resample : bool, optional
        Brings a stack's bands to the finest of their grids.
    space : {"rgb", "lab", "angle"}, optional
        Clusters the values as they are (the default), in CIELAB, or by spectral angle.
    standardize : bool, optional
        Then scales each band to mean 0 and SD 1.
    pca : int, optional
        Then keeps so many principal components.
    restarts : int, optional
        Keeps the best of so many runs, by the objective.
    sample : int or "all", optional
        Fits on so many random pixels. By default, that is all of them, but about a million of a
        large raster.
    min_size : int, optional
        Merges regions of fewer pixels into their neighbours.
    output : path, optional
        Gets the label map. For many images it is a folder.
    force : bool, optional
        Whether to replace other files of the same names.
    joint : bool, optional
        For many images: fits one model, so that a label means the same in each.
    jobs : int, optional
        For many images: the number of worker processes; 0 is one per core.
    scheduler : str or distributed.Client, optional
        For many images: the Dask cluster to run on.
    progress : callable, optional
        Is called as `progress(done, total)` as the work goes on.
    **options
        The clusterer's own, such as `m=1.5`. Or, instead of a clusterer, an `optimizer` with its
        `objective` and `budget`.

    Returns
    -------
    Segmentation or Segmented
        The first for one image, and the second for many.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> image = np.array([[0, 2, 10, 12]], np.uint8)
    >>> found = sigt.segment(image, 2, "fcm", m=1.5)
    >>> found.labels.tolist()
    [[1, 1, 2, 2]]
    >>> found.centers.round(1).tolist()
    [[1.0], [11.0]]
    """
    given = {
        "seed": seed,
        "space": space,
        "standardize": standardize,
        "pca": pca,
        "restarts": restarts,
        "sample": sample,
        "min_size": min_size,
        "output": output,
        "stack": stack,
        "resample": resample,
        "force": force,
        "progress": progress,
        "joint": joint,
        "jobs": jobs,
        "scheduler": scheduler,
    }
    ours: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    method, label, wanted = _method(k, clusterer, ours, options)
    take = ours.pop
    reader = Reader(
        channel_axis=channel_axis, stack=take("stack", False), resample=take("resample", False)
    )
    reader = as_model_read(reader, method, image)
    chosen = space_choice(take("space", None), take("standardize", None), take("pca", None))
    own = {name: take(name) for name in ours.keys() & {"seed", "restarts", "sample", "min_size"}}
    recipe = Recipe(method, label, wanted, reader, mask, use_bands, chosen, **own)
    targets = {"labels": Path(take("output"))} if "output" in ours else {}
    if (sources := images_of(image, stack=reader.stack)) is not None:
        from sigt_core.segmenting.many import segment_many

        many = segment_many(sources, recipe, targets, keeps_labels=not targets, **ours)
        for each in many.failed:
            warnings.warn(str(each.failure), SigtWarning, stacklevel=2)
        return many  # type: ignore[return-value]
    check_is_for_one(ours)
    return _segment_one(image, recipe, targets, ours.get("force", False), ours.get("progress"))


def check_is_for_one(given: Mapping[str, Any]) -> None:
    for name in _OF_MANY:
        if given.get(name) is not None and given[name] is not False:
            raise OptionError(f"--{name} is for a folder or several images, not for one")


def _method(
    k: Any, clusterer: Any, ours: dict[str, Any], options: dict[str, Any]
) -> tuple[Any, str, int | None]:
    """Moves the keywords that the clusterer claims from `ours` to its `options`."""
    if "optimizer" in options and clusterer is None:
        search = (options.pop(name, None) for name in ("objective", "budget"))
        (clusterer,) = searches({"": options.pop("optimizer")}, *search).values()
    clusterer = CLUSTERER if clusterer is None else clusterer
    if isinstance(clusterer, Model):
        if options or ours.keys() & FIT_SETTINGS or k not in (None, len(clusterer.centers)):
            raise OptionError("saved centres fix K and the space, and take no options")
        return clusterer, "the model", None
    wanted = k_or_auto(k)
    for name in ours.keys() & option_names(clusterer) if ours else ():
        options[name] = ours[name] if name == "seed" else ours.pop(name)
    return resolve(clusterer, options), label_of(clusterer), wanted


def as_model_read(reader: Reader, method: object, source: Any) -> Reader:
    """A model that was fitted on a stack takes as many files for one again."""
    if not isinstance(method, Model) or not method.reading.stack:
        return reader
    listed = source if isinstance(source, list | tuple) else [source]
    is_alike = len(listed) == len(method.reading.stack)
    if len(listed) == 1 and is_folder(listed[0]):
        # A folder without images of its own may hold folders of bands.
        is_alike = len(bands_in(Path(listed[0]))) in (0, len(method.reading.stack))
    if reader.stack or is_alike:
        return replace(reader, stack=True, resample=reader.resample or method.reading.resample)
    return reader


def _segment_one(
    source: Any, recipe: Recipe, targets: dict[str, Path], force: bool, progress: Progress | None
) -> Segmentation:
    opened = recipe.open(source)
    if isinstance(opened.image, LargeImage):
        opened.image.progress = progress
    if targets:
        from sigt_core.segmenting import files

        files.check_paths(targets, inputs := files.inputs_of(opened, recipe.mask))
        if not force:
            files.check_replaceable(targets)
    found = recipe.run(opened)
    if is_xarray(source):
        found.coordinates = coordinates_of(source, opened.image.grid)
    if targets:
        files.write(found, targets, inputs, force=force)
    is_in_files = isinstance(opened.image, LargeImage) and opened.image.source
    if not (is_in_files and (targets or math.prod(opened.image.grid) > _MOST_HELD)):
        # The user may change the array or the file behind the image.
        _ = found.labels, found.colors
    for warning in found.warnings:
        warnings.warn(warning, SigtWarning, stacklevel=3)
    return found
