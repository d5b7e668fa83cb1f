"""Zenke, Poole and Ganguli (2017): a weight matters by the fall in loss along its path."""

from typing import Any, ClassVar

import torch

from ..streams import Stream
from .anchored import Anchored

_DAMPING = 0.1  # ξ


class SI(Anchored):
    CANDIDATES: ClassVar = {"strength": (1, 3, 10)}

    def __init__(self, stream: Stream, seed: int, strength: float = 1, rate: float = 0.1):
        super().__init__(stream, seed, strength, rate)
        self.paths = [torch.zeros_like(weight) for weight in self.weights]

    def step(self) -> None:
        before = [weight.clone() for weight in self.weights]
        super().step()
        weight: Any
        for path, weight, old in zip(self.paths, self.weights, before, strict=True):
            path.addcmul_(weight.grad, old.sub_(weight))

    @torch.no_grad()
    def end_task(self) -> None:
        tracked = zip(self.paths, self.weights, self.anchors, strict=True)
        self.anchor([path.relu() / ((w - old).square() + _DAMPING) for path, w, old in tracked])
        self.paths = [torch.zeros_like(weight) for weight in self.weights]

    def state_bytes(self) -> int:
        return super().state_bytes() + sum(path.nbytes for path in self.paths)
