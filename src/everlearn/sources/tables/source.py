"""A table of any format as a source of texts, pictures or vectors."""

import json
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...errors import ContentError
from ...limits import MAX_TEXT_CHARACTERS, MAX_WIDTH
from ..samples import Batch, Reading, Source
from . import numbers
from .columns import RoleFinder, Roles

SAMPLE_ROWS = 256

log = logging.getLogger(__name__)


class Chunk(NamedTuple):
    numbers: Sequence[int]  # of the rows' lines in a text file, else of the rows from 1
    columns: list[Any]


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    chunks: Callable[[Sequence[int], int], Iterator[Chunk]]  # of these columns, so many rows each
    size: int | None = None
    named: bool = True  # without a header, columns go by their order


def chunked(
    rows: Iterator[tuple[int, list[Any]]], wanted: Sequence[int], size: int
) -> Iterator[Chunk]:
    while part := list(islice(rows, size)):
        lines, cells = zip(*part, strict=True)
        columns = list(zip(*cells, strict=True))
        yield Chunk(lines, [columns[place] for place in wanted])


def table_source(table: Table, reading: Reading) -> Source:
    if len(table.header) > 2 * MAX_WIDTH:
        raise ContentError(
            f"{table.path}: has {len(table.header):,} columns; the limit is {MAX_WIDTH:,}"
        )
    if not (sample := next(table.chunks(range(len(table.header)), SAMPLE_ROWS), None)):
        raise ContentError(f"{table.path}: has no rows below its header")
    if not table.named:
        reading = replace(reading, model_columns=())
    roles = RoleFinder(table.path, table.header, sample.columns, reading).find()
    _tell(table, roles)
    decimal, columns = reading.decimal or ".", None
    if roles.content == "numbers":
        found = [table.header[place] for place in roles.inputs]
        columns = list(reading.model_columns or found) if table.named else []
        decimal = reading.decimal or _find_decimal(table, roles)
    wanted = roles.inputs + ([] if roles.label is None else [roles.label])

    def batches() -> Iterator[Batch]:
        for chunk in table.chunks(wanted, roles.kind.batch_size):
            yield _batch(table, roles, chunk, decimal)

    return Source(str(table.path), roles.kind, batches, table.size, columns)


def _tell(table: Table, roles: Roles) -> None:
    """Say what was chosen, where there was a choice."""
    header, used = table.header, {*roles.inputs, roles.label}
    unused = [repr(name) for place, name in enumerate(header) if place not in used and name]
    if roles.label is not None and (unused or roles.content == "numbers"):
        inputs = f"{roles.content} from {header[roles.inputs[0]]!r}"
        if roles.content == "numbers":
            inputs = f"numbers from {len(roles.inputs):,} columns"
        left_out = (
            f"; left out: {', '.join(unused[:8])}{', ...' * (len(unused) > 8)}" if unused else ""
        )
        log.info(f"{table.path}: {inputs}, labels from {header[roles.label]!r}{left_out}")


def _find_decimal(table: Table, roles: Roles) -> str:
    """Only a file that stays in doubt is read to its end."""
    doubt = None
    for chunk in table.chunks(roles.inputs, SAMPLE_ROWS):
        written = [column for column in chunk.columns if not isinstance(column, np.ndarray)]
        decimal, doubtful = numbers.find_decimal(cell for column in written for cell in column)
        if decimal or not written:
            return decimal or "."
        doubt = doubt or doubtful
    if doubt:
        raise ContentError(
            f"{table.path}: {doubt!r} could hold a decimal comma or a thousands separator; give "
            "--decimal , or --decimal ."
        )
    return "."


def _is_blank(cell: Any) -> bool:
    """Words such as NA and None are not blank: they can be labels and texts."""
    return (
        cell is None
        or (isinstance(cell, float) and cell != cell)
        or (isinstance(cell, str) and not cell.strip())
    )


def _batch(table: Table, roles: Roles, chunk: Chunk, decimal: str) -> Batch:
    places = [f"{table.path}:{number}" for number in chunk.numbers]
    inputs, labels, causes = chunk.columns[: len(roles.inputs)], None, {}
    if roles.kind.encoded:
        causes = {row: "has no input" for row, cell in enumerate(inputs[0]) if _is_blank(cell)}
    if roles.label is not None:
        cells = chunk.columns[-1]
        labels = cells.tolist() if isinstance(cells, np.ndarray) else list(cells)
        causes |= {row: "has no label" for row, cell in enumerate(labels) if _is_blank(cell)}
    skipped = [f"{places[row]}: {causes[row]}" for row in sorted(causes)]
    if causes:
        kept = [row for row in range(len(places)) if row not in causes]
        places, labels = [places[row] for row in kept], labels and [labels[row] for row in kept]
        inputs = [[column[row] for row in kept] for column in inputs]
    values: Any
    if roles.content == "numbers":
        values = _matrix(inputs, [table.header[place] for place in roles.inputs], places, decimal)
    elif roles.content == "vectors":
        values = _vectors(inputs[0], places)
    elif roles.content == "pictures":
        values = [_picture(cell, table.path.parent) for cell in inputs[0]]
        places = [str(v) if isinstance(v, Path) else p for v, p in zip(values, places, strict=True)]
    else:
        values = [_text(cell, place) for cell, place in zip(inputs[0], places, strict=True)]
    return Batch(values, labels, places, skipped)


def _text(cell: Any, place: str) -> str:
    if isinstance(cell, list | dict | bytes):
        raise ContentError(f"{place}: holds a {type(cell).__name__} in place of a text")
    if len(text := str(cell).replace("\xa0", " ").strip()) > MAX_TEXT_CHARACTERS:
        raise ContentError(
            f"{place}: the text has {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}"
        )
    return text


def _picture(cell: Any, folder: Path) -> Path | bytes:
    """A path counts from the table's folder, or else from the working one."""
    if isinstance(cell, dict):  # as Hugging Face data sets hold pictures
        cell = cell.get("bytes") or cell.get("path")
    if isinstance(cell, bytes):
        return cell
    written = str(cell).strip()
    tried = [
        base / name for base in (folder, Path()) for name in (written, written.replace("\\", "/"))
    ]
    return next(filter(os.path.exists, tried), tried[0])


def _matrix(columns: list[Any], header: list[str], places: list[str], decimal: str) -> Any:
    matrix = np.stack([numbers.to_numbers(column, decimal) for column in columns], axis=1)
    if len(bad := np.argwhere(~np.isfinite(matrix))):
        row, place = bad[0]
        cell = columns[place][row]
        found = (
            "is empty"
            if cell is None or cell == ""
            else f"holds {str(cell)[:40]!r}, not a finite number"
        )
        raise ContentError(
            f"{places[row]}: the column {header[place]!r} {found}; mend it, or leave the column "
            "out with --ignore-column"
        )
    return matrix


def _vectors(cells: Any, places: list[str]) -> Any:
    if isinstance(cells, np.ndarray):
        return cells
    rows: list[Any] = []
    for cell, place in zip(cells, places, strict=True):
        try:
            row = np.array(json.loads(cell) if isinstance(cell, str) else cell, np.float64)
        except (TypeError, ValueError, OverflowError, RecursionError):
            row = np.zeros(())
        if row.ndim != 1:
            raise ContentError(f"{place}: holds no list of numbers")
        if rows and len(row) != len(rows[0]):
            raise ContentError(
                f"{place}: the vector is {len(row)} wide, not {len(rows[0])} as before"
            )
        rows.append(row)
    return np.array(rows)
