"""The subspace rule: steps are damped along the input directions that earlier samples used."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ..errors import InputError
from .guard import Guard
from .layers import Dense, Normalisation, matrix_of, put_back
from .protector import Interval, Protector
from .survey import Excluded

# A window's inputs are read in bursts of this many samples, at gaps that double up to the longest.
_BURST, _SHORTEST_GAP, _LONGEST_GAP = 100, 512, 16384
_MOST_ROWS = 128
_MOST_PENDING_DIRECTIONS = 32
_LONGEST_AUTOMATIC_WINDOW = 100_000
# The energy that a whole task counts for, where a window of fixed length counts for 1.
_TASK_STRENGTH = 20.0
# Adaptive optimisers blow faint directions up, so those are slowed too, by their mean energy.
_REMAINDER_WEIGHT, _SLOWEST = 3.0, 0.05
# A kernel's step is a sum over many positions, which makes faint directions count for more.
_CONVOLUTION_GAIN = 10.0


def _leading(rows: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """The rows' strongest directions in float16, and the energy along each."""
    size = rows.abs().max().clamp(min=1e-30)
    rows = rows / size
    # In float64, where eigh converges on repeated rows, and so on the CPU: it is a small matrix.
    energies, mixes = torch.linalg.eigh((rows @ rows.T).cpu().double())
    energies, mixes = energies[-rank:].to(rows), mixes[:, -rank:].to(rows)
    real = energies > 1e-6 * energies[-1]
    directions = nn.functional.normalize(mixes[:, real].T @ rows)
    return directions.half(), (energies[real] * size**2).clamp(max=1e30)


