"""A linear probe, trained to convergence on all the data: what retraining from scratch gives."""

from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import LogisticRegression

from ..streams import Array, Stream
from .features import OnFeatures


class Probe(OnFeatures):
    CANDIDATES: ClassVar = {"c": (3, 10, 30)}

    def __init__(self, stream: Stream, seed: int, c: float = 10):
        super().__init__(stream)
        self.c, self.x, self.y = c, list[Array](), list[Array]()
        self.probe: Any = None

    def partial_fit(self, x: Array, y: Array) -> None:
        self.x.append(self.rows(x))
        self.y.append(y)

    def predict(self, x: Array) -> Array:
        self.consolidate()
        return np.asarray(self.probe.predict(self.rows(x)))

    def consolidate(self) -> None:
        if self.probe is None:
            probe = LogisticRegression(C=self.c, tol=1e-5, max_iter=500)
            self.probe = probe.fit(np.concatenate(self.x), np.concatenate(self.y))
