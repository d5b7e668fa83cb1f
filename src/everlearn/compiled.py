"""What all compiled kernels share."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_CACHE_LINE = 64


# Sums may be reordered, but infinities keep their meaning.
OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def kernel(function: _Function) -> _Function:
    """Compile with Numba on first use, and keep the result on disk.

    Kernels use loops where NumPy would use whole arrays, which takes Numba seconds to compile.
    """
    compile_ = numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **OPTIONS)
    return cast(_Function, compile_(function))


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
