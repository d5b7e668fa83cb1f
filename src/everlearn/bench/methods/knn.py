"""scikit-learn's nearest neighbours over every sample, which is what a vector index gives."""

from typing import Any, ClassVar

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from ..streams import Array, Stream
from .features import OnFeatures


class Neighbours(OnFeatures):
    CANDIDATES: ClassVar = {"k": (5, 10, 20)}

    def __init__(self, stream: Stream, seed: int, k: int = 10):
        super().__init__(stream)
        self.k, self.x, self.y = k, list[Array](), list[Array]()

    def partial_fit(self, x: Array, y: Array) -> None:
        self.x.append(self.rows(x))
        self.y.append(y)

    def predict(self, x: Array) -> Array:
        return np.asarray(self._index().predict(self.rows(x)))

    def novelty(self, x: Array) -> Array:
        return np.asarray(self._index().kneighbors(self.rows(x), 1)[0][:, 0])

    def _index(self) -> Any:
        self.x, self.y = ([np.concatenate(p)] if len(p) > 1 else p for p in (self.x, self.y))
        # No more voters than an average class has samples.
        k = min(self.k, len(self.y[0]) // len(np.unique(self.y[0])))
        return KNeighborsClassifier(k, weights="distance", algorithm="brute").fit(*self.x, *self.y)
