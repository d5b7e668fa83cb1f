"""The classifier's working parts, joined up. Input is already checked, and labels are numbers."""

import threading
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..compiled import Array
from .codebook.growth import CORRECTION, NONE, ORDINARY
from .codebook.resonators import Codebook
from .codebook.scaling import Scaling
from .codebook.unlabelled import UnlabelledCodebook
from .readout import regression, scoring
from .readout.calibration import Calibration, calibrate, mean_weights_for
from .readout.regression import Regression
from .readout.scoring import Evidence, Scores
from .search.index import Index
from .search.metric import Metric

# A chunk of queries holds about this many scores at once.
_CHUNK_SCORES = 4_000_000
# Of the budget, for unlabelled samples, from the first that arrives.
POOL_SHARE = 1 / 16
_INDUCING_POINTS = 12_000


class Consolidation(NamedTuple):
    regression: Regression
    calibration: Calibration


class Tuning:
    """The metric and the vote's calibration as of one moment, each worked out when first read.

    So a stream that is not read pays only for a snapshot, and no answer depends on when reads
    were made.
    """

    def __init__(self, snapshot: Codebook, class_samples: Array):
        self._snapshot, self._class_samples = snapshot, class_samples

    @classmethod
    def ready(cls, metric: Metric, calibration: Calibration) -> "Tuning":
        tuning = cls.__new__(cls)
        vars(tuning).update(
            metric=metric, calibration=calibration, mean_weight=calibration.mean_weight
        )
        return tuning

    @cached_property
    def metric(self) -> Metric:
        return Metric.fit(self._snapshot)

    @cached_property
    def calibration(self) -> Calibration:
        index = Index(self._snapshot, self.metric, len(self._class_samples))
        return calibrate(index, self._class_samples)

    @cached_property
    def mean_weight(self) -> float:
        """Where there is nothing to choose, a plain prediction need not wait for calibration."""
        choices = mean_weights_for(self._snapshot)
        return choices[0] if len(choices) == 1 else self.calibration.mean_weight


class Learner:
    """Its tuning dates from the codebook's last upkeep, or from a later change by hand."""

    def __init__(self, scaling: Scaling, budget: int):
        self.scaling, self.budget = scaling, budget
        self.pool: UnlabelledCodebook | None = None
        self.codebook = Codebook(len(scaling.origin), budget, scaling.kind)
        self.class_samples: Array = np.zeros(0)
        self.consolidation: Consolidation | None = None
        self.tuning = self._snapshot(self.class_samples)
        self._index: Index | None = None
        self._cache_lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_index": None, "_cache_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _cache_lock=threading.RLock())
        # joblib may hand arrays over read-only.
        self.codebook = self.codebook.snapshot()
        self.pool = self.pool and self.pool.snapshot()
        self.class_samples = self.class_samples.copy()

    def declare(self, classes: int) -> None:
        if added := classes - len(self.class_samples):
            self.class_samples = np.append(self.class_samples, np.zeros(added))
            self.consolidation = None
            if self.pool:
                self.resize(self.budget)

    def open_pool(self) -> UnlabelledCodebook:
        """The budget must have room for a resonator beside one for each class."""
        if not self.pool:
            self.pool = UnlabelledCodebook(self.codebook.width, 1, self.scaling.kind)
            was_solved = bool(self.consolidation)
            self.resize(self.budget)
            if was_solved:  # so that unlabelled samples do not cost the stronger readout
                self.consolidate(solve=True)
        return self.pool

    def promote(self, members: Array, label: int) -> None:
        """Move the pool's resonators under a mask into a class."""
        pool = self.open_pool()
        slots, means = pool.slots[members], pool.means[members]
        slots["label"], slots["last_seen"] = label, self.codebook.step
        slots["tenure"], slots["strain"], slots["lottery"] = 0, 0, np.inf
        pool.remove(members)
        self.class_samples[label] += slots["weight"].sum()
        self.codebook.append(means, slots, slots["weight"].sum())
        self._after_surgery()

    def learn(self, vectors: Array, labels: Array, weights: Array, correct: bool = False) -> None:
        rows = self.scaling.apply(vectors)
        self.consolidation = None
        first_step = self.codebook.step

        def take_snapshot() -> None:
            done = self.codebook.step - first_step
            counts = np.bincount(labels[:done], weights[:done], len(self.class_samples))
            self.tuning = self._snapshot(self.class_samples + counts)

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
        if other.pool and self.budget > len(self.class_samples):
            self.open_pool().absorb(other.pool.snapshot(), np.zeros(1, np.int64), shift)

    def resize(self, budget: int) -> None:
        self.budget = budget
        if budget <= len(self.class_samples):
            self.pool = None  # classes come first
        if self.pool:
            self.pool.resize(
                min(max(int(budget * POOL_SHARE), 1), budget - len(self.class_samples))
            )
            budget -= self.pool.budget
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
        metric = Metric.fit(self.codebook)
        self._index = Index(self.codebook, metric, classes)
        self.tuning = Tuning.ready(metric, calibrate(self._index, self.class_samples))
        if not solve:
            return None
        centres = size if size <= limits.MAX_SOLVED_RESONATORS else _INDUCING_POINTS
        probes, found = self.codebook.probes(), None
        if centres * classes <= limits.MAX_SOLVED_WEIGHTS:
            found = (
                regression.solve(self._index, probes)
                if centres == size
                else regression.solve_on_fewer(self._index, probes, centres)
            )
        if not found:
            return (
                f"{size:,} resonators and {classes:,} classes need more than its "
                f"{limits.MAX_SOLVED_WEIGHTS:,} weights"
            )
        solved, left_out = found
        calibration = calibrate(self._index, self.class_samples, left_out)
        self.consolidation = Consolidation(solved, calibration)
        return None

    @property
    def index(self) -> Index:
        with self._cache_lock:
            index, metric, classes = self._index, self.tuning.metric, len(self.class_samples)
            if not (index and index.metric is metric and index.layout == self.codebook.layout):
                index = self._index = Index(self.codebook, metric, classes)
            index.catch_up(classes)
            return index

    def calibration(self, consolidated: bool) -> Calibration:
        if consolidated and self.consolidation:
            return self.consolidation.calibration
        return self.tuning.calibration

    def score(self, vectors: Array, consolidated: bool) -> Iterator[tuple[Evidence, Scores]]:
        """Scores for one chunk of the vectors after another."""
        index, consolidation = self.index, self.consolidation if consolidated else None
        mean_weight = (consolidation.calibration if consolidation else self.tuning).mean_weight
        for start in range(0, len(vectors), chunk := self.chunk_rows):
            queries = index.metric.project(self.scaling.apply(vectors[start : start + chunk]))
            products = solved = None
            if consolidation:
                solved, products = consolidation.regression.scores(index, queries)
            evidence = scoring.gather(index, queries, products)
            yield evidence, scoring.blend(evidence, self.class_samples, mean_weight, solved)

    @property
    def chunk_rows(self) -> int:
        columns = self.codebook.size + self.codebook.width + len(self.class_samples)
        return max(128, min(2048, _CHUNK_SCORES // columns))

    def _snapshot(self, class_samples: Array) -> Tuning:
        return Tuning(self.codebook.snapshot(), class_samples.copy())

    def _after_surgery(self) -> None:
        self.consolidation = self._index = None
        self.codebook.settle()
        self.tuning = self._snapshot(self.class_samples)
