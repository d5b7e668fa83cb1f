"""The classifier as a scikit-learn estimator: it checks input and keeps the labels."""

import copy
import uuid
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import validate_data

from ...compiled import Array
from ...errors import EverlearnWarning, InputError
from ...labels import Label, LabelTable, as_label, distinct_labels
from ..analysis import discovery, insight
from ..analysis.discovery import Group
from ..analysis.insight import ClassSummary, Voter
from ..codebook.growth import NONE
from ..codebook.scaling import Scaling
from ..learner import Learner
from ..readout.scoring import Scores
from . import checks
from .checks import EmptyModelError

READOUTS = ("auto", "vote")


class Assessment(NamedTuple):
    """Everything that the classifier says of some samples, a row each."""

    labels: Array  # the likeliest classes, best first
    confidences: Array
    novelty: Array
    unknown: Array


class ResonatorClassifier(ClassifierMixin, BaseEstimator):
    """`everlearn.SORNClassifier`, less its `save` and `load`."""

    def __init__(
        self,
        max_resonators: int = 8000,
        false_unknown_rate: float = 0.05,
        scaling: str = "unit",
        readout: str = "auto",
        half_life: float | None = None,
    ):
        self.max_resonators = max_resonators
        self.false_unknown_rate = false_unknown_rate
        self.scaling = scaling
        self.readout = readout
        self.half_life = half_life

    # Learned state. The class holds the empty values, since `__init__` may only store settings.
    _learner: Learner | None = None
    _labels = LabelTable()
    _lineage: frozenset[str] = frozenset()  # names the first batches that the model grew from

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        # A budget that cannot hold is reported by the next call that learns, as `fit` may follow.
        resizes = name == "max_resonators" and checks.is_count(value)
        if resizes and self._learner and value >= len(self._labels):
            self._learner.resize(value)

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self._learner and self._learner.codebook.size)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Start again, learn X in one pass, and consolidate."""
        self._learn(X, y, sample_weight, restart=True)
        return self.consolidate()

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn the rows of X in order. New labels may come at any time.

        Without `y`, the rows go to a pool that `discover` searches for new classes.
        `classes` is never needed. Those that it names get a place in `classes_` at once.
        """
        if y is None:
            self._learn_unlabelled(X, sample_weight, classes)
        else:
            self._learn(X, y, sample_weight, declared=classes)
        return self

    def discover(self) -> list[Group]:
        """The groups of unlabelled samples that fit no known class, largest first."""
        return discovery.find_groups(self._started(), self._rows)

    def name(self, group: Group, label: Label) -> Self:
        """Turn a group that `discover` found into a class, or add it to one."""
        learner, label = self._started(), as_label(label)
        if not isinstance(group, Group):
            raise InputError(f"name takes a group from discover(), not a {type(group).__name__}")
        labels = self._labels.including([label])
        self._check_settings()
        members = group.members_of(learner)
        if not members.any():
            raise InputError("the group is not in this model's pool; call discover() again")
        self._check_room(labels, pool=True)
        learner.declare(len(labels))
        learner.promote(group.members_of(learner), labels.numbers[label])
        self._labels = labels
        return self

    def correct(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn X so that it sticks, and take back other labels taught for the same rows."""
        before = self._labels_in_use()
        learner = self._learn(X, y, None, correct=True)
        if emptied := before - self._labels_in_use():
            self._replace_labels(learner, dict.fromkeys(emptied))
        return self

    def consolidate(self) -> Self:
        """Solve the stronger readout. It serves until the model next changes."""
        self._check_settings()
        if reason := self._fitted().consolidate(solve=self.readout == "auto"):
            message = f"the instant vote serves in place of the consolidated readout: {reason}"
            warnings.warn(message, EverlearnWarning, stacklevel=2)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest class of each row, even of one that `is_unknown`."""
        order = self._labels.order
        best = [scores.shares[:, order].argmax(axis=1) for scores in self._scores(X)]
        return np.asarray(self._labels.classes[np.concatenate(best)])

    def predict_proba(self, X: ArrayLike) -> Array:
        """Calibrated probabilities, in the order of `classes_`."""
        return np.concatenate([self._probabilities(scores) for scores in self._scores(X)])

    def novelty(self, X: ArrayLike) -> Array:
        """How strange each row is: 0 for a sample that a resonator holds, then higher."""
        calibration = self._fitted().calibration(self._solved)
        return np.concatenate([calibration.novelty(scores) for scores in self._scores(X)])

    def is_unknown(self, X: ArrayLike) -> Array:
        """Whether each row is stranger than all but `false_unknown_rate` of known classes' rows."""
        return self.novelty(X) > self.novelty_threshold_

    def assess(self, X: ArrayLike, top: int = 5) -> Assessment:
        """The `top` classes with their probabilities, novelty and the unknown flag, in one scan."""
        calibration = self._fitted().calibration(self._solved)
        parts = []
        for scores in self._scores(X):
            best = np.argsort(-scores.shares[:, self._labels.order], axis=1, kind="stable")[:, :top]
            confidences = np.take_along_axis(self._probabilities(scores), best, axis=1)
            parts.append((self.classes_[best], confidences, calibration.novelty(scores)))
        labels, confidences, novelty = map(np.concatenate, zip(*parts, strict=True))
        return Assessment(labels, confidences, novelty, novelty > self.novelty_threshold_)

    def explain(self, x: Any) -> list[Voter]:
        """The resonators that decided about one sample, by falling share."""
        learner = self._fitted()
        if np.ndim(x) == 1:
            x = x.to_frame().T if hasattr(x, "to_frame") else np.reshape(x, (1, -1))
        vector = self._rows(x)
        if len(vector) != 1:
            raise InputError(f"explain takes one sample, not {len(vector)}")
        return insight.explain(learner, self._labels.labels, vector, self._solved)

    def summarise_classes(self, compare: bool = True) -> list[ClassSummary]:
        """Each class's size and, with `compare`, its likest neighbour and its doubtful labels."""
        if not self._learner or not self._labels:
            return []
        summaries = insight.summarise(self._learner, self._labels.labels, compare)
        return [summaries[number] for number in self._labels.order]

    def forget(self, label: Label) -> Self:
        """Remove a class. This is not certified erasure: the metric keeps a trace of it."""
        self._replace_labels(self._fitted(), {self._labels.known(label): None})
        return self

    def rename(self, old: Label, new: Label) -> Self:
        """Give a class another label. If a class has that label already, the two are joined."""
        learner = self._fitted()
        old, new = self._labels.known(old), as_label(new)
        self._labels.including([new])  # refuses the other kind of label
        self._replace_labels(learner, {old: new})
        return self

    def merge(self, other: "ResonatorClassifier") -> Self:
        """Take in what another model has learned from other samples, within this one's budget."""
        if not isinstance(other, ResonatorClassifier):
            raise InputError(f"only a SORNClassifier can be merged, not a {type(other).__name__}")
        self._check_settings()
        theirs = other._learner
        if (scaling := theirs.scaling.kind if theirs else other.scaling) != self.scaling:
            raise InputError(f"cannot merge scaling={scaling!r} into scaling={self.scaling!r}")
        if not theirs:
            return self
        labels = self._labels.including(other._labels.labels)
        self._check_room(labels)
        if self._learner:
            self._check_same_columns(other)
        if self._lineage & other._lineage:
            message = "both models grew from one model, so what it had learned now counts twice"
            warnings.warn(message, EverlearnWarning, stacklevel=2)
        theirs, their_numbers = copy.deepcopy(theirs), labels.numbers_of(other._labels.labels)
        if not self._learner:
            self._learner = Learner(theirs.scaling, self.max_resonators)
            for name in vars(other).keys() & {"n_features_in_", "feature_names_in_"}:
                setattr(self, name, getattr(other, name))
        self._learner.declare(len(labels))
        self._learner.absorb(theirs, their_numbers)
        self._labels, self._lineage = labels, self._lineage | other._lineage
        return self

    @property
    def classes_(self) -> Array:
        self._started()
        return self._labels.classes

    @property
    def n_resonators_(self) -> int:
        """Those of the classes and those of the unlabelled pool."""
        learner = self._started()
        return learner.codebook.size + (learner.pool.size if learner.pool else 0)

    @property
    def n_samples_seen_(self) -> int:
        """The samples of the present classes and of the pool, counted by their weights."""
        return round(float(self._started().class_samples.sum())) + self.n_unlabelled_

    @property
    def n_unlabelled_(self) -> int:
        pool = self._started().pool
        return round(float(pool.slots["weight"].sum())) if pool else 0

    @property
    def readout_(self) -> str:
        self._started()
        return "consolidated" if self._solved else "vote"

    @property
    def novelty_threshold_(self) -> float:
        self._check_answer_settings()
        return self._fitted().calibration(self._solved).threshold(self.false_unknown_rate)

    @property
    def _solved(self) -> bool:
        return self.readout == "auto" and bool(self._learner and self._learner.consolidation)

    def _take_repeats(self) -> int:
        return self._learner.codebook.take_repeats() if self._learner else 0

    def _started(self) -> Learner:
        if not self._learner:
            raise EmptyModelError("the model has learned nothing yet")
        return self._learner

    def _fitted(self) -> Learner:
        learner = self._started()
        if not learner.codebook.size:
            raise EmptyModelError("the model has no classes")
        return learner

    def _scores(self, X: ArrayLike) -> Iterator[Scores]:
        learner = self._fitted()
        checks.require_choice("readout", self.readout, READOUTS)
        return (scores for _, scores in learner.score(self._rows(X), self._solved))

    def _probabilities(self, scores: Scores) -> Array:
        learner, order = self._fitted(), self._labels.order
        taught = learner.class_samples[order] > 0
        return learner.calibration(self._solved).probabilities(scores.shares[:, order], taught)

    def _learn(
        self,
        X: ArrayLike,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None,
        *,
        declared: ArrayLike | None = None,
        restart: bool = False,
        correct: bool = False,
    ) -> Learner:
        learner = None if restart else self._learner
        self._check_settings(restart)
        vectors = checks.check_vectors(self, X, self.scaling, first=learner is None)
        names, places = distinct_labels(y)
        if len(places) != len(vectors):
            raise InputError(f"there are {len(vectors)} samples, but {len(places)} labels")
        weights = checks.check_weights(sample_weight, len(vectors))
        if sample_weight is not None and not weights.all():
            used, places = np.unique(places[weights > 0], return_inverse=True)
            names, vectors, weights = (
                [names[i] for i in used],
                vectors[weights > 0],
                weights[weights > 0],
            )
        also = [] if declared is None else distinct_labels(declared)[0]
        labels = (LabelTable() if restart else self._labels).including(names + also)
        self._check_room(labels)

        learner = self._made_ready(learner, X, vectors[0], labels)
        if correct:
            learner.correct(vectors, labels.numbers_of(names)[places])
        else:
            learner.learn(vectors, labels.numbers_of(names)[places], weights)
        return learner

    def _learn_unlabelled(
        self, X: ArrayLike, sample_weight: ArrayLike | None, declared: ArrayLike | None
    ) -> None:
        self._check_settings()
        vectors = checks.check_vectors(self, X, self.scaling, first=self._learner is None)
        weights = checks.check_weights(sample_weight, len(vectors))
        labels = self._labels.including([] if declared is None else distinct_labels(declared)[0])
        self._check_room(labels, pool=True)
        learner = self._made_ready(self._learner, X, vectors[0], labels)
        pool = learner.open_pool()
        pool.half_life = self.half_life
        pool.learn_unlabelled(learner.scaling.apply(vectors[weights > 0]), weights[weights > 0])

    def _made_ready(
        self, learner: Learner | None, X: ArrayLike, first: Array, labels: LabelTable
    ) -> Learner:
        """The first change that learning makes, once the batch has passed its checks."""
        if learner is None:
            validate_data(self, X, reset=True, skip_check_array=True)
            learner = Learner(Scaling.starting_at(self.scaling, first), self.max_resonators)
            self._learner, self._lineage = learner, frozenset([uuid.uuid4().hex])
        self._labels = labels
        if learner.budget != self.max_resonators:
            learner.resize(self.max_resonators)
        learner.declare(len(labels))
        learner.codebook.half_life = self.half_life
        return learner

    def _rows(self, X: ArrayLike) -> Array:
        return checks.check_vectors(self, X, self._started().scaling.kind, first=False)

    def _labels_in_use(self) -> set[Label]:
        numbers: Any = np.unique(self._learner.codebook.slots["label"]) if self._learner else []
        return {self._labels.labels[number] for number in numbers}

    def _replace_labels(self, learner: Learner, changes: dict[Label, Label | None]) -> None:
        renamed = [changes.get(label, label) for label in self._labels.labels]
        labels = LabelTable(label for label in renamed if label is not None)
        if len(labels) < len(renamed):
            numbers = [NONE if label is None else labels.numbers[label] for label in renamed]
            learner.relabel(np.array(numbers))
            learner.resize(learner.budget)  # the pool may have yielded room to these classes
        self._labels = labels

    def _check_settings(self, restart: bool = False) -> None:
        learned = self._learner.scaling.kind if self._learner and not restart else None
        checks.check_network_settings(self, learned)
        self._check_answer_settings()
        if not restart:
            self._check_room(self._labels)

    def _check_answer_settings(self) -> None:
        rate = self.false_unknown_rate
        checks.require(
            checks.is_number(rate, 0, 1), "false_unknown_rate", rate, "from 0 to under 1"
        )
        checks.require_choice("readout", self.readout, READOUTS)

    def _check_room(self, labels: LabelTable, pool: bool = False) -> None:
        if len(labels) + pool > self.max_resonators:
            raise InputError(
                f"{len(labels):,} classes{' and the pool' * pool} need a resonator each, but "
                f"max_resonators is {self.max_resonators:,}: raise it"
            )

    def _check_same_columns(self, other: "ResonatorClassifier") -> None:
        if other.n_features_in_ != self.n_features_in_:
            raise InputError(
                f"cannot merge vectors of width {other.n_features_in_} into a model of width "
                f"{self.n_features_in_}"
            )
        ours, theirs = (getattr(model, "feature_names_in_", None) for model in (self, other))
        if ours is not None and theirs is not None and list(ours) != list(theirs):
            raise InputError("cannot merge models whose columns differ in name or order")
