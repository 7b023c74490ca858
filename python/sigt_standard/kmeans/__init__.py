"""K-means by Lloyd's iteration."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

import sigt_core as sigt
from sigt_core import kernels

TOLERANCE = 1e-3
# On so few points a step costs next to nothing, so they run to a fixed point.
FEW_POINTS = 4096


class KMeans(sigt.SpectralClusterer):
    """K-means (hard C-means) by Lloyd's iteration.

    Parameters
    ----------
    init : str or list
        `k-means++`; `random`, for pixels of distinct values drawn by frequency; or K x bands
        centres.
    max_iter : int
        The most iterations.
    tol : float or None
        Stop once no centre moves over this share of the data's RMS spread. At 0, it runs to a fixed
        point. By default it is 0.001, or 0 for up to 4,096 distinct values.

    Examples
    --------
    >>> import numpy as np
    >>> import sigt_core as sigt
    >>> image = np.array([[0, 2, 10, 12]], np.uint8)
    >>> sigt.segment(image, 2, "kmeans:init=random").centers.tolist()
    [[1.0], [11.0]]
    """

    name = "kmeans"
    minimises = "squared error"

    init: Literal["k-means++", "random"] | list[float | list[float]] = "k-means++"
    max_iter: Annotated[int, Meta(ge=0)] = 300
    tol: Annotated[float, Meta(ge=0)] | None = None

    def fit(self, points: kernels.Points, k: int, rng: np.random.Generator) -> sigt.Fit:
        centers = kernels.starting_centers(points, k, rng, self.init)
        tol = TOLERANCE * (len(points) > FEW_POINTS) if self.tol is None else self.tol
        settled = tol * kernels.deviation(points) if tol else 0.0
        lloyd = kernels.KMeansSteps(points)
        step = lloyd.step(centers)
        history, iterations = [step.objective], 0
        while iterations < self.max_iter:
            centers, shift, iterations = step.centers, step.shift, iterations + 1
            # Even the last centres need this step, for their labels.
            step = lloyd.step(centers) if shift else step
            history.append(step.objective)
            if shift <= settled:
                break
        labels = lloyd.labels()
        objective = float(kernels.spreads(points, labels, centers).squares.sum())
        # A step knows its objective only up to a constant, which the final one supplies.
        history = [objective + (each - step.objective) for each in history]
        return sigt.Fit(centers, labels, objective, iterations, history)


@sigt.hookimpl
def sigt_clusterers() -> list[type[KMeans]]:
    return [KMeans]
