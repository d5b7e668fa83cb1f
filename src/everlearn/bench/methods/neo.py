"""Our two rules. In Task-IL they leave the heads alone, and protect at the boundaries."""

from typing import Any, ClassVar

import torch

from ...neo import NEO, Subspace
from ..networks import Trained, perceptron
from ..streams import Stream


class _Protected(Trained):
    def protect(self, rule: Any, stream: Stream, settings: dict[str, Any]) -> None:
        if stream.task_ids:
            settings = {"interval": None, "exclude": [self.network[-1]], **settings}
        self.protection = rule(self.network, self.optimizer, **settings)

    def end_task(self) -> None:
        self.protection.end_task()

    def state_bytes(self) -> int:
        summary = self.protection.summary()
        return int(summary.bytes + summary.network_bytes)


class States(_Protected):
    def __init__(self, stream: Stream, seed: int, rate: float = 0.03, **settings: Any):
        super().__init__(stream, seed, rate)
        self.protect(NEO, stream, settings)


class Directions(_Protected):
    CANDIDATES: ClassVar = {"rate": (0.02, 0.05, 0.15)}

    def __init__(
        self, stream: Stream, seed: int, rate: float = 0.05, adam: bool = False, **settings: Any
    ):
        super().__init__(stream, seed, rate)
        if adam:
            self.optimizer = torch.optim.Adam(self.weights)
        self.protect(Subspace, stream, settings)

    def make_network(self, stream: Stream) -> Any:
        return perceptron(stream.width, stream.classes, bias=False)
