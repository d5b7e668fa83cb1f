"""Filling a template, with every user's text escaped, and writing it."""

import base64
import io
import os
from pathlib import Path
from typing import Any

import jinja2

from ..encoders.decoding import open_picture
from ..errors import EverlearnError, FileError, one_line

_THUMBNAIL_SIDE = 160


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def thumbnail(item: Any) -> str:
    try:
        picture = open_picture(item, _THUMBNAIL_SIDE).copy()
    except EverlearnError:
        return ""  # it has gone since it was scored
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    picture.save(content := io.BytesIO(), "JPEG", quality=85)
    return data_address(content.getvalue(), "image/jpeg")


def check_destination(path: Path, *inputs: Path) -> None:
    """Before the work whose result would have nowhere to go."""
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        cause = "it is a folder" if path.is_dir() else "its folder is missing or read-only"
        raise FileError(f"{path}: cannot be written: {cause}")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise FileError(f"{path}: is one of the inputs, and the report would overwrite it")


def filled(template: str, **values: Any) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("everlearn.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(percent="{:.1%}".format, number="{:,}".format, thumbnail=thumbnail)
    return pages.get_template(template).render(values)


def write_page(path: Path, template: str, **values: Any) -> None:
    try:
        path.write_text(filled(template, **values), "utf-8", "replace")
    except OSError as error:
        raise FileError(f"{path}: cannot be written: {one_line(error)}") from error
