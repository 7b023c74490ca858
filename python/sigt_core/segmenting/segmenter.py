"""Segments one source: fits a clusterer on it, or applies a model to it."""

from dataclasses import dataclass, replace
from functools import partial

from sigt_core.clustering.clusters import Clusters
from sigt_core.clustering.features import Features
from sigt_core.clustering.fitting import fit_clusterer
from sigt_core.clustering.labelling import Labelling
from sigt_core.clustering.model import Model, apply_model, model_of, predictor_of
from sigt_core.clustering.predictor import Predictor
from sigt_core.clustering.sampling import features_of
from sigt_core.clustering.segmentation import Segmentation
from sigt_core.clustering.source import Source, SourceOptions
from sigt_core.images.image import ImageLike
from sigt_core.plugins.api import SpectralClusterer
from sigt_core.plugins.guard import cannot_crash
from sigt_core.plugins.resolve import Runnable
from sigt_core.plugins.steps import Step
from sigt_core.support.errors import ClustererError, OptionError, about


@dataclass
class Fitter:
    """Steps and a clusterer, with the settings of a fit."""

    steps: list[Step]
    clusterer: Runnable
    label: str
    k: int | None
    restarts: int = 1
    timeout: float | None = None
    worker: bool = False

    @property
    def plugins(self) -> list[object]:
        return [self.clusterer, *self.steps]

    @property
    def needs_whole_image(self) -> bool:
        return not isinstance(self.clusterer, SpectralClusterer)

    def fit(self, features: Features, seed: int) -> Clusters:
        if self.timeout is None and (not self.worker or cannot_crash(*self.plugins)):
            return self._fit_here(features, seed)
        from sigt_core.trials.runner import Runner

        runner = Runner(timeout=self.timeout, worker=True)
        return runner.call(partial(self._fit_here, features, seed), is_trusted=False)

    def _fit_here(self, features: Features, seed: int) -> Clusters:
        with about(features.image.source or "the image"):
            features = features.fit_steps(self.steps)
            features.check_k(self.k or 1, is_spectral=not self.needs_whole_image)
        with about(self.label):
            clusters = fit_clusterer(features, self.clusterer, self.k, seed, self.restarts)
            if not clusters.k:
                raise ClustererError("it put no pixel in any cluster; change its options")
        return clusters


@dataclass
class Segmenter:
    """Does the same to each image, here or in a worker."""

    method: Fitter | Model
    sources: SourceOptions
    seed: int = 0
    min_size: int = 1

    @property
    def _runnable(self) -> Fitter | Predictor:
        return predictor_of(self.method) if isinstance(self.method, Model) else self.method

    @property
    def plugins(self) -> list[object]:
        return self._runnable.plugins

    @property
    def needs_whole_image(self) -> bool:
        return self._runnable.needs_whole_image

    def open(self, image: ImageLike) -> Source:
        sources = replace(self.sources, sample="all") if self.needs_whole_image else self.sources
        source = sources.open(image)
        if self.min_size > 1 and len(source.grid) not in (2, 3):
            raise OptionError("--min-size is for pictures and volumes; leave it out")
        return source

    def features(self, source: Source) -> Features:
        return features_of(source, self.sources.sample, self.seed)

    def segment(self, source: Source, features: Features | None = None) -> Segmentation:
        """Give the source's `features` if several fits are to share them."""
        if isinstance(self.method, Model):
            labelling = apply_model(self.method, source, self.min_size, self.seed)
            return Segmentation(labelling, self.method)
        clusters = self.method.fit(features or self.features(source), self.seed)
        # A fit on the whole image has labelled it already.
        model = None if source.is_held else model_of(clusters, source.reading)
        predictor = predictor_of(model) if model else None
        return Segmentation(Labelling(source, clusters, predictor, self.min_size), model)
