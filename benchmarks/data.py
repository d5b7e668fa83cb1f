"""What the scripts time: CIFAR-100's features, and a model of them."""

from everlearn import SORNClassifier
from everlearn.bench import SCENARIOS, Task
from everlearn.bench.streams import Draw, joined


def cifar100() -> Task:
    """With its classes in turn."""
    return joined(SCENARIOS["split-cifar100"].build(Draw()).tasks)


def learn(split: Task) -> SORNClassifier:
    return SORNClassifier().partial_fit(split.x, split.y)
