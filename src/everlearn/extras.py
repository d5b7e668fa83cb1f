"""Optional dependencies, imported when first needed."""

import importlib
from types import ModuleType

from .errors import MissingExtraError


def require(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the {extra!r} extra ({module} cannot be imported): "
            f'pip install "everlearn[{extra}]", or pip install ".[{extra}]" in a checkout'
        ) from error
