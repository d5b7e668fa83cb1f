"""Which layers a module holds."""

import re

from torch import nn

from . import recurrent
from .layers import (
    CHANNEL_NORMS,
    AttentionInput,
    AttentionOutput,
    Constant,
    Convolution,
    Dense,
    Factor,
    Normalisation,
    Table,
)

_POSITIONS = re.compile("pos|embed|token", re.IGNORECASE)


def layers_of(name: str, module: nn.Module) -> list[Dense]:
    """Nothing for a kind that is not known, or whose weight is computed from other tensors."""
    layers = [layer for layer in _known(name, module) if isinstance(layer.weight, nn.Parameter)]
    # PyTorch's other layers use their parameters in ways that cannot be guessed.
    if type(module).__module__.startswith("torch.") and not isinstance(module, nn.Sequential):
        return layers
    taken = {id(parameter) for layer in layers for parameter in layer.parameters}
    own = module.named_parameters(recurse=False)
    bare = {key: p for key, p in own if id(p) not in taken and not nn.parameter.is_lazy(p)}
    constants = [
        key
        for key, parameter in bare.items()
        if parameter.squeeze().ndim < 2 or len(parameter) == 1 or _POSITIONS.search(key)
    ]
    matrices = sorted(key for key in bare if bare[key].ndim == 2 and key not in constants)
    layers += _factors(name, module, matrices)
    return layers + [_part(Constant, name, module, key) for key in constants]


def _known(name: str, module: nn.Module) -> list[Dense]:
    if isinstance(module, nn.Linear):
        return [Dense(name, module)]
    if isinstance(module, nn.Conv1d | nn.Conv2d | nn.Conv3d):
        return [Convolution(name, module)]
    if isinstance(module, (*CHANNEL_NORMS, nn.LayerNorm, nn.RMSNorm)):
        return [Normalisation(name, module)]
    if isinstance(module, nn.Embedding | nn.EmbeddingBag):
        return [Table(name, module)]
    if isinstance(module, nn.RNNBase | nn.RNNCellBase):
        return recurrent.layers_of(name, module)
    if isinstance(module, nn.MultiheadAttention):
        return _attention(name, module)
    # By name, so that transformers need not be imported.
    if any(kind.__name__ == "Conv1D" for kind in type(module).__mro__) and hasattr(module, "nf"):
        return [Dense(name, module, transposed=True)]
    return []


def _attention(name: str, module: nn.MultiheadAttention) -> list[Dense]:
    output = AttentionOutput(f"{name}.out_proj".lstrip("."), module, module.out_proj)
    if module.in_proj_weight is not None:
        return [AttentionInput(name, module), output]
    apart = [
        _part(AttentionInput, name, module, f"{letter}_proj_weight", reads=slice(place, place + 1))
        for place, letter in enumerate("qkv")
    ]
    return [*apart, _part(Constant, name, module, "in_proj_bias"), output]


def _factors(name: str, module: nn.Module, matrices: list[str]) -> list[Dense]:
    """Two matrices with one short side in common. The first by name, A or down, takes the input."""
    if len(matrices) != 2:
        return []
    shapes = [getattr(module, key).shape for key in matrices]
    rank = min(shapes[0])
    if any(min(shape) != rank or max(shape) == rank for shape in shapes):
        return []
    down = _part(Factor, name, module, matrices[0], transposed=shapes[0][1] == rank)
    up = _part(Factor, name, module, matrices[1], transposed=shapes[1][0] == rank, earlier=down)
    return [down, up]


def _part(kind: type[Dense], name: str, module: nn.Module, key: str, **traits: object) -> Dense:
    """A layer of one parameter, named after it."""
    return kind(f"{name}.{key}".lstrip("."), module, None, names=(key, ""), **traits)
