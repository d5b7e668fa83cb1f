"""Learning on many machines, with Ray: workers learn shards, and `merge` joins them in a tree."""

from .. import extras

extras.require("ray", "ray", "learning on many machines")

from .connection import connected  # noqa: E402
from .shards import learn  # noqa: E402

__all__ = ["connected", "learn"]
