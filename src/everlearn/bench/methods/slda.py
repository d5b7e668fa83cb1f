"""Hayes and Kanan (2020): class means and one shared covariance."""

from typing import ClassVar

import numpy as np
from sklearn.metrics import euclidean_distances

from ..streams import Array, Stream
from .features import WithMeans


class StreamingLDA(WithMeans):
    CANDIDATES: ClassVar = {"shrinkage": (0.001, 0.01, 0.1)}  # in units of the mean variance

    def __init__(self, stream: Stream, seed: int, shrinkage: float = 0.1):
        super().__init__(stream)
        self.products, self.shrinkage = np.zeros((stream.width,) * 2), shrinkage

    def partial_fit(self, x: Array, y: Array) -> None:
        rows = self.count(x, y).astype(float)
        self.products += rows.T @ rows

    def distances(self, x: Array) -> Array:
        means = self.means.astype(float)
        scatter = self.products - (means.T * self.counts) @ means
        ridge = self.shrinkage * scatter.diagonal().mean() + 1e-5 * self.products.diagonal().mean()
        whitener = np.linalg.inv(np.linalg.cholesky(scatter + ridge * np.eye(len(scatter)))).T
        return np.asarray(euclidean_distances(x @ whitener, means @ whitener))
