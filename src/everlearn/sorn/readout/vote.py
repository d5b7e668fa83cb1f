"""The instant vote: a kernel regression, solved for each query on its nearest resonators.

Weighing each neighbour alone counts a huddle of similar resonators many times over. The solve
shares the weight out among them, which brings the vote close to the consolidated readout.
"""

import numpy as np

from ...compiled import Array, inlined, kernel, part
from ..codebook.growth import CORRECTION
from ..constants import Constants
from ..search.metric import AnyMetric

_TILE = 4


def under(metric: AnyMetric, constants: Constants) -> Constants:
    """A table's metric brings the kernel's noise with it."""
    return constants._replace(label_noise=metric.label_noise) if metric.label_noise else constants


@part
def blur_and_noise(
    slots: Array, slot: int, falloff: float, constants: Constants
) -> tuple[float, float]:
    """How far a resonator's spread lowers its samples' mean kernel value, and its label noise.

    `falloff` is the kernel's exponent for a unit of spread.
    """
    own = slots[slot]
    blur = np.exp(-min(falloff * own.spread / own.weight, constants.most_blur))
    trust = own.weight * (constants.correction_trust if own.role == CORRECTION else 1.0)
    return blur, max(constants.label_noise / (trust * blur * blur), constants.least_noise)


@part
def _solve_in_place(matrix: Array, values: Array) -> None:
    """Elimination on the lower triangle. A LAPACK call would cost more than a solve this small."""
    for last in range(len(values) - 1, 0, -1):
        pivots, inverse = matrix[last], 1 / matrix[last, last]
        for i in range(last):
            row, factor = matrix[i], pivots[i] * inverse
            # Past the diagonal to a whole vector's end, which is quicker than stopping there.
            for j in range(min((i | 7) + 1, len(values))):
                row[j] -= factor * pivots[j]
            values[i] -= factor * values[last]
    for i in range(len(values)):
        total = values[i]
        for j in range(i):
            total -= matrix[i, j] * values[j]
        values[i] = total / matrix[i, i]


@inlined
def _falloff(exponent: float) -> float:
    """exp(−exponent) to 1e-8, in a form that the compiler can vectorise."""
    small = min(exponent, 100.0) / 256
    value = 1 - small * (1 - small * (0.5 - small * (1 / 6 - small * (1 / 24))))
    for _ in range(8):
        value *= value
    return value


@inlined
def _to_kernel(squares: Array, gamma: float, laplace: bool) -> None:
    if laplace:
        for j in range(len(squares)):
            squares[j] = _falloff(np.sqrt(squares[j]))
    else:
        for j in range(len(squares)):
            squares[j] = _falloff(gamma * squares[j])


@part
def _products(rows: Array, out: Array) -> None:
    """`rows @ rows.T` in tiles of four by four, whose sums stay in registers. BLAS takes longer."""
    for i in range(0, len(rows), _TILE):
        for j in range(0, i + 1, _TILE):
            aw = ax = ay = az = bw = bx = by = bz = np.float32(0)
            cw = cx = cy = cz = dw = dx = dy = dz = np.float32(0)
            for k in range(rows.shape[1]):
                a, b, c, d = rows[i, k], rows[i + 1, k], rows[i + 2, k], rows[i + 3, k]
                w, x, y, z = rows[j, k], rows[j + 1, k], rows[j + 2, k], rows[j + 3, k]
                aw, ax, ay, az = aw + a * w, ax + a * x, ay + a * y, az + a * z
                bw, bx, by, bz = bw + b * w, bx + b * x, by + b * y, bz + b * z
                cw, cx, cy, cz = cw + c * w, cx + c * x, cy + c * y, cz + c * z
                dw, dx, dy, dz = dw + d * w, dx + d * x, dy + d * y, dz + d * z
            tile = aw, ax, ay, az, bw, bx, by, bz, cw, cx, cy, cz, dw, dx, dy, dz
            for place in range(_TILE * _TILE):
                row, column = i + place // _TILE, j + place % _TILE
                out[row, column] = out[column, row] = tile[place]


@kernel
def voter_weights(
    vectors: Array,
    slots: Array,
    spread_gain: float,
    voters: Array,
    distances: Array,
    constants: Constants,
    laplace: bool,
) -> Array:
    """The weight of each query's voters. Some are negative. Laplace's kernel is exp(−distance)."""
    count = voters.shape[1]
    weights = np.empty(voters.shape)
    matrix, blurs, norms = np.empty((count, count)), np.empty(count), np.empty(count)
    padded = -(-count // _TILE) * _TILE
    offsets = np.zeros((padded, vectors.shape[1]), np.float32)
    products = np.empty((padded, padded), np.float32)
    for query in range(len(voters)):
        near, values = voters[query], weights[query]
        gamma = constants.sharpness / max(distances[query].mean(), 1e-300)
        # From the nearest voter, so that the products lose nothing to a common offset.
        for i in range(count):
            offset, vector, first = offsets[i], vectors[near[i]], vectors[near[0]]
            for j in range(len(offset)):
                offset[j] = vector[j] - first[j]
        _products(offsets, products)
        for i in range(count):
            norms[i] = products[i, i]
        for i in range(count):
            row, own = matrix[i], products[i]
            for j in range(count):
                row[j] = max(norms[i] + norms[j] - 2 * own[j], 0.0)
            _to_kernel(row, gamma, laplace)
            blurs[i], noise = blur_and_noise(slots, near[i], gamma * spread_gain, constants)
            row[i] = 1 + noise
            values[i] = distances[query, i]
        _to_kernel(values, gamma, laplace)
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
