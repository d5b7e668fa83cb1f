"""Data sets as arrays: read from the data folder, or else fetched, embedded and cached there."""

import io
import logging
import os
import zipfile
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..errors import FileError, MissingFileError, one_line
from ..folders import cache_folder
from ..model import Model
from ..sources.samples import opening
from ..store import files
from . import originals
from .streams import Array, Draw, Task, few

# The file of each, its original, and the encoder between them.
DATASETS = {
    "cifar100": ("cifar100-dinov2s", "cifar100", "dinov2-small"),
    "cifar10": ("cifar10-dinov2s", "cifar10", "dinov2-small"),
    "cifar10-resnet18": ("cifar10-resnet18", "cifar10", "resnet18"),
    "tinyimagenet": ("tinyimagenet-dinov2s", "tinyimagenet", "dinov2-small"),
    "eth80": ("eth80-dinov2s", "eth80", "dinov2-small"),
    "core50": ("core50-dinov2s", "core50", "dinov2-small"),
    "banking77": ("banking77-minilm", "banking77", "minilm"),
    "mnist": ("mnist", "mnist", None),
    "fashion": ("fashion-mnist", "fashion", None),
}
_QUICK_ROWS, _MOST_VALIDATION_ROWS = 2000, 10_000

log = logging.getLogger(__name__)


def folder() -> Path:
    return Path(os.environ.get("EVERLEARN_DATA") or cache_folder() / "data").expanduser()


def load(name: str, draw: Draw) -> Task:
    """In file order. Pixels are from 0 to 1."""
    return prepared(_whole(name, folder()), draw)


def prepared(data: Task, draw: Draw) -> Task:
    if draw.validation:
        held = np.zeros(len(data.y), bool)
        count = min(len(held) // 5, _MOST_VALIDATION_ROWS)
        held[np.random.default_rng(0).permutation(len(held))[:count]] = True
        data = Task(data.x[~held], data.y[~held], data.x[held], data.y[held])
    if draw.quick:
        each = max(_QUICK_ROWS // len(np.unique(data.y)), 5)
        tested = few(Task(data.test_x, data.test_y, data.x, data.y), lambda _: each // 2)
        data = few(data, lambda _: each)._replace(test_x=tested.x, test_y=tested.y)
    return data


@lru_cache(2)
def _whole(name: str, home: Path) -> Task:
    # A shared data folder may be read-only.
    places = [place / f"{DATASETS[name][0]}.npz" for place in (home, cache_folder() / "data")]
    path = next((place for place in places if place.exists()), None)
    if path is None:
        path = places[1] if home.exists() and not os.access(home, os.W_OK) else places[0]
        _make(name, home, path)
    damage = KeyError, ValueError, EOFError, zipfile.BadZipFile
    with opening(path, "data set", *damage), np.load(path) as file:
        scale = file.get("scale", np.float32(1 / 255))
        x, test_x = (file[f"x_{part}"] * scale for part in ("train", "test"))
        y, test_y = (file[f"y_{part}"].astype(int) for part in ("train", "test"))
    return Task(x.reshape(len(x), -1), y, test_x.reshape(len(test_x), -1), test_y)


def _make(name: str, home: Path, path: Path) -> None:
    _, original, encoder = DATASETS[name]
    try:
        train, test = originals.fetch(original, home)
    except originals.UnavailableError as error:
        raise MissingFileError(
            f"{home / path.name}: the data set is not here, and {error}. EVERLEARN_DATA names the "
            "data folder"
        ) from error
    arrays: dict[str, Array] = {"y_train": np.array(train.labels), "y_test": np.array(test.labels)}
    if encoder:
        log.info(f"embedding {name} with {encoder}; this happens once")
        model = Model(encoder)
        x, test_x = model.embed(train.inputs), model.embed(test.inputs)
        arrays["scale"] = scale = np.maximum(abs(x).max(0), abs(test_x).max(0)) / 127 + 1e-30
        x, test_x = (np.rint(part / scale).astype(np.int8) for part in (x, test_x))
    else:
        x, test_x = (originals.grey_pixels(part.inputs) for part in (train, test))
    arrays.update(x_train=x, x_test=test_x)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"{path}: cannot be written: {one_line(error)}") from error
    np.savez(content := io.BytesIO(), allow_pickle=False, **arrays)
    files.replace_content(path, content.getvalue())
