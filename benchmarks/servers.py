"""A server in a process of its own, on a free loopback port."""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class Server(NamedTuple):
    process: subprocess.Popen
    url: str


@contextmanager
def served(*arguments, program=("-m", "everlearn")):
    """Runs `everlearn serve` with the arguments. Leaving the block stops it with SIGTERM."""
    command = [sys.executable, *program, "serve", *map(str, arguments), "--port", "0"]
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        with log.open("w") as file, subprocess.Popen(command, stderr=file) as process:
            try:
                while not (found := re.search(r"(http://\S+)/ ", log.read_text())):
                    if process.poll() is not None:
                        raise RuntimeError(log.read_text())
                    time.sleep(0.02)
                yield Server(process, found[1])
            finally:
                process.terminate()
        if "Traceback" in log.read_text():
            raise RuntimeError(log.read_text())
