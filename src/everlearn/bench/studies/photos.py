"""The named picture encoders on photos, by the number of examples that are taught."""

from functools import partial

import numpy as np

from ...errors import MissingFileError
from ...model import Model
from .. import datasets
from ..streams import Array, Draw, Scenario, Stream, Task, few
from . import Panel, Trial

ENCODERS = (
    ("dinov2-small", "float32"),
    ("dinov2-small", "auto"),
    ("dinov2-small-fast", "auto"),
    ("resnet18", "auto"),
)


def _embedded(model: Model, part: str, every: int) -> tuple[Array, Array]:
    folder = datasets.folder() / "photos" / part
    if not (paths := sorted(folder.glob("*/*.jpg"))[::every]):
        raise MissingFileError(f"{folder}: this study needs a folder of JPEGs for each class here")
    objects = sorted(folder.with_name("train").iterdir())
    numbers = {found.name: number for number, found in enumerate(objects)}
    return model.embed(paths), np.array([numbers.get(path.parent.name, -1) for path in paths])


def _taught(data: Task, examples: int, draw: Draw) -> Stream:
    return Stream([few(datasets.prepared(data, draw), lambda _: examples, draw.seed)])


def encoders(trial: Trial) -> list[Panel]:
    series, every = {}, 5 if trial.quick else 1
    for encoder, precision in ENCODERS:
        name, model = f"{encoder}, {precision}", Model(encoder, "cpu", precision=precision)
        data = Task(*_embedded(model, "train", every), *_embedded(model, "test", every))
        scenarios = {
            title: Scenario(f"{name}, {title}", "", partial(_taught, data, examples))
            for title, examples in (("1", 1), ("3", 3), ("all", len(data.y)))
        }
        series[name] = [(title, trial.accuracy(s, "everlearn")) for title, s in scenarios.items()]
    return [Panel("examples of each class", "accuracy, %", series)]
