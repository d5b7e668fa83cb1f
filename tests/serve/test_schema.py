import subprocess
import sys

from benchmarks.servers import served
from everlearn import SORNClassifier


def test_schemathesis_finds_no_server_error(model, tmp_path):
    SORNClassifier().fit([[1, 0, 0], [0, 1, 0]], ["east", "north"]).save(model)
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    with served(model) as server:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        options = [
            "--seed=1",
            "--max-examples=15",
            f"--checks={checks}",
            "--phases=examples,coverage,fuzzing",
        ]
        run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0 and "passed" in run.stdout, run.stdout + run.stderr
