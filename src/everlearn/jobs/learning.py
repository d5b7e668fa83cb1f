"""Teaching a model file from sources. The file changes once, at the end, or not at all."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..encoders.resolve import resolve
from ..encoders.spec import DEFAULT_FOR, EncoderSpec
from ..labels import Label
from ..model import Model
from ..sources.opening import open_sources
from ..sources.samples import Reading, Source
from .editing import finish, writing
from .feed import Feed, concerning, reading_for

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lesson:
    encoder: str | None = None
    device: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # only those that the user gave
    replace: bool = False
    correct: bool = False
    strict: bool = False
    precision: str = "auto"

    def model(self, encoder: str | EncoderSpec, **settings: Any) -> Model:
        return Model(encoder, self.device, precision=self.precision, **settings)


class Learned(NamedTuple):
    model: Model
    samples: int
    skipped: int
    classes: int
    new_classes: int


class Taught(NamedTuple):
    samples: int
    labels: set[Label]


def teach(feed: Feed, sources: Sequence[Source], lesson: Lesson) -> Taught:
    model, sizes = feed.model, [feed.check(source) for source in sources]
    to_replace, taught, count = set(model.classes if lesson.replace else ()), set[Label](), 0
    for source, size in zip(sources, sizes, strict=True):
        for vectors, labels, *_ in feed.samples(source, size, "Learning"):
            with concerning(source.name):
                for label in sorted(to_replace.intersection(labels) - taught):
                    model.forget(label)
                learner = model.classifier
                (learner.correct if lesson.correct else learner.partial_fit)(vectors, labels)
            taught.update(labels)
            count += len(labels)
        if (repeats := model.classifier._take_repeats()) and not lesson.correct:
            log.warning(
                f"{source.name}: at least {repeats:,} of its samples were already learned, and "
                "now count twice; --replace teaches classes afresh"
            )
    return Taught(count, taught)


def learn(
    path: Path,
    paths: Sequence[Path],
    reading: Reading,
    lesson: Lesson,
    teacher: Callable[[Feed, Sequence[Source], Lesson], Taught] = teach,
) -> Learned:
    with writing(path):
        open_model = _existing if path.expanduser().exists() else _new
        model, sources = open_model(path, paths, reading, lesson)
        feed, known = Feed(model, reading.label, lesson.strict), set(model.classes)
        count, taught = teacher(feed, sources, lesson)
        if not known and sources[0].columns:
            model.classifier.feature_names_in_ = np.array(sources[0].columns, dtype=object)
        _warn_of_twins(model.classes, taught - known)
        finish(model, path)
    return Learned(model, count, feed.skipped, len(taught), len(taught - known))


def existing_model(path: Path, lesson: Lesson) -> Model:
    model = Model.load(path, lesson.encoder, lesson.device, lesson.precision)
    with concerning(path):
        model.classifier.set_params(**lesson.settings)._check_settings()
    return model


def _existing(
    path: Path, paths: Sequence[Path], reading: Reading, lesson: Lesson
) -> tuple[Model, list[Source]]:
    model = existing_model(path, lesson)
    return model, open_sources(paths, reading_for(model, reading))


def _new(
    path: Path, paths: Sequence[Path], reading: Reading, lesson: Lesson
) -> tuple[Model, list[Source]]:
    encoder, settings, sources = first_choices(paths, reading, lesson)
    return lesson.model(encoder, **settings), sources


def first_choices(
    paths: Sequence[Path], reading: Reading, lesson: Lesson
) -> tuple[EncoderSpec, dict[str, Any], list[Source]]:
    """A new model's encoder and settings: the user's, or else what suits the first source."""
    encoder = resolve(lesson.encoder) if lesson.encoder else None
    sources = open_sources(paths, replace(reading, model_kind=encoder.kind if encoder else None))
    first, settings = sources[0], lesson.settings
    undecided = first.columns is not None and "scaling" not in settings
    if undecided and reading.in_time and _looks_like_embeddings(next(first.batches()).inputs):
        log.info(f"{first.name}: looks like embeddings; if it is not, give --scaling standard")
    elif undecided:
        settings = {**settings, "scaling": "standard"}
        log.info(
            f"{first.name}: a table of numbers, so scaling is 'standard'; for embeddings give "
            "--scaling unit"
        )
    return encoder or DEFAULT_FOR[first.kind], settings, sources


def _looks_like_embeddings(rows: Any) -> bool:
    """Many columns of like size and both signs. Standardising a short stream of them adds noise."""
    sizes = np.abs(rows).mean(axis=0)
    alike = sizes.max() < 20 * np.median(sizes)
    return bool(len(sizes) >= 128 and alike and 0.4 < np.mean(rows < 0) < 0.6)


def _warn_of_twins(classes: list[Label], new: set[Label]) -> None:
    spellings = defaultdict(list)
    for label in classes:
        spellings[" ".join(str(label).casefold().split())].append(label)
    if twins := [group for group in spellings.values() if len(group) > 1 and new & set(group)]:
        more = f" (and {len(twins) - 1:,} more such)" if len(twins) > 1 else ""
        log.warning(
            f"the labels {twins[0][0]!r} and {twins[0][1]!r} differ only in case or spacing{more}, "
            "and are separate classes; `everlearn rename` joins them"
        )
