"""What all compiled kernels share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile with Numba. Sums may be reordered, but infinities keep their meaning."""
    options = {"cache": True, "nogil": True, "error_model": "numpy"}
    return cast(_Function, numba.njit(fastmath={"reassoc", "contract"}, **options)(function))


@kernel
def squared_distance(left: Array, i: int, right: Array, j: int) -> float:
    """Between row `i` of `left` and row `j` of `right`."""
    total = np.float32(0)
    for column in range(left.shape[1]):
        difference = left[i, column] - right[j, column]
        total += difference * difference
    return float(total)
