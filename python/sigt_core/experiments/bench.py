"""The validity checker and the performance analyzer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Unpack

from sigt_core.clustering.space import space_choice
from sigt_core.experiments.results import Results
from sigt_core.experiments.run import RunOptions, Series, run_experiment
from sigt_core.images.axes import ChannelAxis
from sigt_core.images.image import ImageLike
from sigt_core.images.labels import LabelsLike
from sigt_core.libraries.library import LibraryLike, Source, library_title, open_library
from sigt_core.libraries.rules import Rules
from sigt_core.scoring.geometry import SpacingLike, as_spacing
from sigt_core.scoring.scorer import MATCHES, LabelSet, label_set
from sigt_core.support.defaults import CLUSTERER, CLUSTERERS, LIBRARY, TRIALS
from sigt_core.support.errors import OptionError, one_of
from sigt_core.support.limits import MAX_TRIALS, check_seed, k_or_auto, whole_number
from sigt_core.support.parse import Bands, parse_ks
from sigt_core.trials.method import ClusterersLike, as_methods

KLike = int | str | Iterable[int] | None


class ImageOptions(RunOptions, total=False):
    images: int | None
    """How many to draw from a family."""
    ignore: LabelSet
    """Labels that are left out of the score only."""
    mask: LabelsLike | None
    """Pixels outside it are left out of the clustering too."""
    match: str
    channel_axis: ChannelAxis
    use_bands: Bands
    stack: bool
    """Takes a list of files, or a folder, as the bands of one image."""
    resample: bool
    space: str | None
    standardize: bool
    pca: int | None
    """These three choose the space to cluster in, as in `segment`."""
    raw: Mapping[str, Any] | None
    """Describes a list's raw files, with the arguments of `read_image`, where its rows do not."""
    background: LabelSet
    """Classes that means over classes leave out."""
    spacing: SpacingLike
    """A pixel's side along each axis, in place of the files' own."""


def rules_of(options: ImageOptions) -> Rules:
    """Takes them out of `options`."""
    return Rules(
        options.pop("ignore", None),
        options.pop("mask", None),
        one_of("match", options.pop("match", "optimal"), MATCHES),
        options.pop("channel_axis", "auto"),
        {
            name: value
            for name, value in (options.pop("raw", None) or {}).items()
            if value is not None
        },
        options.pop("use_bands", None),
        label_set("background", options.pop("background", None)),
        as_spacing(options.pop("spacing", None)),
        options.pop("stack", False),
        options.pop("resample", False),
        space_choice(
            options.pop("space", None), options.pop("standardize", None), options.pop("pca", None)
        ),
    )


def trials_for(sources: Sequence[Source], trials: int | None, most: int = MAX_TRIALS) -> int:
    """In a family, another image tells more than another seed."""
    is_family = all(source.spec and source.spec.variant for source in sources) and len(sources) > 1
    return whole_number(
        "trials", (1 if is_family else TRIALS) if trials is None else trials, 1, most
    )


def bench(
    library: LibraryLike = LIBRARY,
    clusterers: ClusterersLike | None = None,
    trials: int | None = None,
    seed: int = 0,
    *,
    k: KLike = None,
    **options: Unpack[ImageOptions],
) -> Results:
    """Runs each clusterer and optimiser `trials` times on each image of a library, at each K.

    A library is a built-in name, a spec, a family, an image, a list file, a folder, or a Python
    list of specs, scenes, images and (image, reference) pairs. `k` is a number, several, or "auto",
    and by default the reference's. There are 30 trials by default, but one in a family.
    """
    seed, rules = check_seed(seed), rules_of(options)
    methods, ks = as_methods(clusterers, CLUSTERERS, options), as_ks(k)
    sources = open_library(library, seed, rules, options.pop("images", None))
    numbers = range(trials_for(sources, trials))
    title = sources[0].name if len(sources) == 1 else library_title(library)
    series = [
        Series(source, methods, numbers, each, len(ks) > 1)
        for source in sources
        for each in ([source.k] if source.k else ks)
    ]
    return run_experiment(title, series, seed, rules, options)


def as_ks(k: KLike) -> list[int | Literal["auto"] | None]:
    if k is None:
        return [None]
    listed = parse_ks(k) if isinstance(k, str) else list(k) if isinstance(k, Iterable) else [k]
    ks: list[Any] = list(dict.fromkeys(k_or_auto(each) or "auto" for each in listed))
    if not ks or ("auto" in ks and len(ks) > 1):
        raise OptionError("K is a number, several such as 2..6, or auto")
    return ks


def verify(
    image: ImageLike,
    reference: LabelsLike | Sequence[LabelsLike],
    clusterer: ClusterersLike | None = None,
    trials: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Results:
    """As `bench`, and with its keywords, on one image. The clusterer defaults to K-means."""
    if clusterer is not None:
        if "clusterers" in options:
            raise OptionError("give either clusterer or clusterers, not both")
        options["clusterers"] = clusterer
    if not options.get("optimizer"):
        options.setdefault("clusterers", CLUSTERER)
    return bench([(image, reference)], trials=trials, seed=seed, **options)
