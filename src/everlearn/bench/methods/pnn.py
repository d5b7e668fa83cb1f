"""Rusu et al. (2016): a new column for each task, fed by the frozen columns before it."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..networks import Trained, perceptron
from ..streams import Array, Stream

_COLUMN_WIDTH = 100


class PNN(Trained):
    def __init__(self, stream: Stream, seed: int, rate: float = 0.1):
        super().__init__(stream, seed, rate)
        self.has_heads = True

    def make_network(self, stream: Stream) -> Any:
        columns = nn.ModuleList()
        for earlier in range(len(stream.tasks)):
            column = perceptron(stream.width, stream.classes, hidden=_COLUMN_WIDTH)
            # The later layers also read the layer below in every earlier column.
            column[2] = nn.Linear(_COLUMN_WIDTH * (earlier + 1), _COLUMN_WIDTH)
            column[4] = nn.Linear(_COLUMN_WIDTH * (earlier + 1), stream.classes)
            columns.append(column)
        return columns

    def logits(self, x: Tensor) -> Tensor:
        first, second = [], []
        for task, column in enumerate(self.network[: self.task + 1]):
            with torch.set_grad_enabled(task == self.task and torch.is_grad_enabled()):
                first.append(column[0](x).relu())
                second.append(column[2](torch.cat(first, 1)).relu())
        return self.masked(self.network[self.task][4](torch.cat(second, 1)))

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        return functional.cross_entropy(self.logits(x), y)

    def predict(self, x: Array) -> Array:
        return self.logits(self.inputs(x)).argmax(dim=1).numpy()
