"""Watching sources for novel and surprising moments."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ..sources.samples import Reading
from ..watcher import Step, Watcher
from .editing import writing
from .feed import Feed, concerning
from .learning import Lesson, opened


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
        watcher, sources = opened(Watcher, memory, paths, reading, lesson)
        feed, numbers = Feed(watcher, strict=lesson.strict), count()
        for source in sources:
            feed.check_kind(source)
        for source in sources:
            steps_for = watcher.sequence()
            for vectors, _, inputs, names, times in feed.samples(source, source.size, title):
                with concerning(source.name):
                    steps = steps_for(vectors)
                for row, step in enumerate(steps):
                    time, picture = times[row] if times else None, watcher.kind.picture(inputs[row])
                    yield Moment(next(numbers), time, names[row], picture, step)
        if memory:
            if sources[0].columns:
                watcher.columns = sources[0].columns
            watcher.save(memory)
