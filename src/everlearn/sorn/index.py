"""A codebook's resonators and class means in the metric's space, ready to be searched."""

from typing import NamedTuple

import numpy as np

from . import search
from .codebook import Codebook
from .compiled import Array, kernel
from .growth import NONE, Arrays
from .metric import Metric, project_row

# Up to this many queries scan the 8-bit codes; more share one matrix product.
_FEW_QUERIES = 4


class Projected(NamedTuple):
    versions: Array
    labels: Array
    vectors: Array
    norms: Array  # squared
    codes: Array
    units: Array
    errors: Array
    class_means: Array
    class_weights: Array


@kernel
def _catch_up(book: Arrays, seen: Projected, centre: Array, scale: Array, whitener: Array) -> None:
    slots, vectors, versions, seen_versions = book.slots, seen.vectors, book.versions, seen.versions
    changed = np.zeros(len(seen.class_means), np.bool_)
    for slot in range(book.clock[0].size):
        if seen_versions[slot] != versions[slot]:
            seen_versions[slot] = versions[slot]
            changed[seen.labels[slot]] = True
            seen.labels[slot] = slots[slot].label
            changed[seen.labels[slot]] = True
            project_row(book.means, slot, centre, scale, whitener, vectors[slot])
            seen.norms[slot] = np.sum(vectors[slot] * vectors[slot])
            seen.units[slot], seen.errors[slot] = search.quantise(
                vectors[slot], search.CODE_RANGE, seen.codes[slot]
            )
    for label in range(min(len(changed), len(book.heads))):
        if changed[label] and book.heads[label] != NONE:
            mean, total = seen.class_means[label], 0.0
            mean[:] = 0
            slot = book.heads[label]
            while slot != NONE:
                weight = slots[slot].weight
                for j in range(len(mean)):
                    mean[j] += weight * vectors[slot, j]
                total += weight
                slot = slots[slot].next
            mean /= total
            seen.class_weights[label] = total


class Index:
    """A cache: what it holds follows from the codebook and the metric alone."""

    def __init__(self, codebook: Codebook, metric: Metric, classes: int):
        self.codebook, self.metric = codebook, metric
        self.layout = codebook.layout
        capacity, width = codebook.arrays.means.shape
        self.projected = Projected(
            versions=np.full(capacity, NONE, np.int64),
            labels=np.zeros(capacity, np.int64),
            vectors=np.zeros((capacity, width), np.float32),
            norms=np.zeros(capacity, np.float32),
            codes=np.zeros((capacity, width), np.int8),
            units=np.zeros(capacity, np.float32),
            errors=np.zeros(capacity, np.float32),
            class_means=np.zeros((classes, width)),
            class_weights=np.zeros(classes),
        )
        self.origin = metric.project(np.zeros((1, width), np.float32))[0].astype(np.float64)
        self.catch_up(classes)

    def catch_up(self, classes: int) -> None:
        """Project whatever has been learned since the last call."""
        seen, metric = self.projected, self.metric
        if added := classes - len(seen.class_weights):
            self.projected = seen._replace(
                class_means=np.pad(seen.class_means, ((0, added), (0, 0))),
                class_weights=np.pad(seen.class_weights, (0, added)),
            )
        _catch_up(
            self.codebook.arrays, self.projected, metric.centre, metric.scale, metric.whitener
        )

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

        A caller that has the queries' dot products with `vectors` can give them up to save time.
        """
        seen, size = self.projected, self.codebook.size
        if products is None and len(queries) <= _FEW_QUERIES:
            codes = seen.codes[:size]
            bounds = search.bounds_from_codes(queries, codes, seen.units, seen.errors, seen.norms)
        else:
            products = queries @ self.vectors.T if products is None else products
            bounds = search.bounds_from_products(queries, products, seen.norms)
        if without is not None:
            bounds[np.arange(len(queries)), without] = np.inf
            size -= 1
        return search.nearest(queries, seen.vectors, bounds, min(count, size))
