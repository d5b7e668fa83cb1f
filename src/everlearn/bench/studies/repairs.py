"""SORNClassifier with one repair undone. These reach into its insides, as only a study should."""

from typing import Any

import numpy as np

from ...sorn.learner import Learner
from ..methods import Method
from ..methods.sorn import Consolidated, Vote
from ..streams import Array, Stream
from . import Panel, Trial

_WINNERS, _LABEL_RATE = 5, 0.05
# Utility starts near k / N and falls by η_u a step, and so passes θ_prune within this many.
_IDLE_STEPS = 2500


class _Inside(Consolidated):
    @property
    def learner(self) -> Learner:
        assert self.classifier.learner_
        return self.classifier.learner_

    def winners(self, x: Array) -> Array:
        predictor = self.classifier.predictor()
        return predictor.index.nearest(predictor.project(x), _WINNERS)[0]

    def labels(self) -> Array:
        return np.array(self.learner.labels.labels).take(self.learner.codebook.slots["label"])


class _Pruned(_Inside):
    def partial_fit(self, x: Array, y: Array) -> None:
        super().partial_fit(x, y)
        codebook = self.learner.codebook
        codebook.remove(codebook.step - codebook.slots["last_seen"] > _IDLE_STEPS)
        self.learner.retune()


class _NeverJoined(Consolidated):
    """Every sample is novel, and so the budget holds a random part of them."""

    def __init__(self, stream: Stream, seed: int, **settings: Any):
        super().__init__(stream, seed, **settings)
        self.share = self.classifier.max_resonators / sum(len(task.y) for task in stream.tasks)
        self.random = np.random.default_rng(seed)

    def partial_fit(self, x: Array, y: Array) -> None:
        kept = np.append(True, self.random.random(len(y) - 1) < self.share)
        super().partial_fit(x[kept], y[kept])


class _NeverSplit(_Inside):
    def partial_fit(self, x: Array, y: Array) -> None:
        for start in range(0, len(y), 10):
            super().partial_fit(x[start : start + 10], y[start : start + 10])
            self.learner.codebook.slots["strain"] = 0


class _Counted(_Inside):
    """Eq. 7: the winners count alike. With `bleeds`, Eq. 6 moves all their label vectors."""

    readout = "vote"

    def __init__(self, stream: Stream, seed: int, bleeds: bool = False):
        super().__init__(stream, seed)
        self.bleeds, self.one_hots = bleeds, np.eye(stream.classes)
        self.owners = np.full(self.classifier.max_resonators, -1)
        self.vectors = np.zeros((len(self.owners), stream.classes))

    def partial_fit(self, x: Array, y: Array) -> None:
        super().partial_fit(x, y)
        labels = self.labels()
        new = np.flatnonzero(labels != self.owners[: len(labels)])
        self.owners[new], self.vectors[new] = labels[new], self.one_hots[labels[new]]
        for winners, label in zip(self.winners(x) if self.bleeds else (), y, strict=False):
            self.vectors[winners] += _LABEL_RATE * (self.one_hots[label] - self.vectors[winners])

    def predict(self, x: Array) -> Array:
        return np.asarray(self.vectors[self.winners(x)].sum(axis=1).argmax(axis=1))


class _NoMetric(_Inside):
    def consolidate(self) -> None:
        self.learner.constants = self.learner.constants._replace(shrinkage=1 - 1e-6)
        super().consolidate()


class _BlindToRarity(_Inside):
    def consolidate(self) -> None:
        self.learner.class_samples[:] = self.learner.class_samples.max()
        super().consolidate()


def each_undone(trial: Trial) -> list[Panel]:
    def point(name: str, kind: Any, scenario: str = "split-cifar100", **more: Any) -> Any:
        return name, trial.accuracy(scenario, Method(name, "", kind), **more)

    points = [
        point("all repairs", Consolidated),
        point("the vote, not consolidated", Vote),
        point("no metric", _NoMetric),
        point("five winners count alike", _Counted),
        point("and labels bleed (Eq. 6)", _Counted, bleeds=True),
        point("no splitting", _NeverSplit),
        point("everything is novel", _NeverJoined),
        point("idle resonators are pruned", _Pruned),
    ]
    rare = [
        point("all repairs", Consolidated, "rare-classes"),
        point("no allowance for rarity", _BlindToRarity, "rare-classes"),
    ]
    return [
        Panel("", "accuracy on Split CIFAR-100, %", {"everlearn": points}),
        Panel("", "accuracy with rare classes, %", {"everlearn": rare}),
    ]
