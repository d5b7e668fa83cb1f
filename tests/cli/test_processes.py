"""What only separate processes can show."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from everlearn import ModelStore, SORNClassifier
from tests.synthetic import blobs

# Sends itself a signal when the new model has been written, but is not yet in place.
INTERRUPTED = """
import os, sys
from everlearn.cli import main
os.fsync = lambda _: os.kill(os.getpid(), int(sys.argv[1]))
main(sys.argv[2:])
"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = blobs(3)
    for label in (1, 2):
        np.savez(f"{label}.npz", x=x[y == label], y=y[y == label])
    SORNClassifier().fit(x[y == 0], y[y == 0]).save("m")
    return tmp_path / "m"


def test_two_commands_that_learn_at_once_both_count(model):
    command = [sys.executable, "-m", "everlearn", "learn", "m"]
    with ModelStore(model).writing():
        both = [subprocess.Popen([*command, f"{n}.npz"], stderr=subprocess.PIPE) for n in (1, 2)]
        assert all(b"waiting" in process.stderr.readline() for process in both)
    assert [process.wait() for process in both] == [0, 0]
    assert SORNClassifier.load(model).classes_.tolist() == [0, 1, 2]


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_learn_leaves_the_old_model(model, everlearn, name):
    before, number = model.read_bytes(), str(getattr(signal, name).value)
    stopped = subprocess.run(
        [sys.executable, "-c", INTERRUPTED, number, "learn", "m", "1.npz"],
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert stopped.returncode
    assert b"Traceback" not in stopped.stderr
    assert model.read_bytes() == before
    assert everlearn("learn", "m", "2.npz").status == 0
    assert not list(model.parent.glob("*.draft"))


def test_help_and_vectors_need_no_torch(model):
    code = "import sys, everlearn.cli as c; assert 'numba' not in sys.modules; "
    code += "c.app(['learn', 'm', '1.npz'], standalone_mode=False); exit('torch' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0
