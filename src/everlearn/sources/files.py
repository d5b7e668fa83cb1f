"""The bytes and lines of a file, which may be compressed or inside a zip."""

import io
import json
import lzma
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ..errors import ContentError
from ..limits import FREELY_EXPANDED_BYTES, MAX_EXPANSION, MAX_LINE_CHARACTERS
from .samples import opening

ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz"}


def check_expansion(name: object, packed: int, unpacked: int) -> None:
    if unpacked > max(FREELY_EXPANDED_BYTES, MAX_EXPANSION * packed):
        raise ContentError(
            f"{name}: expands to over {MAX_EXPANSION} times its size, which is the limit past "
            f"{FREELY_EXPANDED_BYTES // 10**6} MB; if you trust it, unpack it first"
        )


@lru_cache(maxsize=4)
def _archive(
    path: Path, encoding: str | None, _version: object
) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    with opening(path, "zip archive", *ZIP_DAMAGE):
        archive = zipfile.ZipFile(path, metadata_encoding=encoding or "utf-8")
    entries = archive.infolist()
    check_expansion(path, path.stat().st_size, sum(entry.file_size for entry in entries))
    if any(entry.flag_bits & 1 for entry in entries):
        raise ContentError(f"{path}: needs a password; unpack it first")
    by_route = {entry.filename.replace("\\", "/"): entry for entry in entries}
    return archive, {
        posixpath.normpath(route).lstrip("/"): entry
        for route, entry in by_route.items()
        if not route.endswith("/")
    }


@dataclass(frozen=True)
class Member:
    """A file or folder in a zip, with the part of `Path` that readers use. Nothing is unpacked."""

    archive: Path
    encoding: str | None = None  # of names that the zip does not mark as Unicode
    route: str = "."

    def __str__(self) -> str:
        return str(self.archive / self.route)

    def __truediv__(self, name: str) -> "Member":
        return replace(self, route=posixpath.normpath(f"{self.route}/{name}"))

    @property
    def name(self) -> str:
        return PurePosixPath(self.route).name or self.archive.stem

    @property
    def parent(self) -> "Member":
        return self / ".."

    def routes(self) -> list[str]:
        """Of all files in the zip."""
        return list(self._opened()[1])

    def is_file(self) -> bool:
        return self.route in self._opened()[1]

    def open(self, _mode: str = "rb") -> IO[bytes]:
        archive, entries = self._opened()
        if self.route not in entries:
            raise ContentError(f"{self}: is not in the archive")
        return archive.open(entries[self.route])

    def _opened(self) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
        status = self.archive.stat()
        version = status.st_ino, status.st_mtime_ns, status.st_size
        return _archive(self.archive, self.encoding, version)


File = Path | Member


def format_of(name: str) -> str:
    """The suffix, behind that of any compression: ".csv" for "t.CSV.gz"."""
    path = PurePosixPath(name.lower())
    return (path.with_suffix("") if path.suffix in _CODECS else path).suffix


def is_compressed(file: File) -> bool:
    return PurePosixPath(file.name.lower()).suffix in _CODECS


class _Expanding(io.RawIOBase):
    def __init__(self, file: File, packed: IO[bytes]):
        import pyarrow

        codec = _CODECS[PurePosixPath(file.name.lower()).suffix]
        unpack = (
            lzma.LZMAFile if codec == "xz" else partial(pyarrow.input_stream, compression=codec)
        )
        self._stream: Any = unpack(packed)
        self._file, self._packed, self._given = file, packed, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        self._given += count
        check_expansion(self._file, self._packed.tell(), self._given)
        return count


@contextmanager
def open_text(file: File, encoding: str | None) -> Iterator[IO[str]]:
    """Unicode, by its byte-order mark, unless an encoding is named."""
    with opening(file, "text file", *ZIP_DAMAGE), file.open("rb") as stored:
        raw: Any = _Expanding(file, stored) if is_compressed(file) else stored
        content = io.BufferedReader(raw, 1 << 16)
        encoding = encoding or json.detect_encoding(content.peek(4)[:4])
        with io.TextIOWrapper(content, encoding, newline="") as text:
            yield text


@contextmanager
def open_lines(file: File, encoding: str | None) -> Iterator[Iterator[str]]:
    def lines(text: IO[str]) -> Iterator[str]:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise ContentError(
                    f"{file}: line {number} is over the limit of {MAX_LINE_CHARACTERS:,} characters"
                )
            # Files that were joined keep their marks, and DOS ends a file with one.
            yield line.lstrip("\ufeff\x1a")

    with open_text(file, encoding) as text:
        yield lines(text)


def read_whole(file: File, encoding: str | None, most: int, advice: str) -> str:
    too_large = isinstance(file, Path) and file.stat().st_size > most
    with open_text(file, encoding) as text:
        if too_large or len(content := text.read(most + 1)) > most:
            raise ContentError(f"{file}: is over the limit of {most // 10**6:,} MB; {advice}")
    return content.removeprefix("\ufeff")
