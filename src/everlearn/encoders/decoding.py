"""A picture in any usual form, as upright 8-bit RGB."""

import io
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from .. import extras
from ..errors import (
    ContentError,
    EverlearnError,
    FileError,
    InputError,
    MissingExtraError,
    MissingFileError,
    one_line,
)
from ..limits import MAX_PIXELS

_SUFFIXES = re.compile(r"\.(jpe?g|jpe|jfif|png|webp|hei[cf]|hif|avif|gif|bmp|tiff?|p[pgb]m)$", re.I)
# Only these decoders are tried, whatever a file is called. Some others start outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF", "PPM")
_HEIF_PURPOSE = ("pillow_heif", "encoders", "reading HEIC pictures")


def is_picture_name(name: str) -> bool:
    return bool(_SUFFIXES.search(name))


@cache
def _formats() -> list[str]:
    Image.init()
    with suppress(MissingExtraError):  # reported when a HEIC file turns up
        extras.require(*_HEIF_PURPOSE).register_heif_opener()
    return [name for name in _FORMATS if name in Image.OPEN]


def open_picture(item: Any, smallest_side: int | None = None) -> Image.Image:
    """From a path, a file's bytes, a PIL image or an array.

    A large JPEG may come back reduced, though not below `smallest_side`, which is much faster.
    """
    is_path = isinstance(item, str | os.PathLike)
    name = os.fspath(item) if is_path else "the picture"
    try:
        if not is_path and not isinstance(item, bytes):
            return _as_rgb(item if isinstance(item, Image.Image) else _from_array(item), name)
        source = Path(item).expanduser() if is_path else io.BytesIO(item)
        with Image.open(source, formats=_formats()) as picture:
            _check_size(picture, name)
            if smallest_side:
                picture.draft(None, (smallest_side, smallest_side))
            return _as_rgb(picture, name)
    except EverlearnError:
        raise
    except FileNotFoundError as error:
        raise MissingFileError(f"{name}: no such picture file") from error
    except (PermissionError, IsADirectoryError) as error:
        raise FileError(f"{name}: cannot be read: {one_line(error)}") from error
    except Image.DecompressionBombError as error:
        raise ContentError(f"{name}: has more pixels than the limit of {MAX_PIXELS:,}") from error
    except UnidentifiedImageError as error:
        if name.lower().endswith((".heic", ".heif", ".hif")):
            extras.require(*_HEIF_PURPOSE)
        raise ContentError(f"{name}: not a picture in a known format, or damaged") from error
    except Exception as error:  # decoders raise all kinds for damaged files
        raise ContentError(f"{name}: the picture is damaged: {one_line(error)}") from error


def check_pixels(content: bytes, name: str, most: int) -> None:
    """From the header alone, which is quick."""
    try:
        picture = Image.open(io.BytesIO(content), formats=_formats())
    except Image.DecompressionBombError as error:
        raise ContentError(f"{name}: has more pixels than the limit of {most:,}") from error
    except Exception as error:
        raise ContentError(f"{name}: not a picture in a known format, or damaged") from error
    _check_size(picture, name, most)


def _check_size(picture: Image.Image, name: str, most: int = MAX_PIXELS) -> None:
    width, height = picture.size
    if not 0 < width * height <= most:
        raise ContentError(f"{name}: is {width:,} × {height:,} pixels; the limit is {most:,}")


def _as_rgb(picture: Image.Image, name: str) -> Image.Image:
    _check_size(picture, name)
    picture = ImageOps.exif_transpose(picture) or picture
    if picture.mode[0] in "IF":
        picture = Image.fromarray(_to_8_bits(np.asarray(picture)))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _to_8_bits(values: Any) -> Any:
    """White is 1, 255, 4,095 or 65,535: the lowest that fits. Pillow would clip at 255."""
    if values.dtype == np.uint8:
        return values
    if not np.isfinite(values).all() or values.min() < 0:
        raise InputError("a picture's values must be finite and not negative; do not normalise it")
    peak = float(values.max())
    whites = (1, 255, 4095, 65535) if values.dtype.kind in "fb" else (255, 4095, 65535)
    white = next((white for white in whites if peak <= white * 1.001), peak)
    return np.rint(np.minimum(values.astype(np.float32) * (255 / white), 255)).astype(np.uint8)


def _from_array(item: Any) -> Image.Image:
    array = np.asarray(item)
    if array.ndim == 3 and array.shape[2] > 4:
        array = array.transpose(1, 2, 0)  # channels first, as torch has them
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    if not (shaped and array.size and array.dtype.kind in "buif"):
        raise InputError(
            "a picture must be a path, a PIL image, or an array of height × width × channels, "
            f"not a {type(item).__name__} of shape {np.shape(item)}"
        )
    return Image.fromarray(_to_8_bits(array))
