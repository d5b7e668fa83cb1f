"""The space in which distances are read: within-class variation is partly whitened away."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from .codebook import Codebook
from .compiled import Array, kernel

# The share of the identity in the covariance, given plenty of data. It rises to 1 with none.
SHRINKAGE = 0.6
_FARTHEST = np.float32(1e15)


@kernel
def project_row(
    rows: Array, row: int, centre: Array, scale: Array, whitener: Array, out: Array
) -> None:
    """Row by row and not by BLAS, so that a vector's image does not depend on its batch."""
    width = len(centre)
    centred = np.empty(width, np.float32)
    for j in range(width):
        centred[j] = min(max((rows[row, j] - centre[j]) * scale[j], -_FARTHEST), _FARTHEST)
    for i in range(width):
        total = np.float32(0)
        for j in range(min(width, (i | 63) + 1)):  # the lower triangle, in whole vector strides
            total += whitener[i, j] * centred[j]
        out[i] = total


@kernel
def _project(rows: Array, centre: Array, scale: Array, whitener: Array) -> Array:
    out = np.empty(rows.shape, np.float32)
    for row in range(len(rows)):
        project_row(rows, row, centre, scale, whitener, out[row])
    return out


@dataclass(frozen=True)
class Metric:
    centre: Array
    scale: Array
    whitener: Array  # lower triangular; float16 values, as the file holds them
    spread_gain: float  # what whitening does to a resonator's spread
    influence: float  # of one sample on the covariance, for each unit of squared distance

    def project(self, rows: Array) -> Array:
        return _project(rows, self.centre, self.scale, self.whitener)

    @classmethod
    def fit(cls, codebook: Codebook) -> "Metric":
        width, weights = codebook.width, codebook.slots["weight"]
        scale = codebook.arrays.scale.copy()
        centre = (weights @ codebook.means / weights.sum()).astype(np.float32)
        scatter, freedom = _within_class_scatter(codebook)
        scatter *= scale
        scatter *= scale[:, None]
        total = np.trace(scatter)
        if freedom <= 0 or total <= 1e-12 * np.square(codebook.means * scale, dtype=float).sum():
            return cls(centre, scale, np.eye(width, dtype=np.float32), 1.0, 0.0)
        trust = (1 - SHRINKAGE) * freedom / (freedom + width)
        influence = trust * width / total
        scatter *= influence
        scatter[np.diag_indices(width)] += 1 - trust
        factor = linalg.cholesky(scatter.T, lower=True, overwrite_a=True, check_finite=False)
        inverse, _ = linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)
        whitener = inverse.astype(np.float16).astype(np.float32, order="C")
        # The whitened covariance is the identity, which gives the whitened scatter's trace.
        gain = (width - (1 - trust) * np.einsum("ij,ij->", inverse, inverse)) / (trust * width)
        return cls(centre, scale, whitener, float(np.clip(gain, 0, 1)), float(influence))


def _within_class_scatter(codebook: Codebook) -> tuple[Array, float]:
    """The scatter of all samples about their class's mean, and its degrees of freedom.

    Deriving it from the resonators keeps it right after `forget`, `rename` and `merge`.
    """
    weights = codebook.slots["weight"]
    _, labels = np.unique(codebook.slots["label"], return_inverse=True)
    shares = weights / np.bincount(labels, weights)[labels]
    residuals = codebook.means.astype(np.float64)
    class_means = sparse.csr_array((shares, (labels, np.arange(len(labels))))) @ residuals
    residuals -= class_means[labels]
    residuals *= np.sqrt(weights)[:, None]
    scatter = residuals.T @ residuals
    if codebook.has_joined:
        scatter += codebook.scatter()
    return scatter, float(weights.sum() - len(class_means))
