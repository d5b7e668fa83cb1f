"""Exact nearest neighbours from cheap lower bounds: a matrix product, or an 8-bit scan."""

import numpy as np

from .compiled import Array, kernel, squared_distance

# Generous room for float32 rounding in ‖a‖² + ‖b‖² − 2a·b, as a share of the first two terms.
_ROUNDING = np.float32(1 - 1e-4)
# 127 × 2047 × the widest vector still fits 32 bits.
CODE_RANGE, _QUERY_RANGE = 127, 2047


@kernel
def quantise(vector: Array, largest: int, out: Array) -> tuple[float, float]:
    """Write whole numbers to `out`. Returns their unit, and the length of what was lost."""
    peak = np.float32(1e-30)
    for value in vector:
        peak = max(peak, abs(value))
    unit = np.float32(peak / largest)
    lost = np.float32(0)
    for j in range(len(vector)):
        code = np.rint(vector[j] / unit)
        out[j] = np.int32(code)
        lost += (vector[j] - code * unit) ** 2
    return float(unit), float(np.sqrt(lost))


@kernel
def bounds_from_products(queries: Array, products: Array, norms: Array) -> Array:
    """Turn dot products, in place, into lower bounds of squared distances."""
    for i in range(len(queries)):
        own = np.float32(0)
        for value in queries[i]:
            own += value * value
        for j in range(products.shape[1]):
            products[i, j] = (own + norms[j]) * _ROUNDING - np.float32(2) * products[i, j]
    return products


@kernel
def bounds_from_codes(
    queries: Array, codes: Array, units: Array, errors: Array, norms: Array
) -> Array:
    """The same from 8-bit codes. For a lone query, memory is the limit, and this reads a quarter."""
    bounds = np.empty((len(queries), len(codes)), np.float32)
    query = np.empty(codes.shape[1], np.int16)
    for i in range(len(queries)):
        unit, error = quantise(queries[i], _QUERY_RANGE, query)
        length = np.sqrt(np.sum(queries[i] * queries[i]))
        for j in range(len(codes)):
            total = np.int32(0)
            for k in range(codes.shape[1]):
                total = np.int32(total + np.int32(codes[j, k]) * np.int32(query[k]))
            bounds[i, j] = total
        for j in range(len(codes)):
            most_lost = (length + error) * errors[j] + error * np.sqrt(norms[j])
            bounds[i, j] = bounds[i, j] * unit * units[j] + most_lost
    return bounds_from_products(queries, bounds, norms)


@kernel
def _insert(slots: Array, values: Array, slot: int, value: float) -> None:
    """Keep the lowest values in order, ties by slot."""
    place = len(values)
    while place and (value, slot) < (values[place - 1], slots[place - 1]):
        place -= 1
        if place + 1 < len(values):
            slots[place + 1], values[place + 1] = slots[place], values[place]
    if place < len(values):
        slots[place], values[place] = slot, value


@kernel
def nearest(queries: Array, vectors: Array, bounds: Array, count: int) -> tuple[Array, Array]:
    """The `count` nearest vectors of each query and their squared distances. Spoils `bounds`."""
    slots = np.zeros((len(queries), count), np.int64)
    distances = np.full((len(queries), count), np.inf)
    for i in range(len(queries)):
        best, best_distances, lower = slots[i], distances[i], bounds[i]
        likely, likely_bounds = best.copy(), best_distances.copy()
        for j in range(len(lower)):
            if lower[j] < likely_bounds[count - 1]:
                _insert(likely, likely_bounds, j, np.float64(lower[j]))
        for j in likely:
            _insert(best, best_distances, j, squared_distance(queries, i, vectors, j))
            lower[j] = np.inf
        for j in range(len(lower)):
            if lower[j] <= best_distances[count - 1]:
                _insert(best, best_distances, j, squared_distance(queries, i, vectors, j))
    return slots, distances
