"""What the methods without a network share."""

import numpy as np

from ..streams import Array, Stream


def unit_length(x: Array) -> Array:
    return np.asarray(x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-30))


class OnFeatures:
    """Rows are given unit length. A table's are standardised, as a user would do first."""

    def __init__(self, stream: Stream):
        self.centre = self.deviation = None
        if stream.inputs == "table":
            whole = np.concatenate([task.x for task in stream.tasks])
            self.centre, self.deviation = whole.mean(axis=0), whole.std(axis=0) + 1e-9
        self.counts = np.zeros(stream.classes)

    def rows(self, x: Array) -> Array:
        return unit_length(x) if self.centre is None else (x - self.centre) / self.deviation

    def distances(self, x: Array) -> Array:
        """From each row to each class."""
        raise NotImplementedError

    def predict(self, x: Array) -> Array:
        return np.asarray(self._to_known(x).argmin(axis=1))

    def novelty(self, x: Array) -> Array:
        return np.asarray(self._to_known(x).min(axis=1))

    def _to_known(self, x: Array) -> Array:
        return np.where(self.counts > 0, self.distances(self.rows(x)), np.inf)


class WithMeans(OnFeatures):
    def __init__(self, stream: Stream):
        super().__init__(stream)
        self.sums = np.zeros((stream.classes, stream.width), np.float32)

    def count(self, x: Array, y: Array) -> Array:
        """Add rows to their classes' means, and return them as this method sees them."""
        np.add.at(self.sums, y, x := self.rows(x))
        np.add.at(self.counts, y, 1)
        return x

    @property
    def means(self) -> Array:
        return np.asarray(self.sums / np.maximum(self.counts, 1)[:, None], np.float32)
