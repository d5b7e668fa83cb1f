"""Alarms along a stream: each row is scored against what came before, and then learned."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..compiled import Array
from .codebook.links import RECENT_STEPS
from .estimators import checks
from .estimators.network import ResonatorNetwork

WARM_UP = 10
# An alarm needs this many times the usual level, which is the 95th percentile of recent scores.
_NOVEL, _SURPRISING = 1.75, 1.3
# Where steps are often unpredictable, a surprise must also be this many times the usual one.
_OVER_USUAL_SURPRISE = 2.0
# Just after a novel step, a novelty under this share of it belongs to the same event.
_AFTERSHOCK = 0.6
# In units of the data's variance. Smaller novelties are standstills, and say nothing of the usual;
_STANDSTILL = 0.02
# and a stream that hardly moves is given this level.
_QUIET_LEVEL = 0.1


class Step(NamedTuple):
    novelty: float
    surprise: float
    novel: bool
    surprising: bool  # never together with `novel`
    novel_above: float  # infinite while warming up
    surprising_above: float


def _usual(scores: Array) -> float:
    return float(np.sort(scores)[int(0.95 * (len(scores) - 1))]) if len(scores) else 0.0


class Watcher:
    def __init__(self, network: ResonatorNetwork, surprises: Iterable[float] = ()):
        self.network = network.end_sequence()
        self.surprises = deque(surprises, RECENT_STEPS)  # each over the usual novelty of its time
        self._previous: Array | None = None
        self._shock = 0.0

    def watch(self, X: Any) -> Iterator[Step]:
        network = self.network
        network._check_settings()
        vectors = checks.check_vectors(network, X, network.scaling, first=not network._learned)
        for row in vectors[:, None]:
            step = (
                self._score(row) if network._learned else Step(0, 0, False, False, np.inf, np.inf)
            )
            network.partial_fit(row)
            self._previous = row
            yield step

    def _score(self, row: Array) -> Step:
        novelty = float(self.network.novelty(row)[0])
        surprise = float(self.network.surprise(row, self._previous)[0])
        novel_above = surprising_above = np.inf
        if self.network.n_samples_seen_ > WARM_UP:
            level = self._usual_novelty()
            novel_above = _NOVEL * level
            usual = _OVER_USUAL_SURPRISE * _usual(np.array(self.surprises))
            surprising_above = level * max(_SURPRISING, usual)
            # Held to the threshold, so that one event does not hide the next.
            self.surprises.append(min(surprise, surprising_above) / max(level, 1e-200))
        strange = novelty > novel_above
        novel = strange and novelty > _AFTERSHOCK * self._shock
        surprising = not strange and surprise > surprising_above
        self._shock = novelty if strange else 0.0
        return Step(novelty, surprise, novel, surprising, novel_above, surprising_above)

    def _usual_novelty(self) -> float:
        codebook = self.network._codebook
        variance = 1.0 if codebook.on_grid else self._variance()
        recent = codebook.recent_novelties()
        moving = recent[recent > _STANDSTILL * variance]
        return _usual(moving) if len(moving) >= WARM_UP else _QUIET_LEVEL * variance

    def _variance(self) -> float:
        codebook = self.network._codebook
        weights, points = codebook.slots["weight"], codebook.means * codebook.arrays.scale
        between = weights @ np.square(points - np.average(points, 0, weights)).sum(axis=1)
        return float((between + codebook.slots["spread"].sum()) / weights.sum())
