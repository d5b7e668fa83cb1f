"""Set up .venv beside this file with Python alone, then run the demo or the tests.

python3 bootstrap.py demo [OPTIONS OF everlearn demo]
python3 bootstrap.py test [OPTIONS OF pytest]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# What each job installs, and then runs. The demo needs no torch.
JOBS = {
    "demo": (".", ["everlearn", "demo"]),
    "test": (".[dev]", ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]),
}


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in JOBS:
        print(__doc__, file=sys.stderr)
        return 2
    if sys.version_info < (3, 11):  # noqa: UP036
        print("everlearn needs Python 3.11 or later", file=sys.stderr)
        return 1
    package, command = JOBS[arguments[0]]
    print(f"Installing into {ROOT / '.venv'} ...", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    failed = subprocess.call([*pip, "-c", "constraints.txt", "--editable", package], cwd=ROOT)
    return failed or subprocess.call([PYTHON, "-m", *command, *arguments[1:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
