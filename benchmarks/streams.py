"""Streams as users have them: few examples, unknown inputs, corrections, noise and drift."""

import numpy as np
from sklearn import datasets
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from everlearn import SORNClassifier
from everlearn.bench.streams import Task, few

from . import data, peers
from .measures import accuracy_on, both, learn, percent, run


def rare_classes(validation=False):
    split = few(data.stream("cifar100", validation), lambda label: 5 if label % 2 else 500)
    rare = split.test_y % 2 == 1

    def measure(classifier):
        hits = classifier.predict(split.test_x) == split.test_y
        return {"rare": percent(hits[rare]), "common": percent(hits[~rare])}

    return both(learn(split), measure)


def few_examples(name, examples, validation=False, draws=5):
    results = []
    for seed in range(draws):
        split = few(data.stream(name, validation), lambda _: examples, seed)
        guesses = peers.nearest_mean(data.unit(split.x), split.y, data.unit(split.test_x))
        figures = both(learn(split), accuracy_on(split.test_x, split.test_y))
        results.append({**figures, "nearest mean": percent(guesses == split.test_y)})
    return {key: round(np.mean([result[key] for result in results]), 2) for key in results[0]}


def corrections(readout, first_taught_wrong, validation=False):
    """Correct 100 samples that the model gets wrong, or that it was taught wrongly."""
    split = data.stream("cifar100", validation)
    x, y = split.test_x, split.test_y
    classifier, random = learn(split, readout=readout), np.random.default_rng(0)
    if first_taught_wrong:
        chosen = random.choice(len(y), 100, replace=False)
        classifier.partial_fit(x[chosen], (y[chosen] + random.integers(1, 100, 100)) % 100)
    before = classifier.consolidate().predict(x) == y
    if not first_taught_wrong:
        chosen = random.choice(np.flatnonzero(~before), 100, replace=False)
    at_once = classifier.correct(x[chosen], y[chosen]).predict(x[chosen]) == y[chosen]
    after = classifier.consolidate().predict(x) == y
    return {
        "right at once": percent(at_once),
        "right after consolidate": percent(after[chosen]),
        "others lose": round(
            percent(np.delete(before, chosen)) - percent(np.delete(after, chosen)), 2
        ),
    }


def unknown(name, validation=False, examples=None, seed=0):
    """A fifth of the classes are held out. ETH-80 comes in file order."""
    split = data.load(name, validation) if name == "eth80" else data.stream(name, validation)
    classes = split.y.max() + 1
    held_out = np.random.default_rng(seed + 100).permutation(classes)[: round(classes / 5)]
    split = split.keeping(~np.isin(split.y, held_out))
    if examples:
        split = few(split, lambda _: examples, seed)
    strange = np.isin(split.test_y, held_out)

    def auroc(novelty):
        return percent(roc_auc_score(strange, novelty))

    def measure(classifier):
        found = classifier.assess(split.test_x, top=1)
        return {
            "known flagged": percent(found.unknown[~strange]),
            "held-out flagged": percent(found.unknown[strange]),
            "auroc": auroc(found.novelty),
        }

    x, queries = data.unit(split.x), data.unit(split.test_x)
    distances = peers.neighbour_distances(x, queries)
    return {
        **both(learn(split), measure),
        "best kNN auroc": max(auroc(distances[:, k - 1]) for k in (1, 5, 10)),
        "Mahalanobis auroc": auroc(peers.mahalanobis(x, split.y, queries)[1].min(axis=1)),
    }


def wrong_labels(validation=False):
    split, random = data.stream("cifar100", validation), np.random.default_rng(0)
    count = len(split.y)
    y = np.where(random.random(count) < 0.2, random.integers(100, size=count), split.y)
    return both(learn(split._replace(y=y)), accuracy_on(split.test_x, split.test_y))


