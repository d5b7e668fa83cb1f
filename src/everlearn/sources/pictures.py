"""Picture files as a source, and the pictures that a table names."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from unicodedata import normalize
from urllib.parse import unquote

from ..encoders.decoding import is_picture_name
from ..errors import EverlearnError, InputError
from ..kinds import PICTURES
from .files import ZIP_DAMAGE, File, Member
from .samples import Batch, Reading, Skipped, Source, opening


def picture_files(paths: Sequence[Path], reading: Reading) -> Source:
    if reading.needs_labels:
        raise InputError(f"{paths[0]}: a picture file has no class; give one with --label")
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more"
    return picture_source(name, None, [path.as_posix() for path in paths], None)


def picture_source(
    name: str,
    root: File | None,
    routes: Sequence[str],
    labels: Sequence[str] | None,
    left_out: Sequence[Skipped] = (),
) -> Source:
    """A picture's route from the root is its id."""

    def batches() -> Iterator[Batch]:
        for start in range(0, len(routes), PICTURES.batch_size):
            inputs, places, rows, skipped = [], [], [], [] if start else list(left_out)
            for row, route in enumerate(routes[start : start + PICTURES.batch_size], start + 1):
                file = (root or Path()) / route
                try:
                    inputs.append(as_input(file))
                except EverlearnError as error:
                    cause = str(error).removeprefix(f"{file}: ")
                    skipped.append(Skipped(str(file), cause, row, route))
                else:
                    places.append(str(file))
                    rows.append(row)
            names = [labels[row - 1] for row in rows] if labels else None
            yield Batch(inputs, names, places, rows, [routes[row - 1] for row in rows], skipped)

    return Source(name, PICTURES, batches, len(routes) + len(left_out))


def as_input(file: File) -> Path | bytes:
    if isinstance(file, Path):
        return file
    with opening(file, "file", *ZIP_DAMAGE), file.open() as content:
        return content.read()


class PictureFinder:
    """Finds the pictures that the cells of a table name."""

    def __init__(self, table: File, known: Sequence[File] = ()):
        """`known` pictures, those of the table's data set, are also found by their bare names."""
        self._folder = table.parent
        self._near = ["images", table.name.partition(".")[0]]
        self._by_name: dict[str, list[File]] = defaultdict(list)
        for file in known:
            name = normalize("NFC", file.name)
            for key in (name, name.rpartition(".")[0]):
                self._by_name[key].append(file)

    def knows(self, cell: Any) -> bool:
        return bool(self._by_name) and normalize("NFC", _last_part(str(cell))) in self._by_name

    def find(self, cell: Any) -> File | bytes:
        """A path counts from the table's folder, or else from the working one."""
        if isinstance(cell, dict):  # as Hugging Face data sets hold pictures
            cell = cell.get("bytes") or cell.get("path")
        if isinstance(cell, bytes):
            return cell
        written = str(cell).strip()
        bases = [self._folder] if isinstance(self._folder, Member) else [self._folder, Path()]
        tried = [base / path for base in bases for path in (written, written.replace("\\", "/"))]
        if found := next(filter(_exists, tried), None):
            return found
        # Tables also give bare names, and paths or addresses on another machine.
        name = _last_part(written)
        same = self._by_name.get(normalize("NFC", name), [])
        if len(same) > 1:
            ending = PurePosixPath(written.replace("\\", "/")).parts[-2:-1] or self._near[1:]
            same = [file for file in same if file.parent.name == ending[0]]
        if len(same) == 1:
            return same[0]
        near = [self._folder / folder / written for folder in self._near]
        uploaded = written.startswith(("/data/", "http:", "https:")) and is_picture_name(name)
        near += [self._folder / folder / name for folder in (".", *self._near) if uploaded]
        return next(filter(_exists, near), tried[0])


def _last_part(written: str) -> str:
    return unquote(written.strip().replace("\\", "/").rpartition("/")[2])


def _exists(file: File) -> bool:
    return file.is_file() if isinstance(file, Member) else os.path.isfile(file)  # noqa: PTH113
