"""What all compiled kernels share."""

import hashlib
import math
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import DTypeLike, NDArray

from .folders import cache_folder

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_CACHE_LINE = 64


# Sums may be reordered, but infinities keep their meaning.
OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def _homes() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
    yield Path(__file__).with_name("__pycache__")
    with suppress(RuntimeError):
        yield cache_folder()


def _kernel_folder() -> str | None:
    """Named for all that kernels call or read, since Numba watches a kernel's own file alone."""
    sources = [Path(__file__), *sorted(Path(__file__).with_name("sorn").rglob("*.py"))]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    for home in _homes():
        with suppress(OSError):
            (folder := home / f"kernels-{digest}").mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return str(folder)
    return None


_FOLDER = _kernel_folder()


def kernel(function: _Function) -> _Function:
    """Compile with Numba on first use, and keep the result on disk if anywhere is writable.

    Kernels use loops where NumPy would use whole arrays, which takes Numba seconds to compile.
    """
    compile_ = numba.njit(cache=bool(_FOLDER), nogil=True, no_cfunc_wrapper=True, **OPTIONS)
    # Numba reads this while it decorates. Others' functions keep the folder that they had.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _FOLDER
    try:
        return cast(_Function, compile_(function))
    finally:
        numba.config.CACHE_DIR = usual


def part(function: _Function) -> _Function:
    """For what only kernels call. It compiles faster, having no entry from Python."""
    return cast(_Function, register_jitable(no_cfunc_wrapper=True, **OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """For the innermost functions: a call would cost as much as their work, in reference counts."""
    return cast(_Function, register_jitable(forceinline=True, **OPTIONS)(function))


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Starting on a cache line, so that no vector load has to fetch two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


@inlined
def squared_distance(left: Array, i: int, right: Array, j: int) -> float:
    """Between row `i` of `left` and row `j` of `right`."""
    total = np.float32(0)
    for column in range(left.shape[1]):
        difference = left[i, column] - right[j, column]
        total += difference * difference
    return float(total)


@inlined
def squared_length(vector: Array) -> float:
    total = 0.0
    for value in vector:
        total += value * value
    return total
