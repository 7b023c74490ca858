"""A smooth gain over the image, as a scanner's coil or uneven light gives.

Sums go through `einsum`, as the bits of a matrix product depend on the number of threads.
"""

from itertools import product
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from sigt_core import kernels

# A few dozen coefficients need no more pixels than this.
SAMPLE_SIZE = 2**14
MIN_GAIN, MAX_GAIN = 0.2, 5.0


class BiasField:
    """A polynomial of the position, with mean 1, that multiplies all bands."""

    def __init__(self, rows: NDArray[Any], mask: NDArray[np.bool_], degree: int) -> None:
        """`rows` is the unmasked pixels x bands."""
        self._rows, self._mask = rows, mask
        # A fixed stride could fall on the same few columns in every row.
        indices = np.random.default_rng(0).choice(
            len(rows), min(SAMPLE_SIZE, len(rows)), replace=False
        )
        self._sample = np.sort(indices)
        self._values = rows[self._sample].astype(np.float64)
        coordinates = np.unravel_index(np.flatnonzero(mask)[self._sample], mask.shape)
        self._axes = [
            _polynomials(*axis, degree) for axis in zip(mask.shape, coordinates, strict=True)
        ]
        orders = product(range(degree + 1), repeat=mask.ndim)
        self._orders = tuple(np.array([order for order in orders if sum(order) <= degree]).T)
        factors = zip(self._axes, coordinates, self._orders, strict=True)
        self._terms = np.prod(
            [axis[coordinate].T[order] for axis, coordinate, order in factors], axis=0
        )
        self.log_volume = 0.0
        """The last correction's log-Jacobian, which belongs in the negative log-likelihood."""

    def corrected(
        self, classes: kernels.Mixture, memberships: NDArray[np.float32]
    ) -> kernels.Points:
        """The pixels, divided by the gain that brings the classes' centres nearest to them."""
        gains = self._on_grid(self._fitted(classes, memberships[:, self._sample]))[self._mask]
        np.clip(gains, MIN_GAIN, MAX_GAIN, out=gains)
        self.log_volume = self._rows.shape[1] * float(np.log(gains).sum(dtype=np.float64))
        return kernels.Points(self._rows / gains[:, None])

    def _fitted(
        self, classes: kernels.Mixture, memberships: NDArray[np.float32]
    ) -> NDArray[np.float64]:
        """The coefficients, by least squares in each class's own metric."""
        _, centers, covariances = classes
        if covariances.ndim == 2:
            scaled_centers = centers / covariances
        else:
            scaled_centers = np.asarray(
                np.linalg.solve(covariances, centers[:, :, None])[:, :, 0], float
            )
        weights = np.einsum("kn,k->n", memberships, (scaled_centers * centers).sum(axis=1))
        residuals = (memberships * np.einsum("kb,nb->kn", scaled_centers, self._values)).sum(
            axis=0
        ) - weights
        normal = np.einsum("in,jn->ij", self._terms * weights, self._terms)
        # Of equally good gains, as where a class is black, this gives the one nearest to 1.
        coefficients = np.linalg.lstsq(normal, np.einsum("in,n->i", self._terms, residuals), 1e-9)[
            0
        ]
        coefficients[0] += 1
        mean = (coefficients * self._terms.mean(axis=1)).sum()
        return np.asarray(coefficients / max(mean, MIN_GAIN))

    def _on_grid(self, coefficients: NDArray[np.float64]) -> NDArray[Any]:
        gains = np.zeros([axis.shape[1] for axis in self._axes], np.float32)
        gains[self._orders] = coefficients
        for axis in self._axes:
            gains = np.einsum("i...,in->...n", gains, axis.T.astype(np.float32, order="C"))
        return gains


def _polynomials(size: int, coordinates: NDArray[np.intp], degree: int) -> NDArray[Any]:
    """Size x (degree + 1): Legendre's, over the stretch of an axis that holds the coordinates."""
    low, high = coordinates.min(), coordinates.max()
    return legvander((2 * np.arange(size) - (low + high)) / max(high - low, 1), degree)
