"""Frozen networks that turn pictures and texts into vectors."""

import platform
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from .. import extras
from ..errors import EverlearnError
from .spec import DINOV2_SMALL, MINILM, EncoderSpec

PRECISIONS = ("auto", "float32")
# Eight bits are used only where their agreement with float32 has been measured.
_QUANTISED = (DINOV2_SMALL.weights, MINILM.weights)
# NVIDIA, AMD, and either under WSL.
_GPU_DEVICES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


class Encoder(Protocol):
    on_gpu: bool

    @property
    def prepare(self) -> Callable[[Any], Any]:
        """Checks and decodes one input. It may run on any thread, or in another process."""

    def encode(self, prepared: Sequence[Any]) -> NDArray[Any]:
        """A float32 row for each prepared input."""


def prepare_each(prepare: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """In place of an input that cannot be used is its error."""
    prepared: list[Any] = []
    for item in items:
        try:
            prepared.append(prepare(item))
        except EverlearnError as error:
            prepared.append(error)
    return prepared


def runs_on_onnx(spec: EncoderSpec, device: str | None, precision: str, *beside: str) -> bool:
    """Or else on torch. Either way, its libraries can then be imported."""
    purpose = f"the encoder {spec.name}"
    on_onnx = precision == "auto" and spec.weights in _QUANTISED and _means_cpu(device, purpose)
    with_torch = ("torch", "transformers") if spec.family == "transformers" else ("torch",)
    for module in ("onnxruntime", *beside) if on_onnx else with_torch:
        extras.require(module, "encoders", purpose)
    return on_onnx


def _means_cpu(device: str | None, purpose: str) -> bool:
    """Importing torch takes longer than a prediction, so it is asked only where a GPU may be."""
    if device not in (None, "auto"):
        return device == "cpu"
    if platform.system() == "Linux" and not any(Path(name).exists() for name in _GPU_DEVICES):
        return True
    extras.require("torch", "encoders", purpose)
    from .torch.networks import choose_device

    return choose_device(device).type == "cpu"
