"""A codebook whose links follow its resonators as they join, fade and move."""

from typing import Self

import numpy as np

from ...compiled import Array
from ..constants import NetworkConstants
from . import links
from .growth import NONE, Batch
from .links import MAX_LINKS, RECENT_STEPS, Links, Steps
from .unlabelled import UnlabelledCodebook


class LinkedCodebook(UnlabelledCodebook):
    def __init__(self, width: int, budget: int, scaling: str):
        self.links = Links(
            targets=np.zeros((0, MAX_LINKS), np.int32),
            counts=np.zeros((0, MAX_LINKS), np.float32),
            previous=np.zeros(0),
            lengths=np.zeros(0),
            misses=np.zeros((RECENT_STEPS, width)),
        )
        self.constants = NetworkConstants()
        self._steps: Steps | None = None
        super().__init__(width, budget, scaling)

    def learn_sequence(self, vectors: Array, k: int) -> None:
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=float))
        self._steps = Steps(lengths, k, self.constants.code_sharpness)
        self.learn_unlabelled(vectors, np.ones(len(vectors)))
        self._steps = None

    def recent_novelties(self) -> Array:
        """Of the last samples when they arrived, in no order, at the columns' present scale."""
        misses = (
            self.links.misses[1 : self.step] if self.step <= RECENT_STEPS else self.links.misses
        )
        return np.asarray(misses @ np.square(self.arrays.scale, dtype=float))

    def snapshot(self) -> Self:
        twin = super().snapshot()
        twin.links = Links(*(array.copy() for array in self.links))
        return twin

    def _learn_rows(self, batch: Batch, role: int, start: int, stop: int) -> int:
        assert self._steps
        return links.learn_rows(self.arrays, self.links, batch.rows, self._steps, start, stop)

    def _join(self, kept: int, freed: int) -> None:
        weights = self.slots["weight"]
        share = weights[freed] / (weights[kept] + weights[freed])
        super()._join(kept, freed)
        links.follow_join(self.arrays, self.links, kept, freed, share)

    def _decay(self, factor: float) -> None:
        super()._decay(factor)
        targets, counts = self.links.targets, self.links.counts
        counts *= np.float32(factor)
        faded = counts < 1e-12
        targets[faded], counts[faded] = NONE, 0

    def _keep(self, mask: Array) -> None:
        targets, counts, previous, lengths = (array[: self.size][mask] for array in self.links[:4])
        new_slots = np.append(np.where(mask, np.cumsum(mask) - 1, NONE), NONE).astype(np.int32)
        targets = new_slots[targets]
        counts[targets == NONE] = 0
        self.links = Links(targets, counts, previous, lengths, self.links.misses)
        super()._keep(mask)

    def _allocate(self, means: Array, slots: Array, capacity: int) -> None:
        def grown(array: Array, empty: int) -> Array:
            room = np.full((capacity, *array.shape[1:]), empty, array.dtype)
            room[: min(len(array), capacity)] = array[:capacity]
            return room

        self.links = Links._make([*map(grown, self.links[:4], (NONE, 0, 0, 0)), self.links.misses])
        super()._allocate(means, slots, capacity)
