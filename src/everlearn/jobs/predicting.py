"""Asking a model file about sources and typed texts."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..compiled import Array
from ..errors import InputError
from ..kinds import TEXTS
from ..labels import Label
from ..model import Model, Prediction
from ..sources.opening import open_sources
from ..sources.samples import Batch, Reading, Source
from .feed import Feed, concerning, reading_for
from .learning import Lesson


class Answer(NamedTuple):
    name: str
    input: Any
    vector: Array
    prediction: Prediction
    truth: Label | None


def load_taught(path: Path, lesson: Lesson) -> Model:
    model = lesson.existing(Model, path)
    with concerning(path):
        model.predictor()
    return model


def sources_for(
    model: Model, paths: Sequence[Path], reading: Reading, texts: Sequence[str] = ()
) -> list[Source]:
    if any(not text.strip() for text in texts):
        raise InputError("--text is empty")
    sources = open_sources(paths, reading_for(model, reading))
    if texts:
        typed = Batch(texts, None, ["--text"] * len(texts))
        sources.append(Source("--text", TEXTS, lambda: iter([typed])))
    return sources


def answers(model: Model, feed: Feed, sources: list[Source], title: str | None) -> Iterator[Answer]:
    sizes = [feed.check(source) for source in sources]
    for source, size in zip(sources, sizes, strict=True):
        for vectors, labels, inputs, names, _ in feed.samples(source, size, title):
            with concerning(source.name):
                predictions = model.predict_embedded(vectors)
            truths: Sequence[Label | None] = labels or [None] * len(names)
            yield from map(Answer, names, inputs, vectors, predictions, truths)
