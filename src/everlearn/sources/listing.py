"""The files in a folder or a zip, without what programs leave there."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import ContentError
from ..limits import MAX_FOLDER_DEPTH
from .files import File, Member
from .samples import opening

Route = tuple[str, ...]  # from the root to a file

# Left by file browsers, archivers and network drives. Names that start with a dot are too.
_STRAYS = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}


def routes_in(root: File) -> list[Route]:
    if not isinstance(root, Member):
        with opening(root, "folder"):
            return list(_walk(root, (), ()))
    routes = [tuple(route.split("/")) for route in root.routes()]
    _check_depth(root, max(map(len, routes), default=0) - 1)
    kept = [route for route in routes if not any(map(_is_stray, route))]
    return sorted(kept, key=lambda route: list(map(_natural_order, route)))


def _is_stray(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _STRAYS


def _natural_order(name: str) -> tuple[list[str | int], str]:
    """frame2 comes before frame10."""
    parts = re.split(r"(\d{1,100})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def _check_depth(folder: File, depth: int) -> None:
    if depth > MAX_FOLDER_DEPTH:
        raise ContentError(f"{folder}: folders are nested more than {MAX_FOLDER_DEPTH} deep")


def _walk(folder: Path, route: Route, ancestors: tuple[Path, ...]) -> Iterator[Route]:
    if (real := folder.resolve()) in ancestors:
        return  # a link back up
    _check_depth(folder, len(ancestors))
    with opening(folder, "folder"):
        entries = sorted(folder.iterdir(), key=lambda path: _natural_order(path.name))
    for path in entries:
        if _is_stray(path.name):
            continue
        if path.is_dir():
            yield from _walk(path, (*route, path.name), (*ancestors, real))
        elif path.is_file() or not path.exists():  # a dead link is reported when it is opened
            yield (*route, path.name)
