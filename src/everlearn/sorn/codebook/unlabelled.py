"""A codebook of one pool, in which any two resonators may join."""

import numpy as np

from ...compiled import Array, kernel
from .cells import UNDIVIDED
from .growth import Arrays, distance_between
from .resonators import Codebook


@kernel
def distances_to_all(book: Arrays, rows: Array) -> Array:
    """Squared, from each row to each resonator."""
    means, scale = book.means, book.scale
    distances = np.empty((len(rows), book.clock[0].size))
    for row in range(len(rows)):
        for slot in range(distances.shape[1]):
            distances[row, slot] = distance_between(rows, row, means, slot, scale)
    return distances


class UnlabelledCodebook(Codebook):
    """It has no metric to fit or calibrate: so no probes, and of the scatter only the diagonal."""

    max_probes = 0

    def learn_unlabelled(self, rows: Array, weights: Array) -> None:
        self.learn(rows, np.zeros(len(rows), np.int64), weights)

    def scatter(self) -> Array:
        recent = self.arrays.lost[: self.clock["lost_rows"]]
        total: Array = np.einsum("ij,ij->j", recent, recent, dtype=np.float64)
        return total if self.hidden_scatter is None else total + self.hidden_scatter

    def _most_in_cell(self) -> int:
        return UNDIVIDED  # links need the winners among all resonators

    def _column_scatter(self) -> Array:
        return self.scatter()
