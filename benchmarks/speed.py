"""Speed as a ratio to a peer in the same process, one thread each, and peak memory."""

import time
import tracemalloc

import numpy as np
from threadpoolctl import threadpool_limits

from everlearn import SORN, PaperSORN, SORNClassifier

from . import data, peers
from .measures import learn, run


def seconds(work, repeats=3) -> float:
    """The best of a few runs, which leaves out compiling."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def compared(count, ours, theirs) -> dict:
    """From the seconds that each took for `count` samples."""
    rates = {"everlearn": round(count / ours), "peer": round(count / theirs)}
    return {"a second": rates, "ratio": round(theirs / ours, 2)}


def learning(validation=False):
    """`partial_fit` over CIFAR-100, against inserting the same vectors into hnswlib."""
    import hnswlib

    split = data.stream("cifar100", validation)

    def insert():
        index = hnswlib.Index("cosine", split.x.shape[1])
        index.init_index(len(split.x), M=16, ef_construction=100)
        index.add_items(split.x, num_threads=1)

    return compared(len(split.x), seconds(lambda: learn(split)), seconds(insert, 1))


def in_turn(validation=False, steps=500):
    """Predict a sample and then learn it, on a full model, against streaming LDA."""
    split = data.stream("cifar100", validation)
    classifier, lda = learn(split), peers.StreamingLDA(data.unit(split.x), split.y)
    order = np.random.default_rng(0).permutation(len(split.test_y))
    x, y = data.unit(split.test_x[order]), split.test_y[order]
    ours_next, theirs_next = iter(range(len(x))), iter(range(len(x)))

    def ours():
        for _, row in zip(range(steps), ours_next, strict=False):
            classifier.predict(x[row : row + 1])
            classifier.partial_fit(x[row : row + 1], y[row : row + 1])

    def theirs():
        for _, row in zip(range(steps), theirs_next, strict=False):
            lda.predict_one(x[row])
            lda.learn_one(x[row], y[row])

    return compared(steps, seconds(ours), seconds(theirs))


def consolidation(validation=False):
    split = data.stream("cifar100", validation)
    SORNClassifier().fit(split.x[:2000], split.y[:2000])
    classifier = learn(split)
    tracemalloc.start()
    took = seconds(classifier.consolidate, 1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"seconds": round(took, 2), "added megabytes": round(peak / 1e6)}


def links(validation=False, size=500, steps=5000):
    """`SORN` with its links, against `PaperSORN` held at the same size by never growing."""
    x = data.unit(data.load("cifar10", validation).x[::5])
    network = SORN(size).partial_fit(x[:steps])
    paper = PaperSORN(novelty_scale=0, prune_threshold=0).partial_fit(x[:size])
    paper.set_params(novelty_scale=1e9)
    times = [seconds(lambda n=n: n.partial_fit(x[-steps:]), 1) for n in (network, paper)]
    return {**compared(steps, *times), "sizes": [network.n_resonators_, paper.n_resonators_]}


SCENARIOS = {
    "learning": learning,
    "in-turn": in_turn,
    "consolidation": consolidation,
    "links": links,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        run(SCENARIOS, __doc__)
