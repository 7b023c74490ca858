"""A model with its plugins looked up, ready to label features."""

from dataclasses import dataclass, replace

from sigt_core import kernels
from sigt_core.clustering.clusters import Clusters
from sigt_core.clustering.features import Features
from sigt_core.clustering.steps import FittedStep
from sigt_core.kernels.arrays import Array, Floats
from sigt_core.plugins.api import Fit, SpectralClusterer
from sigt_core.plugins.resolve import Runnable
from sigt_core.support.errors import DataError


class _Nearest(SpectralClusterer):
    """Stands for the clusterer of a model that is only centres or thresholds."""


@dataclass
class Predictor:
    steps: list[FittedStep]
    clusterer: Runnable | None
    """`None` if each pixel takes the nearest centre, or the thresholds decide."""
    centers: Floats
    """In the clusterer's order, which its `parameters` follow too."""
    numbers: Array
    """Each centre's number in the label map."""
    parameters: dict[str, Array]
    thresholds: list[float] | None

    @property
    def plugins(self) -> list[object]:
        return [self.clusterer, *(step for step, _ in self.steps)]

    def apply(self, features: Features) -> Clusters:
        features = features.after(self.steps)
        if self.steps and features.bands != self.centers.shape[1]:
            raise DataError("the model's centres do not suit its steps; fit new centres")
        clusterer = self.clusterer or _Nearest()
        clusters = Clusters(features, clusterer, len(self.centers), lambda: self._fit(features))
        clusters.numbers = self.numbers
        return clusters

    def _fit(self, features: Features) -> Fit:
        clusterer, centers, cuts = self.clusterer, self.centers, self.thresholds
        if clusterer is None:
            labels = None if cuts is None else kernels.between(features.distinct.points, cuts)
            return Fit(centers, labels, iterations=0, thresholds=cuts)
        if isinstance(clusterer, SpectralClusterer):
            answer = clusterer.apply_model(features.distinct.points, centers, self.parameters)
        else:
            answer = clusterer.apply_model(features.image_copy(), centers, self.parameters)
        fit = answer if isinstance(answer, Fit) else Fit(labels=answer)
        return replace(fit, centers=centers, parameters=self.parameters)
