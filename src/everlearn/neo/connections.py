"""The paper's Table 1: what happens to a connection, by the states of the neurons at its ends."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..errors import NonFiniteError

UNIMPORTANT, PLASTIC, IMPORTANT = 0, 1, 2
OPTIONS = ("rescale", "unchanged", "prune", "reinitialise")

GATE_RATE = 0.07  # α of Eq. 4
SLOW_DECAY = 0.06  # β of Eq. 5
FAST_DECAY = 0.1  # β_base of Eq. 6
RESCALE_RATE = 0.01  # η of Eq. 7
_LOW_SHARE = 0.15


def next_states(states: Tensor, trace: Tensor) -> Tensor:
    """Eq. 2. The upper threshold is the median as skewness predicts it, μ − σγ/6."""
    mean = trace.mean()
    centred = trace - mean
    upper = mean - centred.pow(3).mean() / (6 * centred.square().mean()).clamp(min=1e-30)
    found = torch.where(trace < _LOW_SHARE * mean, UNIMPORTANT, PLASTIC)
    return torch.where((trace > upper) | (states == IMPORTANT), IMPORTANT, found).to(torch.int8)


def gates(trace: Tensor, previous: Tensor | None) -> Tensor:
    """Eq. 4: the share of a step that a connection between Important neurons takes."""
    if previous is None:
        return torch.zeros_like(trace)
    change = (1 - (trace / previous).square()).abs().nan_to_num(0.0)
    return (GATE_RATE * change).clamp(max=1)


@dataclass(frozen=True)
class Rules:
    unimportant: str
    printed: frozenset[int]  # the equations to use as printed

    def slow_decay(self, weights: Tensor, reference: Tensor, trace: Tensor, layer: str) -> Tensor:
        """Eq. 5 as printed, whose second term divides by the weight."""
        penalty = (1 - reference / weights) * trace * SLOW_DECAY
        return checked(weights.lerp(reference, SLOW_DECAY) - penalty, 5, layer)

    def fast_decay_rates(self, trace: Tensor, window: int, layer: str) -> Tensor:
        """Eq. 6. As printed it divides by the interval, and is slower than the slow decay."""
        if 6 not in self.printed:
            return torch.full_like(trace, FAST_DECAY)
        return checked((trace.mean() - trace).square() * FAST_DECAY / window, 6, layer)

    def renew(self, weights: Tensor, seed: int, layer: str) -> Tensor:
        """What becomes of connections from Unimportant neurons to others that are not Important."""
        match self.unimportant:
            case "prune":
                return torch.zeros_like(weights)
            case "reinitialise":
                noise = torch.rand(weights.shape, generator=torch.Generator().manual_seed(seed))
                return (2 * noise.to(weights) - 1).div(weights.shape[1] ** 0.5)
            case "rescale":  # Eq. 7
                exponent = 1 / weights if 7 in self.printed else -1 / weights.abs()
                return weights * (1 + RESCALE_RATE * (1 - exponent.exp()))
        return weights


def checked(values: Tensor, equation: int, layer: str) -> Tensor:
    if not values.isfinite().all():
        raise NonFiniteError(
            f"Eq. {equation} as printed gives a non-finite weight in layer {layer!r}, and was not "
            "applied; leave it out of `printed`"
        )
    return values
