"""The source's shape, beyond the import contracts in pyproject.toml."""

import ast
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import everlearn

SOURCE = Path(everlearn.__file__).parent
TREES = {path: ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")}
OF_NAMED_TUPLES = {"_asdict", "_fields", "_make", "_replace"}


def package_of(path):
    """A file at the top is a package of its own."""
    return path if path.parent == SOURCE else path.parent


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in OF_NAMED_TUPLES


def foreign_names(trees):
    """Private names that a package reads from another object, and that only others define."""
    defined, read = defaultdict(set), []
    for path, tree in trees.items():
        for node in ast.walk(tree):
            match node:
                case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
                    defined[name].add(package_of(path))
                case ast.Attribute(ast.Name("self" | "cls"), name, context):
                    defined[name] |= {package_of(path)} if type(context) is ast.Store else set()
                case ast.Attribute(ast.Call(ast.Name("super"))):
                    pass
                case ast.Attribute(_, name) | ast.alias(name):
                    read.append((path, node.lineno, name))
                case ast.Call(
                    ast.Name("getattr" | "setattr" | "hasattr"), [_, ast.Constant(name), *_]
                ):
                    read.append((path, node.lineno, name))
    return [
        f"{path}:{line} {name}"
        for path, line, name in read
        if is_private(name) and defined[name] and package_of(path) not in defined[name]
    ]


def test_no_module_reads_another_packages_private_names():
    assert foreign_names(TREES) == []
    prying = {SOURCE / "jobs/new.py": ast.parse("model.classifier._fitted()")}
    assert len(foreign_names(TREES | prying)) == 1


@pytest.mark.parametrize("package", ["cli", "cluster", "jobs", "report", "serve"])
def test_a_learner_is_reached_through_model_alone(package):
    trees = [tree for path, tree in TREES.items() if SOURCE / package in path.parents]
    names = {getattr(node, "attr", None) for tree in trees for node in ast.walk(tree)}
    assert trees and not names & {"classifier", "estimator", "learner_", "codebook_"}


@pytest.fixture
def installed(tmp_path):
    """Runs code with a copy of the package, for a user who has no writable folder of their own."""
    shutil.copytree(SOURCE, tmp_path / "everlearn", ignore=shutil.ignore_patterns("__pycache__"))
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), f"{os.devnull}/home")
    command = [sys.executable, "-B", "-c"]
    return lambda code: subprocess.check_output(
        [*command, code], cwd=tmp_path, env=os.environ | nowhere, text=True
    )


NEAREST = """
import numpy as np
from everlearn.sorn.search.nearest import nearest_among
zero = np.zeros((1, 1), "f4")
print(nearest_among(zero, zero + 1, zero.astype(int), 1)[1].item())
"""


def test_kernels_run_where_no_cache_can_be_written(installed, tmp_path):
    for folder in [tmp_path / "everlearn", *(tmp_path / "everlearn").glob("**/")]:
        (folder / "__pycache__").touch()  # which stops root too
    assert installed(NEAREST) == "1.0\n"


def test_an_upgrade_of_what_a_kernel_calls_leaves_no_stale_kernel(installed, tmp_path):
    assert installed(NEAREST) == "1.0\n" and list(tmp_path.rglob("*.nbc"))
    shared = tmp_path / "everlearn/compiled.py"
    shared.write_text(shared.read_text().replace("return float(total)", "return 2 * float(total)"))
    assert installed(NEAREST) == "2.0\n"
