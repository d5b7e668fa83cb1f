"""`Subspace` inside Lightning's `Trainer`."""

from typing import Any

from lightning.pytorch import Callback

from ..errors import InputError
from .trainers import Deferred


class SubspaceCallback(Deferred, Callback):
    """Protects the module that a `Trainer` fits. Give the same callback to each task's trainer.

    The protection is saved in each checkpoint, and resumes with it.

    Parameters
    ----------
    remember
        Batches for `Subspace.remember`, shown before the first step.
    **settings
        For `Subspace`, which is in `protection` once training has begun.
    """

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        if len(trainer.optimizers) != 1:
            raise InputError(
                f"SubspaceCallback follows one optimiser, and there are {len(trainer.optimizers)}: "
                "make a Subspace for each in configure_optimizers"
            )
        self.begin(pl_module, trainer.optimizers[0])
