"""Accuracy with default settings: one pass, classes arriving in turn."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from everlearn import SORNClassifier

from . import data, peers
from .measures import accuracy_and_calibration_on, accuracy_on, both, learn, percent, run


@cache
def one_pass(name, validation=False):
    split = data.stream(name, validation)
    classifier = learn(split)
    figures = both(classifier, accuracy_and_calibration_on(split.test_x, split.test_y))
    x, queries = data.unit(split.x), data.unit(split.test_x)
    figures["nearest mean"] = percent(peers.nearest_mean(x, split.y, queries) == split.test_y)
    figures["streaming LDA"] = percent(peers.lda(x, split.y, queries) == split.test_y)
    with tempfile.TemporaryDirectory() as scratch:
        classifier.save(path := Path(scratch, "model.everlearn"))
        figures["bytes"] = path.stat().st_size
    return figures


def forgetting(validation=False, seed=0):
    """The mean fall in a task's accuracy, from just after it was learned to the end."""
    split = data.stream("cifar100", validation, seed)
    tasks = data.task_of_class("cifar100", 100, seed)
    classifier, fresh = SORNClassifier(), []
    for task in range(20):
        rows, tested = tasks[split.y] == task, tasks[split.test_y] == task
        classifier.partial_fit(split.x[rows], split.y[rows]).consolidate()
        fresh.append(classifier.score(split.test_x[tested], split.test_y[tested]))
    hits = classifier.predict(split.test_x) == split.test_y
    falls = [fresh[task] - hits[tasks[split.test_y] == task].mean() for task in range(19)]
    return {"accuracy": percent(hits), "forgetting": percent(falls)}


def merged_halves(by_class, validation=False):
    split = data.stream("cifar100", validation)
    first = split.y < 50 if by_class else np.random.default_rng(0).random(len(split.y)) < 0.5
    merged = learn(split.keeping(first)).merge(learn(split.keeping(~first)))
    figures = both(merged, accuracy_and_calibration_on(split.test_x, split.test_y))
    return {**figures, "resonators": merged.n_resonators_}


def after_forget(validation=False):
    """Ninety classes, once ten are forgotten, and in a model that never saw the ten."""
    split = data.stream("cifar100", validation)
    x, y = split.test_x[split.test_y >= 10], split.test_y[split.test_y >= 10]
    classifier = learn(split)
    for label in range(10):
        classifier.forget(label)
    return {
        "forgotten": both(classifier, accuracy_and_calibration_on(x, y)),
        "never seen": both(learn(split.keeping(split.y >= 10)), accuracy_on(x, y)),
    }


SETS = ("cifar100", "cifar10", "tinyimagenet", "banking77")
SCENARIOS = {
    "one-pass": lambda v: {name: one_pass(name, v) for name in (*SETS, "cifar10-resnet18")},
    "forgetting": lambda v: [forgetting(v, seed) for seed in range(5)],
    "merge": lambda v: {"by class": merged_halves(True, v), "at random": merged_halves(False, v)},
    "forget": after_forget,
}

if __name__ == "__main__":
    run(SCENARIOS, __doc__)
