"""The classifier's working parts, joined up. Input is already checked, and labels are numbers."""

import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from . import regression, scoring
from .calibration import Calibration, calibrate
from .codebook import Codebook
from .compiled import Array
from .growth import CORRECTION, NONE, ORDINARY
from .index import Index
from .metric import Metric
from .regression import Regression
from .scaling import UNIT_GRID, Scaling
from .scoring import Evidence, Scores

# A chunk of queries holds about this many scores at once.
_CHUNK_SCORES = 4_000_000


class Tuning(NamedTuple):
    metric: Metric
    calibration: Calibration  # of the vote


class Consolidation(NamedTuple):
    regression: Regression
    calibration: Calibration


class Snapshot(NamedTuple):
    codebook: Codebook
    class_samples: Array


class Learner:
    """The metric and the calibration date from the codebook's last upkeep.

    Learning only takes a snapshot then. The first read turns it into a `Tuning`, so a stream that
    is not read pays nothing for it, and no answer depends on when reads were made.
    """

    def __init__(self, scaling: Scaling, budget: int):
        self.scaling = scaling
        self.codebook = Codebook(
            len(scaling.origin),
            budget,
            grid=UNIT_GRID if self.angular else 0,
            standardise=scaling.kind == "standard",
        )
        self.class_samples: Array = np.zeros(0)
        self.consolidation: Consolidation | None = None
        self.basis: Tuning | Snapshot | None = None
        self._index: Index | None = None
        self._cache_lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_index": None, "_cache_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _cache_lock=threading.RLock())
        # joblib may hand arrays over read-only.
        self.codebook = self.codebook.snapshot()
        self.class_samples = self.class_samples.copy()

    @property
    def angular(self) -> bool:
        return self.scaling.kind == "unit"

    def declare(self, classes: int) -> None:
        if added := classes - len(self.class_samples):
            self.class_samples = np.append(self.class_samples, np.zeros(added))
            self.consolidation = None

    def learn(self, vectors: Array, labels: Array, weights: Array, correct: bool = False) -> None:
        rows = self.scaling.apply(vectors)
        self.consolidation = None
        first_step = self.codebook.step

        def take_snapshot() -> None:
            done = self.codebook.step - first_step
            counts = np.bincount(labels[:done], weights[:done], len(self.class_samples))
            self.basis = Snapshot(self.codebook.snapshot(), self.class_samples + counts)

        role = CORRECTION if correct else ORDINARY
        self.codebook.learn(rows, labels, weights, role, take_snapshot)
        self.class_samples += np.bincount(labels, weights, len(self.class_samples))

    def correct(self, vectors: Array, labels: Array) -> None:
        for row in range(len(vectors)):
            vector, label = vectors[row : row + 1], labels[row : row + 1]
            wrong = self.codebook.repeats_of(self.scaling.apply(vector), label)
            if wrong.any():
                slots = self.codebook.slots[wrong]
                np.subtract.at(self.class_samples, slots["label"], slots["weight"])
                self.codebook.remove(wrong)
            self.learn(vector, label, np.ones(1), correct=True)

    def relabel(self, new_labels: Array) -> None:
        """Give class i the number `new_labels[i]`, or forget it when that is NONE."""
        forgotten = new_labels[self.codebook.slots["label"]] == NONE
        if forgotten.any():
            self.codebook.remove(forgotten)
        self.codebook.relabel(new_labels)
        kept = new_labels != NONE
        self.class_samples = np.bincount(new_labels[kept], self.class_samples[kept]).astype(float)
        self._after_surgery()

    def absorb(self, other: "Learner", new_labels: Array) -> None:
        self.class_samples[new_labels] += other.class_samples
        shift = other.scaling.origin - self.scaling.origin
        self.codebook.absorb(other.codebook.snapshot(), new_labels, shift)
        self._after_surgery()

    def resize(self, budget: int) -> None:
        shrinks = self.codebook.size > budget
        self.codebook.resize(budget)
        if shrinks:
            self._after_surgery()

    def consolidate(self, solve: bool) -> str | None:
        """Bring the metric up to date, and solve if asked. Returns the reason when it cannot."""
        if self.consolidation:
            return None
        size, classes = self.codebook.size, len(self.class_samples)
        self.codebook.rescale_columns()
        self.basis, self._index = self._tune(Snapshot(self.codebook, self.class_samples))
        if not solve:
            return None
        if size > limits.MAX_SOLVED_RESONATORS:
            return f"{size:,} resonators are more than the {limits.MAX_SOLVED_RESONATORS:,} it solves"
        if size * classes > limits.MAX_SOLVED_WEIGHTS:
            return (
                f"{size:,} resonators and {classes:,} classes need more than its "
                f"{limits.MAX_SOLVED_WEIGHTS:,} weights"
            )
        solved, left_out = regression.solve(self._index, self.codebook.probes())
        calibration = calibrate(self._index, self.class_samples, self.angular, left_out)
        self.consolidation = Consolidation(solved, calibration)
        return None

    @property
    def tuning(self) -> Tuning:
        with self._cache_lock:
            if isinstance(self.basis, Snapshot):
                self.basis = self._tune(self.basis)[0]
            assert self.basis is not None
            return self.basis

    @property
    def index(self) -> Index:
        with self._cache_lock:
            index, metric, classes = self._index, self.tuning.metric, len(self.class_samples)
            if index and index.metric is metric and index.layout == self.codebook.layout:
                index.catch_up(classes)
            else:
                index = self._index = Index(self.codebook, metric, classes)
            return index

    def calibration(self, consolidated: bool) -> Calibration:
        if consolidated and self.consolidation:
            return self.consolidation.calibration
        return self.tuning.calibration

    def score(self, vectors: Array, consolidated: bool) -> Iterator[tuple[Evidence, Scores]]:
        """Scores for one chunk of the vectors after another."""
        index = self.index
        for start in range(0, len(vectors), chunk := self.chunk_rows):
            queries = index.metric.project(self.scaling.apply(vectors[start : start + chunk]))
            products = solved = None
            if consolidated and self.consolidation:
                products = queries @ index.vectors.T
                solved = self.consolidation.regression.scores(index, queries, products)
            evidence = scoring.gather(index, queries, self.angular, products)
            yield evidence, scoring.blend(evidence, self.class_samples, solved)

    @property
    def chunk_rows(self) -> int:
        columns = self.codebook.size + self.codebook.width + len(self.class_samples)
        return max(128, min(2048, _CHUNK_SCORES // columns))

    def _tune(self, source: Snapshot) -> tuple[Tuning, Index]:
        metric = Metric.fit(source.codebook)
        index = Index(source.codebook, metric, len(source.class_samples))
        return Tuning(metric, calibrate(index, source.class_samples, self.angular)), index

    def _after_surgery(self) -> None:
        self.consolidation = self._index = self.basis = None
        self.codebook.settle()
        if self.codebook.size:
            self.basis = Snapshot(self.codebook.snapshot(), self.class_samples.copy())
