"""The classifier's large matrix operations on a torch device."""

from typing import Any

import numpy as np
import torch

from ...compiled import Array
from .networks import choose_device


class TorchMatrices:
    """See `sorn.matrices.Matrices`. Everything is float32, as on the CPU."""

    def __init__(self, device: str | None):
        self._device = choose_device(device)

    def nearest(self, queries: Array, vectors: Array, count: int) -> Array:
        distances = self._squared_distances(queries, vectors)
        return _fetched(distances.topk(count, largest=False, sorted=False).indices)

    def regress(self, queries: Array, centres: Array, gamma: float, weights: Array) -> Array:
        return _fetched(self._kernel(queries, centres, gamma) @ self._sent(weights))

    def solve(
        self, vectors: Array, gamma: float, noises: Array, targets: Array, last: int
    ) -> tuple[Array, Array] | None:
        if self._device.type == "mps":  # it lacks cholesky_solve
            return None
        matrix = self._kernel(vectors, vectors, gamma)
        matrix.diagonal().copy_(self._sent(1 + noises))
        factor, failure = torch.linalg.cholesky_ex(matrix)
        if failure:
            return None
        solution, first = torch.cholesky_solve(self._sent(targets), factor), len(factor) - last
        return _fetched(solution), _fetched(factor[first:, first:].T)

    def _sent(self, array: Array) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self._device)

    def _squared_distances(self, left: Array, right: Array) -> torch.Tensor:
        a, b = self._sent(left), self._sent(right)
        return torch.addmm(b.square().sum(1), a, b.T, alpha=-2).add_(a.square().sum(1, True))

    def _kernel(self, left: Array, right: Array, gamma: float) -> torch.Tensor:
        return self._squared_distances(left, right).mul_(-gamma).clamp_(-20, 0).exp_()


def _fetched(tensor: Any) -> Array:
    return np.ascontiguousarray(tensor.cpu().numpy())
