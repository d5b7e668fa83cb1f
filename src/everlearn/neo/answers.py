"""How many of a classifier's answers were wrong, read from the gradient at its last layer.

Under a softmax that gradient is the probabilities less the label, so no label need be passed in,
and no scaling of the loss matters.
"""

import torch
from torch import Tensor

from .layers import spread_evenly

_MOST_VALUES = 1 << 20  # more judges a language model by more tokens, and takes longer
_MOST_INPUTS = 64


class Answers:
    """One pass's outputs, waiting for their gradient."""

    def __init__(self, inputs: Tensor, outputs: Tensor):
        rows = outputs.detach().reshape(-1, outputs.shape[-1])
        most = max(_MOST_VALUES // rows.shape[1], 1)
        self._chosen = spread_evenly(len(rows), most, 0, rows.device)
        self._logits, self._errors = rows[self._chosen], list[Tensor]()
        self.inputs = inputs.detach().reshape(-1, inputs.shape[-1])[self._chosen[:_MOST_INPUTS]]
        outputs.register_hook(self._receive)

    def _receive(self, gradient: Tensor | None) -> None:
        if gradient is not None:
            self._errors = [gradient.detach().reshape(-1, gradient.shape[-1])[self._chosen]]

    def wrong_share(self) -> float | None:
        """None where the loss is no cross-entropy of these outputs."""
        if not self._errors:
            return None
        errors, logits = self._errors[0].float(), self._logits.float()
        sizes, (lowest, labels) = errors.abs().sum(1), errors.min(1)
        # An answer is wrong if its label scores below what the probabilities expect.
        wrong = (errors * (logits - logits.gather(1, labels[:, None]))).sum(1) > 0
        parts = sizes, errors.sum(1).abs(), -lowest, wrong & (lowest < 0), sizes > 0
        size, imbalance, on_labels, misses, judged = torch.stack(parts).sum(1).tolist()
        # Such errors sum to zero, and half of their size is on the label.
        return misses / judged if imbalance < 0.1 * size < on_labels / 2.5 else None
