"""All that is asked of a segmentation, to be done to one image or to each of many."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from sigt_core.clustering.fitting import apply, fit
from sigt_core.clustering.model import Model, Reading
from sigt_core.clustering.partition import MOST_MOVED
from sigt_core.clustering.prepared import Prepared
from sigt_core.clustering.segmentation import Segmentation
from sigt_core.clustering.space import PLAIN, SpaceChoice
from sigt_core.images.formats import are_other_bands, band_names
from sigt_core.images.image import Image, with_data, with_known_axes
from sigt_core.images.opening import Reader
from sigt_core.images.raster import Raster
from sigt_core.images.roles import windowed_mask
from sigt_core.images.windows import Held, Windows
from sigt_core.plugins.api import SpectralClusterer
from sigt_core.plugins.resolve import Runnable
from sigt_core.segmenting import pool as pools
from sigt_core.segmenting.large_image import LargeImage
from sigt_core.support.errors import ClustererError, DataError, OptionError, about
from sigt_core.support.limits import MAX_PIXELS, MAX_TRIALS, check_seed, whole_number
from sigt_core.support.parse import Bands, means_grey


class Opened(NamedTuple):
    image: Image | LargeImage
    reading: Reading


@dataclass
class Recipe:
    method: Runnable | Model
    label: str
    k: int | None
    reader: Reader
    mask: Any = None
    use_bands: Bands = None
    space: SpaceChoice = PLAIN
    seed: int = 0
    restarts: int = 1
    min_size: int = 1
    sample: int | Literal["all"] | None = None
    is_apart: bool = False
    """Whether a fit runs in a process of its own."""
    timeout: float | None = None

    def __post_init__(self) -> None:
        self.seed = check_seed(self.seed)
        self.restarts = whole_number("restarts", self.restarts, 1, MAX_TRIALS)
        self.min_size = whole_number("the least size", self.min_size, 1, MAX_PIXELS)
        if self.sample not in (None, "all"):
            self.sample = whole_number('the sample, unless "all",', self.sample, 1, MAX_PIXELS)
            if not self.is_spectral:
                raise OptionError(f"{self.label} takes whole images, so leave --sample out")

    @property
    def clusterer(self) -> Runnable | None:
        """`None` for plain centres, which label by the nearest."""
        return self.method.fitted_by() if isinstance(self.method, Model) else self.method

    @property
    def is_spectral(self) -> bool:
        return isinstance(self.clusterer, SpectralClusterer | None)

    def open(self, source: Any) -> Opened:
        given, axis = self.reader.image(source), self.reader.channel_axis
        is_large = isinstance(given, Windows) and given.is_large
        if isinstance(self.sample, int) or (is_large and self.sample is None and self.is_spectral):
            return self._open_large(given if is_large else Held(with_known_axes(given, axis)))
        raster = with_known_axes(given, axis)
        use_bands, mask = self._bands_of(raster), self.reader.labels(self.mask, raster)
        image = with_data(raster, use_bands, mask, given.notes if isinstance(given, Image) else ())
        return Opened(image, self._reading(raster, image, use_bands))

    def _open_large(self, windows: Windows) -> Opened:
        head, mask = windows.head, self.reader.labels(self.mask, windows)
        with about(head.source or "the image"):
            if len(windows.grid) != 2:
                raise OptionError("--sample is for pictures, not volumes or tables; leave it out")
            inside = None if mask is None else windowed_mask(mask, windows.grid, head.frame)
            large = LargeImage(windows, inside, self._bands_of(head))
            return Opened(large, self._reading(head, large.head, large.use_bands))

    def _bands_of(self, raster: Raster) -> Bands:
        """A model chooses the same bands again, of an image that has as many as its own had."""
        if not isinstance(self.method, Model):
            return self.use_bands
        reading, names = self.method.reading, tuple(band_names(raster.files))
        if are_other_bands(names, reading.stack):
            raise DataError(
                f"{raster.source}: its bands are {' '.join(names)}, but the centres are for "
                f"{' '.join(reading.stack)}; give those, in that order, or fit new centres"
            )
        is_alike = self.use_bands is None and raster.bands == reading.bands
        return reading.use_bands if is_alike else self.use_bands

    def _reading(self, raster: Raster, image: Image, use_bands: Bands) -> Reading:
        names = tuple(band_names(raster.files)) if self.reader.stack else ()
        if use_bands is None:
            return Reading(names, self.reader.resample)
        chosen: Any = "grey" if means_grey(use_bands) else image.chosen
        if isinstance(self.method, Model):
            self.method.check_choice(chosen, raster.bands)
        return Reading(names, self.reader.resample, raster.bands, chosen)

    def run(self, opened: Opened) -> Segmentation:
        image = opened.image
        if isinstance(image, LargeImage):
            return self.run_on_pool(opened, self.pool(image))
        if self.min_size > 1 and len(image.grid) not in (2, 3):
            raise OptionError("--min-size is for pictures and volumes; leave it out")
        found = self.fitted(Prepared(image), opened.reading)
        found.min_size = self.min_size
        return found

    def pool(self, image: LargeImage) -> pools.Pool:
        with about(image.source or "the image"):
            if isinstance(self.method, Model):
                self.method.check_bands(image.head.bands)
            elif self.sample is None and pools.is_countable(image.head):
                return pools.thinned(pools.counted(image), self.seed)
            size = self.sample if isinstance(self.sample, int) else pools.sample_size(image.head)
            return pools.sampled(image, size, self.seed)[0]

    def run_on_pool(self, opened: Opened, pool: pools.Pool) -> Segmentation:
        from sigt_core.segmenting.large import LargeSegmentation

        assert isinstance(opened.image, LargeImage)
        fitted, model = self.modelled(pool, opened.reading)
        found = LargeSegmentation(fitted, model, pool, opened.image)
        found.min_size = self.min_size
        return found

    def modelled(self, pool: pools.Pool, reading: Reading) -> tuple[Segmentation, Model]:
        """The fit of a pool, and the model that is to label the images behind it."""
        fitted = self.fitted(pool.prepared(), reading)
        if isinstance(self.method, Model):
            return fitted, self.method
        model, again = fitted.unchecked_model(), pool.prepared()
        again.space = model.space
        differing = np.average(apply(again, model).labels != fitted.labels, weights=pool.weights)
        if differing > MOST_MOVED:
            raise OptionError(
                f"this clusterer leaves no model to label with: its centres give {differing:.0%} "
                "of the pixels another label than it did; use --sample all and no --joint, or give "
                "it an `apply_model`"
            )
        return fitted, model

    def fitted(self, prepared: Prepared, reading: Reading) -> Segmentation:
        image, method = prepared.image, self.method
        if isinstance(method, Model):
            with about(image.source or "the image"):
                method.check_bands(image.bands)
                prepared.space = method.space
                method.check_scale(prepared.distinct.reduction.points, image.pixels.dtype)
            found = apply(prepared, method)
        else:
            call = partial(
                _fit, prepared, method, self.label, self.k, self.space, self.seed, self.restarts
            )
            if self.is_apart:
                from sigt_core.trials.runner import Runner

                runner = Runner(timeout=self.timeout, worker=True)
                call = partial(runner.call, call, is_trusted=False)
            found = call()
        found.reading = reading
        return found


def _fit(
    prepared: Prepared,
    clusterer: Runnable,
    label: str,
    k: int | None,
    space: SpaceChoice,
    seed: int,
    restarts: int,
) -> Segmentation:
    with about(prepared.image.source or "the image"):
        prepared.in_space(space)
        prepared.check_k(k or 1, is_spectral=isinstance(clusterer, SpectralClusterer))
    with about(label):
        found = fit(prepared, clusterer, k, seed, restarts)
        if not found.k:
            raise ClustererError("it put no pixel in any cluster; change its options")
    return found
