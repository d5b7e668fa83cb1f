"""Protection for a PyTorch network that keeps training. It hooks `optimizer.step()`."""

from ..errors import MissingExtraError

try:
    import torch  # noqa: F401
except ImportError as error:
    raise MissingExtraError(
        "everlearn.neo needs the 'neo' extra (torch cannot be imported): "
        'pip install "everlearn[neo]", or pip install ".[neo]" in a checkout'
    ) from error

from .states import NEO
from .subspace import Subspace
from .summary import Summary

__all__ = ["NEO", "Subspace", "Summary"]
