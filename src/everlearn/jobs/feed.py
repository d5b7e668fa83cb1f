"""A source's samples as the vectors and labels that a model takes."""

import copy
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..compiled import Array
from ..encoding import Encoding
from ..errors import ContentError, EmptyModelError, EverlearnError, FileError, InputError
from ..labels import Label, kind_of, typed_label
from ..parallel import ahead
from ..progress import progress
from ..sources.samples import Batch, Reading, Source

_MOST_ROWS_NAMED = 10
_GPU_INPUTS = 1024

log = logging.getLogger(__name__)


@contextmanager
def concerning(name: object) -> Iterator[None]:
    """Name the file in errors from code that knows no files."""
    try:
        yield
    except FileError:
        raise
    except (InputError, EmptyModelError) as error:
        raise InputError(f"{name}: {error}") from error


def reading_for(model: Encoding, reading: Reading) -> Reading:
    return replace(reading, model_kind=model.kind, model_columns=model.columns)


class Samples(NamedTuple):
    vectors: Array
    labels: list[Label]
    inputs: Sequence[Any]
    names: Sequence[str]  # what a user would call each: its text, path or place
    times: Sequence[float] | None = None


def _joined(batches: Iterator[Batch], size: int) -> Iterator[Batch]:
    while first := next(batches, None):
        parts = [first, *islice(batches, max(size // max(len(first.places), 1) - 1, 0))]
        fields: list[list[Any]] = [[x for part in parts for x in part[n] or ()] for n in range(4)]
        inputs, labels, places, skipped = fields
        yield Batch(inputs, labels or None, places, skipped)


class Feed:
    """Counts what it has to skip or, when `strict`, stops there."""

    def __init__(self, model: Encoding, label: str | None = None, strict: bool = False):
        self.skipped = 0
        self.model, self._label, self._strict = model, label, strict
        self._label_kind = kind_of(getattr(model, "classes", []))
        self._rows_named = 0
        self._width = model.width

    def check_kind(self, source: Source) -> None:
        encoder = self.model.encoder
        if source.kind != self.model.kind:
            raise InputError(
                f"{source.name}: holds {source.kind}, but the model's encoder, {encoder.name}, "
                f"takes {encoder.kind}"
            )

    def check(self, source: Source) -> int | None:
        """Find a table's faults before minutes of encoding. Returns the source's size."""
        self.check_kind(source)
        if not source.kind.encoded or source.is_video:
            return source.size
        size = 0
        for batch in source.batches():
            if self._strict and batch.skipped:
                self._skip(batch.skipped[0])
            self._labels(batch)
            size += len(batch.places) + len(batch.skipped)
        return size

    def settle(self, source: Source) -> None:
        """Take the labels' kind and the width from a source's start, for others to agree on."""
        if batch := next((batch for batch in source.batches() if batch.places), None):
            self._labels(batch)
            if not source.kind.encoded:
                self._checked(batch)

    def for_model(self, model: Any) -> "Feed":
        twin = copy.copy(self)
        twin.model = model
        return twin

    def samples(self, source: Source, size: int | None, title: str | None) -> Iterator[Samples]:
        """Without a `title` there is no progress bar."""
        samples = None
        with progress(f"{title} {source.name}", size, shown=bool(title)) as advance:
            for samples in self.usable(source, advance):
                yield samples
        if not samples:
            raise ContentError(f"{source.name}: has no usable samples")

    def usable(self, source: Source, advance: Callable[[int], object] = int) -> Iterator[Samples]:
        # On a GPU, decoding, encoding and learning overlap.
        busy, batches = source.kind.encoded and self.model.network().on_gpu, source.batches()
        if busy and not source.is_video:
            batches = _joined(batches, _GPU_INPUTS)
        for batch, vectors, errors in ahead(self._embed, batches, 3 if busy else 1):
            for message in batch.skipped:
                self._rows_named += 1
                self._skip(message, quietly=self._rows_named > _MOST_ROWS_NAMED)
            if batch.places and len((samples := self._kept(batch, vectors, errors)).vectors):
                yield samples
            advance(len(batch.places) + len(batch.skipped))

    def _skip(self, message: str, quietly: bool = False) -> None:
        if self._strict:
            raise ContentError(message)
        self.skipped += 1
        if not quietly:
            log.warning(f"skipped {message}")

    def _labels(self, batch: Batch) -> list[Label]:
        if self._label is not None:
            with concerning("--label"):
                return [typed_label(self._label, self._label_kind)] * len(batch.places)
        labels: list[Label] = []
        converted: dict[object, Label] = {}
        for value, place in zip(batch.labels or (), batch.places, strict=False):
            key = value if isinstance(value, str) else repr(value)
            if (type(value), key) not in converted:
                with concerning(place):
                    converted[type(value), key] = label = typed_label(value, self._label_kind)
                self._label_kind = type(label)
            labels.append(converted[type(value), key])
        return labels

    def _embed(self, batch: Batch) -> tuple[Batch, Any, dict[int, EverlearnError]]:
        """It runs on another thread, and so only notes what it cannot read."""
        errors: dict[int, EverlearnError] = {}
        encodes = batch.places and self.model.kind.encoded
        return batch, encodes and self.model.embed(batch.inputs, errors.__setitem__), errors

    def _kept(self, batch: Batch, vectors: Array, errors: dict[int, EverlearnError]) -> Samples:
        labels, names = self._labels(batch), self.model.kind.names(batch.inputs, batch.places)
        if not self.model.kind.encoded:
            return Samples(self._checked(batch), labels, batch.inputs, names)
        for row, error in errors.items():
            place = batch.places[row]
            self._skip(str(error) if str(error).startswith(place) else f"{place}: {error}")
        kept = [row for row in range(len(names)) if row not in errors]
        labels = labels and [labels[i] for i in kept]
        inputs, times = [batch.inputs[i] for i in kept], batch.times
        return Samples(
            vectors, labels, inputs, [names[i] for i in kept], times and [times[i] for i in kept]
        )

    def _checked(self, batch: Batch) -> Array:
        vectors = np.asarray(batch.inputs, np.float32 if batch.inputs.itemsize < 4 else None)
        self._width = width = self._width or vectors.shape[1]
        if vectors.shape[1] != width or not width:
            raise ContentError(
                f"{batch.places[0]}: the vector is {vectors.shape[1]:,} wide, but the model "
                f"takes {width or 'at least 1'}"
            )
        if not (finite := np.isfinite(vectors).all(axis=1)).all():
            raise ContentError(f"{batch.places[finite.argmin()]}: holds NaN or infinity")
        return vectors if vectors.dtype == np.float32 else vectors.astype(np.float64)
