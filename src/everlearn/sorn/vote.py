"""The instant vote: a kernel regression, solved for each query on its nearest resonators.

Weighing each neighbour alone counts a huddle of similar resonators many times over. The solve
shares the weight out among them, which brings the vote close to the consolidated readout.
"""

import numpy as np

from .compiled import Array, kernel, part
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


@part
def blur_and_noise(slots: Array, slot: int, falloff: float) -> tuple[float, float]:
    """How far a resonator's spread lowers its samples' mean kernel value, and its label noise.

    `falloff` is the kernel's exponent for a unit of spread.
    """
    own = slots[slot]
    blur = np.exp(-min(falloff * own.spread / own.weight, _MOST_BLUR))
    trust = own.weight * (CORRECTION_TRUST if own.role == CORRECTION else 1.0)
    return blur, max(LABEL_NOISE / (trust * blur * blur), _LEAST_NOISE)


@part
def _solve_in_place(matrix: Array, values: Array) -> None:
    """Elimination on the lower triangle. A LAPACK call would cost more than a solve this small."""
    for last in range(len(values) - 1, 0, -1):
        for i in range(last):
            factor = matrix[last, i] / matrix[last, last]
            for j in range(i + 1):
                matrix[i, j] -= factor * matrix[last, j]
            values[i] -= factor * values[last]
    for i in range(len(values)):
        total = values[i]
        for j in range(i):
            total -= matrix[i, j] * values[j]
        values[i] = total / matrix[i, i]


@part
def _pair_distances(vectors: Array, chosen: Array, out: Array) -> None:
    """Fill the lower triangle, four pairs at a time so that they share their loads."""
    for i in range(1, len(chosen)):
        for first in range(0, i, 4):
            second, third, fourth = min(first + 1, i), min(first + 2, i), min(first + 3, i)
            own, a, b, c, d = (
                chosen[i],
                chosen[first],
                chosen[second],
                chosen[third],
                chosen[fourth],
            )
            to_a = to_b = to_c = to_d = np.float32(0)
            for j in range(vectors.shape[1]):
                value = vectors[own, j]
                to_a += (value - vectors[a, j]) * (value - vectors[a, j])
                to_b += (value - vectors[b, j]) * (value - vectors[b, j])
                to_c += (value - vectors[c, j]) * (value - vectors[c, j])
                to_d += (value - vectors[d, j]) * (value - vectors[d, j])
            out[i, first], out[i, second], out[i, third], out[i, fourth] = to_a, to_b, to_c, to_d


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
        _pair_distances(vectors, near, matrix)
        for i in range(count):
            for j in range(i):
                matrix[i, j] = np.exp(-gamma * matrix[i, j])
            blurs[i], noise = blur_and_noise(slots, near[i], gamma * spread_gain)
            matrix[i, i] = 1 + noise
            values[i] = np.exp(-gamma * distances[query, i])
        _solve_in_place(matrix, values)
        for i in range(count):
            values[i] /= blurs[i]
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
