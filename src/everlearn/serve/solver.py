"""Consolidation in a process of its own, where it can be slow, unimportant and cut short."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import safetensors.numpy

from ..estimators import SORNClassifier
from ..store.state import State


def _packed(state: State) -> bytes:
    arrays = {name: np.ascontiguousarray(array) for name, array in state.arrays.items()}
    values = np.frombuffer(json.dumps(state.values).encode(), np.uint8)
    return safetensors.numpy.save({**arrays, "values": values})


def _unpacked(content: bytes) -> State:
    arrays = safetensors.numpy.load(content)
    values = json.loads(arrays.pop("values").tobytes())
    return State(arrays, values)


def consolidated(state: State, still_wanted: Callable[[], bool]) -> State | None:
    # One core is left for the answers.
    threads = str(max((os.cpu_count() or 1) - 1, 1))
    environment = {"OMP_NUM_THREADS": threads, **os.environ}
    start = (
        "import os; getattr(os, 'nice', int)(10); from everlearn.serve.solver import main; main()"
    )
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(
            [sys.executable, "-P", "-c", start],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=environment,
            start_new_session=True,
        ) as solver,
        ThreadPoolExecutor(1) as thread,
    ):
        exchange = thread.submit(solver.communicate, _packed(state))
        while not wait([exchange], 0.05).done:
            if not still_wanted():
                solver.kill()
                return None
    content, complaint = exchange.result()
    if solver.returncode:
        cause = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise OSError(f"the solver ended with status {solver.returncode} {cause}")
    return _unpacked(content)


def main() -> None:
    state = _unpacked(sys.stdin.buffer.read())
    classifier = SORNClassifier._restore(state).consolidate()
    sys.stdout.buffer.write(_packed(classifier._state(state.values["encoder"])))
