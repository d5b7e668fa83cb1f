"""CSV, TSV and plain lines, as spreadsheets save them and people type them."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ...errors import ContentError
from ...limits import MAX_LINE_CHARACTERS
from ..samples import Reading, opening
from .names import HEADER_WORDS, plain
from .numbers import is_number
from .source import Chunk, Table, chunked

_SAMPLE_LINES, _MOST_TITLE_ROWS = 200, 30
_ONE_COLUMN = "\x1f"  # a delimiter that no text holds

Row = tuple[int, list[str]]  # the line where it starts, and its cells


@contextmanager
def open_lines(path: Path, encoding: str | None) -> Iterator[Iterator[str]]:
    """Unicode, by its byte-order mark, unless an encoding is named."""

    def bounded(line: str) -> str:
        if len(line) > MAX_LINE_CHARACTERS:
            raise ContentError(f"{path}: has a line of over {MAX_LINE_CHARACTERS:,} characters")
        return line.removeprefix("\ufeff")

    with opening(path, "text file"):
        with path.open("rb") as file:
            encoding = encoding or json.detect_encoding(file.read(4))
        with path.open(encoding=encoding, newline="") as text:
            yield map(bounded, iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""))


class _Dialect(NamedTuple):
    delimiter: str
    quoted: bool = True

    def rows(self, lines: Iterable[str], strict: bool = True) -> Iterator[Row]:
        """Rows that hold anything, without their empty last cells."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
        # A space after a closing quote is common in typed files, and `strict` would refuse it.
        padding = re.compile(rf'(?<=[^"]") +(?={re.escape(self.delimiter)}|\r?$)')
        reader = csv.reader(
            (padding.sub("", line) if self.quoted and '" ' in line else line for line in lines),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )
        line = 1
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                while cells and cells[-1] in ("", "\x1a"):
                    cells.pop()
                if cells:
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise csv.Error(
                f"line {line}: a quoted cell is not closed properly ({error})"
            ) from None


def open_table(path: Path, reading: Reading) -> Table:
    with open_lines(path, reading.encoding) as lines:
        sample = list(_first_lines(lines))
    named = (reading.text_column, reading.label_column, *reading.model_columns)
    known = HEADER_WORDS | {plain(name) for name in named if name and not name.isdecimal()}
    dialect = _find_dialect(path, sample, known)
    if dialect.delimiter in ("\t", _ONE_COLUMN):
        # These are often written without quoting, and then a text may start with a quote.
        with open_lines(path, reading.encoding) as lines:
            try:
                Counter(len(cells) for _, cells in dialect.rows(lines))
            except csv.Error:
                dialect = dialect._replace(quoted=False)
    rows = list(dialect.rows(sample, strict=False))
    if not rows:
        raise ContentError(f"{path}: has no rows")
    place = _find_header(rows, known)
    first_line, header = rows[place]
    below = [cells for _, cells in rows[place + 1 :]]
    plain_lines = path.suffix.lower() == ".txt" and dialect.delimiter == _ONE_COLUMN
    if (
        not reading.has_header
        or (plain_lines and not _known(header, known))
        or _is_data(header, below, known)
    ):
        width = max(len(cells) for cells in [header, *below])
        first_line = first_line if reading.has_header and not plain_lines else rows[0][0]
        return _table(path, reading, dialect, [str(n + 1) for n in range(width)], first_line, None)
    return _table(path, reading, dialect, header, first_line + 1, list(map(plain, header)))


def _first_lines(lines: Iterator[str]) -> Iterator[str]:
    filled = 0
    for line in lines:
        yield line
        filled += bool(line.strip(",;\t\r\n "))
        if filled == _SAMPLE_LINES:
            return


