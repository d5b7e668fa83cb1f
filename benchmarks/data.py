"""The benchmark's data sets, as single streams."""

import numpy as np

from everlearn.bench import datasets, streams
from everlearn.bench.methods.features import unit_length as unit

__all__ = ["load", "stream", "task_of_class", "unit"]

TASKS = {"cifar100": 20, "cifar10": 5, "tinyimagenet": 10, "banking77": 11, "cifar10-resnet18": 5}


def load(name: str, validation: bool = False) -> streams.Task:
    """In file order. With `validation`, a fifth of the training rows stand in for the test rows."""
    return datasets.load(name, streams.Draw(validation=validation))


def task_of_class(name: str, classes: int, seed: int = 0):
    return streams.task_of_class(classes, TASKS[name], seed)


def stream(name: str, validation: bool = False, seed: int = 0) -> streams.Task:
    """Classes arrive in turn, a task at a time, and rows are shuffled within each task."""
    split = load(name, validation)
    tasks = task_of_class(name, split.y.max() + 1, seed)
    shuffled = np.random.default_rng(seed).permutation(len(split.y))
    return split.keeping(shuffled[np.argsort(tasks[split.y[shuffled]], kind="stable")])
