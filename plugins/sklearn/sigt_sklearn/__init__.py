"""Any scikit-learn clusterer or mixture, as a SIGT clusterer."""

from difflib import get_close_matches
from typing import Any

from numpy.typing import ArrayLike

import sigt_core as sigt


def estimators() -> dict[str, Any]:
    # Imported late: every `sigt` command loads this module.
    from sklearn import cluster, mixture

    classes = {
        name: getattr(module, name) for module in (cluster, mixture) for name in module.__all__
    }
    return {name: cls for name, cls in classes.items() if hasattr(cls, "fit_predict")}


class ScikitLearn(sigt.SpatialClusterer):
    """A scikit-learn estimator on all pixels; `params` is a JSON table of its parameters."""

    name = "sklearn"

    estimator: str = "KMeans"
    params: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        self._clusterer()

    def _clusterer(self) -> sigt.PixelEstimator:
        known = estimators()
        cls = {name.lower(): cls for name, cls in known.items()}.get(self.estimator.lower())
        if cls is None:
            close = get_close_matches(self.estimator, known) or sorted(known)
            raise ValueError(f"unknown estimator {self.estimator!r}; try {', '.join(close)}")
        return sigt.PixelEstimator(cls(), self.params or {})

    def fit_image(self, image: sigt.Image, k: int, seed: int) -> sigt.Fit | ArrayLike:
        return self._clusterer().fit_image(image, k, seed)


@sigt.hookimpl
def sigt_clusterers() -> list[type[ScikitLearn]]:
    return [ScikitLearn]
