"""The paper's ablation of Eq. 5. Algorithm 2 never reads the links, so accuracy cannot differ."""

import numpy as np

from ...estimators import SORN
from ...sorn.paper import PaperSORN
from ..chains import Chain
from . import Panel, Trial, percent

_RULES = ("stabilised", "naive")


def rules(trial: Trial) -> list[Panel]:
    accuracies = [(r, trial.accuracy("split-cifar10", "sorn-paper", hebbian=r)) for r in _RULES]
    hits: dict[str, list[float]] = {}
    for seed in range(trial.seeds):
        chain = Chain(seed + 100 * trial.validation)
        taught, (x, states, _) = chain.walk(1000 if trial.quick else 20_000)[0], chain.walk(2000)
        found = {}
        for rule in _RULES:
            network = PaperSORN(hebbian=rule).fit(taught)
            found[f"{rule}, as printed"] = chain.hits(network.predict_next(x), states)
            network.associations_ = network.associations_.T
            found[f"{rule}, read forwards"] = chain.hits(network.predict_next(x), states)
        found["SORN"] = chain.hits(SORN().fit(taught).predict_next(x), states)
        for name, right in {**found, "best possible": chain.best_hits(states)}.items():
            hits.setdefault(name, []).append(right.mean())
    next_step = [(name, percent(np.mean(shares))) for name, shares in hits.items()]
    return [
        Panel("", "accuracy on Split CIFAR-10, %", {"sorn-paper": accuracies}),
        Panel("", "next state of a Markov chain, %", {"links": next_step}),
    ]
