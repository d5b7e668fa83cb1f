"""Buzzega et al. (2020): replay a reservoir of samples, with the logits that they once got."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from ..networks import Trained
from ..streams import Stream


class DERPlusPlus(Trained):
    CANDIDATES: ClassVar = {"alpha": (0.03, 0.1, 0.5)}

    def __init__(
        self,
        stream: Stream,
        seed: int,
        alpha: float = 0.5,
        beta: float = 1.0,
        memory: int = 2000,
        rate: float = 0.03,
    ):
        super().__init__(stream, seed, rate)
        self.alpha, self.beta, self.offered = alpha, beta, 0
        self.x, self.logits = torch.zeros(memory, stream.width), torch.zeros(memory, stream.classes)
        self.y, self.tasks = (torch.zeros(memory, dtype=torch.long) for _ in range(2))

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        first, second = torch.randint(max(min(self.offered, len(self.y)), 1), (2, len(y)))
        now, dark, replayed = self.network(torch.cat([x, self.x[first], self.x[second]])).chunk(3)
        loss = functional.cross_entropy(self.masked(now), y)
        if self.offered:
            replayed = self.masked(replayed, self.tasks[second])
            loss = loss + self.alpha * functional.mse_loss(dark, self.logits[first])
            loss = loss + self.beta * functional.cross_entropy(replayed, self.y[second])
        arrivals = self.offered + torch.arange(len(y))
        slots = torch.where(
            arrivals < len(self.y), arrivals, (torch.rand(len(y)) * arrivals).long()
        )
        for row, slot in enumerate(slots.tolist()):
            if slot < len(self.y):
                self.x[slot], self.y[slot], self.tasks[slot] = x[row], y[row], self.task
                self.logits[slot] = now[row].detach()
        self.offered += len(y)
        return loss
