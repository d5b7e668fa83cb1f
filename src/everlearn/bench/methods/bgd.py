"""Zeno et al. (2018): each weight is a Gaussian, and learns as fast as it is uncertain."""

from typing import Any, ClassVar

import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from ..networks import Trained
from ..streams import Array, Stream


class BGD(Trained):
    CANDIDATES: ClassVar = {"deviation": (0.001, 0.002, 0.005)}

    def __init__(self, stream: Stream, seed: int, deviation: float = 0.002, draws: int = 2):
        """The paper draws 10 networks a step. Here they come in opposite pairs."""
        super().__init__(stream, seed)
        self.draws, self.mean = draws, parameters_to_vector(self.weights).detach()
        self.deviation = torch.full_like(self.mean, deviation)

    def partial_fit(self, x: Array, y: Array) -> None:
        rows, labels = self.inputs(x), torch.as_tensor(y)
        self.seen[self.task, labels] = True
        for batch in zip(rows.split(self.batch), labels.split(self.batch), strict=True):
            slope: Any = 0
            curvature: Any = 0
            for draw in range(self.draws):
                noise: Any = -noise if draw % 2 else torch.randn_like(self.mean)  # noqa: F821
                vector_to_parameters(self.mean.addcmul(self.deviation, noise), self.weights)
                loss = self.loss(*batch) * len(batch[1]) / self.draws
                gradient = parameters_to_vector(torch.autograd.grad(loss, self.weights))
                slope, curvature = gradient + slope, gradient * noise + curvature
            self.mean -= self.deviation.square() * slope
            half = self.deviation * curvature / 2
            self.deviation *= (1 + half.square()).sqrt_() - half
        vector_to_parameters(self.mean, self.weights)

    def state_bytes(self) -> int:
        return self.mean.nbytes + self.deviation.nbytes
