"""Studies of size, order and settings."""

from functools import partial
from typing import Any

from ..measures import state_bytes
from ..methods import METHODS
from ..scenarios import SCENARIOS
from ..streams import Draw, Scenario, Stream
from . import Panel, Trial, percent

_CIFAR100, _ACCURACY = "split-cifar100", "accuracy, %"


def accuracy_by_bytes(trial: Trial) -> list[Panel]:
    def point(method: str, **settings: Any) -> tuple[float, float]:
        result = trial.run(_CIFAR100, method, **settings)
        return round(result.bytes / 1e6, 3), percent(result.accuracy)

    budgets = (500, 1000) if trial.quick else (500, 1000, 2000, 4000, 8000, 16_000)
    series = {
        "everlearn, 500 to 16,000 resonators": [
            point("everlearn", max_resonators=n) for n in budgets
        ],
        "its instant vote": [point("everlearn-vote", max_resonators=n) for n in budgets],
        "ranpac, 1,024 to 4,096 wide": [point("ranpac", width=n) for n in (1024, 2048, 4096)],
    }
    series |= {name: [point(name)] for name in ("ncm", "slda", "gng", "fecam", "knn", "offline")}
    return [Panel("state, MB", _ACCURACY, series, log=True)]


def learning_curve(trial: Trial) -> list[Panel]:
    stream, curves, sizes = SCENARIOS[_CIFAR100].build(trial.draw()), {}, {}
    for name in ("everlearn", "sorn-paper", "slda", "knn"):
        curves[name] = trial.curve(_CIFAR100, name)
        learner, sizes[name] = METHODS[name].make(stream, 0, {}), list[tuple[float, float]]()
        for number, task in enumerate(stream.tasks, 1):
            learner.partial_fit(task.x, task.y)
            sizes[name].append((number, round(state_bytes(learner) / 1e6, 2)))
    return [Panel("tasks", "average accuracy, %", curves), Panel("tasks", "state, MB", sizes)]


def task_orders(trial: Trial) -> list[Panel]:
    accuracies, falls = [], []
    for order in range(1, 3 if trial.quick else 6):
        scenario = Scenario(name := f"order {order}", "", partial(_reseeded, order - 1))
        result = trial._replace(seeds=1).run(scenario, "everlearn", final_only=False)
        accuracies.append((name, percent(result.accuracy)))
        falls.append((name, percent(result.forgetting)))
    return [
        Panel("", _ACCURACY, {"everlearn": accuracies}),
        Panel("", "forgetting, points", {"everlearn": falls}),
    ]


def _reseeded(seed: int, draw: Draw) -> Stream:
    return SCENARIOS[_CIFAR100].build(draw._replace(seed=seed))


def paper_sensitivity(trial: Trial) -> list[Panel]:
    def sweep(label: str, setting: str, values: tuple[float, ...]) -> Panel:
        points = [
            (v, trial.accuracy("split-cifar10", "sorn-paper", **{setting: v})) for v in values
        ]
        return Panel(label, "accuracy on Split CIFAR-10, %", {"sorn-paper": points})

    return [sweep("α", "novelty_scale", (0.3, 0.5, 0.8, 1.1, 1.4)), sweep("k", "k", (1, 3, 5, 7))]


def sensitivity(trial: Trial) -> list[Panel]:
    """`accuracy-by-bytes` covers `max_resonators` and `readout`."""
    changes = {"scaling": ("unit", "standard", "none"), "half_life": (100_000, 20_000, 5000)}
    points = [
        (f"{name}={value}", trial.accuracy(_CIFAR100, "everlearn", **{name: value}))
        for name, values in changes.items()
        for value in values
    ]
    return [Panel("", "accuracy on Split CIFAR-100, %", {"everlearn": points})]
