"""Banking77's questions as tokens, and a pretrained transformer that classifies them."""

from typing import Any

import numpy as np
from torch import Tensor, nn

from .. import extras
from ..errors import MissingFileError
from . import datasets, originals
from .streams import Draw, Task

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TOKENS = 16  # seven questions in ten fit, and a step's time grows with it


def _transformers() -> Any:
    return extras.require("transformers", "bench", "fine-tuning MiniLM")


def load(draw: Draw) -> Task:
    """Rows of token ids, padded with zeros."""
    try:
        parts = originals.fetch("banking77", datasets.folder())
    except originals.UnavailableError as error:
        raise MissingFileError(f"Banking77's texts are not here, and {error}") from error
    tokenizer, arrays = _transformers().AutoTokenizer.from_pretrained(ENCODER), list[Any]()
    for part in parts:
        tokens = tokenizer(part.inputs, padding="max_length", truncation=True, max_length=TOKENS)
        arrays += [np.array(tokens["input_ids"]), np.array(part.labels)]
    return datasets.prepared(Task(*arrays), draw._replace(quick=False))


class Classifier(nn.Module):
    """The encoder's mean token, as it was pretrained, under a new linear head."""

    def __init__(self, classes: int, lora: bool = False):
        super().__init__()
        self.encoder = _transformers().AutoModel.from_pretrained(ENCODER, add_pooling_layer=False)
        self.head = nn.Linear(self.encoder.config.hidden_size, classes)
        if lora:
            peft = extras.require("peft", "bench", "fine-tuning through LoRA")
            settings = peft.LoraConfig(r=8, lora_alpha=16, target_modules=["query", "value"])
            self.encoder = peft.get_peft_model(self.encoder, settings)

    def embed(self, ids: Tensor) -> Tensor:
        real = ids != 0
        tokens: Tensor = self.encoder(input_ids=ids, attention_mask=real).last_hidden_state
        return (tokens * real[..., None]).sum(1) / real.sum(1, keepdim=True)

    def forward(self, ids: Tensor) -> Tensor:
        logits: Tensor = self.head(self.embed(ids))
        return logits