def later_data(validation=False, share=1.0):
    """Permuted MNIST. `share` shrinks the stream, the budget and the test set alike."""
    x, y, test_x, test_y, *_ = data.load("mnist", validation)
    random = np.random.default_rng(0)
    tested = random.permutation(len(test_y))[: int(len(test_y) * share)]
    pixel_orders = [random.permutation(784) for _ in range(10)]
    classifier = SORNClassifier(max_resonators=int(16_000 * share))
    for pixels in pixel_orders:
        rows = random.permutation(len(y))[: int(len(y) * share)]
        classifier.partial_fit(x[rows][:, pixels], y[rows])

    def measure(classifier):
        hits = [classifier.predict(test_x[tested][:, p]) == test_y[tested] for p in pixel_orders]
        return {"mean": percent(hits), "first": percent(hits[0]), "last": percent(hits[-1])}

    return both(classifier, measure)


def drift(validation=False, half_life=5000, max_resonators=8000):
    """On CIFAR-10, shuffled, classes 0 and 1 swap labels and class 9 stops arriving."""
    split = data.load("cifar10", validation)
    split = split.keeping(np.random.default_rng(0).permutation(len(split.y)))
    swapped = np.array([1, 0, *range(2, 10)])
    before = split.keeping(slice(20_000))
    later = 20_000 + np.flatnonzero(split.y[20_000:] != 9)[: 3 * half_life]

    def measure_with(names):
        def measure(classifier):
            hits = classifier.predict(split.test_x) == names[split.test_y]
            groups = {"all": slice(None), "swapped": split.test_y < 2, "stopped": split.test_y == 9}
            return {name: percent(hits[rows]) for name, rows in groups.items()}

        return measure

    classifier = learn(before, half_life=half_life, max_resonators=max_resonators)
    former = both(classifier, measure_with(np.arange(10)))
    classifier.partial_fit(split.x[later], swapped[split.y[later]])
    return {"before": former, "after": both(classifier, measure_with(swapped))}


def many_classes(validation=False, classes=10_000, width=128, noise=1.8):
    """Gaussian classes of 20 samples. Nearest mean is the best rule there is for them."""
    random = np.random.default_rng(int(validation))
    centres = random.standard_normal((classes, width), np.float32)

    def draw(y):
        return centres[y] + noise * random.standard_normal((len(y), width), np.float32), y

    split = Task(*draw(np.arange(classes).repeat(20)), *draw(np.arange(classes)))
    figures = both(
        learn(split, max_resonators=4 * classes), accuracy_on(split.test_x, split.test_y)
    )
    guesses = peers.nearest_mean(data.unit(split.x), split.y, data.unit(split.test_x))
    return {**figures, "nearest mean": percent(guesses == split.test_y)}


def table(name, validation=False):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    folds = StratifiedKFold(5, shuffle=True, random_state=int(validation))
    learners = {
        "vote": SORNClassifier(scaling="standard", readout="vote"),
        "consolidated": SORNClassifier(scaling="standard"),
        "standardised 5-NN": make_pipeline(StandardScaler(), KNeighborsClassifier(5)),
    }
    return {key: percent(cross_val_score(model, x, y, cv=folds)) for key, model in learners.items()}


TABLES = ("wine", "breast_cancer", "iris", "digits")
SCENARIOS = {
    "rare": rare_classes,
    "few": lambda v: {
        f"{name} {examples}": few_examples(name, examples, v)
        for name in ("cifar100", "banking77")
        for examples in (1, 5, 20)
    },
    "corrections": lambda v: {
        f"{readout}, {case}": corrections(readout, case == "taught wrong", v)
        for readout in ("vote", "auto")
        for case in ("mistakes", "taught wrong")
    },
    "unknown": lambda v: {
        name: unknown(name, v) for name in ("cifar100", "tinyimagenet", "banking77")
    },
    "unknown-early": lambda v: {
        "cifar100": unknown("cifar100", v, examples=10),
        "banking77": unknown("banking77", v, examples=10),
        "eth80": unknown("eth80", v),
    },
    "wrong-labels": wrong_labels,
    "later-data": later_data,
    "drift": drift,
    "many-classes": many_classes,
    "tables": lambda v: {name: table(name, v) for name in TABLES},
}

if __name__ == "__main__":
    run(SCENARIOS, __doc__)
