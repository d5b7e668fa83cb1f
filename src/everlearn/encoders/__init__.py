"""Frozen networks that turn pictures and texts into vectors. Only `load` needs torch."""

from collections.abc import Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

from .. import extras
from . import files
from .spec import EncoderSpec


class Encoder(Protocol):
    def prepare(self, item: Any) -> Any:
        """Check and decode one input. It may run on any thread."""

    def encode(self, prepared: Sequence[Any]) -> NDArray[Any]:
        """A float32 row for each prepared input."""


def load(spec: EncoderSpec, device: str | None) -> Encoder:
    for module in ("torch", "transformers") if spec.family == "transformers" else ("torch",):
        extras.require(module, "encoders", f"the encoder {spec.name}")
    from . import networks, pictures, texts

    chosen = networks.choose_device(device)
    kind = pictures.PictureEncoder if spec.kind == "pictures" else texts.TextEncoder
    return kind(spec, files.locate(spec), chosen)
