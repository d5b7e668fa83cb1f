"""The network without labels: its map, its links, completion, watching and discovery."""

import itertools
import time

import numpy as np
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_argmin_min, roc_auc_score

from everlearn import SORN, SORNClassifier
from everlearn.bench.chains import Chain
from everlearn.bench.datasets import folder

from . import data
from .measures import percent, run


def quantisation(validation=False, every=1, size=500):
    """The mean squared distance of test rows to the nearest centre, with classes in turn."""
    split = data.load("cifar10", validation)
    x, queries = data.unit(split.x[::every]), data.unit(split.test_x)
    online = MiniBatchKMeans(size, random_state=0)
    for batch in np.array_split(x, len(x) // (2 * size)):
        online.partial_fit(batch)
    centres = {
        "SORN": SORN(size).partial_fit(x).resonators_,
        "k-means": KMeans(size, random_state=0).fit(x).cluster_centers_,
        "MiniBatchKMeans": online.cluster_centers_,
    }
    return {
        name: round(float(np.mean(pairwise_distances_argmin_min(queries, found)[1] ** 2)), 4)
        for name, found in centres.items()
    }


def markov(validation=False, chains=5, noise=0.5):
    results = []
    for seed in range(chains):
        chain = Chain(seed + 100 * validation, noise)
        network = SORN().partial_fit(chain.walk(20_000)[0])
        x, states, _ = chain.walk(5000)
        odd_x, _, jumps = chain.walk(5000, jump_rate=0.02)
        results.append(
            {
                "next state": chain.hits(network.predict_next(x), states).mean(),
                "best possible": chain.best_hits(states).mean(),
                "surprise auroc": roc_auc_score(jumps[1:], network.surprise(odd_x)[1:]),
                "novelty auroc": roc_auc_score(jumps[1:], network.novelty(odd_x)[1:]),
            }
        )
    return {key: percent([result[key] for result in results]) for key in results[0]}


def completion(validation=False):
    """ETH-80 rows with a random half of their columns hidden."""
    split = data.load("eth80", validation)
    hidden = np.random.default_rng(0).random(split.test_x.shape).argsort() < 192
    filled = SORN().partial_fit(split.x).complete(np.where(hidden, np.nan, split.test_x))
    errors = [np.square(guess - split.test_x)[hidden].sum() for guess in (filled, split.x.mean(0))]
    return {
        "right object": percent(
            split.y[pairwise_distances_argmin(filled, split.x)] == split.test_y
        ),
        "error against column means": round(float(errors[0] / errors[1]), 3),
        "observed kept": bool((filled == split.test_x)[~hidden].all()),
    }


def watching(validation=False, pairs=200, scaling="unit"):
    """An object turns, then one of another category, then the first again in new views."""
    from everlearn.sorn.alarms import Watcher

    split, random = data.load("eth80"), np.random.default_rng(int(validation))
    with np.load(folder() / "eth80-dinov2s.npz") as file:
        category = [name.rstrip("0123456789") for name in file["classes"]]
    possible = [p for p in itertools.permutations(range(80), 2) if category[p[0]] != category[p[1]]]
    passed = []
    for first, second in random.permutation(possible)[:pairs]:
        parts = split.x[split.y == first], split.x[split.y == second]
        rows = np.concatenate([*parts, split.test_x[split.test_y == first]])
        steps = list(Watcher(SORN(scaling=scaling)).watch(rows))
        change, back = steps[len(parts[0])], steps[len(parts[0]) + len(parts[1])]
        alarms = sum(step.novel or step.surprising for step in steps)
        passed.append(change.novel and back.surprising and not back.novel and alarms <= 5)
    return percent(passed)


def discovery(missing, validation=False, name="cifar10", every=1, **settings):
    """Half of the rows teach eight classes, and the other half arrive unlabelled, of all ten."""
    split = data.load(name, validation)
    order = np.random.default_rng(0).permutation(len(split.y))[::every]
    taught, pooled = split.keeping(order[::2]), split.keeping(order[1::2])
    taught, known = taught.keeping(~np.isin(taught.y, missing)), ~np.isin(split.test_y, missing)
    classifier = SORNClassifier(**settings).partial_fit(taught.x, taught.y)
    before = classifier.score(split.test_x[known], split.test_y[known])
    groups = classifier.partial_fit(pooled.x).discover()
    cost = before - classifier.score(split.test_x[known], split.test_y[known])
    members = [np.bincount(pooled.y[group.contains(pooled.x)]) for group in groups[:2]]
    for group, counts in zip(groups, members, strict=False):
        classifier.name(group, counts.argmax())
    return {
        "found": sorted(counts.argmax() for counts in members) == sorted(missing),
        "purity": percent(min((counts.max() / counts.sum() for counts in members), default=0)),
        "other groups": len(groups) - 2,
        "known classes lose": percent(cost),
        "new classes once named": percent(
            classifier.predict(split.test_x[~known]) == split.test_y[~known]
        ),
    }


def all_discoveries(validation=False, **options):
    """Five pairs of missing classes, which cover all ten."""
    pairs = np.random.default_rng(int(validation)).permutation(10).reshape(5, 2).tolist()
    found = [discovery(pair, validation, **options) for pair in pairs]
    return {
        key: dict(
            zip(("least", "mean", "most"), np.round([min(v), np.mean(v), max(v)], 2), strict=True)
        )
        for key, v in ((key, [float(result[key]) for result in found]) for key in found[0])
    }


def million_steps(validation=False):
    chain, network, figures = Chain(0), SORN(), []
    for _ in range(10):
        x, start = chain.walk(100_000)[0], time.perf_counter()
        links = network.partial_fit(x).links_
        figures.append(
            {
                "microseconds a step": round(10 * (time.perf_counter() - start), 1),
                "resonators": network.n_resonators_,
                "most links": int(links.getnnz(axis=1).max()),
                "largest count": round(float(links.sum(axis=1).max())),
            }
        )
    return {"second 100,000": figures[1], "last 100,000": figures[-1]}


SCENARIOS = {
    "quantisation": quantisation,
    "markov": markov,
    "completion": completion,
    "watch": lambda v: {scaling: watching(v, scaling=scaling) for scaling in ("unit", "standard")},
    "discover": all_discoveries,
    "million-steps": million_steps,
}

if __name__ == "__main__":
    run(SCENARIOS, __doc__)
