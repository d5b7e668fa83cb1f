"""The model file: safetensors with a JSON description, replaced atomically under a lock."""

import json
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from ..errors import ContentError, FileError, MissingFileError, one_line

FORMAT_VERSION = 1
_FORMAT = "everlearn"

PathLike = str | os.PathLike[str]
Arrays = dict[str, NDArray[Any]]


def _checksum(arrays: Arrays, description: str) -> str:
    checksum = zlib.crc32(description.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return f"{checksum:08x}"


def _target(path: PathLike) -> Path:
    """Links are followed, so that all names of a file share one lock and a save keeps the link."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    if target.is_dir():
        raise FileError(f"{path}: is a folder, not a model file")
    return target


def require_file(path: PathLike) -> None:
    if not _target(path).exists():
        raise MissingFileError(f"{path}: no such model file")


def beside(path: PathLike, ending: str) -> Path:
    """A hidden helper file of this model."""
    target = _target(path)
    return target.with_name(f".{target.name}.{ending}")


def journal_files(path: PathLike) -> list[Path]:
    """A server's journal, and the two files that SQLite keeps beside it."""
    target = _target(path)
    return [target.with_name(f"{target.name}.journal{end}") for end in ("", "-wal", "-shm")]


@contextmanager
def locked(
    path: PathLike, on_wait: Callable[[], None] | None = None, as_owner: bool = False
) -> Iterator[None]:
    """Keep other writers out. The thread that holds the lock may take it again."""
    import filelock  # here, because it takes longer to import than `everlearn info` to run

    target = _target(path)
    if not target.parent.is_dir():
        raise MissingFileError(f"{path}: cannot be written: there is no folder {target.parent}")
    if not os.access(target.parent, os.W_OK):
        raise FileError(f"{path}: cannot be written: the folder is read-only")
    if target.exists() and not os.access(target, os.W_OK):
        raise FileError(f"{path}: cannot be written: the file is read-only")
    lock = filelock.FileLock(beside(path, "lock"), is_singleton=True)
    try:
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            if on_wait:
                on_wait()
            lock.acquire()
    except OSError as error:
        raise FileError(f"{path}: cannot be written: {one_line(error)}") from error
    try:
        if not as_owner and beside(path, "owner").exists():
            _release(path, _claim(path))  # which clears what a killed server left
        yield
    finally:
        # One who waits on a deleted lock file notices, and opens the new one.
        if lock.lock_counter == 1:
            with suppress(OSError):
                beside(path, "lock").unlink()
        lock.release()


def _claim(path: PathLike) -> Any:
    import filelock

    claim = filelock.FileLock(beside(path, "owner"), thread_local=False)
    try:
        claim.acquire(timeout=0)
    except filelock.Timeout:
        raise FileError(
            f"{path}: a running `everlearn serve` owns this model; change it through the server, "
            "or stop that first"
        ) from None
    return claim


def _release(path: PathLike, claim: Any) -> None:
    claim.release()
    with suppress(OSError):
        beside(path, "owner").unlink()


@contextmanager
def owned(path: PathLike) -> Iterator[None]:
    """For a server: until it ends, every writer that is not `as_owner` is refused."""
    with locked(path):
        claim = _claim(path)
    try:
        yield
    finally:
        with locked(path, as_owner=True):
            _release(path, claim)


def to_bytes(arrays: Arrays, values: dict[str, Any]) -> bytes:
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    description = json.dumps(values)
    metadata = {
        "format": _FORMAT,
        "format_version": str(FORMAT_VERSION),
        "checksum": _checksum(arrays, description),
        "description": description,
    }
    return safetensors.numpy.save(arrays, metadata)


def write(path: PathLike, arrays: Arrays, values: dict[str, Any]) -> None:
    content = to_bytes(arrays, values)
    with locked(path):
        replace_content(path, content)
        remove_journal(path)


def remove_journal(path: PathLike) -> None:
    """Once the model file no longer names it."""
    for file in journal_files(path):
        with suppress(OSError):
            file.unlink()


def replace_content(path: PathLike, content: bytes, as_owner: bool = False) -> None:
    """Whatever interrupts this, the path holds the old content or the new, whole."""
    # One name will do under the lock, and so a killed writer's draft is cleared by the next.
    target, draft = _target(path), beside(path, "draft")
    with locked(path, as_owner=as_owner):
        try:
            draft.unlink(missing_ok=True)
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        except OSError as error:
            raise FileError(f"{path}: cannot be written: {one_line(error)}") from error
        finally:
            with suppress(OSError):
                draft.unlink(missing_ok=True)
    # The rename must be on disk before a journal is cut. Windows cannot open a folder.
    with suppress(OSError):
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def read(path: PathLike) -> tuple[Arrays, dict[str, Any]]:
    target = _target(path)
    try:
        with target.open("rb") as file:
            start = file.read(4096)
        with safetensors.safe_open(target, "np") as tensors:
            metadata = tensors.metadata() or {}
            _check_format(path, metadata)
            arrays = {name: tensors.get_tensor(name) for name in tensors.keys()}  # noqa: SIM118
    except ContentError:
        raise
    except FileNotFoundError as error:
        raise MissingFileError(f"{path}: no such model file") from error
    except OSError as error:
        raise FileError(f"{path}: cannot be read: {one_line(error)}") from error
    except (safetensors.SafetensorError, TypeError) as error:
        damaged = start[8:].startswith(b'{"__metadata__"')
        cause = "the model file is truncated or damaged" if damaged else "not an everlearn model"
        raise ContentError(f"{path}: {cause if start else 'the file is empty'}") from error
    description = metadata.get("description", "")
    if metadata.get("checksum") != _checksum(arrays, description):
        raise ContentError(f"{path}: the model file is damaged: its checksum does not match")
    with interpreting(path):
        return arrays, dict(json.loads(description))


@contextmanager
def interpreting(path: PathLike) -> Iterator[None]:
    """Report contents that make no sense as a fault of the file."""
    try:
        yield
    except ContentError:
        raise
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else one_line(error)
        raise ContentError(f"{path}: the model file is damaged: {cause}") from error


def _check_format(path: PathLike, metadata: dict[str, str]) -> None:
    version = metadata.get("format_version", "")
    if metadata.get("format") != _FORMAT or not version.isdecimal():
        raise ContentError(f"{path}: not an everlearn model")
    if int(version) > FORMAT_VERSION:
        raise ContentError(
            f"{path}: written by a newer everlearn (format version {version}; this one reads up "
            f"to {FORMAT_VERSION}): upgrade everlearn"
        )
