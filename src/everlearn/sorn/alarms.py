"""Alarms along a stream: each row is scored against what came before, and then learned."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..compiled import Array
from .codebook.links import RECENT_STEPS
from .codebook.scaling import tamed
from .codebook.sequence import LinkedCodebook
from .estimators.checks import InOrder, check_vectors
from .estimators.network import ResonatorNetwork


class Step(NamedTuple):
    novelty: float
    surprise: float
    novel: bool
    surprising: bool  # never together with `novel`
    novel_above: float  # infinite while warming up
    surprising_above: float


def _usual(scores: Array, quantile: float) -> float:
    return float(np.sort(scores)[int(quantile * (len(scores) - 1))]) if len(scores) else 0.0


class Alarms:
    """Along one sequence. No link leads to it from the network's last."""

    def __init__(self, network: ResonatorNetwork, surprises: Iterable[float] = ()):
        self.network = network.end_sequence()
        self.surprises = deque(surprises, RECENT_STEPS)  # each over the usual novelty of its time
        self._previous: InOrder | None = None
        self._shock = 0.0

    def watch(self, X: Any) -> Iterator[Step]:
        network, scaling = self.network, self.network.checked_settings()["scaling"]
        vectors = check_vectors(network, X, scaling, first=not network.codebook_)
        for row in map(InOrder, vectors[:, None]):
            book = network.codebook_
            step = self._score(row, book) if book else Step(0, 0, False, False, np.inf, np.inf)
            network.partial_fit(row)
            self._previous = row
            yield step

    def _score(self, row: InOrder, codebook: LinkedCodebook) -> Step:
        novelty, constants = float(self.network.novelty(row)[0]), codebook.constants
        surprise = float(self.network.surprise(row, self._previous)[0])
        novel_above = surprising_above = np.inf
        if codebook.step > constants.warm_up:
            level = _usual_novelty(codebook)
            novel_above = constants.novel * level
            usual = _usual(np.array(self.surprises), constants.usual_quantile)
            surprising_above = level * max(
                constants.surprising, constants.over_usual_surprise * usual
            )
            # Held to the threshold, so that one event does not hide the next.
            self.surprises.append(min(surprise, surprising_above) / max(level, 1e-200))
        strange = novelty > novel_above
        novel = strange and novelty > constants.aftershock * self._shock
        surprising = not strange and surprise > surprising_above
        self._shock = novelty if strange else 0.0
        return Step(novelty, surprise, novel, surprising, novel_above, surprising_above)


def _usual_novelty(codebook: LinkedCodebook) -> float:
    variance, constants = 1.0 if codebook.on_grid else _variance(codebook), codebook.constants
    recent = codebook.recent_novelties()
    if len(moving := recent[recent > constants.standstill * variance]) < constants.warm_up:
        return constants.quiet_level * variance
    return _usual(moving, constants.usual_quantile)


def _variance(codebook: LinkedCodebook) -> float:
    weights, points = codebook.slots["weight"], tamed(codebook.arrays.points[: codebook.size])
    between = weights @ np.square(points - np.average(points, 0, weights)).sum(axis=1)
    return float((between + codebook.slots["spread"].sum()) / weights.sum())
