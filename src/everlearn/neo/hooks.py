"""Hooks on a network, which its copies, pickles and compiled graphs do not take along."""

import inspect
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import nn

from ..errors import InputError

_NOT_COMPILED = (
    "everlearn.neo reads each layer's inputs in training, which breaks the graph: use "
    "torch.compile without fullgraph=True, or call remove() on the protection first"
)
_SHIELDS = "__getstate__", "__prepare_scriptable__"
_REGISTRIES = {
    "_forward_pre_hooks": ("_forward_pre_hooks_with_kwargs",),
    "_forward_hooks": ("_forward_hooks_with_kwargs", "_forward_hooks_always_called"),
}


def _uncompiled(action: Callable[..., None]) -> Any:
    explains = "reason" in inspect.signature(torch.compiler.disable).parameters
    return torch.compiler.disable(action, **({"reason": _NOT_COMPILED} if explains else {}))


class Hook:
    """It acts on the modules that `applies` to. A copy of it does nothing."""

    def __init__(
        self,
        action: Callable[..., None] | None = None,
        applies: Callable[[nn.Module], bool] = lambda _: True,
    ):
        self._action, self._applies = action and _uncompiled(action), applies

    def __call__(self, module: nn.Module, *call: Any) -> None:
        if self._action is not None and self._applies(module):
            self._action(module, *call)

    def __reduce__(self) -> tuple[Any, ...]:
        return Hook, ()


class _Shield:
    """Set on a hooked module, whose own attributes pickle, copy and TorchScript look at first."""

    def __init__(self, module: nn.Module):
        self._module = module

    def state(self) -> dict[str, Any]:
        state: Any = type(self._module).__getstate__(self._module)
        state = {key: value for key, value in state.items() if key not in _SHIELDS}
        for registry, flags in _REGISTRIES.items():
            ours = {key for key, hook in state[registry].items() if isinstance(hook, Hook)}
            for name in (registry, *flags):
                state[name] = OrderedDict(x for x in state[name].items() if x[0] not in ours)
        return dict(state)

    def refuse_script(self) -> NoReturn:
        raise InputError(
            "a protected network cannot be scripted: script copy.deepcopy(network), which has no "
            "hooks, or call remove() on the protection first"
        )


class Hooks:
    """All that one protector has put on a network."""

    def __init__(self) -> None:
        self._handles: list[tuple[nn.Module, Any]] = []

    def before(self, module: nn.Module, hook: Hook) -> None:
        self._add(module, module.register_forward_pre_hook(hook, with_kwargs=True))

    def after(self, module: nn.Module, hook: Hook, **options: bool) -> None:
        self._add(module, module.register_forward_hook(hook, with_kwargs=True, **options))

    def hold_statistics(self, norm: nn.Module, applies: Callable[[], bool]) -> None:
        """While `applies()`, a batch norm trains on its running statistics and leaves them alone.

        Statistics of new batches would move every old input's activations, whatever the weights
        did.
        """
        held: list[bool] = []

        def hold(*_: Any) -> None:
            if applies():
                held.append(True)
                norm.training = False

        def release(*_: Any) -> None:
            norm.training = held.pop()

        self.before(norm, Hook(hold, lambda _: norm.training))
        self.after(norm, Hook(release, lambda _: bool(held)), prepend=True, always_call=True)

    def remove(self) -> None:
        while self._handles:
            module, handle = self._handles.pop()
            handle.remove()
            left = (hook for name in _REGISTRIES for hook in getattr(module, name).values())
            if not any(isinstance(hook, Hook) for hook in left):
                for name in _SHIELDS:
                    vars(module).pop(name, None)

    def _add(self, module: nn.Module, handle: Any) -> None:
        self._handles.append((module, handle))
        # A parametrised module copies its attributes as they are, and refuses to be pickled.
        if not nn.utils.parametrize.is_parametrized(module):
            shield = _Shield(module)
            vars(module).update(zip(_SHIELDS, (shield.state, shield.refuse_script), strict=True))
