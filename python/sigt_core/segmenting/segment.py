import warnings
from typing import Any, Literal

from sigt_core.clustering.fitting import apply, fit
from sigt_core.clustering.model import Model
from sigt_core.clustering.prepared import Prepared
from sigt_core.clustering.segmentation import Segmentation
from sigt_core.clustering.space import Space
from sigt_core.images.axes import ChannelAxis
from sigt_core.images.image import Image, ImageLike, as_image
from sigt_core.images.labels import LabelsLike
from sigt_core.optimising.search import searches
from sigt_core.plugins.api import SpectralClusterer
from sigt_core.plugins.resolve import ClustererLike, Runnable, label_of, option_names, resolve
from sigt_core.support.defaults import CLUSTERER
from sigt_core.support.errors import ClustererError, OptionError, SigtWarning, about, one_of
from sigt_core.support.limits import MAX_TRIALS, check_seed, k_or_auto, whole_number
from sigt_core.support.parse import Bands


def segment(
    image: ImageLike,
    k: int | Literal["auto"] | None = None,
    clusterer: ClustererLike | Model | None = None,
    *,
    seed: int | None = None,
    mask: LabelsLike | None = None,
    channel_axis: ChannelAxis = "auto",
    use_bands: Bands = None,
    space: str | None = None,
    standardize: bool | None = None,
    restarts: int | None = None,
    **options: Any,
) -> Segmentation:
    """Clusters the pixels of an array or a file. Other keywords are the clusterer's options.

    With `k="auto"`, the clusterer chooses K. `space` is "rgb" (the values as they are; the default)
    or "lab". Of `restarts` runs, the one with the lowest objective is kept. A clusterer that has an
    option of one of these names gets the value instead. A `Model` as the clusterer is applied.
    Instead of a clusterer, an `optimizer` may search for an `objective` within a `budget`.
    """
    if "optimizer" in options and clusterer is None:
        search = (options.pop(name, None) for name in ("objective", "budget"))
        (clusterer,) = searches({"": options.pop("optimizer")}, *search).values()
    clusterer = CLUSTERER if clusterer is None else clusterer
    given = {"seed": seed, "space": space, "standardize": standardize, "restarts": restarts}
    ours: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if isinstance(clusterer, Model):
        if options or ours or k not in (None, len(clusterer.centers)):
            raise OptionError("saved centres fix K and the space, and take no options")
        return _apply(as_image(image, channel_axis, mask, use_bands=use_bands), clusterer)
    wanted = k_or_auto(k)
    for name in ours.keys() & option_names(clusterer) if ours else ():
        options[name] = ours[name] if name == "seed" else ours.pop(name)
    method = resolve(clusterer, options)
    ready = as_image(image, channel_axis, mask, use_bands=use_bands)
    return segment_image(ready, wanted, method, label_of(clusterer), **ours)


def segment_image(
    image: Image,
    k: int | None,
    clusterer: Runnable,
    label: str,
    *,
    seed: int = 0,
    space: str = "rgb",
    standardize: bool = False,
    restarts: int = 1,
) -> Segmentation:
    seed, restarts = check_seed(seed), whole_number("restarts", restarts, 1, MAX_TRIALS)
    is_lab = one_of("space", space, ("rgb", "lab")) == "lab"
    prepared = Prepared(image, Space("lab") if is_lab else None)
    with about(image.source or "the image"):
        if standardize:
            prepared.standardize()
        prepared.check_k(k or 1, is_spectral=isinstance(clusterer, SpectralClusterer) or is_lab)
    with about(label):
        found = fit(prepared, clusterer, k, seed, restarts)
        if not found.k:
            raise ClustererError("it put no pixel in any cluster; change its options")
    return _finished(found)


def _apply(image: Image, model: Model) -> Segmentation:
    prepared = Prepared(image, model.space)
    with about(image.source or "the image"):
        model.check_bands(image.bands)
        model.check_scale(prepared.distinct.reduction.points, image.pixels.dtype)
    return _finished(apply(prepared, model))


def _finished(found: Segmentation) -> Segmentation:
    """Makes the label map now, as the user may change the array behind the image."""
    _ = found.labels, found.colors
    for warning in found.warnings:
        warnings.warn(warning, SigtWarning, stacklevel=4)
    return found
