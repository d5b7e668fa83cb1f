"""The layers that can be protected, each seen as a matrix from input neurons to output neurons."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

BATCH_NORMS = nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm
_CHANNEL_NORMS = *BATCH_NORMS, nn.GroupNorm, nn.InstanceNorm1d, nn.InstanceNorm2d, nn.InstanceNorm3d
_SIGNATURE_SIZE = 512


def spread_evenly(total: int, count: int, phase: int, device: torch.device) -> Tensor:
    """`count` of `total` places, by the golden ratio: the user's random numbers are not drawn."""
    if total <= count:
        return torch.arange(total, device=device)
    steps = torch.arange(phase, phase + count, dtype=torch.float64)
    return (steps * ((5**0.5 - 1) / 2) % 1 * total).long().to(device)


def matrix_of(tensor: Tensor) -> Tensor:
    """A row for each output neuron, in float32 or better. It may be a copy: see `put_back`."""
    matrix = tensor.flatten(1)
    return matrix if matrix.element_size() >= 4 else matrix.float()


def put_back(matrix: Tensor, tensor: Tensor) -> None:
    if matrix.data_ptr() != tensor.data_ptr():
        tensor.copy_(matrix.view(tensor.shape))


class Dense:
    """A linear layer. The other kinds say how they differ from it."""

    kind = "linear"
    names = "weight", "bias"

    def __init__(self, name: str, module: nn.Module, owner: nn.Module | None = None):
        self.name, self.module, self.owner = name, module, module if owner is None else owner

    @property
    def weight(self) -> Any:
        return getattr(self.owner, self.names[0])

    @property
    def bias(self) -> Any:
        return getattr(self.owner, self.names[1], None)

    @property
    def parameters(self) -> list[Any]:
        return [found for found in (self.weight, self.bias) if found is not None]

    def inputs(self, given: list[Tensor]) -> Tensor:
        """From the module's arguments."""
        return given[0]

    def outputs(self, inputs: Tensor, returned: Tensor) -> Tensor:
        return returned

    def batch_size(self, inputs: Tensor) -> int:
        return len(inputs) if inputs.ndim > 1 else 1

    def channel_means(self, values: Tensor) -> Tensor:
        rows = values if values.ndim == 2 else values.reshape(-1, values.shape[-1])
        return rows.mean(0, dtype=torch.float32)

    def input_means(self, values: Tensor) -> Tensor:
        return self.channel_means(values)

    def rows(self, inputs: Tensor, most: int, phase: int) -> Tensor:
        """Some of the vectors that the matrix was multiplied with."""
        rows = inputs.reshape(-1, inputs.shape[-1])
        return rows[spread_evenly(len(rows), most, phase, rows.device)]

    def signature(self, inputs: Tensor) -> Tensor:
        """A short row for each sample, whose width does not depend on a sequence's length."""
        rows = inputs.flatten(1, -2).mean(1) if inputs.ndim > 2 else torch.atleast_2d(inputs)
        return rows[:, :: rows.shape[1] // _SIGNATURE_SIZE + 1]


class Convolution(Dense):
    """A channel is a neuron. Groups share their inputs' statistics."""

    kind = "convolution"

    def inputs(self, given: list[Tensor]) -> Tensor:
        return self._batched(given[0])

    def outputs(self, inputs: Tensor, returned: Tensor) -> Tensor:
        return self._batched(returned)

    def channel_means(self, values: Tensor) -> Tensor:
        return values.mean((0, *range(2, values.ndim)), dtype=torch.float32)

    def input_means(self, values: Tensor) -> Tensor:
        return self.channel_means(values).view(-1, self.weight.shape[1]).mean(0)

    def rows(self, inputs: Tensor, most: int, phase: int) -> Tensor:
        layer: Any = self.module
        spans = [d * (k - 1) + 1 for d, k in zip(layer.dilation, layer.kernel_size, strict=True)]
        padding = layer.padding
        if isinstance(padding, str):
            padding = [span // 2 if padding == "same" else 0 for span in spans]
        patches = functional.pad(inputs, [side for side in reversed(padding) for _ in range(2)])
        for axis, span in enumerate(spans):
            patches = patches.unfold(2 + axis, span, layer.stride[axis])
            patches = patches[..., :: layer.dilation[axis]]
        # Now samples, groups and positions index views of (channel, *kernel).
        patches = patches.unflatten(1, (layer.groups, -1)).movedim(2, 2 + len(spans))
        places = patches.shape[: 2 + len(spans)]
        chosen = spread_evenly(math.prod(places), most, phase, inputs.device)
        rows: Tensor = patches[torch.unravel_index(chosen, places)]
        return rows.flatten(1)

    def signature(self, inputs: Tensor) -> Tensor:
        axes = inputs.ndim - 2
        side = max(1, min(16, int((_SIGNATURE_SIZE / inputs.shape[1]) ** (1 / axes))))
        rows = functional.interpolate(inputs.float(), (side,) * axes, mode="nearest").flatten(1)
        return super().signature(rows)

    def _batched(self, values: Tensor) -> Tensor:
        return values if values.ndim == self.weight.ndim else values[None]


class AttentionInput(Dense):
    """The projections to queries, keys and values, which share one matrix."""

    kind = "attention"
    names = "in_proj_weight", "in_proj_bias"

    def inputs(self, given: list[Tensor]) -> Tensor:
        distinct = [self._batch_first(x) for x in {id(x): x for x in given[:3]}.values()]
        return distinct[0] if len(distinct) == 1 else torch.cat(distinct, 1)

    def outputs(self, inputs: Tensor, returned: Tensor) -> Tensor:
        return functional.linear(inputs, self.weight, self.bias).detach()

    def _batch_first(self, values: Tensor) -> Tensor:
        if values.ndim == 2:
            return values[None]
        return values if self.module.batch_first else values.transpose(0, 1)


class AttentionOutput(AttentionInput):
    """PyTorch never shows this layer's input. The values stand in, as it is an average of them."""

    names = Dense.names

    def inputs(self, given: list[Tensor]) -> Tensor:
        attention: Any = self.module
        values = slice(2 * attention.embed_dim, None)
        bias = None if attention.in_proj_bias is None else attention.in_proj_bias[values]
        weight = attention.in_proj_weight[values]
        return functional.linear(self._batch_first(given[2]), weight, bias)

    def outputs(self, inputs: Tensor, returned: Tensor) -> Tensor:
        return returned


class Normalisation(Dense):
    """A gain and a shift for each neuron, with no connections between them."""

    kind = "normalisation"

    def channel_means(self, values: Tensor) -> Tensor:
        if not isinstance(self.module, _CHANNEL_NORMS):
            return super().channel_means(values.reshape(-1, self.weight.numel()))
        return super().channel_means(values.movedim(1, -1))


def layers_of(name: str, module: nn.Module) -> list[Dense]:
    """Nothing for a kind that is not known, or whose weight is computed from other tensors."""
    layers: list[Dense] = []
    if isinstance(module, nn.Linear):
        layers = [Dense(name, module)]
    elif isinstance(module, nn.Conv1d | nn.Conv2d | nn.Conv3d):
        layers = [Convolution(name, module)]
    elif isinstance(module, (*_CHANNEL_NORMS, nn.LayerNorm, nn.RMSNorm)):
        layers = [Normalisation(name, module)]
    elif isinstance(module, nn.MultiheadAttention) and module.in_proj_weight is not None:
        output = AttentionOutput(f"{name}.out_proj".lstrip("."), module, module.out_proj)
        layers = [AttentionInput(name, module), output]
    return [layer for layer in layers if isinstance(layer.weight, nn.Parameter)]
