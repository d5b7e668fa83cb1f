"""Fritzke (1995). It has no labels of its own, so each class gets one gas."""

from typing import ClassVar

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min

from ..streams import Array, Stream
from .features import OnFeatures

# The paper's ε_b, ε_n, a_max, α and d.
_WINNER_RATE, _NEIGHBOUR_RATE, _OLDEST_EDGE, _ERROR_SPLIT, _ERROR_DECAY = 0.2, 0.006, 50, 0.5, 0.995
_MOST_UNITS = 400


class _Gas:
    def __init__(self, row: Array):
        self.units, self.errors = np.stack([row, row]), np.zeros(2)
        self.ages, self.steps = np.zeros((2, 2), np.int8), 0  # 0 is no edge, and 1 a new one

    def learn(self, row: Array, period: int) -> None:
        distances = np.square(self.units - row).sum(axis=1)
        first, second = np.argpartition(distances, 1)[:2]
        neighbours = np.flatnonzero(self.ages[first])
        self.errors[first] += distances[first]
        self.units[first] += _WINNER_RATE * (row - self.units[first])
        self.units[neighbours] += _NEIGHBOUR_RATE * (row - self.units[neighbours])
        self.ages[first, neighbours] += 1
        self.ages[first, second] = 1
        self.ages[first, self.ages[first] > _OLDEST_EDGE] = 0
        self.ages[:, first] = self.ages[first]
        if not (kept := self.ages.any(axis=1)).all():
            self.units, self.errors = self.units[kept], self.errors[kept]
            self.ages = self.ages[kept][:, kept]
        self.steps += 1
        if self.steps % period == 0 and len(self.units) < _MOST_UNITS:
            self._insert()
        self.errors *= _ERROR_DECAY

    def _insert(self) -> None:
        worst = self.errors.argmax()
        pair = [worst, np.where(self.ages[worst], self.errors, -1).argmax()]
        self.errors[pair] *= _ERROR_SPLIT
        self.units = np.vstack([self.units, self.units[pair].mean(axis=0)])
        self.errors = np.append(self.errors, self.errors[worst])
        self.ages = np.pad(self.ages, (0, 1))
        self.ages[pair, pair[::-1]] = 0
        self.ages[-1, pair] = self.ages[pair, -1] = 1


class GrowingGas(OnFeatures):
    CANDIDATES: ClassVar = {"period": (5, 10, 25)}  # λ, the samples between insertions

    def __init__(self, stream: Stream, seed: int, period: int = 5):
        super().__init__(stream)
        self.period, self.gases = period, dict[int, _Gas]()

    def partial_fit(self, x: Array, y: Array) -> None:
        np.add.at(self.counts, y, 1)
        for row, label in zip(self.rows(x), y, strict=True):
            if label not in self.gases:
                self.gases[label] = _Gas(row)
            self.gases[label].learn(row, self.period)

    def distances(self, x: Array) -> Array:
        found = np.zeros((len(x), len(self.counts)))
        for label, gas in self.gases.items():
            found[:, label] = pairwise_distances_argmin_min(x, gas.units)[1]
        return found
