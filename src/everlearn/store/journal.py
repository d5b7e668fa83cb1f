"""A server's changes that its model file does not hold yet, in SQLite beside that file."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import ContentError, FileError, one_line
from . import storage

FORMAT_VERSION = 1
_SCHEMA = f"""
    PRAGMA auto_vacuum = FULL;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA journal_size_limit = 4000000;
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE entries (
        number INTEGER PRIMARY KEY, journal TEXT, change TEXT, dtype TEXT, vectors BLOB
    );
"""


class Change(NamedTuple):
    kind: str  # "learn", "correct", "forget" or "rename"
    labels: list[Any]  # for "rename", the old and the new
    vectors: NDArray[Any] | None = None
    receipt: tuple[int, int] | None = None  # hashes of the Idempotency-Key and of the request


class Entry(NamedTuple):
    number: int
    journal: str
    change: Change


@contextmanager
def _blaming(path: storage.PathLike, action: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, ValueError) as error:
        file = storage.journal_files(path)[0]
        raise FileError(f"{file}: the journal cannot be {action}: {one_line(error)}") from error


def read(path: storage.PathLike) -> list[Entry]:
    """Read it before the model file, since a server cuts it only after writing that."""
    file = storage.journal_files(path)[0]
    if not file.exists():
        return []
    with _blaming(path, "read"):
        try:
            with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", 30, uri=True)) as database:
                if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                    raise ValueError("it was written by a newer everlearn")
                started = database.execute("SELECT * FROM sqlite_master").fetchone()
                query = "SELECT * FROM entries ORDER BY number"
                return [_entry(*row) for row in (database.execute(query) if started else ())]
        except sqlite3.Error:
            if file.exists():
                raise
            return []  # its server has just stopped


def _entry(number: int, journal: str, change: str, dtype: str | None, vectors: bytes) -> Entry:
    kind, labels, receipt = json.loads(change)
    rows = np.frombuffer(vectors, dtype).reshape(len(labels), -1).copy() if dtype else None
    return Entry(number, journal, Change(kind, labels, rows, receipt and tuple(receipt)))


def pending(path: storage.PathLike, entries: list[Entry], values: dict[str, Any]) -> list[Change]:
    """The changes that came after the model file with these values was written."""
    if not (mark := values.get("journal")):
        return []
    later = [e for e in entries if e.journal == mark["id"] and e.number > mark["entry"]]
    if later and later[0].number != mark["entry"] + 1:
        raise ContentError(
            f"{path}: is older than its journal, {storage.journal_files(path)[0].name}; if it was "
            "restored from a backup, delete the journal's files"
        )
    return [entry.change for entry in later]


class Journal:
    """The server's side. One thread at a time may use it."""

    def __init__(self, path: storage.PathLike, name: str):
        self.name, self.last, self._path = name, 0, path
        self.bytes = 0  # of the entries since the last `mark`
        storage.remove_journal(path)
        file = storage.journal_files(path)[0]
        with _blaming(path, "written"):
            file.touch()
            shutil.copymode(file.with_suffix(""), file)  # it is as private as the model
            self._database = sqlite3.connect(file, 30, check_same_thread=False)
            self._database.executescript(_SCHEMA)

    def append(self, change: Change) -> None:
        """It is on disk when this returns."""
        rows, text = change.vectors, json.dumps([change.kind, change.labels, change.receipt])
        stored = (None, b"") if rows is None else (rows.dtype.str, rows.tobytes())
        with _blaming(self._path, "written"), self._database:
            row = self.last + 1, self.name, text, *stored
            self._database.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", row)
        self.last += 1
        self.bytes += len(text) + len(stored[1])

    def mark(self) -> dict[str, Any]:
        """For a model file that holds every entry so far."""
        self.bytes = 0
        return {"id": self.name, "entry": self.last}

    def cut(self, mark: dict[str, Any]) -> None:
        with _blaming(self._path, "written"), self._database:
            self._database.execute("DELETE FROM entries WHERE number <= ?", (mark["entry"],))
        with suppress(sqlite3.Error):
            self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._database.close()
