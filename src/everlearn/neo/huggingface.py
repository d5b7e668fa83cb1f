"""`Subspace` inside Hugging Face's `Trainer`."""

from typing import Any

from transformers import TrainerCallback

from .optimizers import unwrapped
from .trainers import Deferred

# The key in an optimiser's first group. PyTorch restores a group's keys whatever they are.
_KEY = "everlearn_protection"


class SubspaceCallback(Deferred, TrainerCallback):
    """Protects the model that a `Trainer` trains. Give the same callback to each task's trainer.

    The protection is saved inside each checkpoint's `optimizer.pt`, and resumes with it.

    Parameters
    ----------
    remember
        Batches for `Subspace.remember`, shown before the first step.
    **settings
        For `Subspace`, which is in `protection` once training has begun.
    """

    _saving: Any = None

    def on_train_begin(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        optimizer = unwrapped(parts["optimizer"])
        if (saved := optimizer.param_groups[0].pop(_KEY, None)) is not None:
            self.load_state_dict(saved)
        self.begin(parts["model"], optimizer)
        self.on_train_end(args, state, control)
        self._saving = optimizer.register_state_dict_post_hook(self._add_state)

    def on_train_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        if self._saving is not None:
            self._saving.remove()

    def _add_state(self, _: Any, saved: dict[str, Any]) -> None:
        saved["param_groups"][0][_KEY] = self.state_dict()
