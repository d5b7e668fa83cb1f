"""Learning without labels: the map, its links, completion, watching and discovery."""

from typing import Any

import numpy as np
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_argmin_min, roc_auc_score

from ...estimators import SORN, SORNClassifier
from ...sorn.alarms import Alarms
from .. import datasets
from ..chains import Chain
from ..methods.features import unit_length
from ..streams import Array, Task
from . import Panel, Trial, bars

Shares = dict[str, Any]
_OBJECTS_A_CATEGORY = 10  # in ETH-80


def quantisation_errors(data: Task, size: int) -> Shares:
    """The mean squared distance of test rows, of unit length, to the nearest of `size` centres."""
    x, queries = unit_length(data.x), unit_length(data.test_x)
    online = MiniBatchKMeans(size, random_state=0)
    for batch in np.array_split(x, len(x) // (2 * size)):
        online.partial_fit(batch)
    centres = {
        "SORN": SORN(size).partial_fit(x).resonators_,
        "k-means": KMeans(size, random_state=0).fit(x).cluster_centers_,
        "MiniBatchKMeans": online.cluster_centers_,
    }
    return {
        name: np.mean(pairwise_distances_argmin_min(queries, found)[1] ** 2)
        for name, found in centres.items()
    }


def quantisation(trial: Trial) -> list[Panel]:
    errors = quantisation_errors(datasets.load("cifar10", trial.draw()), 50 if trial.quick else 500)
    return [bars("quantisation error, % of a row's squared length", [errors])]


def jumps(trial: Trial) -> list[Panel]:
    def aurocs(seed: int) -> Shares:
        chain = Chain(seed + 100 * trial.validation)
        network = SORN().partial_fit(chain.walk(1000 if trial.quick else 20_000)[0])
        x, _, jumped = chain.walk(5000, jump_rate=0.02)
        scores = {"surprise": network.surprise(x), "novelty": network.novelty(x)}
        return {name: roc_auc_score(jumped[1:], found[1:]) for name, found in scores.items()}

    return [bars("AUROC for jumps that a chain never makes, %", map(aurocs, range(trial.seeds)))]


def completion(trial: Trial) -> list[Panel]:
    x, y, test_x, test_y, *_ = datasets.load("eth80", draw := trial.draw())
    hidden = draw.random.random(test_x.shape).argsort() < x.shape[1] / 2
    filled = SORN().partial_fit(x).complete(np.where(hidden, np.nan, test_x))
    ours, plain = (np.square(guess - test_x)[hidden].sum() for guess in (filled, x.mean(axis=0)))
    found = {
        "the right object": np.mean(y[pairwise_distances_argmin(filled, x)] == test_y),
        "squared error, of that of column means": ours / plain,
        "observed values kept": np.all((filled == test_x)[~hidden]),
    }
    return [bars("with half of the columns hidden, %", [found])]


def is_watched_well(data: Task, first: int, second: int, scaling: str) -> bool:
    """An object turns, then another, then the first again: two events, and few other alarms."""
    parts = data.x[data.y == first], data.x[data.y == second], data.test_x[data.test_y == first]
    steps = list(Alarms(SORN(scaling=scaling)).watch(np.concatenate(parts)))
    change, back = steps[len(parts[0])], steps[len(parts[0]) + len(parts[1])]
    alarms = sum(step.novel or step.surprising for step in steps)
    return change.novel and back.surprising and not back.novel and alarms <= 5


def unlike_objects(count: int, seed: int = 0) -> Array:
    """Pairs of ETH-80's objects, each from two categories."""
    categories = np.arange(80) // _OBJECTS_A_CATEGORY
    pairs = np.argwhere(categories[:, None] != categories)
    return np.random.default_rng(seed).permutation(pairs)[:count]


def watching(trial: Trial) -> list[Panel]:
    data = datasets.load("eth80", trial.draw())
    passes = [
        {scaling: is_watched_well(data, first, second, scaling) for scaling in ("unit", "standard")}
        for first, second in unlike_objects(3 if trial.quick else 200, int(trial.validation))
    ]
    return [bars("pairs of objects with both events and at most 3 other alarms, %", passes)]


def discovered(data: Task, missing: list[int]) -> Shares:
    """Half of the rows teach all but the missing classes, and the other half come unlabelled."""
    order = np.random.default_rng(0).permutation(len(data.y))
    taught, pooled = data.keeping(order[::2]), data.keeping(order[1::2])
    taught = taught.keeping(~np.isin(taught.y, missing)).testing(~np.isin(data.test_y, missing))
    classifier = SORNClassifier().partial_fit(taught.x, taught.y)
    before = classifier.score(taught.test_x, taught.test_y)
    groups = classifier.partial_fit(pooled.x).discover()[: len(missing)]
    members = [np.bincount(pooled.y[group.contains(pooled.x)]) for group in groups]
    return {
        "found": sorted(counts.argmax() for counts in members) == sorted(missing),
        "purity": min((counts.max() / counts.sum() for counts in members), default=0),
        "loss": before - classifier.score(taught.test_x, taught.test_y),
    }


def discovery(trial: Trial) -> list[Panel]:
    """Five pairs of missing classes, which cover all ten."""
    data = datasets.load("cifar10", trial.draw())
    pairs = np.random.default_rng(int(trial.validation)).permutation(10).reshape(5, 2).tolist()
    runs = [discovered(data, pair) for pair in pairs]
    found = {
        "runs where they are the two largest groups": np.mean([run["found"] for run in runs]),
        "least purity": min(run["purity"] for run in runs),
        "most that known classes lose": max(run["loss"] for run in runs),
    }
    return [bars("with two classes never taught, %", [found])]
