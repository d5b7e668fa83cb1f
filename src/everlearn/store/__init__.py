"""Models on disk. Other packages go through `ModelStore`."""

from .files import PathLike
from .journal import Change
from .model_store import Mark, ModelStore, Recovery, Stored

__all__ = ["Change", "Mark", "ModelStore", "PathLike", "Recovery", "Stored"]
