"""Folders with a subfolder for each class, and picture files."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..encoders.decoding import is_picture_name
from ..errors import ContentError, InputError
from ..kinds import PICTURES
from ..limits import MAX_FOLDER_DEPTH
from .samples import Batch, Reading, Source, opening

# Left by file browsers, archivers and network drives. Names that start with a dot are too.
_STRAYS = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}

log = logging.getLogger(__name__)


def picture_files(paths: Sequence[Path], reading: Reading) -> Source:
    if reading.needs_labels:
        raise InputError(f"{paths[0]}: a picture file has no class; give one with --label")
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more"
    return _source(name, paths, None)


def folder_source(folder: Path, reading: Reading, one_of_several: bool) -> Source:
    """Among several folders, one without subfolders is a class itself."""
    with opening(folder, "folder"):
        files = list(_walk(folder, ()))
    pictures = [path for path in files if is_picture_name(path.name)]
    if not pictures:
        raise ContentError(f"{folder}: holds no pictures")
    if others := [path for path in files if not is_picture_name(path.name)]:
        log.info(
            f"{folder}: files that are not pictures: {len(others):,}, such as {others[0].name}"
        )
    if not reading.needs_labels:
        return _source(str(folder), pictures, None)
    routes = [path.relative_to(folder).parts for path in pictures]
    if all(len(route) == 1 for route in routes):
        if not one_of_several:
            raise InputError(
                f"{folder}: has no subfolders to name the classes; if its pictures are one class, "
                f"add --label {folder.resolve().name!r}"
            )
        return _source(str(folder), pictures, [_label(folder.resolve().name)] * len(pictures))
    if all(len(route) > 2 and route[0].lower() in _SPLITS for route in routes):
        raise InputError(
            f"{folder}: its subfolders are splits, not classes; give one, such as "
            f"{folder / routes[-1][0]}"
        )
    filed = [(path, route) for path, route in zip(pictures, routes, strict=True) if len(route) > 1]
    loose = [f"{folder / route[0]}: is in no class's folder" for route in routes if len(route) == 1]
    labels = [_label(route[0]) for _, route in filed]
    return _source(str(folder), [path for path, _ in filed], labels, loose)


def _label(folder_name: str) -> str:
    """macOS stores accents apart from their letters, and keyboards type them joined."""
    return unicodedata.normalize("NFC", folder_name).strip()


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    """frame2 comes before frame10."""
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path.name


def _walk(folder: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:
        return  # a link back up
    if len(ancestors) > MAX_FOLDER_DEPTH:
        raise ContentError(f"{folder}: folders are nested more than {MAX_FOLDER_DEPTH} deep")
    with opening(folder, "folder"):
        entries = sorted(folder.iterdir(), key=_natural_order)
    for path in entries:
        if path.name.startswith(".") or path.name.lower() in _STRAYS:
            continue
        if path.is_dir():
            yield from _walk(path, (*ancestors, real))
        elif path.is_file() or not path.exists():  # a dead link is reported when it is opened
            yield path


def _source(
    name: str, paths: Sequence[Path], labels: list[str] | None, skipped: Sequence[str] = ()
) -> Source:
    def batches() -> Iterator[Batch]:
        size = PICTURES.batch_size
        for start in range(0, len(paths), size):
            part = slice(start, start + size)
            names = [str(path) for path in paths[part]]
            yield Batch(paths[part], labels and labels[part], names, () if start else skipped)

    return Source(name, PICTURES, batches, len(paths) + len(skipped))
