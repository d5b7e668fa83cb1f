"""Many inputs through an encoder: the next batch is decoded while this one is encoded."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from ..errors import EverlearnError
from ..parallel import ahead, usable_cores
from ..sources.samples import BATCH_SIZES
from . import Encoder

_GPU_BATCH = 512
# Below this, starting processes costs more than they save.
_ENOUGH_FOR_PROCESSES, _PICTURES_A_TASK = 256, 32


def _prepare_each(prepare: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    prepared: list[Any] = []
    for item in items:
        try:
            prepared.append(prepare(item))
        except EverlearnError as error:
            prepared.append(error)
    return prepared


def _prepare_in(folder: str, prepare: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    os.chdir(folder)  # a worker outlives its parent's changes of folder
    return _prepare_each(prepare, items)


def _decode(network: Encoder, items: Sequence[Any]) -> list[Any]:
    """Small pictures spend their time in Python, so only processes decode enough for a GPU."""
    if network.on_gpu and len(items) >= _ENOUGH_FOR_PROCESSES:
        from joblib.externals.loky import get_reusable_executor

        parts = [items[i : i + _PICTURES_A_TASK] for i in range(0, len(items), _PICTURES_A_TASK)]
        work = partial(_prepare_in, os.getcwd(), network.prepare)  # noqa: PTH109
        found = list(get_reusable_executor(usable_cores()).map(work, parts))
    else:
        with ThreadPoolExecutor(usable_cores()) as threads:
            found = list(threads.map(partial(_prepare_each, network.prepare), zip(items)))
    return [prepared for part in found for prepared in part]


def prepared_batches(network: Encoder, kind: str, inputs: Sequence[Any]) -> Iterator[list[Any]]:
    """In place of an input that cannot be used, a batch has its error."""
    size = _GPU_BATCH if network.on_gpu and kind == "pictures" else BATCH_SIZES[kind]
    batches = [inputs[start : start + size] for start in range(0, len(inputs), size)]
    if kind == "texts":
        return map(partial(_prepare_each, network.prepare), batches)
    return ahead(partial(_decode, network), batches)
