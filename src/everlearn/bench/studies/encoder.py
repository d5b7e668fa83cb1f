"""The paper's ablation of the frozen encoder, with a small encoder on top of the features."""

from typing import Any

import torch

from ..methods import Method
from ..methods.sorn import Consolidated
from ..networks import Trained
from ..streams import Array, Stream
from . import Panel, Trial


class _BehindAnEncoder(Consolidated):
    """Two hidden layers, from the same random weights whether they then train or not."""

    def __init__(self, stream: Stream, seed: int, rate: float):
        super().__init__(stream, seed, max_resonators=2000)
        self.encoder = Trained(stream, seed, rate)

    def partial_fit(self, x: Array, y: Array) -> None:
        self.encoder.partial_fit(x, y)
        super().partial_fit(self._embed(x), y)

    def predict(self, x: Array) -> Array:
        return super().predict(self._embed(x))

    def assess(self, x: Array, top: int) -> Any:
        return super().assess(self._embed(x), top)

    @torch.no_grad()
    def _embed(self, x: Array) -> Array:
        embedded: Array = self.encoder.network[:-1](self.encoder.inputs(x)).numpy()
        return embedded


def moving(trial: Trial) -> list[Panel]:
    series = {}
    for name, rate in (("frozen", 0.0), ("training at 0.01", 0.01), ("training at 0.1", 0.1)):
        method = Method(name, "", _BehindAnEncoder)
        series[name] = trial.curve("split-cifar10", method, rate=rate)
    return [Panel("tasks of Split CIFAR-10", "average accuracy, %", series)]