class _Directions(Guard):
    """Its state is two low-rank second moments of the inputs: the window's, and all before it."""

    def __init__(self, layer: Dense, rank: int, network: nn.Module):
        super().__init__(layer)
        self._most, self._network = rank, network
        self._inputs: Tensor | None = None

    @property
    def width(self) -> int:
        return int(self.layer.weight[0].numel()) + (self.layer.bias is not None)

    @property
    def rank(self) -> int:
        """So that directions take a share of this layer's memory, or a little of the network's."""
        if "rank" not in self.state:
            size = sum(p.numel() for p in self._network.parameters() if not nn.parameter.is_lazy(p))
            affordable = max(len(self.layer.weight) // 4, size // (8 * self.width), 8)
            self.state["rank"] = max(1, min(self._most, self.width // 2, affordable))
        return int(self.state["rank"])

    def observe(self, inputs: Tensor, outputs: Tensor) -> None:
        self._inputs = inputs

    def discard(self) -> None:
        self._inputs, self.copies = None, []

    def read(self, samples: int, phase: int, closing: bool) -> None:
        """Add the last pass to the window. One that is `closing` is spared a decomposition."""
        if self._inputs is None:
            return
        state, rows = self.state, self.layer.rows(self._inputs, _MOST_ROWS, phase).float()
        if self.layer.bias is not None:
            rows = nn.functional.pad(rows, (0, 1), value=1.0)
        gain = _CONVOLUTION_GAIN if self.layer.kind == "convolution" else 1
        rows = rows * (gain * samples / len(rows)) ** 0.5
        if not math.isfinite(total := float(rows.square().sum())):
            return
        state["window_samples"] = state.get("window_samples", 0) + samples
        state["window_total"] = state.get("window_total", 0.0) + total
        rows = torch.cat([*self._rows("window_"), rows])
        if closing:
            state["window_directions"], state["window_energies"] = rows, rows.new_ones(len(rows))
        else:
            found = _leading(rows, min(self.rank, _MOST_PENDING_DIRECTIONS))
            state["window_directions"], state["window_energies"] = found

    def end_window(self, strength: float) -> None:
        state = self.state
        if "window_samples" not in state:
            return
        share = strength / state.pop("window_samples")
        rows = torch.cat([*self._rows(""), *self._rows("window_", share)])
        del state["window_directions"], state["window_energies"]
        state["total"] = state.get("total", 0.0) + share * state.pop("window_total")
        if not len(rows):
            return
        state["directions"], state["energies"] = _leading(rows, self.rank)
        state["damping"] = 1 - (1 + state["energies"]) ** -2
        remainder = max(state["total"] - float(state["energies"].sum()), 0) / self.width
        state["pace"] = max(1 / (1 + _REMAINDER_WEIGHT * remainder), _SLOWEST)

    def before_step(self, plain: bool) -> None:
        if "directions" not in self.state:
            return
        parameters = self.layer.parameters
        self._damp([parameter.grad for parameter in parameters])
        if not plain:
            self.copies = [(parameter, parameter.clone()) for parameter in parameters]

    def after_step(self) -> None:
        if not self.copies:
            return
        steps = [None if now.grad is None else now - before for now, before in self.copies]
        self._damp(steps)
        for (now, before), step in zip(self.copies, steps, strict=True):
            if step is not None:
                torch.add(before, step, alpha=self.state["pace"], out=now)

    def counts(self) -> dict[str, int]:
        held = len(self.state.get("directions", ()))
        return {"protected directions": held, "free directions": self.width - held}

    def _rows(self, prefix: str, share: float = 1.0) -> list[Tensor]:
        if f"{prefix}directions" not in self.state:
            return []
        lengths = (self.state[f"{prefix}energies"] * share).sqrt()
        return [self.state[f"{prefix}directions"].float() * lengths[:, None]]

    def _damp(self, changes: list[Tensor | None]) -> None:
        """In place. A bias is the weight of one more input, which is always 1."""
        weight, bias = (*changes, None)[:2]
        directions, damping = self.state["directions"], self.state["damping"]
        if weight is None:
            if bias is not None:
                bias *= 1 - damping @ directions[:, -1].float().square()
            return
        matrix = matrix_of(weight)
        directions, damping = directions.to(matrix.dtype), damping.to(matrix.dtype)
        across = directions if len(changes) == 1 else directions[:, :-1]
        along = matrix @ across.T
        if bias is not None:
            along.addr_(bias, directions[:, -1])
        matrix.addmm_(along.mul_(damping), across, alpha=-1)
        if bias is not None:
            bias -= along @ directions[:, -1]
        put_back(matrix, weight)


class _Gains(Guard):
    """A normalised input has an energy of 1 a window, and no direction to choose."""

    def observe(self, inputs: Tensor, outputs: Tensor) -> None:
        self.state["used"] = True

    def discard(self) -> None:
        self.copies = []

    def end_window(self, strength: float) -> None:
        if self.state.pop("used", False):
            self.state["energy"] = self.state.get("energy", 0.0) + strength

    def before_step(self, plain: bool) -> None:
        if "energy" in self.state:
            self.copies = [(p, p.clone()) for p in self.layer.parameters if p.grad is not None]

    def after_step(self) -> None:
        for now, before in self.copies:
            now.lerp_(before, 1 - (1 + self.state["energy"]) ** -2)

    def counts(self) -> dict[str, int]:
        return {}


class Subspace(Protector[Guard]):
    """Keeps training from moving a layer's response to the inputs that it has already seen.

    It forgets less than `NEO`, and is the one to use. It is not from the NEO paper, but a
    low-rank, boundary-free relative of gradient projection (OWM, GPM).

    Parameters
    ----------
    network, optimizer
        Train them as usual from here on.
    interval
        The samples in a window. "auto" ends one when the inputs shift, and None only at `end_task`.
    exclude
        Modules to leave alone, or their names, such as a head for each task.
    rank
        The most directions that a layer protects.

    Examples
    --------
    >>> network = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 2))
    >>> optimizer = torch.optim.SGD(network.parameters(), lr=0.05)
    >>> protection = Subspace(network, optimizer)
    >>> network(torch.rand(32, 8)).sum().backward()
    >>> optimizer.step()
    >>> protection.summary().samples
    32
    """

    def __init__(
        self,
        network: nn.Module,
        optimizer: Optimizer,
        interval: Interval = "auto",
        exclude: Excluded = None,
        rank: int = 32,
    ):
        if not isinstance(rank, int) or rank < 1:
            raise InputError(f"rank must be a positive integer, not {rank!r}")
        self.rank = rank
        super().__init__(network, optimizer, interval, exclude)

    def _settings(self) -> dict[str, Any]:
        return {**super()._settings(), "rank": self.rank}

    def _guard_for(self, layer: Dense) -> Guard:
        if isinstance(layer, Normalisation):
            return _Gains(layer)
        return _Directions(layer, self.rank, self.network)

    def _automatic_window(self) -> float:
        return _LONGEST_AUTOMATIC_WINDOW

    def _strength(self, boundary: bool) -> float:
        return _TASK_STRENGTH if boundary or self.interval == "auto" else 1.0

    def _commit(self, samples: int) -> None:
        clock, length = self._clock, self._window_length()
        closing = clock.window + samples >= length
        # Short windows are read at their end, but for a task's first, which `end_task` may cut.
        reads_along = length > _LONGEST_GAP or clock.task == clock.window
        gap = min(_LONGEST_GAP, 1 << max(clock.window, _SHORTEST_GAP).bit_length() - 1)
        in_burst = not _BURST <= clock.window % gap <= gap - samples
        if clock.window + samples > length - _BURST or (reads_along and in_burst):
            for guard in self._guards.values():
                if isinstance(guard, _Directions):
                    guard.read(samples, clock.total, closing)
