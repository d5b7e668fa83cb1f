"""Nearest neighbours: a matrix product or an 8-bit scan finds candidates, to be ranked exactly."""

from typing import Any

import numpy as np

from ...compiled import Array, inlined, kernel, part, squared_distance, squared_length
from ..simd import GROUP, PANEL, byte_dots

# Generous room for float32 rounding in ‖a‖² + ‖b‖² − 2a·b, as a share of the first two terms.
_ROUNDING = np.float32(1 - 1e-4)
CODE_RANGE, CODE_ZERO, _QUERY_RANGE = 127, 128, 63
# Rounding errors point anywhere, and so move a product by about 1 / √width of their worst.
_DEVIATIONS = 5.0
_QUERIES_A_PASS = 32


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
def nearest_by_products(
    queries: Array, seen: Any, products: Array, without: Array, count: int
) -> tuple[Array, Array]:
    """The `count` nearest slots of each query, ties by slot, and their squared distances.

    `seen` is the index's `Projected`. Unless `without` is empty, query i passes over `without[i]`.
    """
    slots, distances = np.zeros((len(queries), count), np.int64), np.empty((len(queries), count))
    lower, norms = np.empty(products.shape[1], np.float32), seen.norms
    for i in range(len(queries)):
        own, row = np.float32(squared_length(queries[i])), products[i]
        for j in range(len(lower)):
            lower[j] = (own + norms[j]) * _ROUNDING - np.float32(2) * row[j]
        _rank(queries, i, seen.vectors, lower, without, slots[i], distances[i])
    return slots, distances


@kernel
def nearest_by_codes(
    queries: Array, seen: Any, size: int, without: Array, count: int
) -> tuple[Array, Array]:
    """The same from 8-bit codes, which are a quarter of the memory and of the instructions."""
    slots, distances = np.zeros((len(queries), count), np.int64), np.empty((len(queries), count))
    codes, lower = seen.codes[: (size + PANEL - 1) // PANEL], np.empty(size, np.float32)
    most = min(len(queries), _QUERIES_A_PASS)
    coded = np.zeros((most, codes.shape[1] * GROUP), np.int8)
    dots, scales = np.empty((most, len(codes) * PANEL), np.int32), np.empty((most, 2), np.float32)
    units, errors, norms, lengths = seen.units, seen.errors, seen.norms, seen.lengths
    slack = np.float32(2 * min(1.0, _DEVIATIONS / np.sqrt(queries.shape[1])))
    for start in range(0, len(queries), most):
        rows = min(most, len(queries) - start)
        for i in range(rows):
            scales[i, 0], scales[i, 1] = quantise(queries[start + i], _QUERY_RANGE, 0, coded[i])
        byte_dots(codes, coded[:rows], dots)
        for i in range(rows):
            own, row = np.float32(squared_length(queries[start + i])), dots[i]
            offset, unit = np.int32(CODE_ZERO * coded[i].sum()), np.float32(2) * scales[i, 0]
            reach, error = slack * (np.sqrt(own) + scales[i, 1]), slack * scales[i, 1]
            for j in range(size):
                product = np.float32(np.int32(row[j] - offset)) * unit * units[j]
                most_product = product + reach * errors[j] + error * lengths[j]
                lower[j] = (own + norms[j]) * _ROUNDING - most_product
            at = start + i
            _rank(queries, at, seen.vectors, lower, without, slots[at], distances[at])
    return slots, distances


@kernel
def nearest_among(
    queries: Array, vectors: Array, candidates: Array, count: int
) -> tuple[Array, Array]:
    """The same from a few candidate slots for each query."""
    slots = np.zeros((len(queries), count), np.int64)
    distances = np.full((len(queries), count), np.inf)
    for i in range(len(queries)):
        for j in candidates[i]:
            _insert(slots[i], distances[i], j, squared_distance(queries, i, vectors, j))
    return slots, distances


@inlined
def _insert(best: Array, found: Array, slot: int, distance: float) -> None:
    count = place = len(best)
    while place and (distance, slot) < (found[place - 1], best[place - 1]):
        place -= 1
        if place + 1 < count:
            best[place + 1], found[place + 1] = best[place], found[place]
    if place < count:
        best[place], found[place] = slot, distance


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
    too_low, lowest = np.float32(-np.inf), np.float32(np.inf)
    for value in values:
        if too_low < value < lowest:
            within = np.int32(0)
            for j in range(len(values)):
                within = np.int32(within + np.int32(values[j] <= value))
            too_low, lowest = (too_low, value) if within >= count else (value, lowest)
    return lowest


@part
def _rank(
    queries: Array, i: int, vectors: Array, lower: Array, without: Array, best: Array, found: Array
) -> None:
    """Fill `best` and `found` for query i, given a lower bound of its distance to each vector."""
    if len(without):
        lower[without[i]] = np.inf
    size, count = len(lower), len(best)
    groups = min(size, max(8 * count, size // 32))
    minima = _group_minima(lower, groups)
    found[:] = np.inf
    # The likely ones first, which sets a distance that rules out nearly all the rest.
    floor, limit = np.float32(-np.inf), _lowest_holding(minima, count)
    for _ in range(2):
        for group in range(groups):
            if minima[group] > limit:
                continue
            for j in range(group, size, groups):
                if lower[j] <= limit and floor < lower[j] <= found[count - 1]:
                    _insert(best, found, j, squared_distance(queries, i, vectors, j))
        floor, limit = limit, np.float32(found[count - 1])
