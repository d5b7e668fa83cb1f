"""The few large matrix operations, which a caller may have done elsewhere, such as on a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from ...compiled import Array


class Matrices(Protocol):
    def nearest(self, queries: Array, vectors: Array, count: int) -> Array:
        """For each query, the rows of the `count` nearest vectors, in any order."""

    def regress(self, queries: Array, centres: Array, gamma: float, weights: Array) -> Array:
        """exp(−gamma · squared distances to the centres) @ weights."""

    def solve(
        self, vectors: Array, gamma: float, noises: Array, targets: Array, last: int
    ) -> tuple[Array, Array] | None:
        """The kernel system's solution, and the last rows and columns of its upper Cholesky factor.

        None when the system is singular at this precision.
        """


elsewhere: ContextVar[Matrices | None] = ContextVar("elsewhere", default=None)


@contextmanager
def using(matrices: Matrices) -> Iterator[None]:
    token = elsewhere.set(matrices)
    try:
        yield
    finally:
        elsewhere.reset(token)
