"""Where everlearn keeps what it can make again."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """It raises RuntimeError for a user without a home, as containers have."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "everlearn"
