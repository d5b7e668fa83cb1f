"""The consolidated readout: one kernel ridge regression over all resonators."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from .compiled import Array, kernel
from .index import Index
from .vote import SHARPNESS, blur_and_noise

# Small models can afford float64, whose answers do not vary with the batch or the order.
_SMALL = 1000
_BLOCK = 512


@kernel
def _blurs_and_noises(slots: Array, order: Array, falloff: float) -> tuple[Array, Array]:
    blurs, noises = np.empty(len(order)), np.empty(len(order))
    for i, slot in enumerate(order):
        blurs[i], noises[i] = blur_and_noise(slots, slot, falloff)
    return blurs, noises


def _precision(resonators: int) -> type[np.floating]:
    return np.float64 if resonators <= _SMALL else np.float32


def _norms(vectors: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))


def _similarities(products: Array, row_norms: Array, column_norms: Array, gamma: float) -> Array:
    exponents = products * 2
    exponents -= row_norms[:, None]
    exponents -= column_norms
    exponents *= gamma
    # The floor keeps clear of subnormal numbers, which are slow.
    return np.asarray(np.exp(np.clip(exponents, -20, 0, out=exponents), out=exponents))


@dataclass(frozen=True)
class Regression:
    gamma: float
    weights: Array  # resonators × classes, in float16 as the file holds them

    @cached_property
    def _working_weights(self) -> Array:
        return self.weights.astype(_precision(len(self.weights)))

    def scores(self, index: Index, queries: Array, products: Array) -> Array:
        """Near 1 for a query's class and near 0 for others. `products` are with `index.vectors`."""
        weights, norms = self._working_weights, index.projected.norms[: len(self.weights)]
        if weights.dtype != products.dtype:
            queries, vectors = queries.astype(weights.dtype), index.vectors.astype(weights.dtype)
            products, norms = queries @ vectors.T, _norms(vectors)
        return np.asarray(_similarities(products, _norms(queries), norms, self.gamma) @ weights)


def solve(index: Index, probes: Array) -> tuple[Regression, Array]:
    """The regression, and the scores that each probe would get had it been left out."""
    codebook, classes = index.codebook, len(index.classes.weights)
    size, dtype = codebook.size, _precision(codebook.size)
    # With the probes last, their part of the inverse follows from the factor's last block.
    order = np.concatenate([np.setdiff1d(np.arange(size), probes), probes])
    vectors = index.vectors[order].astype(dtype)
    mean_distance = 2 * vectors.var(axis=0, dtype=np.float64).sum()
    gamma = float(np.float32(SHARPNESS / max(mean_distance, 1e-30)))
    blurs, noises = _blurs_and_noises(codebook.slots, order, gamma * index.metric.spread_gain)
    targets = np.zeros((size, classes), dtype)
    targets[np.arange(size), codebook.slots["label"][order]] = codebook.freshness(order) / blurs

    factor = _factorise(vectors, gamma, noises)
    solution = linalg.cho_solve((factor, False), targets, check_finite=False)
    first = size - len(probes)
    inverse_block = np.linalg.inv(np.triu(factor[first:, first:]).astype(np.float64))
    left_out = targets[first:] - solution[first:] / _norms(inverse_block)[:, None]

    weights = np.empty((size, classes), np.float16)
    weights[order] = solution
    return Regression(gamma, weights), left_out


def _factorise(vectors: Array, gamma: float, noises: Array) -> Array:
    """The upper Cholesky factor of the kernel matrix, made in the matrix's own memory."""
    size, norms = len(vectors), _norms(vectors)
    matrix = np.zeros((size, size), vectors.dtype)
    while True:
        for start in range(0, size, _BLOCK):
            rows, known = slice(start, start + _BLOCK), slice(0, start + _BLOCK)
            products = vectors[rows] @ vectors[known].T
            matrix[rows, known] = _similarities(products, norms[rows], norms[known], gamma)
        matrix[np.diag_indices(size)] = 1 + noises
        try:
            return np.asarray(linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)[0])
        except linalg.LinAlgError:
            # Thousands of resonators in a few dimensions can be singular to float32.
            noises = np.maximum(noises, 10 * noises.min())
