"""The optimiser that a protector follows, and others that step its network unseen."""

import weakref
from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.optim import SGD, Optimizer
from torch.optim.optimizer import register_optimizer_step_pre_hook

from ..errors import InputError


def unwrapped(optimizer: Any) -> Optimizer:
    """Accelerate's and Lightning's wrappers pass a step on to the optimiser that they hold."""
    if not isinstance(optimizer, Optimizer):
        raise InputError(f"optimizer must be a torch optimiser, not {type(optimizer).__name__}")
    inner = getattr(optimizer, "optimizer", None)
    return unwrapped(inner) if isinstance(inner, Optimizer) else optimizer


def parameters_of(optimizer: Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def is_plain(optimizer: Optimizer) -> bool:
    """Whether a step is a fixed linear function of the gradients."""
    return type(optimizer) is SGD and not any(g["weight_decay"] for g in optimizer.param_groups)


def before_any_step(method: Callable[[Optimizer], None]) -> Any:
    """Calls it with every optimiser that steps, without keeping its object alive."""
    reference = weakref.WeakMethod(method)

    def hook(optimizer: Optimizer, *_: Any) -> None:
        if (alive := reference()) is not None:
            alive(optimizer)

    return register_optimizer_step_pre_hook(hook)
