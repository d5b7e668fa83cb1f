"""Picture encoders: resize, crop and normalise, then one pass through the network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from ..sources.pictures import open_picture
from . import networks
from .resnet import ResNet
from .spec import EncoderSpec


class PictureEncoder:
    def __init__(self, spec: EncoderSpec, folder: Path, device: torch.device):
        self._spec, self._device = spec, device
        with networks.blaming(spec):
            self._network: Any = (
                ResNet(folder, device)
                if spec.family == "timm"
                else networks.load_transformer(spec, folder, device)
            )
            self._mean, self._std = (
                255 * torch.tensor(spec.preprocessing[name], device=device).reshape(-1, 1, 1)
                for name in ("mean", "std")
            )

    def prepare(self, item: Any) -> NDArray[np.uint8]:
        settings = self._spec.preprocessing
        (height, width), edge = settings["size"], settings["shortest_edge"]
        picture = open_picture(item, smallest_side=2 * (edge or max(height, width)))
        box = None
        if edge:
            # Only the part that the crop keeps is resized, so a long strip costs no more.
            factor = min(picture.size) / edge
            kept = np.minimum(np.array([width, height]) * factor, picture.size)
            left, top = (picture.size - kept) / 2
            box = (left, top, picture.width - left, picture.height - top)
        resampling = Image.Resampling[settings["filter"].upper()]
        return np.asarray(picture.resize((width, height), resampling, box))

    def encode(self, prepared: Sequence[Any]) -> NDArray[Any]:
        pixels = torch.from_numpy(np.stack(prepared)).to(self._device).permute(0, 3, 1, 2)
        with networks.blaming(self._spec), torch.inference_mode():
            features = self._pool((pixels.float() - self._mean) / self._std)
            return np.asarray(features.flatten(1).float().cpu().numpy())

    def _pool(self, pixels: torch.Tensor) -> Any:
        if self._spec.family == "timm":
            return self._network(pixels)
        # Models of pictures and texts together, such as CLIP, have a method for each.
        output = getattr(self._network, "get_image_features", self._network)(pixel_values=pixels)
        if isinstance(output, torch.Tensor):
            return output
        if self._spec.pooling == "cls":
            return output.last_hidden_state[:, 0].clone()
        if getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.clone()
        states = output.last_hidden_state
        return states.mean(dim=(2, 3) if states.ndim == 4 else 1)