def _table(
    path: Path,
    reading: Reading,
    dialect: _Dialect,
    header: list[str],
    first_line: int,
    plain_header: list[str] | None,
) -> Table:
    width = len(header)

    def rows() -> Iterator[Row]:
        with open_lines(path, reading.encoding) as lines:
            # Titles may hold stray quotes, so they are not parsed.
            body = chain(["\n"] * (first_line - 2), islice(lines, max(first_line - 2, 0), None))
            try:
                for line, cells in dialect.rows(body):
                    if len(cells) > width and line >= first_line:
                        raise ContentError(
                            f"{path}: line {line} has {len(cells)} cells, but the header has "
                            f"{width}; put quotes around a cell that holds {dialect.delimiter!r}"
                        )
                    # Files that were joined end to end repeat their header.
                    repeat = plain_header and plain(cells[0]) == plain_header[0]
                    if line >= first_line and not (
                        repeat and list(map(plain, cells)) == plain_header
                    ):
                        yield line, cells + [""] * (width - len(cells))
            except csv.Error as error:
                raise ContentError(f"{path}: {error}") from error

    def chunks(wanted: Sequence[int], size: int) -> Iterator[Chunk]:
        return chunked(rows(), wanted, size)

    return Table(path, header, chunks, named=plain_header is not None)


def _known(cells: list[str], known: frozenset[str]) -> int:
    return len(known.intersection(map(plain, cells)))


def _usual_width(rows: list[Row]) -> int:
    """The widest that is common. Titles are narrower, and so are rows that lack a label."""
    counts = Counter(len(cells) for _, cells in rows)
    return max(width for width, count in counts.items() if 3 * count >= max(counts.values()))


def _find_dialect(path: Path, sample: list[str], known: frozenset[str]) -> _Dialect:
    if sample and (declared := re.fullmatch(r'"?sep=(.)"?\W*', sample[0], re.IGNORECASE)):
        return _Dialect(declared[1])

    def fitness(delimiter: str) -> tuple[int, float]:
        rows: list[Row] = []
        with suppress(csv.Error):
            rows += _Dialect(delimiter).rows(sample, strict=False)
        if not rows:
            return 0, 0
        place = _find_header(rows, known)
        header, body = rows[place][1], rows[place:]
        fitting = sum(len(cells) == len(header) for _, cells in body) / len(rows)
        return _known(header, known), fitting if len(header) > 1 else 0.5 * (
            delimiter == _ONE_COLUMN
        )

    # On a tie the first wins: numbers with decimal commas split evenly at commas too.
    choices = "\t" if path.suffix.lower() == ".txt" else "\t;,|"
    return _Dialect(max(choices + _ONE_COLUMN, key=fitness))


def _find_header(rows: list[Row], known: frozenset[str]) -> int:
    """The first full row, unless a row near it is plainly the header."""
    width = _usual_width(rows)
    filled = [sum(map(bool, cells)) for _, cells in rows]
    usual = min(width, max(2, max(filled[len(rows) // 2 :]) - 1))
    full = next(
        (i for i, count in enumerate(filled) if count >= usual and len(rows[i][1]) >= width), 0
    )

    def evidence(place: int) -> int:
        line, cells = rows[place]
        count = _known(cells, known)
        after_gap = (
            place and rows[place - 1][0] < line - 1 and "\n" not in "".join(rows[place - 1][1])
        )
        # Further down, one familiar word may just be a label.
        return count if place <= full or count > 1 or after_gap else 0

    best = max(range(min(len(rows), _MOST_TITLE_ROWS)), key=lambda i: (evidence(i), i == full))
    return best if evidence(best) else full


def _is_data(first: list[str], below: list[list[str]], known: frozenset[str]) -> bool:
    """Whether a table of numbers starts without a header. pandas names columns 0, 1, 2."""
    numbers = [cell for cell in first if is_number(cell)]
    counted = len(numbers) > 1 and numbers == [str(n) for n in range(len(numbers))]
    if counted or _known(first, known) or 2 * len(numbers) < len(first):
        return False
    # A word above a column of numbers is a name, even where the other names are numbers.
    pairs = zip(first, below[0] if below else first, strict=False)
    return not any(is_number(under) and not is_number(cell) for cell, under in pairs)
