"""An encoder and a classifier, used and saved as one."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from . import extras
from .encoding import Encoding
from .errors import InputError
from .estimators import SORNClassifier
from .labels import Label, LabelTable, distinct_labels
from .sorn.analysis.insight import Voter
from .sorn.estimators.checks import InOrder, as_one_row
from .sorn.readout.predictor import Predictor
from .sorn.search import matrices
from .store import Change, Stored, contents, model_store

__all__ = ["Guess", "Model", "Prediction", "Predictor"]


class Guess(NamedTuple):
    label: Label
    confidence: float


@dataclass(frozen=True)
class Prediction:
    """What a model says of one input. `label` is its best guess, even when `unknown`."""

    label: Label
    confidence: float
    unknown: bool
    novelty: float
    top: list[Guess]

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "top": [guess._asdict() for guess in self.top]}


class Model(Encoding):
    """Learns pictures, texts, tables or vectors in one pass, and takes new classes at any time.

    Parameters
    ----------
    encoder
        "dinov2-small", "dinov2-small-fast", "resnet18", "minilm", "table", "vectors", a Hugging
        Face id or a local folder.
    device
        Where the encoder and the large matrix products run, as torch names it. By default a GPU
        when there is one.
    precision
        "auto" is float16 on a GPU, and on a CPU 8 bits for the default encoders. Or "float32".
    column_kinds
        For "table": the kinds of some columns, by name, in place of those that it would find.
    **settings
        Those of `SORNClassifier`.

    Examples
    --------
    >>> model = Model("vectors").learn([[1, 0], [0, 1]], ["east", "north"])
    >>> model.predict([0.9, 0.1])[0].label
    'east'
    """

    _ESTIMATOR = SORNClassifier
    _estimator: SORNClassifier

    def __repr__(self) -> str:
        return f"<Model of {len(self.classes)} classes, encoder {self.encoder.name}>"

    @property
    def classifier(self) -> SORNClassifier:
        return self._estimator

    @classifier.setter
    def classifier(self, classifier: SORNClassifier) -> None:
        self._estimator = classifier

    @property
    def classes(self) -> list[Label]:
        """The labels, sorted."""
        with self.classifier.unchanging():
            return sorted(learner.labels.labels) if (learner := self.classifier.learner_) else []

    def learn(self, inputs: Any, labels: Any, sample_weight: Any = None) -> Self:
        """Learn the inputs in order, or none of them. One bare label applies to all."""
        with self._labelled(inputs, labels) as (features, labels):
            self.classifier.partial_fit(features, labels, sample_weight=sample_weight)
        return self

    def correct(self, inputs: Any, labels: Any) -> Self:
        """Learn so that it sticks, and take back other labels taught for the same inputs."""
        with self._labelled(inputs, labels) as (features, labels):
            self.classifier.correct(features, labels)
        return self

    def apply(self, change: Change) -> Self:
        """Make a change as a journal holds it, whose inputs are already embedded."""
        contents.apply(change, self.classifier)
        return self

    def consolidate(self) -> Self:
        """Solve the stronger readout. It serves until the model next changes."""
        with self._matrices():
            self.classifier.consolidate()
        return self

    def predict(self, inputs: Any) -> list[Prediction]:
        """A prediction for each input. A bare string, picture or vector is one input."""
        self.predictor()  # an empty model says so before anything is encoded
        inputs = self.kind.many(inputs)
        return self.predict_embedded(self._features(inputs)) if len(inputs) else []

    def predictor(self) -> Predictor:
        """The model as it is now. It answers the same whatever is learned later."""
        return self.classifier.predictor()

    def predict_embedded(
        self, vectors: Any, predictor: Predictor | None = None
    ) -> list[Prediction]:
        """The same for rows that `embed` gave, and by an earlier `predictor` if one is given."""
        predictions = []
        with self._matrices():
            found = (
                predictor.assess(vectors)
                if predictor
                else self.classifier.assess(_in_order(vectors))
            )
        columns = [column.tolist() for column in found]
        for labels, confidences, novelty, unknown in zip(*columns, strict=True):
            top = [Guess(*pair) for pair in zip(labels, confidences, strict=True)]
            predictions.append(Prediction(*top[0], unknown, novelty, top))
        return predictions

    def explain(self, item: Any) -> list[Voter]:
        """The resonators that decided about one input, by falling share."""
        return self.explain_embedded(self._features(self.kind.many(item)))

    def explain_embedded(self, vector: Any) -> list[Voter]:
        return self.classifier.explain(_in_order(as_one_row(vector)))

    def info(self, compare: bool = True) -> dict[str, Any]:
        """What `everlearn info` shows. Without `compare`, classes only have their sizes."""
        summary = contents.summary(self.classifier, compare)
        return model_store.info(asdict(self.encoder), self.settings, summary)

    def take_repeats(self) -> int:
        """How many samples since the last call had been learned before that call."""
        with self.classifier.unchanging():
            return learner.codebook.take_repeats() if (learner := self.classifier.learner_) else 0

    def forget(self, label: Label) -> Self:
        """Remove a class. This is not certified erasure: the metric keeps a trace of it."""
        self.classifier.forget(label)
        return self

    def rename(self, old: Label, new: Label) -> Self:
        """Give a class another label. If a class has that label already, the two are joined."""
        self.classifier.rename(old, new)
        return self

    def merge(self, other: "Model") -> Self:
        """Take in what a model with the same encoder has learned from other samples."""
        if not isinstance(other, Model):
            raise InputError(f"only a Model can be merged, not a {type(other).__name__}")
        if self.kind == other.kind and self.column_kinds != other.column_kinds:
            return self._merge_other_columns(other)
        if not self.encoder.embeds_like(other.encoder):
            raise InputError(
                f"cannot merge a model built with the encoder {other.encoder.name} into one built "
                f"with {self.encoder.name}"
            )
        self.classifier.merge(other.classifier)
        return self

    def become(self, other: "Model") -> None:
        """Take over what a copy of this model has learned."""
        self.classifier = other.classifier
        if self.encoder != other.encoder:
            self.encoder, self._network = other.encoder, None

    def _merge_other_columns(self, other: "Model") -> Self:
        ours, theirs = self.column_kinds, other.column_kinds
        if ours and theirs:
            name = next(name for name in ours | theirs if ours.get(name) != theirs.get(name))
            raise InputError(
                f"cannot merge tables whose column {name!r} is {ours.get(name, 'missing')} in one "
                f"and {theirs.get(name, 'missing')} in the other; give both the same --column"
            )
        self.classifier.merge(other.classifier)
        if theirs:
            self.encoder, self._network = other.encoder, None
        return self

    def _restore(self, stored: Stored) -> None:
        self.classifier = stored.estimator
        self.classifier.keep_notes(stored.notes)

    def _matrices(self) -> AbstractContextManager[None]:
        """On the GPU that was named, or that the encoder has found."""
        named = self.device not in (None, "auto", "cpu")
        if not (named or (self._network and self._network.on_gpu)):
            return nullcontext()
        extras.require("torch", "encoders", f"the device {self.device}")
        from .encoders.torch.matrices import TorchMatrices

        return matrices.using(TorchMatrices(self.device))

    @contextmanager
    def _labelled(self, inputs: Any, labels: Any) -> Iterator[tuple[Any, Any]]:
        """The labels are checked first, because encoding may take minutes."""
        inputs = self.kind.many(inputs)
        if isinstance(labels, str | int | np.integer | np.bool_):
            labels = [labels] * len(inputs)
        elif isinstance(labels, Iterable) and not hasattr(labels, "shape"):
            labels = list(labels)
        names, places = distinct_labels(labels)
        (learner.labels if (learner := self.classifier.learner_) else LabelTable()).including(names)
        if len(places) != len(inputs):
            raise InputError(f"there are {len(inputs)} inputs, but {len(places)} labels")
        with self._settling(inputs):
            yield _in_order(self._features(inputs)), labels


def _in_order(features: Any) -> Any:
    """A model takes columns without names in the order in which it learned them."""
    return features if hasattr(features, "columns") else InOrder(features)
