"""`Subspace` where networks are fine-tuned with AdamW, and over a long stream."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from .. import datasets, intents, tuning
from ..methods import BOUNDARIES, METHODS, Method
from ..scenarios import SCENARIOS
from ..streams import Draw, Scenario, Stream, Task, by_class, few
from . import Panel, Trial, percent

FULLY = tuning.Recipe(intents.Classifier, 2e-4, 16)
THROUGH_LORA = tuning.Recipe(partial(intents.Classifier, lora=True), 2e-3, 16)
_TASKS, _INTENTS_A_TASK, _EXAMPLES, _REPLAYED = 3, 5, 64, 100
_EWC, _REPLAY = "online EWC", f"replay of {_REPLAYED}"
_REMEMBERED, _LONG_STREAM = 320, 50


def _of_intents(data: Task, chosen: Any, draw: Draw) -> Task:
    """Only those, numbered in that order."""
    numbers = np.full(data.y.max() + 1, -1)
    numbers[chosen] = np.arange(len(chosen))
    data = data._replace(y=numbers[data.y], test_y=numbers[data.test_y])
    data = data.keeping(data.y >= 0).testing(data.test_y >= 0)
    return few(data, lambda _: 8 if draw.quick else _EXAMPLES, draw.seed)


def _intents_in_turn(draw: Draw) -> Stream:
    data, count = intents.load(draw), _TASKS * _INTENTS_A_TASK
    data = _of_intents(data, draw.random.permutation(data.y.max() + 1)[:count], draw)
    tasks = by_class(data, np.arange(count) // _INTENTS_A_TASK, draw.seed)
    return Stream(tasks, "tokens", epochs=1 if draw.quick else 2)


def _digits_in_turn(draw: Draw) -> Stream:
    return replace(SCENARIOS["split-mnist"].build(draw), epochs=1)


def _convolutional(classes: int) -> nn.Module:
    def block(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, kernel, 2), nn.BatchNorm2d(outputs), nn.ReLU()]

    eyes = nn.Unflatten(1, (1, 28, 28)), *block(1, 16, 5), *block(16, 32, 3), nn.Flatten()
    return nn.Sequential(*eyes, nn.Linear(800, 128), nn.ReLU(), nn.Linear(128, classes))


INTENTS = Scenario("intents in turn", "", _intents_in_turn)
DIGITS = Scenario("digits in turn", "", _digits_in_turn)
CONVOLUTIONS = tuning.Recipe(_convolutional, 1e-3, 50)


def methods(recipe: tuning.Recipe, ewc_strength: float) -> dict[str, Method]:
    """The strength is the best of 1e2, 1e4 and 1e6 on validation; full tuning takes LoRA's."""

    def method(name: str, kind: Any, *gets: str, **settings: Any) -> Method:
        home = partial(kind, recipe, **settings)
        return Method(name, "", home, gets, gradient=True, joint=kind is tuning.Together)

    fisher = {"strength": ewc_strength, "samples": 2 * recipe.batch}
    found = (
        method("unprotected", tuning.Unprotected),
        method("Subspace", tuning.Protected),
        method(_EWC, tuning.OnlineEWC, BOUNDARIES, **fisher),
        method(_REPLAY, tuning.Replay, memory=_REPLAYED),
        method("all at once", tuning.Together),
    )
    return {method.name: method for method in found}


def _compared(
    trial: Trial, scenario: Scenario, chosen: dict[str, Method], once: tuple[str, ...] = ()
) -> list[Panel]:
    """The methods in `once` get only the first seed, to save time."""
    trials = {name: trial._replace(seeds=1) if name in once else trial for name in chosen}
    runs = {name: trials[name].run(scenario, chosen[name], final_only=False) for name in chosen}
    final = [(name, percent(run.accuracy)) for name, run in runs.items()]
    learned = {
        name: [(task, percent(share)) for task, share in enumerate(run.just_learned, 1)]
        for name, run in runs.items()
    }
    return [
        Panel("", "accuracy at the end, %", {"all tasks": final}),
        Panel("task", "accuracy when just learned, %", learned),
    ]


