"""Finished runs of a request that has not finished, so that it can resume."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import __version__

log = logging.getLogger(__name__)


class Journal:
    """A folder with a file for each run. One that cannot be written only costs the resuming."""

    def __init__(self, folder: str | Path):
        self.folder = Path(folder)

    def recall(self, key: Any, work: Callable[[], Any]) -> Any:
        path = self.folder / f"{digest([__version__, key])}.json"
        with suppress(OSError, ValueError):
            found = json.loads(path.read_bytes())
            log.info(f"resumed: {key[1]} on {key[0]} had finished this run")
            return found
        result = work()
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(result))
        return result

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def digest(key: Any) -> str:
    return hashlib.sha256(json.dumps(key, sort_keys=True, default=repr).encode()).hexdigest()[:20]
