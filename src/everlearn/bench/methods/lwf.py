"""Li and Hoiem (2016): on new inputs, keep the answers of the network as it was."""

import copy
from typing import Any, ClassVar

from torch import Tensor
from torch.nn import functional

from ..networks import Trained
from ..streams import Stream

_TEMPERATURE = 2


class LwF(Trained):
    CANDIDATES: ClassVar = {"strength": (0.3, 1, 3)}

    def __init__(self, stream: Stream, seed: int, strength: float = 1, rate: float = 0.03):
        super().__init__(stream, seed, rate)
        self.strength = strength
        self.teacher: Any = None

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        logits = self.network(x)
        loss = functional.cross_entropy(self.masked(logits), y)
        if self.teacher:
            taught = self.teacher(x) / _TEMPERATURE
            for head in self.old_heads:
                targets = taught[:, head].softmax(1)
                kept = functional.cross_entropy(logits[:, head] / _TEMPERATURE, targets)
                loss = loss + self.strength * _TEMPERATURE**2 * kept
        return loss

    def end_task(self) -> None:
        self.teacher = copy.deepcopy(self.network).requires_grad_(False)
        self.old_heads = self.seen[self.seen.any(1)]
