"""Frozen networks that turn pictures and texts into vectors."""

import platform
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from .. import extras
from . import files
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


def load(spec: EncoderSpec, device: str | None, precision: str) -> Encoder:
    """With precision "auto": float16 on a GPU, and on a CPU 8 bits for the default encoders."""
    purpose, pictures = f"the encoder {spec.name}", spec.kind == "pictures"
    if precision == "auto" and spec.weights in _QUANTISED and _means_cpu(device, purpose):
        for module in ("onnxruntime", *(() if pictures else ("tokenizers",))):
            extras.require(module, "encoders", purpose)
        from .onnx.quantised import QuantisedPictures, QuantisedTexts

        return (QuantisedPictures if pictures else QuantisedTexts)(spec)
    for module in ("torch", "transformers") if spec.family == "transformers" else ("torch",):
        extras.require(module, "encoders", purpose)
    from .torch import networks
    from .torch.pictures import PictureEncoder
    from .torch.texts import TextEncoder

    placement = networks.Placement.choose(device, precision)
    return (PictureEncoder if pictures else TextEncoder)(spec, files.locate(spec), placement)


def _means_cpu(device: str | None, purpose: str) -> bool:
    """Importing torch takes longer than a prediction, so it is asked only where a GPU may be."""
    if device not in (None, "auto"):
        return device == "cpu"
    if platform.system() == "Linux" and not any(Path(name).exists() for name in _GPU_DEVICES):
        return True
    extras.require("torch", "encoders", purpose)
    from .torch.networks import choose_device

    return choose_device(device).type == "cpu"
