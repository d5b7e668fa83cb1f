"""Recurrent layers, as a matrix from the inputs and one from the earlier state."""

import itertools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from .layers import Call, Dense


class _Cell(Dense):
    kind = "recurrent"
    reads_state = False

    def inputs(self, call: Call) -> Tensor:
        # A step's state is the next step's input.
        return self.outputs(call) if self.reads_state else super().inputs(call)


class _Recurrence(_Cell):
    knows_batch = True
    depth, direction = 0, 0

    def takes(self, call: Call) -> bool:
        return isinstance(call.given[0], PackedSequence) or super().takes(call)

    def inputs(self, call: Call) -> Tensor:
        inputs: Tensor = call.given[0]
        if isinstance(inputs, PackedSequence):
            return pad_packed_sequence(inputs, batch_first=True)[0]
        if inputs.ndim == 2:
            return inputs[None]
        return inputs if self.module.batch_first else inputs.transpose(0, 1)

    def outputs(self, call: Call) -> Tensor:
        return _values(call.output)

    def sources(self, call: Call) -> list[Tensor]:
        if "sequences" not in call.derived:
            call.derived["sequences"] = _sequences(self.module, call)
        values = _values(call.derived["sequences"][self.depth + self.reads_state])
        if self.reads_state:
            values = values.chunk(2 if self.module.bidirectional else 1, -1)[self.direction]
        return [values]


def _values(sequence: Tensor | PackedSequence) -> Tensor:
    return sequence.data if isinstance(sequence, PackedSequence) else sequence


def _sequences(stack: Any, call: Call) -> list[Any]:
    """What enters each depth, and leaves the last. PyTorch hides the inner ones, so they rerun."""
    found, start = [call.given[0]], (*call.given, None)[1]
    kinds: dict[str, Any] = {"LSTM": nn.LSTM, "GRU": nn.GRU}
    settings = {name: getattr(stack, name) for name in ("bias", "batch_first", "bidirectional")}
    if stack.mode == "LSTM":
        settings["proj_size"] = stack.proj_size
    elif stack.mode != "GRU":
        settings["nonlinearity"] = stack.nonlinearity
    for depth in range(stack.num_layers - 1):
        width = _values(found[-1]).shape[-1]
        one = kinds.get(stack.mode, nn.RNN)(width, stack.hidden_size, device="meta", **settings)
        weights = {n: getattr(stack, n.replace("_l0", f"_l{depth}")) for n in one.state_dict()}
        one.load_state_dict({name: value.clone() for name, value in weights.items()}, assign=True)
        found.append(one(found[-1], _share(start, stack.num_layers, depth))[0])
    return [*found, call.output]


def _share(start: Any, depths: int, depth: int) -> Any:
    if isinstance(start, tuple | list):
        return tuple(_share(part, depths, depth) for part in start)
    return None if start is None else torch.chunk(start, depths)[depth]


def layers_of(name: str, module: nn.RNNBase | nn.RNNCellBase) -> list[Dense]:
    def layer(kind: type[Dense], ending: str, **traits: Any) -> Dense:
        names = f"weight_{ending}", f"bias_{ending}"
        label = f"{name}.{names[0]}".lstrip(".")
        return kind(label, module, names=names, reads_state=ending.startswith("hh"), **traits)

    if isinstance(module, nn.RNNCellBase):
        return [layer(_Cell, "ih"), layer(_Cell, "hh")]
    parts = range(module.num_layers), range(1 + module.bidirectional), ("ih", "hh")
    return [
        layer(_Recurrence, f"{side}_l{depth}{'_reverse' * back}", depth=depth, direction=back)
        for depth, back, side in itertools.product(*parts)
    ]
