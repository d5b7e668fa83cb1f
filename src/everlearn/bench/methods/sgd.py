"""No protection at all."""

from typing import Any, ClassVar

from torch import Tensor, nn
from torch.nn import functional

from ..networks import Trained
from ..streams import Stream


class Plain(Trained):
    pass


class Undertrained(Trained):
    """A tiny rate, small initial weights and a squared hinge, which leaves right answers alone."""

    CANDIDATES: ClassVar = {"rate": (1e-4, 2e-4, 5e-4)}

    def __init__(self, stream: Stream, seed: int, rate: float = 2e-4):
        super().__init__(stream, seed, rate)

    def make_network(self, stream: Stream) -> Any:
        network = super().make_network(stream)
        for layer in network:
            if isinstance(layer, nn.Linear):
                layer.reset_parameters()
        return network

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        logits = self.masked(self.network(x))
        signs = 2 * functional.one_hot(y, logits.shape[1]) - 1
        return (1 - signs * logits).relu().square().sum(dim=1).mean()