def fully(trial: Trial) -> list[Panel]:
    return _compared(trial, INTENTS, methods(FULLY, 1e6), once=(_EWC, _REPLAY))


def through_lora(trial: Trial) -> list[Panel]:
    return _compared(trial, INTENTS, methods(THROUGH_LORA, 1e6))


def convolutions(trial: Trial) -> list[Panel]:
    return _compared(trial, DIGITS, methods(CONVOLUTIONS, 1e4))


@torch.no_grad()
def _retrieval(network: Any, general: Task) -> float:
    """How often a question's nearest neighbour, by the encoder, has the same intent."""
    rows = torch.cat([network.eval().embed(x) for x in torch.as_tensor(general.test_x).split(200)])
    rows = nn.functional.normalize(rows)
    nearest = (rows @ rows.T).fill_diagonal_(-1).argmax(1).numpy()
    return float(np.mean(general.test_y[nearest] == general.test_y))


def narrowed(draw: Draw, remembers: bool) -> dict[str, float]:
    """MiniLM learns five intents. The other intents measure what it could do before."""
    data = intents.load(draw)
    order = draw.random.permutation(data.y.max() + 1)
    task, others = (_of_intents(data, part, draw) for part in np.split(order, [_INTENTS_A_TASK]))
    tested = few(Task(others.test_x, others.test_y, others.x, others.y), lambda _: 10, draw.seed)
    general = others._replace(test_x=tested.x, test_y=tested.y)
    kind = tuning.Protected if remembers else tuning.Unprotected
    learner: Any = kind(FULLY, Stream([task], "tokens"), draw.seed)
    found = {} if remembers else {"before": _retrieval(learner.network, general)}
    if remembers:
        unlabelled = draw.random.permutation(others.x)[:_REMEMBERED]
        learner.protection.remember(torch.as_tensor(unlabelled).split(32))
    random = draw.random
    for _ in range(1 if draw.quick else 5):
        learner.partial_fit(*task.keeping(random.permutation(len(task.y)))[:2])
    accuracy = float(np.mean(learner.predict(task.test_x) == task.test_y))
    return {**found, "general": _retrieval(learner.network, general), "task": accuracy}


def remembering(trial: Trial) -> list[Panel]:
    plain, protected = (
        [narrowed(trial.draw(seed), remembers) for seed in range(trial.seeds)]
        for remembers in (False, True)
    )

    def mean(runs: list[dict[str, float]], key: str) -> float:
        return percent(np.mean([run[key] for run in runs]))

    tuned = {"unprotected": plain, "remember": protected}
    general = [(name, mean(runs, "general")) for name, runs in tuned.items()]
    series = {
        "other intents, by neighbours": [("pretrained", mean(plain, "before")), *general],
        "the task": [(name, mean(runs, "task")) for name, runs in tuned.items()],
    }
    return [Panel("", "accuracy, %", series)]


def _many_orders(draw: Draw) -> Stream:
    data, random = datasets.load("mnist", draw), draw.random
    data = data.testing(slice(2000))
    tasks = [
        data.keeping(random.permutation(len(data.y))[:10_000])._replace(
            columns=random.permutation(data.x.shape[1])
        )
        for _ in range(3 if draw.quick else _LONG_STREAM + 1)
    ]
    return Stream(tasks, "pixels")


def long_stream(trial: Trial) -> list[Panel]:
    """Each task is scored only when just learned, since scoring all would outlast the training."""
    learned: dict[str, list[list[float]]] = {"SGD": [], "Adam": []}
    for seed in range(trial.seeds):
        stream = _many_orders(trial.draw(seed))
        for name, runs in learned.items():
            learner = METHODS["subspace"].make(stream, seed, {"adam": name == "Adam"})
            runs.append([])
            for task in stream.tasks:
                learner.partial_fit(task.shown(task.x), task.y)
                runs[-1].append(np.mean(learner.predict(task.shown(task.test_x)) == task.test_y))
    series = {
        name: [(task, percent(share)) for task, share in enumerate(np.mean(runs, 0), 1)]
        for name, runs in learned.items()
    }
    return [Panel("task of Permuted MNIST", "accuracy when just learned, %", series)]
