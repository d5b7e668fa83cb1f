"""The paper's ablation of Eq. 5. Algorithm 2 never reads the links, so accuracy cannot differ."""

from ...estimators import SORN
from ...sorn.paper import PaperSORN
from ..chains import Chain
from . import Panel, Trial, bars

_RULES = ("stabilised", "naive")


def _next_states(trial: Trial, seed: int) -> dict[str, float]:
    chain = Chain(seed + 100 * trial.validation)
    taught, (x, states, _) = chain.walk(1000 if trial.quick else 20_000)[0], chain.walk(2000)
    found = {}
    for rule in _RULES:
        network = PaperSORN(hebbian=rule).fit(taught)
        found[f"{rule}, as printed"] = chain.accuracy(network.predict_next(x), states)
        network.associations_ = network.associations_.T
        found[f"{rule}, read forwards"] = chain.accuracy(network.predict_next(x), states)
    found["SORN"] = chain.accuracy(SORN().fit(taught).predict_next(x), states)
    return {**found, "best possible": chain.best_accuracy(states)}


def rules(trial: Trial) -> list[Panel]:
    accuracies = [(r, trial.accuracy("split-cifar10", "sorn-paper", hebbian=r)) for r in _RULES]
    runs = (_next_states(trial, seed) for seed in range(trial.seeds))
    return [
        Panel("", "accuracy on Split CIFAR-10, %", {"sorn-paper": accuracies}),
        bars("next state of a Markov chain, %", runs, "links"),
    ]
