"""The nearest class mean: by cosine, or by distance for a table."""

import numpy as np
from sklearn.metrics import euclidean_distances

from ..streams import Array, Stream
from .features import WithMeans, unit_length


class NearestMean(WithMeans):
    def __init__(self, stream: Stream, seed: int):
        super().__init__(stream)

    def partial_fit(self, x: Array, y: Array) -> None:
        self.count(x, y)

    def distances(self, x: Array) -> Array:
        means = unit_length(self.means) if self.centre is None else self.means
        return np.asarray(euclidean_distances(x, means))
