"""The names, arguments, flags and routes that programs can be written against."""

import inspect
import pkgutil
import tempfile
from pathlib import Path

import typer

from everlearn.cli import app
from everlearn.jobs.learning import Lesson
from everlearn.serve import create_app, serving

PACKAGES = [f"everlearn{name}" for name in ("", ".neo", ".bench", ".cluster", ".serve")]
DOCUMENTED = [
    "everlearn.cli:main",
    "everlearn.jobs.learning:Lesson",
    "everlearn.sorn.discovery:Group",
    "everlearn.sorn.insight:ClassSummary",
    "everlearn.sorn.insight:Voter",
]


def _arguments(function):
    """In order, with their defaults. Those that go by keyword alone start with a star."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        "*" * (p.kind >= p.KEYWORD_ONLY) + p.name + f"={p.default!r}" * (p.default is not p.empty)
        for p in parameters
        if p.kind != p.VAR_KEYWORD and not p.name.startswith("_")
    ]


def _members(kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("everlearn")]
    return sorted({name for base in own for name in vars(base) if not name.startswith("_")})


def names():
    paths = [f"{name}:{n}" for name in PACKAGES for n in pkgutil.resolve_name(name).__all__]
    errors = vars(pkgutil.resolve_name("everlearn.errors"))
    paths += [f"everlearn.errors:{name}" for name in errors if name.endswith("Error")]
    found = {}
    for path in paths + DOCUMENTED:
        value = pkgutil.resolve_name(path)
        found[path] = sorted(value) if isinstance(value, dict) else _arguments(value)
        for member in _members(value) if inspect.isclass(value) else ():
            if not member.startswith("set_"):  # scikit-learn makes these
                found[f"{path}.{member}"] = _arguments(getattr(value, member))
    return found


def flags():
    return {
        name: sorted(flag for p in command.params for flag in p.opts if flag.startswith("-"))
        for name, command in typer.main.get_command(app).commands.items()
    }


def routes():
    """And the fields of the bodies that they take and give."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving(Path(scratch, "m"), Lesson("vectors")) as service,
    ):
        api = create_app(service).openapi()
    shapes = {name: shape["properties"] for name, shape in api["components"]["schemas"].items()}
    return {name: sorted(parts) for name, parts in (api["paths"] | shapes).items()}
