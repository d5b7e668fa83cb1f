"""A codebook of one pool, in which any two resonators may join."""

import numpy as np

from ...compiled import Array
from .cells import UNDIVIDED
from .resonators import Codebook


class UnlabelledCodebook(Codebook):
    """It has no metric to fit or calibrate: so no probes, and of the scatter only the diagonal."""

    max_probes = 0

    def learn_unlabelled(self, vectors: Array, weights: Array) -> None:
        self.learn(vectors, np.zeros(len(vectors), np.int64), weights)

    def scatter(self) -> Array:
        recent = self.arrays.lost[: self.clock["lost_rows"]]
        total: Array = np.einsum("ij,ij->j", recent, recent, dtype=np.float64)
        return total if self.hidden_scatter is None else total + self.hidden_scatter

    def _most_in_cell(self) -> int:
        return UNDIVIDED  # links need the winners among all resonators
