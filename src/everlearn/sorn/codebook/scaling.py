"""From a user's vectors to the rows that a codebook holds."""

from dataclasses import dataclass

import numpy as np

from ...compiled import Array, kernel

SCALINGS = ("unit", "standard", "none")
# Unit vectors are held as whole numbers of 1 / UNIT_GRID. Twelve bits a column keep the file small
# and lossless, and make distances quick and exact.
UNIT_GRID = 2048


@kernel
def _to_unit_grid(vectors: Array) -> Array:
    rows = np.empty(vectors.shape, np.int16)
    for i in range(len(vectors)):
        total = 0.0
        for j in range(vectors.shape[1]):
            total += np.float64(vectors[i, j]) ** 2
        factor = UNIT_GRID / np.sqrt(total) if total else 0.0
        for j in range(vectors.shape[1]):
            rows[i, j] = int(min(np.rint(vectors[i, j] * factor), UNIT_GRID - 1))
    return rows


@dataclass(frozen=True)
class Scaling:
    """Unit length, or an offset from the first sample.

    The offset lets float32 tell large, close values apart. Under "standard" the codebook also
    weighs each column, by a deviation that it keeps up to date.
    """

    kind: str
    origin: Array

    @classmethod
    def starting_at(cls, kind: str, first: Array) -> "Scaling":
        return cls(kind, np.zeros(len(first)) if kind == "unit" else first.astype(np.float64))

    def apply(self, vectors: Array) -> Array:
        if self.kind == "unit":
            return _to_unit_grid(vectors)
        return (vectors - self.origin).astype(np.float32)

    def undo(self, rows: Array) -> Array:
        """Back to the input's units. Unit scaling cannot give the lengths back."""
        return np.asarray(rows / UNIT_GRID if self.kind == "unit" else rows + self.origin)
