"""JSON Lines, and a JSON document of records."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from ...errors import ContentError
from ...limits import MAX_DOCUMENT_BYTES, MAX_NESTING
from ..files import File, format_of, open_lines, open_text, read_whole
from ..samples import Reading
from . import label_studio
from .names import plain
from .table import SAMPLE_ROWS, Chunk, Table, check_width, column_of, in_parts

# Each has its line or number. In place of a record that cannot be read is the reason.
Records = Callable[[], Iterable[tuple[int, dict[str, Any] | str]]]
_DOCUMENT = re.compile(r"\ufeff?\s*(\[\s*[{\r\n]|\[\s*\]\s*$|\{ *[\r\n])")


def open_table(path: File, reading: Reading) -> Table:
    with open_text(path, reading.encoding) as text:
        start = text.read(4096)
    one_line = format_of(path.name) == ".json" and re.fullmatch(r"\s*[\[{].*\s*", start)
    if _DOCUMENT.match(start) or (one_line and _has_one_line(path, reading)):
        values = _document(path, reading)
        return table_of(path, lambda: enumerate(map(_record, values), 1), reading, None)
    return table_of(path, partial(_lines, path, reading), reading)


def _has_one_line(path: File, reading: Reading) -> bool:
    with open_text(path, reading.encoding) as text:
        while (part := text.readline(1 << 20)) and part[-1] not in "\r\n":
            pass
        return not text.read(4096).strip()


def _parse(text: str, line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {line + error.lineno - 1} is not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise ValueError(f"line {line} is nested too deeply, or too long") from None


def _document(path: File, reading: Reading) -> list[Any]:
    text = read_whole(path, reading.encoding, MAX_DOCUMENT_BYTES, "save it as JSON Lines")
    try:
        value = _parse(text, 1)
    except ValueError as error:
        raise ContentError(f"{path}: {error}") from None
    if isinstance(value, dict) and not label_studio.is_task(value):  # such as {"data": [...]}
        lists = [v for v in value.values() if v and isinstance(v, list) and isinstance(v[0], dict)]
        value = lists[0] if len(lists) == 1 else value
    numbers = isinstance(value, list) and value and isinstance(value[0], int | float)
    return value if isinstance(value, list) and not numbers else [value]


def _lines(path: File, reading: Reading) -> Iterator[tuple[int, dict[str, Any] | str]]:
    with open_lines(path, reading.encoding) as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line := line.strip().removesuffix(","):
                    yield number, _record(_parse(line, number))
            except ValueError as error:
                yield number, str(error)


def _record(value: Any) -> dict[str, Any] | str:
    if not isinstance(value, dict):
        value = {"input": value}
    try:
        return dict(_flat(label_studio.record(value) if label_studio.is_task(value) else value))
    except ValueError as error:
        return str(error)


def _flat(record: dict[str, Any], keys: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """{"user": {"age": 3}} has the column user.age."""
    for key, value in record.items():
        inner, depth = value, len(keys)
        if (
            isinstance(value, dict)
            and not {"bytes", "path"} >= value.keys()
            and depth < MAX_NESTING
        ):
            yield from _flat(value, (*keys, key))
            continue
        while inner and isinstance(inner, list | dict):
            inner = next(iter(inner.values() if isinstance(inner, dict) else inner))
            if (depth := depth + 1) > MAX_NESTING:
                raise ValueError(f"is nested deeper than the limit of {MAX_NESTING}")
        yield ".".join((*keys, key)), value


def table_of(
    path: File, records: Records, reading: Reading, sample: int | None = SAMPLE_ROWS
) -> Table:
    """Its columns are the keys of the first `sample` records."""
    names: dict[str, str] = {}
    faults = []
    for _, record in islice(records(), None if reading.keeps_cells else sample):
        if isinstance(record, str):
            faults.append(record)
        elif not record.keys() <= set(names.values()):
            check_width(path, max(len(record), len(names)))
            names |= {plain(key): key for key in record if plain(key) not in names}
    if not names or (faults and not reading.answers_each_row):
        raise ContentError(f"{path}: {faults[0] if faults else 'has no records'}")
    if any(plain(name) in names for name in reading.model_column_kinds):  # a lacking key is a gap
        names |= {plain(name): name for name in reading.model_columns if plain(name) not in names}
    header, usual = list(names.values()), set(names.values())

    def spelled(record: dict[str, Any] | str) -> dict[str, Any]:
        if isinstance(record, str):
            return {}
        if record.keys() <= usual:
            return record
        return {names.get(plain(key), key): value for key, value in record.items()}

    def chunks(wanted: Sequence[int], size: int) -> Iterator[Chunk]:
        for part in in_parts(records(), size):
            rows = [spelled(record) for _, record in part]
            columns = [column_of([row.get(header[place]) for row in rows]) for place in wanted]
            faults = {row: cause for row, (_, cause) in enumerate(part) if isinstance(cause, str)}
            yield Chunk([line for line, _ in part], columns, faults)

    return Table(path, header, chunks)
