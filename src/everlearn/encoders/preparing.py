"""Checking and decoding one input, ahead of any network. It needs no torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..errors import InputError
from ..limits import MAX_TEXT_CHARACTERS
from .decoding import open_picture
from .spec import EncoderSpec


@dataclass(frozen=True)
class PreparePicture:
    spec: EncoderSpec
    leaves_small: bool = False  # whether enlarging is left to the device

    def __call__(self, item: Any) -> NDArray[np.uint8]:
        settings = self.spec.preprocessing
        (height, width), edge = settings["size"], settings["shortest_edge"]
        picture = open_picture(item, smallest_side=2 * (edge or max(height, width)))
        if self.leaves_small and picture.width == picture.height < min(height, width):
            return np.asarray(picture)
        box = None
        if edge:
            # Only the part that the crop keeps is resized, so a long strip costs no more.
            factor = min(picture.size) / edge
            kept = np.minimum(np.array([width, height]) * factor, picture.size)
            left, top = (picture.size - kept) / 2
            box = (left, top, picture.width - left, picture.height - top)
        resampling = Image.Resampling[settings["filter"].upper()]
        return np.asarray(picture.resize((width, height), resampling, box))


@dataclass(frozen=True)
class PrepareText:
    spec: EncoderSpec

    def __call__(self, item: Any) -> str:
        if not isinstance(item, str):
            raise InputError(f"{self.spec.name} encodes texts, not a {type(item).__name__}")
        if len(item) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"a text has {len(item):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}"
            )
        if not item.strip():
            raise InputError("a text is empty")
        # The tokenizer refuses lone surrogates, which a cut emoji leaves in JSON.
        return self.spec.prefix + item.encode(errors="replace").decode()
