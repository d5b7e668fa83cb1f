"""Feature files from the folder that EVERLEARN_DATA names, arranged as streams."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

FILES = {
    "cifar100": "cifar100-dinov2s",
    "cifar10": "cifar10-dinov2s",
    "tinyimagenet": "tinyimagenet-dinov2s",
    "banking77": "banking77-minilm",
    "eth80": "eth80-dinov2s",
    "cifar10-resnet18": "cifar10-resnet18",
}
TASKS = {"cifar100": 20, "cifar10": 5, "tinyimagenet": 10, "banking77": 11, "cifar10-resnet18": 5}


class Split(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    test_x: np.ndarray
    test_y: np.ndarray

    def keeping(self, rows):
        return self._replace(x=self.x[rows], y=self.y[rows])


def folder() -> Path:
    if "EVERLEARN_DATA" not in os.environ:
        raise SystemExit("set EVERLEARN_DATA to the folder of feature files; see docs/results.md")
    return Path(os.environ["EVERLEARN_DATA"])


def unit(x):
    return x / np.linalg.norm(x, axis=1, keepdims=True)


@cache
def load(name: str, validation: bool = False) -> Split:
    """In file order. With `validation`, a fifth of the training rows stand in for the test rows."""
    with np.load(folder() / f"{FILES[name]}.npz") as file:
        x, test_x = (file[f"x_{part}"] * file["scale"] for part in ("train", "test"))
        y, test_y = (file[f"y_{part}"].astype(int) for part in ("train", "test"))
    if not validation:
        return Split(x, y, test_x, test_y)
    held = np.zeros(len(y), bool)
    held[np.random.default_rng(0).permutation(len(y))[: min(len(y) // 5, 10_000)]] = True
    return Split(x[~held], y[~held], x[held], y[held])


def task_of_class(name: str, classes: int, seed: int = 0):
    return np.random.default_rng(seed).permutation(classes) * TASKS[name] // classes


def stream(name: str, validation: bool = False, seed: int = 0) -> Split:
    """Classes arrive in turn, a task at a time, and rows are shuffled within each task."""
    split = load(name, validation)
    tasks = task_of_class(name, split.y.max() + 1, seed)
    shuffled = np.random.default_rng(seed).permutation(len(split.y))
    return split.keeping(shuffled[np.argsort(tasks[split.y[shuffled]], kind="stable")])


def few(split: Split, examples, seed: int = 0) -> Split:
    """Keep a random `examples(label)` rows of each class, in the stream's order."""
    random = np.random.default_rng(seed)
    rows = [
        random.permutation(np.flatnonzero(split.y == label))[: examples(label)]
        for label in np.unique(split.y)
    ]
    return split.keeping(np.sort(np.concatenate(rows)))
