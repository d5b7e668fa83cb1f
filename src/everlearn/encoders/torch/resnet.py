"""The plain ResNets, run from timm's weights. timm itself would bring in torchvision."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.nn import functional


class ResNet:
    """Pictures to their mean-pooled last features. The depth follows from the weights' names."""

    def __init__(self, folder: Path, device: torch.device):
        weights = load_file(folder / "model.safetensors")
        self._weights = {name: value.float().to(device) for name, value in weights.items()}

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        x = self._convolve(pixels, "conv1", "bn1", stride=2).relu_()
        x = functional.max_pool2d(x, 3, stride=2, padding=1)
        for stage in range(1, 5):
            depth = 0
            while f"layer{stage}.{depth}.conv1.weight" in self._weights:
                x = self._block(x, f"layer{stage}.{depth}", 2 if stage > 1 and not depth else 1)
                depth += 1
        return x.mean(dim=(2, 3))

    def _block(self, x: torch.Tensor, name: str, stride: int) -> torch.Tensor:
        # The stride falls on the first 3×3 convolution, which is a bottleneck's second.
        strides = (1, stride, 1) if f"{name}.conv3.weight" in self._weights else (stride, 1)
        y = x
        for number, step in enumerate(strides, 1):
            y = y.relu_() if number > 1 else y
            y = self._convolve(y, f"{name}.conv{number}", f"{name}.bn{number}", step)
        if f"{name}.downsample.0.weight" in self._weights:
            x = self._convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return (x + y).relu_()

    def _convolve(self, x: torch.Tensor, layer: str, norm: str, stride: int) -> torch.Tensor:
        kernel = self._weights[f"{layer}.weight"]
        mean, variance, gain, bias = (
            self._weights[f"{norm}.{part}"]
            for part in ("running_mean", "running_var", "weight", "bias")
        )
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return functional.batch_norm(x, mean, variance, gain, bias)
