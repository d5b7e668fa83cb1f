"""A codebook's resonators and class means in the metric's space, ready to be searched."""

from typing import NamedTuple

import numpy as np

from ...compiled import Array, aligned_zeros, kernel, part, squared_length
from ..codebook.growth import NONE, Arrays
from ..codebook.resonators import Codebook
from ..simd import GROUP, GROUPS_A_STEP, PANEL
from . import matrices, nearest
from .metric import Metric, project_row

# Fewer queries than this are not worth sending to a GPU.
_MANY_QUERIES = 64
_NOBODY = np.zeros(0, np.int64)


class Projected(NamedTuple):
    """A row for each slot, as it was when last seen."""

    versions: Array
    labels: Array
    weights: Array
    vectors: Array
    norms: Array  # squared
    lengths: Array
    codes: Array  # in panels
    units: Array
    errors: Array


class ClassMeans(NamedTuple):
    sums: Array
    weights: Array
    norms: Array  # squared, of the mean
    lengths: Array  # the same from the input's origin


@part
def _differing(old: Array, new: Array) -> Array:
    found, count = np.empty(len(old), np.int64), 0
    for i in range(len(old)):
        if old[i] != new[i]:
            found[count] = i
            count += 1
    return found[:count]


@part
def _count_in(classes: ClassMeans, seen: Projected, slot: int, sign: float) -> None:
    label, weight = seen.labels[slot], sign * seen.weights[slot]
    classes.weights[label] += weight
    total, vector = classes.sums[label], seen.vectors[slot]
    for j in range(len(total)):
        total[j] += weight * vector[j]


@kernel
def _catch_up(
    book: Arrays, seen: Projected, classes: ClassMeans, metric: tuple[Array, ...], origin: Array
) -> None:
    slots, vectors, versions, seen_versions = book.slots, seen.vectors, book.versions, seen.versions
    changed, codes = np.zeros(len(classes.weights), np.bool_), seen.codes
    coded = np.empty(vectors.shape[1], np.uint8)
    for slot in _differing(seen_versions, versions):
        _count_in(classes, seen, slot, -1.0)
        changed[seen.labels[slot]] = changed[slots[slot].label] = True
        seen_versions[slot] = versions[slot]
        seen.labels[slot], seen.weights[slot] = slots[slot].label, slots[slot].weight
        project_row(book.means, slot, metric[0], metric[1], metric[2], vectors[slot])
        seen.norms[slot] = squared_length(vectors[slot])
        seen.lengths[slot] = np.sqrt(seen.norms[slot])
        seen.units[slot], seen.errors[slot] = nearest.quantise(
            vectors[slot], nearest.CODE_RANGE, nearest.CODE_ZERO, coded
        )
        for j in range(len(coded)):
            codes[slot // PANEL, j // GROUP, slot % PANEL, j % GROUP] = coded[j]
        _count_in(classes, seen, slot, 1.0)
    for label in range(len(changed)):
        if changed[label]:
            share, norm, length = 1 / max(classes.weights[label], 1e-300), 0.0, 0.0
            for j in range(len(origin)):
                mean = classes.sums[label, j] * share
                norm += mean * mean
                length += (mean - origin[j]) * (mean - origin[j])
            classes.norms[label], classes.lengths[label] = norm, length


class Index:
    """A cache: what it holds follows from the codebook and the metric alone."""

    def __init__(self, codebook: Codebook, metric: Metric, classes: int):
        self.codebook, self.metric = codebook, metric
        self.layout, self._step = codebook.layout, NONE
        capacity, width = codebook.arrays.means.shape
        groups = -(-width // (GROUP * GROUPS_A_STEP)) * GROUPS_A_STEP
        unseen = np.where(np.arange(capacity) < codebook.size, NONE, codebook.arrays.versions)
        self.projected = Projected(
            versions=unseen,
            labels=np.zeros(capacity, np.int64),
            weights=np.zeros(capacity),
            vectors=aligned_zeros((capacity, width), np.float32),
            norms=np.zeros(capacity, np.float32),
            lengths=np.zeros(capacity, np.float32),
            codes=aligned_zeros((capacity // PANEL + 1, groups, PANEL, GROUP), np.uint8),
            units=np.zeros(capacity, np.float32),
            errors=np.zeros(capacity, np.float32),
        )
        self.classes = ClassMeans(np.zeros((classes, width)), *np.zeros((3, classes)))
        self.origin = metric.project(np.zeros((1, width), codebook.means.dtype))[0].astype(float)
        self.catch_up(classes)

    def catch_up(self, classes: int) -> None:
        """Project whatever has been learned since the last call."""
        if added := classes - len(self.classes.weights):
            self.classes = ClassMeans(
                *(np.concatenate([old, np.zeros((added, *old.shape[1:]))]) for old in self.classes)
            )
        if self._step == self.codebook.step:
            return
        self._step = self.codebook.step
        metric = self.metric.centre, self.metric.scale, self.metric.whitener
        _catch_up(self.codebook.arrays, self.projected, self.classes, metric, self.origin)

    @property
    def class_means(self) -> Array:
        return np.asarray(self.classes.sums / np.maximum(self.classes.weights, 1e-300)[:, None])

    @property
    def vectors(self) -> Array:
        return self.projected.vectors[: self.codebook.size]

    def nearest(
        self,
        queries: Array,
        count: int,
        products: Array | None = None,
        without: Array | None = None,
    ) -> tuple[Array, Array]:
        """Slots and squared distances, nearest first. Query i passes over slot `without[i]`.

        A caller that has the queries' dot products with `vectors` can give them to save time.
        """
        seen, size = self.projected, self.codebook.size
        count, passed = (
            min(count, size - (without is not None)),
            _NOBODY if without is None else without,
        )
        if products is not None:
            return nearest.nearest_by_products(queries, seen, products, passed, count)
        if without is None and (device := device_for(queries)):
            candidates = device.nearest(queries, self.vectors, min(2 * count, size))
            return nearest.nearest_among(queries, seen.vectors, candidates, count)
        return nearest.nearest_by_codes(queries, seen, size, passed, count)


def device_for(queries: Array) -> matrices.Matrices | None:
    return matrices.elsewhere.get() if len(queries) >= _MANY_QUERIES else None
