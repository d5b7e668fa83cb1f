"""Protection for a PyTorch network that keeps training. It hooks `optimizer.step()`."""

from .. import extras

extras.require("torch", "neo", "everlearn.neo")

from .states import NEO  # noqa: E402
from .subspace import Subspace  # noqa: E402
from .summary import Summary  # noqa: E402

__all__ = ["NEO", "Subspace", "Summary"]
