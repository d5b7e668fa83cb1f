"""Using the cores that we have been given."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_In = TypeVar("_In")
_Out = TypeVar("_Out")


def usable_cores() -> int:
    """OMP_NUM_THREADS lowers it, as it does for BLAS and torch."""
    from joblib import cpu_count

    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked if asked.isdecimal() and int(asked) else cpu_count())


def ahead(work: Callable[[_In], _Out], items: Iterable[_In], steps: int = 1) -> Iterator[_Out]:
    """`map`, with the work on the next few items going on while a result is used."""
    with ThreadPoolExecutor(max(steps, 1)) as threads:
        started: deque[Future[_Out]] = deque()
        for item in items:
            started.append(threads.submit(work, item))
            if len(started) > steps:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
