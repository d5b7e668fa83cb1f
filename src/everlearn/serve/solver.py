"""Consolidation in a process of its own, where it can be slow, unimportant and cut short."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from ..model import Model

_PROGRAM = """
import os, pickle, sys
getattr(os, "nice", int)(10)
model = pickle.load(sys.stdin.buffer)
model.device = "cpu"
pickle.dump(model.consolidate(), sys.stdout.buffer)
"""


def consolidated(model: Model, still_wanted: Callable[[], bool]) -> Model | None:
    # One core is left for the answers.
    threads = str(max((os.cpu_count() or 1) - 1, 1))
    environment = {"OMP_NUM_THREADS": threads, **os.environ}
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=environment,
            start_new_session=True,
        ) as solver,
        ThreadPoolExecutor(1) as thread,
    ):
        exchange = thread.submit(solver.communicate, pickle.dumps(model))
        while not wait([exchange], 0.05).done:
            if not still_wanted():
                solver.kill()
                return None
    content, complaint = exchange.result()
    if solver.returncode:
        cause = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise OSError(f"the solver ended with status {solver.returncode} {cause}")
    solved: Model = pickle.loads(content)
    return solved
