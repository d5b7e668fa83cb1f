"""The benchmarks by name."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..errors import InputError
from . import datasets, situations
from .streams import Draw, Scenario, Stream, Task, by_class, joined, task_of_class

_NEO_EPOCHS = 5


def from_arrays(
    x: Any, y: Any, test_x: Any, test_y: Any, tasks: int = 5, inputs: str = "embeddings"
) -> Scenario:
    """Data of your own, with its classes dealt at random into `tasks` that arrive in turn.

    `inputs` is "embeddings", "pixels" (ready for a network) or "table" (columns of mixed units).
    """
    from sklearn.utils import check_X_y

    (x, y), (test_x, test_y) = check_X_y(x, y, dtype="f4"), check_X_y(test_x, test_y, dtype="f4")
    names, numbers = np.unique(np.concatenate([y, test_y]), return_inverse=True)
    if x.shape[1] != test_x.shape[1] or set(y) != set(test_y):
        raise InputError("the training and test rows need the same width and the same classes")
    if not 1 <= tasks <= len(names):
        raise InputError(f"tasks must be from 1 to the number of classes, {len(names)}")
    if inputs not in ("embeddings", "pixels", "table"):
        raise InputError(f"inputs must be 'embeddings', 'pixels' or 'table', not {inputs!r}")
    data = Task(x, numbers[: len(y)], test_x, numbers[len(y) :])

    def build(draw: Draw) -> Stream:
        order = task_of_class(len(names), tasks, draw.seed)
        return Stream(by_class(datasets.prepared(data, draw), order, draw.seed), inputs)

    return Scenario("your data", f"{len(names)} classes in {tasks} tasks", build)


def _split(name: str, tasks: int, draw: Draw) -> Stream:
    return Stream(situations.in_turn(datasets.load(name, draw), tasks, draw))


def _pairs(name: str, kind: str, draw: Draw) -> Stream:
    """The NEO paper's set-up: classes 0 and 1, then 2 and 3, and so on."""
    tasks = by_class(datasets.load(name, draw), task_of_class(10, 5, None), draw.seed)
    if kind == "domain":
        tasks = [task._replace(y=task.y % 2, test_y=task.test_y % 2) for task in tasks]
    return Stream(tasks, "pixels", kind == "task", 1 if draw.quick else _NEO_EPOCHS)


def _permuted(draw: Draw) -> Stream:
    data, random = datasets.load("mnist", draw), draw.random
    data = data.keeping(random.permutation(len(data.y)))
    tasks = [data._replace(columns=random.permutation(data.x.shape[1])) for _ in range(10)]
    budget = 1000 if draw.quick else 16_000
    return Stream(tasks, "pixels", everlearn_settings={"max_resonators": budget})


def _core50(draw: Draw) -> Stream:
    """New Classes: one object of each category, then the other forty, five at a time."""
    tasks, later = np.zeros(50, int), np.arange(50) % 5 > 0
    tasks[later] = 1 + task_of_class(40, 8, draw.seed)
    return Stream(by_class(datasets.load("core50", draw), tasks, None), whole_test_set=True)


def _eth80(draw: Draw) -> Stream:
    data = datasets.load("eth80", draw)
    return Stream(by_class(data, task_of_class(data.y.max() + 1, 8, draw.seed), None))


def _blurred(draw: Draw) -> Stream:
    """Each sample comes early or late, by a deviation of one task."""
    sharp = _split("cifar100", 20, draw)
    x, y, *_ = joined(sharp.tasks)
    times = np.linspace(0, 20, len(y)) + draw.random.standard_normal(len(y))
    stretches = zip(sharp.tasks, np.array_split(np.argsort(times), 20), strict=True)
    return replace(sharp, tasks=[task._replace(x=x[rows], y=y[rows]) for task, rows in stretches])


def _all() -> list[Scenario]:
    scenarios = [
        Scenario(name, f"{title}, classes in {tasks} tasks", partial(_split, data, tasks))
        for name, title, data, tasks in (
            ("split-cifar100", "CIFAR-100", "cifar100", 20),
            ("split-cifar10", "CIFAR-10", "cifar10", 5),
            ("split-tinyimagenet", "Tiny ImageNet", "tinyimagenet", 10),
            ("banking77", "Banking77's intents", "banking77", 11),
        )
    ]
    scenarios += [
        Scenario("permuted-mnist", "MNIST's pixels in 10 orders", _permuted),
        Scenario("core50", "CORe50, New Classes", _core50),
        Scenario("eth80", "ETH-80's objects as they turn, in 8 tasks", _eth80),
        Scenario("blurred-cifar100", "CIFAR-100 with tasks that overlap", _blurred),
    ]
    scenarios += [
        Scenario(name, f"{title} in 5 pairs, {kind.title()}-IL", partial(_pairs, data, kind))
        for name, title, data, kind in (
            ("split-mnist", "MNIST", "mnist", "domain"),
            ("split-fashion", "Fashion-MNIST", "fashion", "domain"),
            ("split-mnist-task", "MNIST", "mnist", "task"),
            ("split-fashion-task", "Fashion-MNIST", "fashion", "task"),
            ("split-cifar10-task", "CIFAR-10's ResNet-18 features", "cifar10-resnet18", "task"),
            ("split-mnist-class", "MNIST", "mnist", "class"),
        )
    ]
    return scenarios + situations.SITUATIONS


SCENARIOS = {scenario.name: scenario for scenario in _all()}
