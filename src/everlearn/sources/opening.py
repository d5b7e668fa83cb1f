"""Which reader a path needs."""

import codecs
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from ..encoders.decoding import is_picture_name
from ..errors import ContentError, InputError, MissingFileError
from . import arrays, folders
from .samples import Reading, Source, opening
from .tables import delimited, records
from .tables.source import Table, table_source
from .video import VIDEO_SUFFIXES, video_source


def open_sources(paths: Sequence[Path], reading: Reading) -> list[Source]:
    """Picture files that are named one after another form one source."""
    try:
        codecs.lookup(reading.encoding or "utf-8")
    except LookupError:
        raise InputError(f"--encoding {reading.encoding}: no such encoding") from None
    for path in paths:
        with opening(path, "source"):
            if not path.exists():
                raise MissingFileError(f"{path}: no such file or folder")
    several_folders = sum(path.is_dir() for path in paths) > 1
    sources: list[Source] = []
    for pictures, group in groupby(paths, partial(_is_picture, reading=reading)):
        if pictures:
            sources.append(folders.picture_files(list(group), reading))
            continue
        for path in group:
            sources.append(source := _open(path, reading, several_folders))
            # Later tables are read for the model that the first one starts.
            reading = replace(
                reading,
                model_kind=reading.model_kind or source.kind,
                model_columns=reading.model_columns or source.columns or (),
            )
    return sources


def _is_picture(path: Path, reading: Reading) -> bool:
    animation = reading.in_time and path.suffix.lower() == ".gif"
    return is_picture_name(path.name) and not path.is_dir() and not animation


def _open(path: Path, reading: Reading, several_folders: bool) -> Source:
    if path.is_dir():
        return folders.folder_source(path, reading, several_folders)
    if path.suffix.lower() in (".npy", ".npz"):
        return arrays.array_source(path, reading)
    if path.suffix.lower() in VIDEO_SUFFIXES:
        if reading.needs_labels:
            raise InputError(f"{path}: a video has no class; give one with --label")
        return video_source(path, reading.fps)
    return table_source(_open_table(path, reading), reading)


def _open_table(path: Path, reading: Reading) -> Table:
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".tab" | ".txt":
            return delimited.open_table(path, reading)
        case ".jsonl" | ".ndjson" | ".json":
            return records.open_table(path, reading)
        case ".parquet" | ".pq":
            from .tables import parquet

            return parquet.open_table(path)
        case ".xlsx" | ".xls" | ".ods":
            raise ContentError(f"{path}: workbooks are not read; save the sheet as CSV")
    raise ContentError(
        f"{path}: not a kind of source that is read: give a folder, pictures, a video, or a .csv, "
        ".tsv, .txt, .jsonl, .parquet, .npy or .npz file"
    )
