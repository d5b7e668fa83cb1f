"""A protector as tensors and plain values, which `torch.load` reads with `weights_only=True`."""

import copy
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from ..errors import InputError
from .guard import Guard
from .shift import ShiftDetector

FORMAT_VERSION = 1


def bytes_in(values: Mapping[str, Any]) -> int:
    return sum(v.untyped_storage().nbytes() for v in values.values() if isinstance(v, Tensor))


def _shapes(guard: Guard) -> list[list[int]]:
    return [list(parameter.shape) for parameter in guard.layer.parameters]


def dump(
    settings: dict[str, Any], guards: Mapping[str, Guard], clock: Any, detector: ShiftDetector
) -> dict[str, Any]:
    state = {
        "format_version": FORMAT_VERSION,
        "settings": settings,
        "clock": vars(clock),
        "detector": vars(detector),
        "shapes": {name: _shapes(guard) for name, guard in guards.items()},
        "layers": {name: guard.state for name, guard in guards.items()},
    }
    return copy.deepcopy(state)


def restore(
    state: Any, settings: dict[str, Any], guards: Mapping[str, Guard], clock_type: type
) -> tuple[Any, ShiftDetector]:
    """Fills the guards, once all has been checked. Returns the clock and the detector."""
    try:
        if state["format_version"] > FORMAT_VERSION:
            raise InputError("the state dict was written by a newer everlearn: upgrade it")
        state = copy.deepcopy(state)
        for name, value in settings.items():
            if (theirs := state["settings"].get(name)) != value:
                raise InputError(f"the state dict has {name}={theirs!r}, but this has {value!r}")
        for name in sorted(state["shapes"].keys() | guards.keys()):
            ours = _shapes(guards[name]) if name in guards else None
            if (theirs := state["shapes"].get(name)) != ours:
                raise InputError(
                    f"the state dict is from another network: its layer {name!r} is "
                    f"{theirs or 'absent'}, and here it is {ours or 'absent or not protected'}"
                )
        restored = clock_type(**state["clock"]), ShiftDetector(**state["detector"])
        layers = [dict(state["layers"][name]) for name in guards]
    except (KeyError, TypeError) as error:
        raise InputError(f"this is not a state dict of {settings['rule']}") from error
    for guard, layer in zip(guards.values(), layers, strict=True):
        guard.state = layer
        guard.to_device()
    return restored
