"""Fine-tuning any network with AdamW: unprotected, protected, and with two rivals."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..neo import Subspace
from .streams import Array, Stream, joined

_TESTED_AT_ONCE = 200


class Recipe(NamedTuple):
    network: Callable[[int], nn.Module]  # from the number of classes
    rate: float
    batch: int


class Unprotected:
    """One softmax over all classes. It is told neither the task nor which classes it has seen."""

    def __init__(self, recipe: Recipe, stream: Stream, seed: int):
        torch.manual_seed(seed)
        self.network, self.batch = recipe.network(stream.classes), recipe.batch
        self.weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        self.optimizer = torch.optim.AdamW(self.weights, recipe.rate, fused=True)

    def partial_fit(self, x: Array, y: Array) -> None:
        self.network.train()
        parts = (torch.as_tensor(part).split(self.batch) for part in (x, y))
        for batch in zip(*parts, strict=True):
            self.optimizer.zero_grad()
            self.backward(*batch)
            self.optimizer.step()

    def backward(self, x: Tensor, y: Tensor) -> None:
        functional.cross_entropy(self.network(x), y).backward()

    @torch.no_grad()
    def predict(self, x: Array) -> Array:
        batches = torch.as_tensor(x).split(_TESTED_AT_ONCE)
        return torch.cat([self.network.eval()(batch).argmax(1) for batch in batches]).numpy()

    def state_bytes(self) -> int:
        return sum(weight.nbytes for weight in self.network.parameters())


class Protected(Unprotected):
    def __init__(self, recipe: Recipe, stream: Stream, seed: int):
        super().__init__(recipe, stream, seed)
        self.protection = Subspace(self.network, self.optimizer)

    def state_bytes(self) -> int:
        return super().state_bytes() + self.protection.summary().bytes


class Together(Unprotected):
    """As many samples as the others get, but from all tasks at once."""

    def __init__(self, recipe: Recipe, stream: Stream, seed: int):
        super().__init__(recipe, stream, seed)
        self.all, self.waiting = joined(stream.tasks), torch.zeros(0, dtype=torch.long)

    def partial_fit(self, x: Array, y: Array) -> None:
        if len(self.waiting) < len(y):
            self.waiting = torch.cat([self.waiting, torch.randperm(len(self.all.y))])
        rows, self.waiting = self.waiting[: len(y)].numpy(), self.waiting[len(y) :]
        super().partial_fit(self.all.x[rows], self.all.y[rows])


class Replay(Unprotected):
    """A reservoir of samples. Each batch grows by a quarter with rows from it."""

    def __init__(self, recipe: Recipe, stream: Stream, seed: int, memory: int):
        super().__init__(recipe, stream, seed)
        self.memory, self.offered, self.kept = memory, 0, list[tuple[Tensor, Tensor]]()

    def backward(self, x: Tensor, y: Tensor) -> None:
        new = list(zip(x, y, strict=True))
        old = [self.kept[place] for place in torch.randperm(len(self.kept))[: self.batch // 4]]
        super().backward(*map(torch.stack, zip(*new, *old, strict=True)))
        for sample in new:
            self.offered += 1
            if len(self.kept) < self.memory:
                self.kept.append(sample)
            elif (place := int(torch.randint(self.offered, ()))) < self.memory:
                self.kept[place] = sample


class OnlineEWC(Unprotected):
    """Schwarz et al. (2018) with γ = 1. It is told the boundaries."""

    def __init__(self, recipe: Recipe, stream: Stream, seed: int, strength: float, samples: int):
        super().__init__(recipe, stream, seed)
        self.strength, self.samples, self.tasks_left = strength, samples, len(stream.tasks)
        self.importances = [torch.zeros_like(weight) for weight in self.weights]
        self.anchors: list[Tensor] = []

    def partial_fit(self, x: Array, y: Array) -> None:
        if len(x) >= self.samples or not hasattr(self, "recent"):
            self.recent = torch.as_tensor(x[: self.samples])
        super().partial_fit(x, y)

    def backward(self, x: Tensor, y: Tensor) -> None:
        super().backward(x, y)
        parts: Any = zip(self.weights, self.anchors, self.importances, strict=False)
        for weight, anchor, importance in parts:
            weight.grad.addcmul_(importance, weight.detach() - anchor, value=self.strength)

    def end_task(self) -> None:
        self.tasks_left -= 1
        if not self.tasks_left:
            return
        for sample in self.recent.split(1):  # at a label drawn from the model: true Fisher
            logits = self.network.eval()(sample)
            surprise = functional.cross_entropy(logits, logits.softmax(1).multinomial(1)[0])
            gradients = torch.autograd.grad(surprise, self.weights)
            for importance, gradient in zip(self.importances, gradients, strict=True):
                importance.addcmul_(gradient, gradient, value=1 / len(self.recent))
        self.anchors = [weight.detach().clone() for weight in self.weights]
