"""Filling the gaps in a cue from the resonators that fit the rest of it."""

import numpy as np

from ...compiled import Array
from ..codebook import links
from ..constants import NetworkConstants


def fill_gaps(
    cues: Array, resonators: Array, scale: Array, k: int, constants: NetworkConstants
) -> Array:
    """Each cue has some NaN and some numbers. `scale` weighs the columns."""
    seen = ~np.isnan(cues)
    origin = resonators.mean(axis=0)
    points, asked = (resonators - origin) * scale, np.where(seen, (cues - origin) * scale, 0)
    distances = seen @ np.square(points).T - 2 * asked @ points.T
    distances = np.maximum(distances + np.square(asked).sum(axis=1, keepdims=True), 0)
    winners, shares = links.codes(distances, k, constants.code_sharpness, 0.0)
    neighbours, _ = links.codes(distances, constants.neighbours, 1.0, 0.0)
    filled = np.empty(cues.shape)
    for row, columns in enumerate(seen):
        # Start from the winners, and move along the neighbours as far as the known columns say.
        centre = shares[row] @ points[winners[row]]
        directions = points[neighbours[row]] - centre
        known = directions[:, columns]
        gram = known @ known.T
        gram[np.diag_indices(len(gram))] += constants.ridge * gram.diagonal().mean() or 1.0
        steps = np.linalg.solve(gram, known @ (asked[row] - centre)[columns])
        filled[row] = centre + steps @ directions
    return np.where(seen, cues, filled / scale + origin)
