"""The digits arrive one class after another, for everlearn and for two ordinary learners."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import train_test_split

from ..compiled import Array
from ..errors import FileError, one_line
from ..model import Model

OURS, ONLINE, RETRAINED = "everlearn", "online SGD", "retrained on all data"
# Fewer than the samples, so that the demo shows a model that has had to summarise.
RESONATORS = 400
_FIRST_DIGITS = 2  # a classifier needs two classes


class Stage(NamedTuple):
    digit: int  # the one that has just been taught
    picture: Array
    flagged_before: float | None  # the share of its test samples called unknown before that
    accuracy: dict[str, float]  # on all digits so far
    first_digits: dict[str, float]  # on those of the first stage


class Demo:
    def __init__(self, folder: Path):
        self.model = Model("vectors", max_resonators=RESONATORS)
        self.model_path, self.test_path = folder / "digits.everlearn", folder / "digits-test.npz"
        x, y = load_digits(return_X_y=True)
        self.x, self.test_x, self.y, self.test_y = train_test_split(
            x / 16, y, test_size=0.3, random_state=0, stratify=y
        )
        try:
            folder.mkdir(parents=True, exist_ok=True)
            np.savez(self.test_path, x=self.test_x, y=self.test_y)
        except OSError as error:
            raise FileError(f"{folder}: cannot be written: {one_line(error)}") from error

    def stages(self) -> Iterator[Stage]:
        online = SGDClassifier(loss="log_loss", random_state=0)
        for digit in range(_FIRST_DIGITS - 1, 10):
            so_far, tested, flagged = self.y <= digit, self.test_y <= digit, None
            new = self.y == digit if self.model.classes else so_far
            if self.model.classes:
                flagged = self.flagged(self.test_x[self.test_y == digit])
            ours = self.model.learn(self.x[new], self.y[new]).consolidate()
            online.partial_fit(self.x[new], self.y[new], classes=range(10))
            retrained = LogisticRegression(max_iter=500).fit(self.x[so_far], self.y[so_far])
            right = {
                OURS: [found.label for found in ours.predict(self.test_x)] == self.test_y,
                ONLINE: online.predict(self.test_x) == self.test_y,
                RETRAINED: retrained.predict(self.test_x) == self.test_y,
            }
            accuracy, first_digits = (
                {name: float(hits[rows].mean()) for name, hits in right.items()}
                for rows in (tested, self.test_y < _FIRST_DIGITS)
            )
            picture = self.x[self.y == digit][0].reshape(8, 8)
            yield Stage(digit, picture, flagged, accuracy, first_digits)
        self.model.save(self.model_path)

    def flagged(self, x: Array) -> float:
        return float(np.mean([found.unknown for found in self.model.predict(x)]))
