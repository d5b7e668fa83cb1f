"""What the callbacks for trainers share: the network and its optimiser come only later."""

import inspect
from collections.abc import Iterable
from typing import Any

from torch import nn
from torch.optim import Optimizer

from ..errors import InputError
from .subspace import Subspace


class Deferred:
    def __init__(self, remember: Iterable[Any] | None = None, **settings: Any):
        try:
            inspect.signature(Subspace).bind(None, None, **settings)
        except TypeError as error:
            raise InputError(f"Subspace {error}") from None
        self.protection: Subspace | None = None
        self._remembered, self._settings = remember, settings
        self._loaded: dict[str, Any] = {}

    def begin(self, network: nn.Module, optimizer: Optimizer) -> None:
        """Each run brings a new optimiser, and perhaps the network loaded anew."""
        if self.protection and self.protection.network is network:
            self.protection.attach(optimizer)
        else:
            self._loaded = self.state_dict()
            if self.protection:
                self.protection.remove()
            self.protection = Subspace(network, optimizer, **self._settings)
            if not self._loaded and self._remembered is not None:
                self.protection.remember(self._remembered)
        if self._loaded:
            self.protection.load_state_dict(self._loaded)
        self._loaded = {}

    def state_dict(self) -> dict[str, Any]:
        return self._loaded or (self.protection.state_dict() if self.protection else {})

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """It takes effect when training begins."""
        self._loaded = state_dict
