"""A learner changes, and a predictor does not."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiled import Array
from ...errors import InputError
from ...labels import LabelTable
from ..codebook.scaling import to_rows
from ..constants import Constants
from ..search.index import Index
from . import scoring
from .calibration import Calibration, Tuning
from .regression import Regression
from .scoring import Evidence, Scores

# A chunk of queries holds about this many scores at once.
_CHUNK_SCORES = 4_000_000


class Consolidation(NamedTuple):
    regression: Regression
    calibration: Calibration


class Assessment(NamedTuple):
    """Everything that the classifier says of some samples, a row each."""

    labels: Array  # the likeliest classes, best first
    confidences: Array
    novelty: Array
    unknown: Array


@dataclass(frozen=True, eq=False)
class Predictor:
    """All that an answer needs, as of one moment. Any threads may use it while learning goes on.

    It takes matrices of finite floats, and has the methods of `SORNClassifier` of the same names.
    """

    labels: LabelTable
    class_samples: Array
    index: Index
    tuning: Tuning
    consolidation: Consolidation | None
    constants: Constants
    false_unknown_rate: float

    def __post_init__(self) -> None:
        self.index.readers.add(self)

    @property
    def width(self) -> int:
        return self.index.width

    @property
    def calibration(self) -> Calibration:
        return (self.consolidation or self.tuning).calibration

    @property
    def threshold(self) -> float:
        return self.calibration.threshold(self.false_unknown_rate)

    @property
    def chunk_rows(self) -> int:
        columns = self.index.size + self.width + len(self.class_samples)
        return max(128, min(2048, _CHUNK_SCORES // columns))

    def predict(self, vectors: Array) -> Array:
        order = self.labels.order
        best = [scores.shares[:, order].argmax(axis=1) for _, scores in self.score(vectors)]
        return np.asarray(self.labels.classes[np.concatenate(best)])

    def predict_proba(self, vectors: Array) -> Array:
        return np.concatenate(list(map(self._probabilities, self._sorted_scores(vectors))))

    def novelty(self, vectors: Array) -> Array:
        return np.concatenate([self._novelty(scores) for _, scores in self.score(vectors)])

    def assess(self, vectors: Array, top: int = 5) -> Assessment:
        parts = []
        for scores in self._sorted_scores(vectors):
            best = np.argsort(-scores.shares, axis=1, kind="stable")[:, :top]
            confidences = np.take_along_axis(self._probabilities(scores), best, axis=1)
            parts.append((self.labels.classes[best], confidences, self._novelty(scores)))
        labels, confidences, novelty = map(np.concatenate, zip(*parts, strict=True))
        return Assessment(labels, confidences, novelty, novelty > self.threshold)

    def project(self, vectors: Array) -> Array:
        if vectors.shape[1] != self.width:  # compiled code trusts it
            raise InputError(f"the vectors are {vectors.shape[1]:,} wide, not {self.width:,}")
        return self.index.metric.project(to_rows(vectors, self.index.on_grid))

    def score(self, vectors: Array) -> Iterator[tuple[Evidence, Scores]]:
        """For one chunk of the vectors after another, with the classes in order of arrival."""
        consolidation, constants = self.consolidation, self.constants
        weight = (consolidation.calibration if consolidation else self.tuning).mean_weight
        for start in range(0, len(vectors), chunk := self.chunk_rows):
            queries, products, solved = self.project(vectors[start : start + chunk]), None, None
            if consolidation:
                solved, products = consolidation.regression.scores(self.index, queries)
            evidence = scoring.gather(self.index, queries, constants, products)
            yield evidence, scoring.blend(evidence, self.class_samples, weight, constants, solved)

    def _sorted_scores(self, vectors: Array) -> Iterator[Scores]:
        for _, scores in self.score(vectors):
            yield Scores(scores.shares[:, self.labels.order], *scores[1:])

    def _probabilities(self, scores: Scores) -> Array:
        taught = self.class_samples[self.labels.order] > 0
        return self.calibration.probabilities(scores.shares, taught, self.constants)

    def _novelty(self, scores: Scores) -> Array:
        return self.calibration.novelty(scores, self.constants)
