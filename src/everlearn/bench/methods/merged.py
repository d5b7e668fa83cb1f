"""Classifiers that each learn a shard of the stream, and are merged: what many machines do."""

from typing import Any

import numpy as np
from sklearn.base import clone

from ...errors import InputError
from ..streams import Array, Stream
from .sorn import Consolidated


class Merged(Consolidated):
    """A shard is a stretch of the stream or, if `dealt`, rows from all over it."""

    def __init__(
        self, stream: Stream, seed: int, shards: int = 2, dealt: bool = False, **settings: Any
    ):
        super().__init__(stream, seed, **settings)
        if not isinstance(shards, int) or shards < 1:
            raise InputError(f"shards must be a positive whole number, not {shards!r}")
        self.readout = self.classifier.readout
        self.shards = [clone(self.classifier) for _ in range(shards)]
        rows = sum(len(task.y) for task in stream.tasks)
        places = np.random.default_rng(seed).permutation(rows) if dealt else np.arange(rows)
        self.owners = places * shards // rows

    def partial_fit(self, x: Array, y: Array) -> None:
        owners, self.owners = np.split(self.owners, [len(y)])
        for owner in np.unique(owners):
            self.shards[owner].partial_fit(x[owners == owner], y[owners == owner])

    def correct(self, x: Array, y: Array) -> None:
        raise InputError("shards have no order, and so take no corrections")

    def forget(self, label: int) -> None:
        for shard in self.shards:
            if label in getattr(shard, "classes_", ()):
                shard.forget(label)

    def consolidate(self) -> None:
        self.classifier = clone(self.classifier)
        for shard in self.shards:
            self.classifier.merge(shard)
        super().consolidate()
