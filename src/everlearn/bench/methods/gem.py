"""Lopez-Paz and Ranzato (2017): no step may raise the loss on an earlier task's stored samples."""

from typing import Any, ClassVar

import numpy as np
import torch
from scipy import linalg, optimize
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import parameters_to_vector

from ..networks import Trained
from ..streams import Array, Stream


class GEM(Trained):
    CANDIDATES: ClassVar = {"margin": (0.0, 0.1, 0.5)}

    def __init__(
        self, stream: Stream, seed: int, margin: float = 0.5, memory: int = 2000, rate: float = 0.03
    ):
        super().__init__(stream, seed, rate)
        self.margin, self.each, self.batch = margin, memory // len(stream.tasks), 100
        self.memories: list[tuple[Tensor, Tensor]] = []
        self.recent = torch.zeros(0, stream.width), torch.zeros(0, dtype=torch.long)

    def partial_fit(self, x: Array, y: Array) -> None:
        joined = zip(self.recent, (self.inputs(x), torch.as_tensor(y)), strict=True)
        rows, labels = (torch.cat(parts)[-self.each :].clone() for parts in joined)
        self.recent = rows, labels
        super().partial_fit(x, y)

    def end_task(self) -> None:
        self.memories.append(self.recent)

    def step(self) -> None:
        weights: list[Any] = self.weights
        gradient = parameters_to_vector([weight.grad for weight in weights])
        if self.memories:
            old = torch.stack([self._gradient(*pair) for pair in enumerate(self.memories)])
            if (agreement := old @ gradient).min() < 0:
                gradient += self._multipliers(old, agreement) @ old
        for weight, part in zip(weights, gradient.split([w.numel() for w in weights]), strict=True):
            weight.sub_(part.view_as(weight), alpha=self.rate)

    @torch.enable_grad()
    def _gradient(self, task: int, memory: tuple[Tensor, Tensor]) -> Tensor:
        loss = functional.cross_entropy(self.masked(self.network(memory[0]), task), memory[1])
        return parameters_to_vector(torch.autograd.grad(loss, self.weights))

    def _multipliers(self, old: Tensor, agreement: Tensor) -> Tensor:
        """The paper's dual program, with v at least `margin`, as non-negative least squares."""
        gram = (old @ old.T).double().numpy()
        gram += (1e-3 + 1e-5 * gram.max()) * np.eye(len(gram))
        factor = linalg.cholesky(gram)
        slope = agreement.numpy() + self.margin * gram.sum(axis=1)
        extra = optimize.nnls(factor, -linalg.solve_triangular(factor, slope, trans="T"))[0]
        return torch.as_tensor(extra + self.margin, dtype=old.dtype)
