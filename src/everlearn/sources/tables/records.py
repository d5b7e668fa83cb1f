"""JSON Lines, and a JSON array of records."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ...errors import ContentError
from ..samples import Reading
from .delimited import open_lines
from .names import plain
from .source import SAMPLE_ROWS, Chunk, Table, chunked


def _parse(text: str, path: Path, line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        where = f"line {line + error.lineno - 1}"
        raise ContentError(f"{path}: {where} is not valid JSON: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise ContentError(f"{path}: line {line} is nested too deeply, or too long") from error


def _values(path: Path, encoding: str | None) -> Iterator[tuple[int, Any]]:
    with open_lines(path, encoding) as lines:
        numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
        for number, line in numbered:
            start = "".join(line[:100].split())
            if start == "[" or start.startswith("[{"):
                # An array cannot be read as a stream. Its records are numbered in place of lines.
                yield from enumerate(_parse("".join(chain([line], lines)), path, number), 1)
            else:
                yield number, _parse(line.strip().removesuffix(","), path, number)


def open_table(path: Path, reading: Reading) -> Table:
    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, value in _values(path, reading.encoding):
            yield number, value if isinstance(value, dict) else {"input": value}

    names = {plain(key): key for _, record in islice(records(), SAMPLE_ROWS) for key in record}

    if not names:
        raise ContentError(f"{path}: has no records")

    def rows() -> Iterator[tuple[int, list[Any]]]:
        for number, record in records():
            if record.keys() != set(names.values()):
                record = {names.get(plain(key), key): value for key, value in record.items()}
            yield number, [record.get(key) for key in names.values()]

    def chunks(wanted: Sequence[int], size: int) -> Iterator[Chunk]:
        return chunked(rows(), wanted, size)

    return Table(path, list(names.values()), chunks)
