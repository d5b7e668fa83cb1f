"""What both rules share: hooks on the network and the optimiser, and windows of samples."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

import torch
from torch import Tensor, nn
from torch.optim import SGD, Optimizer

from ..errors import EverlearnWarning, InputError, NonFiniteError
from . import checkpoint, summary
from .guard import Guard
from .hooks import Hook, hold_statistics
from .layers import Dense, Normalisation
from .shift import ShiftDetector
from .survey import Excluded, excluded_names, parameters_before, survey

Interval = int | Literal["auto"] | None
_Guard = TypeVar("_Guard", bound=Guard)

_MOST_HISTORY = 200
_MOST_PASSES_A_STEP = 5000
# Batch norms keep their statistics from the first boundary, or from a window after so many steps.
_SETTLING_STEPS = 200


@dataclass
class Clock:
    """In samples, unless named otherwise."""

    total: int = 0
    window: int = 0
    task: int = 0  # since the last boundary, given or noticed
    steps: int = 0
    windows: int = 0
    shifts: int = 0
    history: list[tuple[int, dict[str, dict[str, int]]]] = field(default_factory=list)


class Protector(ABC, Generic[_Guard]):
    def __init__(
        self, network: nn.Module, optimizer: Optimizer, interval: Interval, exclude: Excluded
    ):
        if not isinstance(network, nn.Module):
            raise InputError(f"network must be a torch.nn.Module, not a {type(network).__name__}")
        whole = isinstance(interval, int | float) and interval is not True and interval >= 1
        if not (whole or interval in ("auto", None)):
            raise InputError(f"interval must be 1 or more samples, 'auto' or None: {interval!r}")
        self.network, self.interval = network, interval
        self._excluded = excluded_names(network, exclude)
        self._clock, self._detector = Clock(), ShiftDetector()
        self._guards: dict[str, _Guard] = {}
        self._unprotected: list[str] = []
        self._network_hooks: list[Any] = []
        self._optimizer_hooks: list[Any] = []
        self._warned: set[str] = set()
        self._first: Dense | None = None  # the layer that a step's passes start with
        self._stepping, self._device = False, torch.device("cpu")
        self._forget_passes()
        self.attach(optimizer)

    def attach(self, optimizer: Optimizer) -> None:
        """Follow another optimiser of the same network, in place of the present one."""
        if not isinstance(optimizer, Optimizer):
            raise InputError(f"optimizer must be a torch optimiser, not {type(optimizer).__name__}")
        optimised = set(map(id, _parameters(optimizer)))
        if not optimised & set(map(id, self.network.parameters())):
            raise InputError(
                "the optimiser holds none of this network's parameters: it is another network's"
            )
        if not survey(self.network, optimised, self._excluded).protected:
            raise InputError(
                "the network has nothing to protect: it needs a linear, convolution or attention "
                "layer that is trainable, in the optimiser and not excluded"
            )
        _remove_all(self._optimizer_hooks)
        self.optimizer, self._fingerprint = optimizer, [(0, False)]
        self._optimizer_hooks = [
            optimizer.register_step_pre_hook(self._on_step),
            optimizer.register_step_post_hook(self._after_step),
        ]
        self._notice_layers()

    def remove(self) -> None:
        """Take all hooks off. The weights stay as they are."""
        _remove_all(self._network_hooks)
        _remove_all(self._optimizer_hooks)
        self._forget_passes()

    def end_task(self) -> None:
        """Say that a task has ended, and protect what it used."""
        self._notice_layers()
        self._detector.forget_stretch()
        with self._plain_numerics():
            self._end_window(boundary=True)

    def summary(self) -> summary.Summary:
        """Each layer's state, and the bytes held."""
        more = checkpoint.bytes_in(vars(self._detector))
        return summary.of(self.network, self._guards, self._clock, self._unprotected, more)

    def plot(self, path: Any = None) -> Any:
        """A Matplotlib figure of each layer's state over time, also saved to `path` if given."""
        return summary.plot([*self._clock.history, self._snapshot()], path)

    def state_dict(self) -> dict[str, Any]:
        """Save it beside the network's and the optimiser's, between steps."""
        return checkpoint.dump(self._settings(), self._guards, self._clock, self._detector)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Resume from a `state_dict` of the same rule, settings and network."""
        self._notice_layers()
        self._clock, self._detector = checkpoint.restore(
            state, self._settings(), self._guards, Clock
        )
        self._forget_passes()

    @abstractmethod
    def _guard_for(self, layer: Dense) -> _Guard: ...

    @abstractmethod
    def _automatic_window(self) -> float:
        """The samples after which a window ends, when no shift has ended it."""

    @abstractmethod
    def _commit(self, samples: int) -> None:
        """Count the passes of the step just taken. The clock does not have them yet."""

    def _strength(self, boundary: bool) -> float:
        return 1.0

    def _settings(self) -> dict[str, Any]:
        return {"rule": type(self).__name__, "interval": self.interval}

    def _window_length(self) -> float:
        return self._automatic_window() if self.interval == "auto" else self.interval or math.inf

    def _notice_layers(self) -> None:
        parameters = _parameters(self.optimizer)
        if self._device != parameters[0].device:
            self._device = parameters[0].device
            for guard in self._guards.values():
                guard.to_device()
        fingerprint = [(id(parameter), parameter.requires_grad) for parameter in parameters]
        if fingerprint == self._fingerprint:
            return
        self._fingerprint = fingerprint
        found = survey(self.network, set(map(id, parameters)), self._excluded)
        # A layer that is frozen for a while keeps its state.
        guards = {guard.layer.owner: guard for guard in self._guards.values()}
        self._guards = {}
        for layer in found.layers:
            if layer.owner in guards or layer in found.protected:
                guard = self._guards[layer.name] = guards.get(layer.owner) or self._guard_for(layer)
                guard.layer = layer
        self._unplaced = {layer for layer in found.layers if not isinstance(layer, Normalisation)}
        _remove_all(self._network_hooks)
        for layer in found.layers:
            tap = Hook(lambda _, *call, layer=layer: self._on_forward(layer, *call))
            self._network_hooks.append(layer.module.register_forward_hook(tap, with_kwargs=True))
        for norm in found.batch_norms.values():
            self._network_hooks += hold_statistics(norm, self._holds_statistics)
        if new := [name for name in found.unprotected if name not in self._unprotected]:
            self._warn(f"these are trained, but not protected from forgetting: {'; '.join(new)}")
        self._unprotected = found.unprotected

    def _holds_statistics(self) -> bool:
        clock = self._clock
        return clock.task < clock.total or (clock.windows > 0 and clock.steps >= _SETTLING_STEPS)

    def _on_forward(self, layer: Dense, args: Any, kwargs: Any, returned: Any) -> None:
        if not (layer.module.training and torch.is_grad_enabled()):
            return
        named = (kwargs[key] for key in ("input", "x", "query", "key", "value") if key in kwargs)
        given = [*args, *named]
        if not given or not isinstance(given[0], Tensor) or not given[0].numel():
            return
        if layer in self._unplaced:
            self._place(layer, given[0])
        if not (guard := self._guards.get(layer.name)):
            return
        inputs = layer.inputs(given).detach()
        outputs = (returned if isinstance(returned, Tensor) else returned[0]).detach()
        guard.observe(inputs, outputs)
        if self._first in (None, layer) and not isinstance(layer, Normalisation):
            self._first = layer
            self._batches.append(layer.batch_size(inputs))
            self._ends += [inputs.sum(dtype=torch.float32), outputs]
            if self.interval == "auto":
                self._signatures.append(layer.signature(inputs))
        self._ends[-1:] = [outputs]
        if len(self._batches) > _MOST_PASSES_A_STEP:
            self._forget_passes()
            self._warn("the optimiser is not stepping; after making a new one, call attach(it)")

    def _place(self, layer: Dense, inputs: Tensor) -> None:
        """Learn from the autograd graph which layers are neither the first nor the last."""
        self._unplaced.remove(layer)
        earlier = parameters_before(inputs, self._walked)
        for guard in self._guards.values():
            if id(guard.layer.weight) in earlier:
                guard.state["feeds_others"] = True
        if inputs.requires_grad and layer.name in self._guards:
            self._guards[layer.name].state["fed_by_others"] = True

    def _on_step(self, _: Optimizer, args: Any, kwargs: Any) -> Any:
        self._stepping = False
        if not (closure := args[1] if len(args) > 1 else kwargs.get("closure")):
            self._before_step()
            return None

        def evaluate() -> Any:  # the passes are inside the step, as Lightning has them
            loss = closure()
            if not self._stepping:
                self._before_step()
            return loss

        return args[:1], {**kwargs, "closure": evaluate}

    def _before_step(self) -> None:
        self._notice_layers()
        # GradScaler leaves it to a fused optimiser to skip a step.
        if (overflow := getattr(self.optimizer, "found_inf", None)) is not None and overflow:
            self._forget_passes()
            return
        with self._plain_numerics():
            self._check_passes()
            if self._signatures:
                rows = self._signatures
                if self._detector.shifted(rows[0] if len(rows) == 1 else torch.cat(rows)):
                    self._clock.shifts += 1
                    self._end_window(boundary=True)
            groups = self.optimizer.param_groups
            plain = type(self.optimizer) is SGD and not any(g["weight_decay"] for g in groups)
            for guard in self._guards.values():
                guard.before_step(plain)
        self._stepping = True

    def _check_passes(self) -> None:
        if not self._ends:
            self._warn(
                "optimizer.step() came with no forward pass in train() mode before it, so the "
                "step adds nothing to what is protected"
            )
        elif not all(math.isfinite(values.sum(dtype=torch.float32)) for values in self._ends):
            self._forget_passes()
            for name, parameter in self.network.named_parameters():
                if parameter.grad is not None and not parameter.grad.isfinite().all():
                    raise NonFiniteError(
                        f"an activation was NaN or infinite, and so is the gradient of {name}; "
                        "the step was not taken"
                    )
            self._warn("an activation was NaN or infinite; its passes were not counted")

    def _after_step(self, *_: Any) -> None:
        if not self._stepping:
            return
        self._stepping, clock, samples = False, self._clock, sum(self._batches)
        with self._plain_numerics():
            try:
                for guard in self._guards.values():
                    guard.after_step()
                self._commit(samples)
            finally:
                self._forget_passes()
            clock.steps += bool(samples)
            clock.total += samples
            clock.window += samples
            clock.task += samples
            if clock.window >= self._window_length():
                self._end_window(boundary=False)

    def _end_window(self, boundary: bool) -> None:
        clock = self._clock
        if clock.window:
            strength, clock.window = self._strength(boundary), 0
            for guard in self._guards.values():
                guard.end_window(strength)
            clock.windows += 1
            if len(clock.history) == _MOST_HISTORY:
                del clock.history[1::2]
            clock.history.append(self._snapshot())
        if boundary:
            clock.task = 0

    def _snapshot(self) -> tuple[int, dict[str, dict[str, int]]]:
        return self._clock.total, {name: guard.counts() for name, guard in self._guards.items()}

    def _forget_passes(self) -> None:
        self._first = None
        self._batches: list[int] = []
        self._signatures: list[Tensor] = []
        # NaN spreads, so it is looked for only in each pass's first inputs and last outputs.
        self._ends: list[Tensor] = []
        self._walked: set[Any] = set()
        for guard in self._guards.values():
            guard.discard()

    @contextmanager
    def _plain_numerics(self) -> Iterator[None]:
        device = self._device.type
        casting = torch.is_autocast_enabled(device)
        with torch.no_grad(), torch.autocast(device, enabled=False) if casting else nullcontext():
            yield

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warnings.warn(f"{type(self).__name__}: {message}", EverlearnWarning, stacklevel=2)


def _parameters(optimizer: Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _remove_all(hooks: list[Any]) -> None:
    while hooks:
        hooks.pop().remove()
