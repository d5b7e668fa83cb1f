"""Aljundi et al. (2018): a weight matters as much as the squared output depends on it."""

from typing import ClassVar

from ..streams import Stream
from .anchored import Anchored


class MAS(Anchored):
    CANDIDATES: ClassVar = {"strength": (3, 30, 300)}

    def __init__(self, stream: Stream, seed: int, strength: float = 30, rate: float = 0.03):
        super().__init__(stream, seed, strength, rate)

    def end_task(self) -> None:
        used = self.seen[self.task]
        self.anchor(self.mean_gradient_powers(lambda out: out[:, used].square().sum(dim=1), 1))
