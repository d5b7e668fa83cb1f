"""An encoder and a classifier, used and saved as one."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np

from . import encoders, extras
from .compiled import Array
from .encoders.batching import prepared_batches
from .encoders.resolve import relocate, resolve
from .encoders.spec import VECTORS, EncoderSpec
from .errors import EverlearnError, InputError, MissingExtraError
from .estimators import SORNClassifier
from .labels import Label, distinct_labels
from .progress import progress
from .sorn.analysis.insight import Voter
from .sorn.estimators.checks import require_choice
from .sorn.search import matrices
from .sources.samples import BATCH_SIZES
from .store import storage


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


class Model:
    """Learns pictures, texts or vectors in one pass, and takes new classes at any time.

    Parameters
    ----------
    encoder
        "dinov2-small", "dinov2-small-fast", "resnet18", "minilm", "vectors", a Hugging Face id or
        a local folder.
    device
        Where the encoder and the large matrix products run, as torch names it. By default a GPU
        when there is one.
    precision
        "auto" is float16 on a GPU, and on a CPU 8 bits for the default encoders. Or "float32".
    **classifier_settings
        Those of `SORNClassifier`.

    Examples
    --------
    >>> model = Model("vectors").learn([[1, 0], [0, 1]], ["east", "north"])
    >>> model.predict([0.9, 0.1])[0].label
    'east'
    """

    def __init__(
        self,
        encoder: str | os.PathLike[str] | EncoderSpec = "dinov2-small",
        device: str | None = None,
        *,
        precision: str = "auto",
        **classifier_settings: Any,
    ):
        require_choice("precision", precision, encoders.PRECISIONS)
        self.classifier = SORNClassifier(**classifier_settings)
        self.classifier._check_settings()
        self.encoder = encoder if isinstance(encoder, EncoderSpec) else resolve(encoder)
        self.device, self.precision = device, precision
        self._network: encoders.Encoder | None = None

    _loading = threading.Lock()

    def __repr__(self) -> str:
        return f"<Model of {len(self.classes)} classes, encoder {self.encoder.name}>"

    @property
    def classes(self) -> list[Label]:
        """The labels, sorted."""
        return sorted(self.classifier._labels.labels)

    def learn(self, inputs: Any, labels: Any, sample_weight: Any = None) -> Self:
        """Learn the inputs in order, or none of them. One bare label applies to all."""
        features, labels = self._labelled(inputs, labels)
        self.classifier.partial_fit(features, labels, sample_weight=sample_weight)
        return self

    def correct(self, inputs: Any, labels: Any) -> Self:
        """Learn so that it sticks, and take back other labels taught for the same inputs."""
        self.classifier.correct(*self._labelled(inputs, labels))
        return self

    def consolidate(self) -> Self:
        """Solve the stronger readout. It serves until the model next changes."""
        with self._matrices():
            self.classifier.consolidate()
        return self

    def predict(self, inputs: Any) -> list[Prediction]:
        """A prediction for each input. A bare string, picture or vector is one input."""
        self.classifier._fitted()
        inputs = self._as_many(inputs)
        return self.predict_embedded(self._features(inputs)) if len(inputs) else []

    def predict_embedded(self, vectors: Any) -> list[Prediction]:
        """The same for rows that `embed` gave."""
        predictions = []
        with self._matrices():
            columns = [column.tolist() for column in self.classifier.assess(vectors)]
        for labels, confidences, novelty, unknown in zip(*columns, strict=True):
            top = [Guess(*pair) for pair in zip(labels, confidences, strict=True)]
            predictions.append(Prediction(*top[0], unknown, novelty, top))
        return predictions

    def explain(self, item: Any) -> list[Voter]:
        """The resonators that decided about one input, by falling share."""
        return self.classifier.explain(self._features(self._as_many(item)))

    def embed(
        self, inputs: Any, on_unreadable: Callable[[int, EverlearnError], None] | None = None
    ) -> Array:
        """A float32 row for each input.

        With `on_unreadable`, a bad picture or text gets no row: its place and its error are passed
        to that function.
        """
        inputs = self._as_many(inputs)
        if not len(inputs):
            raise InputError("there are no inputs")
        if self.encoder.kind == "vectors":
            return np.asarray(self._features(inputs), np.float32)
        network, kind, parts, places = self._loaded(), self.encoder.kind, [], count()
        # Those who handle errors themselves also show their own progress.
        shown = len(inputs) > BATCH_SIZES[kind] and not on_unreadable
        with progress("Encoding", len(inputs), shown) as advance:
            for batch in prepared_batches(network, kind, inputs):
                ready = []
                for prepared, place in zip(batch, places, strict=False):
                    if not isinstance(prepared, EverlearnError):
                        ready.append(prepared)
                    elif on_unreadable and not isinstance(prepared, MissingExtraError):
                        on_unreadable(place, prepared)
                    else:
                        prepared.args = (f"{prepared} (input {place}, counting from 0)",)
                        raise prepared
                parts += [network.encode(ready)] if ready else []
                advance(len(batch))
        return np.concatenate(parts) if parts else np.zeros((0, 0), np.float32)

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
        if not self.encoder.embeds_like(other.encoder):
            raise InputError(
                f"cannot merge a model built with the encoder {other.encoder.name} into one built "
                f"with {self.encoder.name}"
            )
        self.classifier.merge(other.classifier)
        return self

    def save(self, path: storage.PathLike) -> None:
        """Write the model to one file, atomically. The encoder is named, not included."""
        storage.write(path, *self.classifier._state(asdict(self.encoder)))

    @classmethod
    def load(
        cls,
        path: storage.PathLike,
        encoder: str | os.PathLike[str] | None = None,
        device: str | None = None,
        precision: str = "auto",
    ) -> Self:
        """Read a saved model. `encoder` gives a new place for the same encoder."""
        classifier, spec = SORNClassifier.load(path), VECTORS
        if classifier._loaded_encoder:
            with storage.interpreting(path):
                spec = EncoderSpec(**classifier._loaded_encoder[0])
        model = cls(
            spec if encoder is None else relocate(spec, encoder, path), device, precision=precision
        )
        model.classifier = classifier
        return model

    def _loaded(self) -> encoders.Encoder:
        with self._loading:
            self._network = self._network or encoders.load(
                self.encoder, self.device, self.precision
            )
            return self._network

    def _matrices(self) -> AbstractContextManager[None]:
        """On the GPU that was named, or that the encoder has found."""
        named = self.device not in (None, "auto", "cpu")
        if not (named or (self._network and self._network.on_gpu)):
            return nullcontext()
        extras.require("torch", "encoders", f"the device {self.device}")
        from .encoders.torch.matrices import TorchMatrices

        return matrices.using(TorchMatrices(self.device))

    def _labelled(self, inputs: Any, labels: Any) -> tuple[Any, Any]:
        """The labels are checked first, because encoding may take minutes."""
        inputs = self._as_many(inputs)
        if isinstance(labels, str | int | np.integer):
            labels = [labels] * len(inputs)
        elif isinstance(labels, Iterable) and not hasattr(labels, "shape"):
            labels = list(labels)
        names, places = distinct_labels(labels)
        self.classifier._labels.including(names)
        if len(places) != len(inputs):
            raise InputError(f"there are {len(inputs)} inputs, but {len(places)} labels")
        return self._features(inputs), labels

    def _features(self, inputs: Any) -> Any:
        if self.encoder.kind != "vectors":
            return self.embed(inputs)
        if hasattr(inputs, "columns"):
            names = list(getattr(self.classifier, "feature_names_in_", ()))
            return inputs[names] if names and set(names) == set(inputs.columns) else inputs
        try:
            return (
                inputs if getattr(inputs, "dtype", 0) == np.float32 else np.asarray(inputs, float)
            )
        except (TypeError, ValueError) as error:
            raise InputError(
                f"this model takes rows of numbers, all of one width: {error}"
            ) from None

    def _as_many(self, inputs: Any) -> Sequence[Any]:
        if isinstance(inputs, str | bytes) or not isinstance(inputs, Iterable):
            return [inputs]
        if self.encoder.kind == "vectors":
            rows: Any = inputs if hasattr(inputs, "shape") else list(inputs)
            if hasattr(rows, "to_frame"):  # a pandas row keeps its names
                return rows.to_frame().T if np.isscalar(rows.iloc[0]) else list(rows)
            bare = len(rows.shape) == 1 if hasattr(rows, "shape") else rows and np.isscalar(rows[0])
            return [rows] if bare else rows
        if hasattr(inputs, "columns"):
            raise InputError(f"give one column of {self.encoder.kind}, not a whole table")
        shape = tuple(getattr(inputs, "shape", ()))
        if self.encoder.kind == "pictures" and len(shape) in (2, 3):
            if len(shape) == 2 or shape[2] <= 4:
                return [inputs]
            if shape[0] == 3:
                raise InputError(f"an array of shape {shape} may be 1 picture or 3: give a list")
        return list(inputs)
