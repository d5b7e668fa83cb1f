"""Watching sources for novel and surprising moments."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..encoders.resolve import relocate
from ..encoders.spec import VECTORS, EncoderSpec
from ..estimators import SORN, read_state
from ..sorn.alarms import Step, Watcher
from ..sources.opening import open_sources
from ..sources.samples import Reading, Source
from ..store import storage
from .editing import writing
from .feed import Feed, concerning
from .learning import Lesson, first_choices


class Moment(NamedTuple):
    number: int
    time: float | None
    name: str
    picture: Any
    step: Step

    @property
    def alarm(self) -> str | None:
        return "novel" if self.step.novel else "surprising" if self.step.surprising else None

    def to_dict(self) -> dict[str, Any]:
        scores = {
            key: getattr(self.step, key) for key in ("novelty", "surprise", "novel", "surprising")
        }
        time = {} if self.time is None else {"time": self.time}
        return {"index": self.number, **time, **scores, "input": self.name}


def watch(
    paths: Sequence[Path], reading: Reading, lesson: Lesson, memory: Path | None, title: str | None
) -> Iterator[Moment]:
    """A moment for each step. `memory` changes once, after the last."""
    reading = replace(reading, labelled=False, in_time=True)
    with writing(memory) if memory else nullcontext():
        if memory and memory.expanduser().exists():
            watcher, encoder, sources = _resume(memory, paths, reading, lesson)
        else:
            encoder, settings, sources = first_choices(paths, reading, lesson)
            watcher = Watcher(SORN(**settings))
        feed, count = Feed(lesson.model(encoder), strict=lesson.strict), 0
        feed.width = getattr(watcher.network, "n_features_in_", None)
        for source in sources:
            feed.check_kind(source)
        for source in sources:
            for samples in feed.samples(source, source.size, title):
                with concerning(source.name):
                    steps = list(watcher.watch(samples.vectors))
                for row, step in enumerate(steps):
                    picture = samples.inputs[row] if encoder.kind == "pictures" else None
                    time = samples.times[row] if samples.times else None
                    yield Moment(count + row, time, samples.names[row], picture, step)
                count += len(steps)
            watcher = Watcher(watcher.network, watcher.surprises)  # no link leads to the next
        if memory:
            if sources[0].columns:
                watcher.network.feature_names_in_ = np.array(sources[0].columns, dtype=object)
            watcher.network._save(memory, encoder=asdict(encoder), surprises=[*watcher.surprises])


def _resume(
    memory: Path, paths: Sequence[Path], reading: Reading, lesson: Lesson
) -> tuple[Watcher, EncoderSpec, list[Source]]:
    state = read_state(memory, "network")
    network = SORN._restore(memory, state)
    with storage.interpreting(memory):
        encoder = EncoderSpec(**state.values.get("encoder") or asdict(VECTORS))
        watcher = Watcher(network, map(float, state.values.get("surprises", ())))
    if lesson.encoder:
        encoder = relocate(encoder, lesson.encoder, memory)
    with concerning(memory):
        network.set_params(**lesson.settings)._check_settings()
    columns = list(getattr(network, "feature_names_in_", ()))
    reading = replace(reading, model_kind=encoder.kind, model_columns=columns)
    return watcher, encoder, open_sources(paths, reading)
