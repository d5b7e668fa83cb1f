"""Forward hooks that a copy or a pickle of the network takes along only as empty shells."""

from collections.abc import Callable
from typing import Any

from torch import nn


class Hook:
    def __init__(self, action: Callable[..., None] | None = None):
        self._action = action

    def __call__(self, *arguments: Any) -> None:
        if self._action:
            self._action(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Hook, ()


def hold_statistics(norm: nn.Module, applies: Callable[[], bool]) -> list[Any]:
    """While `applies()`, a batch norm trains on its running statistics and leaves them alone.

    Statistics of new batches would move every old input's activations, whatever the weights did.
    """
    held = []

    def before(*_: Any) -> None:
        if norm.training and applies():
            held.append(True)
            norm.training = False

    def after(*_: Any) -> None:
        if held:
            norm.training = held.pop()

    return [
        norm.register_forward_pre_hook(Hook(before)),
        norm.register_forward_hook(Hook(after), prepend=True, always_call=True),
    ]
