"""Parquet, a batch and only the wanted columns at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from ..samples import opening
from .source import Chunk, Table


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    with opening(path, "Parquet file", pyarrow.ArrowException), path.open("rb") as file:
        # Without a buffer size, a whole row group is read at once.
        yield pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)


def _cells(column: Any) -> Any:
    """Numbers and equal lists of them as arrays, which is much faster than Python values."""

    def all_numbers(values: Any) -> bool:
        kinds = pyarrow.types
        return not values.null_count and (
            kinds.is_floating(values.type) or kinds.is_integer(values.type)
        )

    if all_numbers(column):
        return column.to_numpy()
    if hasattr(column, "value_lengths") and not column.null_count:
        lengths, values = np.unique(column.value_lengths()), column.flatten()
        if len(lengths) == 1 and all_numbers(values):
            return values.to_numpy().reshape(len(column), lengths[0])
    return column.to_pylist()


def open_table(path: Path) -> Table:
    with _open(path) as file:
        header, size = file.schema_arrow.names, file.metadata.num_rows

    def chunks(wanted: Sequence[int], size: int) -> Iterator[Chunk]:
        names, done = [header[place] for place in wanted], 0
        with _open(path) as file:
            for batch in file.iter_batches(
                size, columns=list(dict.fromkeys(names)), use_threads=False
            ):
                numbers = range(done + 1, done + batch.num_rows + 1)
                yield Chunk(numbers, [_cells(batch.column(name)) for name in names])
                done += batch.num_rows

    return Table(path, header, chunks, size=size)
