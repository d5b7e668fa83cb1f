"""Text encoders: tokenise, run the network, and pool the tokens."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..errors import InputError
from ..limits import MAX_TEXT_CHARACTERS
from . import networks
from .spec import EncoderSpec

_TOKENS_A_BATCH = 2048


class TextEncoder:
    def __init__(self, spec: EncoderSpec, folder: Path, device: torch.device):
        from transformers import AutoTokenizer

        self._spec, self._device = spec, device
        self._network = networks.load_transformer(spec, folder, device)
        with networks.blaming(spec):
            self._tokenizer = AutoTokenizer.from_pretrained(folder, **networks.SAFELY)

    def prepare(self, item: Any) -> str:
        if not isinstance(item, str):
            raise InputError(f"{self._spec.name} encodes texts, not a {type(item).__name__}")
        if len(item) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"a text has {len(item):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}"
            )
        if not item.strip():
            raise InputError("a text is empty")
        # The tokenizer refuses lone surrogates, which a cut emoji leaves in JSON.
        return self._spec.prefix + item.encode(errors="replace").decode()

    def encode(self, prepared: Sequence[Any]) -> NDArray[Any]:
        limit = self._spec.preprocessing["max_tokens"]
        with networks.blaming(self._spec), torch.inference_mode():
            tokens = self._tokenizer(list(prepared), truncation=True, max_length=limit)["input_ids"]
            order = np.argsort([len(row) for row in tokens], kind="stable")
            pooled = torch.cat(
                [self._pool(batch) for batch in _batches([tokens[i] for i in order])]
            )
            if self._spec.preprocessing["normalise"]:
                pooled = torch.nn.functional.normalize(pooled)
            return np.asarray(pooled.float().cpu().numpy()[np.argsort(order)])

    def _pool(self, rows: list[list[int]]) -> Any:
        longest, padding = len(rows[-1]), [self._tokenizer.pad_token_id or 0]
        padded = [row + padding * (longest - len(row)) for row in rows]
        ids = torch.tensor(padded, device=self._device)
        lengths = torch.tensor([len(row) for row in rows], device=self._device)
        mask = torch.arange(longest, device=self._device) < lengths[:, None]
        states = self._network(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        match self._spec.pooling:
            case "cls":
                return states[:, 0].clone()
            case "last":
                return states[torch.arange(len(rows)), lengths - 1]
            case "max":
                return states.masked_fill(~mask[..., None], -torch.inf).amax(dim=1)
        return (states * mask[..., None]).sum(dim=1) / lengths[:, None]


def _batches(shortest_first: list[list[int]]) -> Iterator[list[list[int]]]:
    """Texts of like length go together, so that little of a batch is padding."""
    batch: list[list[int]] = []
    for row in shortest_first:
        if batch and (len(batch) + 1) * len(row) > _TOKENS_A_BATCH:
            yield batch
            batch = []
        batch.append(row)
    yield batch
