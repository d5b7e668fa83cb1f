"""Kirkpatrick et al. (2017), and the online form of Schwarz et al. (2018) with γ = 1."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from ..streams import Stream
from .anchored import Anchored


class EWC(Anchored):
    CANDIDATES: ClassVar = {"strength": (3, 10, 30)}
    keeps_old_anchors = True

    def __init__(self, stream: Stream, seed: int, strength: float = 3, rate: float = 0.1):
        super().__init__(stream, seed, strength, rate)

    def end_task(self) -> None:
        def surprise(logits: Tensor) -> Tensor:  # at a label drawn from the model: true Fisher
            logits = self.masked(logits)
            drawn = torch.multinomial(logits.softmax(dim=1).nan_to_num(1.0), 1)[:, 0]
            return functional.cross_entropy(logits, drawn, reduction="none")

        self.anchor(self.mean_gradient_powers(surprise, 2), self.keeps_old_anchors)


class OnlineEWC(EWC):
    CANDIDATES: ClassVar = {"strength": (100, 10_000, 1_000_000)}
    keeps_old_anchors = False

    def __init__(self, stream: Stream, seed: int, strength: float = 1e4, rate: float = 0.03):
        super().__init__(stream, seed, strength, rate)
