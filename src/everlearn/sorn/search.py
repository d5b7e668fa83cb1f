"""Exact nearest neighbours from cheap lower bounds: a matrix product, or an 8-bit scan."""

import numpy as np

from .compiled import Array, kernel, part, squared_distance, squared_length
from .simd import byte_dots

# Generous room for float32 rounding in ‖a‖² + ‖b‖² − 2a·b, as a share of the first two terms.
_ROUNDING = np.float32(1 - 1e-4)
CODE_RANGE, CODE_ZERO, _QUERY_RANGE = 127, 128, 63


@part
def quantise(vector: Array, largest: int, zero: int, out: Array) -> tuple[np.float32, np.float32]:
    """Write whole numbers to `out`. Returns their unit, and the length of what was lost."""
    peak = np.float32(1e-30)
    for value in vector:
        peak = max(peak, abs(value))
    unit = np.float32(peak / largest)
    lost = np.float32(0)
    for j in range(len(vector)):
        code = np.rint(vector[j] / unit)
        out[j] = zero + np.int32(code)
        lost += (vector[j] - code * unit) ** 2
    return unit, np.sqrt(lost)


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
    """The same from 8-bit codes. For a lone query memory is the limit, and they are a quarter."""
    bounds = np.empty((len(queries), len(codes)), np.float32)
    coded, dots = np.zeros((1, codes.shape[1]), np.int8), np.empty(len(codes), np.int32)
    for i in range(len(queries)):
        unit, error = quantise(queries[i], _QUERY_RANGE, 0, coded[0])
        byte_dots(codes, coded, 0, dots)
        row, offset = bounds[i], np.int32(CODE_ZERO * coded.sum())
        reach = np.float32(np.sqrt(squared_length(queries[i]))) + error
        for j in range(len(codes)):
            product = np.float32(np.int32(dots[j] - offset)) * unit * units[j]
            row[j] = product + reach * errors[j] + error * np.sqrt(norms[j])
    return bounds_from_products(queries, bounds, norms)


@part
def _group_minima(lower: Array, groups: int) -> Array:
    """Group g holds every slot j with j % groups == g."""
    minima = np.full(groups, np.inf, np.float32)
    for start in range(0, len(lower), groups):
        part = lower[start : start + groups]
        for j in range(len(part)):
            minima[j] = part[j] if part[j] < minima[j] else minima[j]
    return minima


@part
def _lowest_holding(values: Array, count: int) -> np.float32:
    """The lowest value that `count` of the values do not pass."""
    lowest = np.float32(np.inf)
    for value in values:
        if value < lowest:
            within = 0
            for j in range(len(values)):
                within += values[j] <= value
            if within >= count:
                lowest = value
    return lowest


@kernel
def nearest(queries: Array, vectors: Array, bounds: Array, count: int) -> tuple[Array, Array]:
    """The `count` nearest vectors of each query, ties by slot, and their squared distances."""
    slots = np.zeros((len(queries), count), np.int64)
    distances = np.full((len(queries), count), np.inf)
    size = bounds.shape[1]
    groups = min(size, 8 * count)
    for i in range(len(queries)):
        best, found, lower = slots[i], distances[i], bounds[i]
        minima = _group_minima(lower, groups)
        # The likely ones first, which sets a distance that rules out nearly all the rest.
        floor, limit = np.float32(-np.inf), _lowest_holding(minima, count)
        for _ in range(2):
            for group in range(groups):
                if minima[group] > limit:
                    continue
                for j in range(group, size, groups):
                    if lower[j] <= limit and floor < lower[j] <= found[count - 1]:
                        distance, place = squared_distance(queries, i, vectors, j), count
                        while place and (distance, j) < (found[place - 1], best[place - 1]):
                            place -= 1
                            if place + 1 < count:
                                best[place + 1], found[place + 1] = best[place], found[place]
                        if place < count:
                            best[place], found[place] = j, distance
            floor, limit = limit, np.float32(found[count - 1])
    return slots, distances
