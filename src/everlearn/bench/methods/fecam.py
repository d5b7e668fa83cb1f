"""Goswami et al. (2023): Mahalanobis distance with each class's shrunk, normalised covariance.

Tukey's transform is left out, as the paper does for transformers, whose features have both signs.
"""

from typing import ClassVar

import numpy as np

from ..streams import Array, Stream
from .features import WithMeans


class FeCAM(WithMeans):
    CANDIDATES: ClassVar = {"shrinkage": (1, 3, 10)}

    def __init__(self, stream: Stream, seed: int, shrinkage: float = 3):
        super().__init__(stream)
        self.shrinkage = shrinkage
        self.products, self.whiteners = dict[int, Array](), dict[int, Array]()

    def partial_fit(self, x: Array, y: Array) -> None:
        x = self.count(x, y)
        for label in np.unique(y):
            self.products[label] = self.products.get(label, 0) + x[y == label].T @ x[y == label]
            self.whiteners.pop(label, None)

    def consolidate(self) -> None:
        for label in self.products.keys() - self.whiteners.keys():
            mean = self.means[label].astype(float)
            covariance = self.products[label] / self.counts[label] - np.outer(mean, mean)
            variance, identity = covariance.diagonal().mean(), np.eye(len(mean))
            off_diagonal = max(np.mean(covariance[identity == 0]), 0)
            covariance += self.shrinkage * (variance * identity + off_diagonal * (1 - identity))
            covariance += 1e-6 * identity
            deviations = np.sqrt(covariance.diagonal())
            factor = np.linalg.cholesky(covariance / np.outer(deviations, deviations))
            self.whiteners[label] = np.linalg.inv(factor).T.astype(np.float32)

    def distances(self, x: Array) -> Array:
        found, means = np.zeros((len(x), len(self.counts))), self.means
        for label, whitener in self.whiteners.items():
            found[:, label] = np.square((x - means[label]) @ whitener).sum(axis=1)
        return found

    def state_bytes(self) -> int:
        """The whiteners are a cache."""
        return self.sums.nbytes + sum(products.nbytes for products in self.products.values())
