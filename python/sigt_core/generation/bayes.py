"""The ceiling of a generated image, from the distributions that made it."""

import math

import numpy as np

from sigt_core.generation.clusters import Cluster
from sigt_core.generation.generate import Scene
from sigt_core.kernels.arrays import Floats

_NEGLIGIBLE = 1e-300


def bayes_accuracy(scene: Scene) -> float | None:
    """The accuracy of giving each pixel its likeliest cluster; `None` if that is not known.

    Rounding and clipping are left out of the model.
    """
    spec, harm = scene.spec, scene.spec.degrade
    has_levels = any(cluster.histograms for cluster in spec.clusters)
    has_normals = any(cluster.normal for cluster in spec.clusters)
    if harm.bias or harm.rician or harm.salt_and_pepper:
        return None
    if spec.is_float and has_levels and (has_normals or harm.gaussian):
        return None
    rows, truth = scene.image.reshape(-1, spec.bands), scene.labels.reshape(-1)
    best, winner = np.full(len(rows), -np.inf), np.zeros(len(rows), truth.dtype)
    size = 2**18 // spec.bands + 1
    for label, cluster in enumerate(spec.clusters, 1):
        model = (_Normal if cluster.normal else _Levels)(cluster, harm.gaussian, spec.bits)
        for start in range(0, len(rows), size):
            block = slice(start, start + size)
            likelihood = model.log_density(rows[block]) + math.log(cluster.pixels)
            winner[block][likelihood > best[block]] = label
            np.maximum(best[block], likelihood, out=best[block])
    return 100 * int(np.count_nonzero(winner == truth)) / len(truth)


class _Normal:
    def __init__(self, cluster: Cluster, noise: float, bits: int) -> None:
        assert cluster.normal is not None
        self.mean, covariance = cluster.normal
        variances, axes = np.linalg.eigh(covariance)
        variances = np.maximum(variances + noise**2, 1e-12 * max(variances.max(), 1e-12))
        self.whiten = axes / np.sqrt(variances)
        self.constant = -0.5 * np.log(2 * np.pi * variances).sum()

    def log_density(self, rows: Floats) -> Floats:
        white = (rows - self.mean) @ self.whiten
        return np.asarray(self.constant - 0.5 * np.einsum("ij,ij->i", white, white))


class _Levels:
    def __init__(self, cluster: Cluster, noise: float, bits: int) -> None:
        self.logs = []
        for histogram in cluster.histograms:
            chances = np.zeros(2**bits)
            chances[histogram.start : histogram.end] = histogram.counts / cluster.pixels
            if noise:
                reach = min(math.ceil(8 * noise), 2**bits)
                bell = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) / noise))
                chances = np.convolve(chances, bell / bell.sum())[reach:-reach]
            self.logs.append(np.log(np.maximum(chances, _NEGLIGIBLE)))

    def log_density(self, rows: Floats) -> Floats:
        bands = zip(self.logs, rows.T.astype(np.intp), strict=True)
        return np.asarray(sum(logs[levels] for logs, levels in bands))
