"""Teaching a model file from sources. The file changes once, at the end, or not at all."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..encoders.resolve import resolve
from ..encoders.spec import EncoderSpec
from ..encoding import Encoding
from ..kinds import KINDS
from ..labels import Label
from ..model import Model
from ..settings import Settings
from ..sources.opening import open_sources
from ..sources.samples import Reading, Source
from ..store import Change, ModelStore
from .editing import finish, writing
from .feed import Feed, concerning, reading_for

_Encoding = TypeVar("_Encoding", bound=Encoding)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lesson:
    encoder: str | None = None
    device: str | None = None
    settings: Settings = field(default_factory=Settings)  # only those that the user gave
    replace: bool = False
    correct: bool = False
    strict: bool = False
    precision: str = "auto"

    def model(self, encoder: str | EncoderSpec, **settings: Any) -> Model:
        return Model(encoder, self.device, precision=self.precision, **settings)

    def existing(self, kind: type[_Encoding], path: Path) -> _Encoding:
        model = kind.load(path, self.encoder, self.device, self.precision)
        with concerning(path):
            return model.configure(self.settings)


class Learned(NamedTuple):
    model: Model
    samples: int
    skipped: int
    classes: int
    new_classes: int


class Taught(NamedTuple):
    samples: int
    labels: set[Label]


def teach(model: Model, feed: Feed, sources: Sequence[Source], lesson: Lesson) -> Taught:
    sizes = [feed.check(source) for source in sources]
    to_replace, taught, count = set(model.classes if lesson.replace else ()), set[Label](), 0
    for source, size in zip(sources, sizes, strict=True):
        for vectors, labels, *_ in feed.samples(source, size, "Learning"):
            with concerning(source.name):
                for label in sorted(to_replace.intersection(labels) - taught):
                    model.forget(label)
                model.apply(Change("correct" if lesson.correct else "learn", labels, vectors))
            taught.update(labels)
            count += len(labels)
        if (repeats := model.take_repeats()) and not lesson.correct:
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
    teacher: Callable[[Model, Feed, Sequence[Source], Lesson], Taught] = teach,
) -> Learned:
    with writing(path):
        model, sources = opened(Model, path, paths, reading, lesson)
        feed, known = Feed(model, reading.label, lesson.strict), set(model.classes)
        count, taught = teacher(model, feed, sources, lesson)
        if not known and sources[0].columns:
            model.columns = sources[0].columns
        _warn_of_twins(model.classes, taught - known)
        finish(model, path)
    return Learned(model, count, feed.skipped, len(taught), len(taught - known))


def opened(
    kind: type[_Encoding],
    path: Path | None,
    paths: Sequence[Path],
    reading: Reading,
    lesson: Lesson,
) -> tuple[_Encoding, list[Source]]:
    """The model at `path`, or a new one that suits the first source where the user is silent."""
    if path and ModelStore(path).exists():
        model = lesson.existing(kind, path)
        return model, open_sources(paths, reading_for(model, reading))
    encoder = resolve(lesson.encoder) if lesson.encoder else None
    sources = open_sources(
        paths, replace(reading, model_kind=KINDS[encoder.kind] if encoder else None)
    )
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
    encoder = encoder or first.kind.default_encoder
    return kind(encoder, lesson.device, precision=lesson.precision, **settings), sources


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
