"""The methods by name. Each is one file here, imported when it is run."""

import copy
import importlib
import inspect
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ... import extras
from ...errors import InputError
from ..measures import state_bytes
from ..streams import Array, Stream

BOUNDARIES, TASK_IDS, SAMPLES = "boundaries", "task ids", "stored samples"


@dataclass(frozen=True)
class Method:
    name: str
    description: str
    home: str | Callable[..., Any]  # "file.Class" in this package, which takes a stream and a seed
    gets: tuple[str, ...] = ()
    gradient: bool = False  # it trains a network, and gets the scenario's epochs
    joint: bool = False  # it trains once, on everything

    def make(self, stream: Stream, seed: int, settings: dict[str, Any]) -> Any:
        kind = self._kind()
        try:
            inspect.signature(kind).bind(stream, seed, **settings)
        except TypeError as error:
            raise InputError(f"the method {self.name} {error}") from None
        if stream.task_ids and not self.gradient:
            return _OneForEachTask([kind(stream, seed, **settings) for _ in stream.tasks])
        return kind(stream, seed, **settings)

    def candidates(self) -> list[dict[str, Any]]:
        grid = getattr(self._kind(), "CANDIDATES", {})
        return [dict(zip(grid, row, strict=True)) for row in itertools.product(*grid.values())]

    def _kind(self) -> Any:
        if callable(self.home):
            return self.home
        if self.gradient:
            extras.require("torch", "bench", f"the method {self.name}")
        module, name = self.home.split(".")
        return getattr(importlib.import_module(f"{__name__}.{module}"), name)


class _OneForEachTask:
    """Task-IL for a learner that has no heads."""

    def __init__(self, learners: list[Any]):
        self.learners, self.task = learners, 0

    def __getattr__(self, name: str) -> Any:
        if name not in ("partial_fit", "predict", "consolidate"):
            raise AttributeError(name)
        return getattr(self.learners[self.task], name)

    def state_bytes(self) -> int:
        return sum(map(state_bytes, self.learners))


class _Declaring:
    """scikit-learn's learners must be told all the classes from the start."""

    def __init__(self, learner: Any, classes: int):
        self.learner, self.classes = learner, list(range(classes))

    def partial_fit(self, x: Array, y: Array) -> None:
        self.learner.partial_fit(x, y, classes=self.classes)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.learner, name)


def of_user(given: Any) -> Method:
    is_learner = hasattr(given, "partial_fit") and not isinstance(given, type)
    lacking = "a learner needs the methods partial_fit(x, y) and predict(x)"
    if not is_learner and not callable(given):
        raise InputError(f"{lacking}, which this {type(given).__name__} lacks")

    def make(stream: Stream, seed: int, **settings: Any) -> Any:
        learner = copy.deepcopy(given) if is_learner else given(**settings)
        if not (hasattr(learner, "partial_fit") and hasattr(learner, "predict")):
            raise InputError(f"{lacking}, which this {type(learner).__name__} lacks")
        vars(learner).update(settings if is_learner else {})
        if getattr(learner, "random_state", 0) is None:
            learner.random_state = seed
        declares = "classes" in inspect.signature(learner.partial_fit).parameters
        return _Declaring(learner, stream.classes) if declares else learner

    return Method(getattr(given, "__name__", type(given).__name__), "yours", make)


def _trained(name: str, description: str, home: str, *gets: str) -> Method:
    return Method(name, description, home, gets, gradient=True)


METHODS = {
    method.name: method
    for method in (
        Method("everlearn", "SORNClassifier, consolidated", "sorn.Consolidated"),
        Method("everlearn-vote", "SORNClassifier's instant vote", "sorn.Vote"),
        Method("everlearn-merged", "SORNClassifiers on shards, merged", "merged.Merged"),
        Method("sorn-paper", "the SORN paper's algorithm as printed", "sorn.Printed"),
        _trained("neo", "NEO's neuron states, repaired", "neo.States"),
        _trained("subspace", "Subspace", "neo.Directions"),
        Method("ncm", "nearest class mean", "ncm.NearestMean"),
        Method("slda", "streaming linear discriminant analysis", "slda.StreamingLDA"),
        Method("knn", "nearest neighbours among all samples", "knn.Neighbours", (SAMPLES,)),
        Method("ranpac", "RanPAC's random projection and ridge regression", "ranpac.RanPAC"),
        Method("fecam", "FeCAM: a covariance for each class", "fecam.FeCAM"),
        _trained("finetune", "a network that just keeps training", "sgd.Plain"),
        Method(
            "offline", "logistic regression on all data", "offline.Probe", (SAMPLES,), joint=True
        ),
        _trained("ewc", "elastic weight consolidation", "ewc.EWC", BOUNDARIES),
        _trained("si", "synaptic intelligence", "si.SI", BOUNDARIES),
        _trained("gem", "gradient episodic memory", "gem.GEM", BOUNDARIES, SAMPLES),
        _trained("icarl", "iCaRL", "icarl.ICaRL", BOUNDARIES, SAMPLES),
        _trained("der++", "dark experience replay", "der.DERPlusPlus", SAMPLES),
        _trained("pnn", "progressive neural networks", "pnn.PNN", BOUNDARIES, TASK_IDS),
        Method("fuzzy-art", "Fuzzy ART, one for each class", "fuzzy_art.FuzzyART"),
        Method("gng", "growing neural gas, one for each class", "gng.GrowingGas"),
        _trained("sgd", "the NEO paper's name for finetune", "sgd.Plain"),
        _trained("undertrained-sgd", "SGD too slow to learn or forget much", "sgd.Undertrained"),
        _trained("lwf", "learning without forgetting", "lwf.LwF", BOUNDARIES),
        _trained("mas", "memory aware synapses", "mas.MAS", BOUNDARIES),
        _trained("online-ewc", "EWC with one running penalty", "ewc.OnlineEWC", BOUNDARIES),
        _trained("bgd", "Bayesian gradient descent", "bgd.BGD"),
    )
}
