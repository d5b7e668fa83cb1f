"""McDonnell et al. (2023): ridge regression on a frozen random ReLU layer.

Its first-task fine-tuning of the encoder is left out, as all methods share the features.
"""

from typing import ClassVar

import numpy as np
from scipy import linalg

from ..streams import Array, Stream
from .features import OnFeatures


class RanPAC(OnFeatures):
    CANDIDATES: ClassVar = {"ridge": (10, 100, 1000)}

    def __init__(self, stream: Stream, seed: int, width: int = 4096, ridge: float = 100):
        super().__init__(stream)
        self.projection = np.random.default_rng(seed).standard_normal(
            (stream.width, width), np.float32
        )
        self.gram = ridge * np.eye(width, dtype=np.float32)
        self.sums = np.zeros((stream.classes, width), np.float32)
        self.weights: Array | None = None

    def partial_fit(self, x: Array, y: Array) -> None:
        hidden, self.weights = np.maximum(self.rows(x) @ self.projection, 0), None
        self.gram += hidden.T @ hidden
        np.add.at(self.sums, y, hidden)
        np.add.at(self.counts, y, 1)

    def consolidate(self) -> None:
        if self.weights is None:
            self.weights = linalg.cho_solve(linalg.cho_factor(self.gram), self.sums.T)

    def distances(self, x: Array) -> Array:
        return np.asarray(-np.maximum(x @ self.projection, 0) @ self.weights)
