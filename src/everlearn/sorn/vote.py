"""The instant vote: a kernel regression, solved for each query on its nearest resonators.

Weighing each neighbour alone counts a huddle of similar resonators many times over. The solve
shares the weight out among them, which brings the vote close to the consolidated readout.
"""

import numpy as np

from .compiled import Array, kernel, squared_distance
from .growth import CORRECTION

VOTERS = 32
# The kernel is exp(−SHARPNESS · d² / a mean d²).
SHARPNESS = 2.0
# The noise of one sample's label. A resonator's is this over its weight.
LABEL_NOISE = 0.4
CORRECTION_TRUST = 30.0
# Keeps the equations well conditioned, however heavy a resonator is.
_LEAST_NOISE = 3e-3
_MOST_BLUR = 2.0


@kernel
def blur_and_noise(slots: Array, slot: int, falloff: float) -> tuple[float, float]:
    """How far a resonator's spread lowers its samples' mean kernel value, and its label noise.

    `falloff` is the kernel's exponent for a unit of spread.
    """
    own = slots[slot]
    blur = np.exp(-min(falloff * own.spread / own.weight, _MOST_BLUR))
    trust = own.weight * (CORRECTION_TRUST if own.role == CORRECTION else 1.0)
    return blur, max(LABEL_NOISE / (trust * blur * blur), _LEAST_NOISE)


@kernel
def _solve_in_place(matrix: Array, values: Array) -> None:
    """Cholesky on the lower triangle. A LAPACK call would cost more than a solve this small."""
    count = len(values)
    for i in range(count):
        for j in range(i + 1):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = np.sqrt(total) if i == j else total / matrix[j, j]
        for k in range(i):
            values[i] -= matrix[i, k] * values[k]
        values[i] /= matrix[i, i]
    for i in range(count - 1, -1, -1):
        values[i] /= matrix[i, i]
        for k in range(i):
            values[k] -= matrix[i, k] * values[i]


@kernel
def voter_weights(
    vectors: Array, slots: Array, spread_gain: float, voters: Array, distances: Array
) -> Array:
    """The weight of each query's voters. Some are negative."""
    count = voters.shape[1]
    weights = np.empty(voters.shape)
    matrix, blurs = np.empty((count, count)), np.empty(count)
    for query in range(len(voters)):
        near, values = voters[query], weights[query]
        gamma = SHARPNESS / max(distances[query].mean(), 1e-300)
        for i in range(count):
            for j in range(i):
                matrix[i, j] = np.exp(-gamma * squared_distance(vectors, near[i], vectors, near[j]))
            blurs[i], noise = blur_and_noise(slots, near[i], gamma * spread_gain)
            matrix[i, i] = 1 + noise
            values[i] = np.exp(-gamma * distances[query, i])
        _solve_in_place(matrix, values)
        values /= blurs
    return weights


@kernel
def tally(slots: Array, voters: Array, weights: Array, classes: int) -> Array:
    """Each class's share of the vote."""
    votes = np.zeros((len(voters), classes))
    for query in range(len(voters)):
        row, total = votes[query], 1e-300
        for i in range(voters.shape[1]):
            row[slots[voters[query, i]].label] += weights[query, i]
        for label in range(classes):
            row[label] = max(row[label], 0.0)
            total += row[label]
        for label in range(classes):
            row[label] /= total
    return votes
