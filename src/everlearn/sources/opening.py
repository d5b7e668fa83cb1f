"""Which reader a path needs."""

import codecs
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from ..errors import ContentError, InputError, MissingFileError
from . import arrays, delimited, folders, records
from .pictures import is_picture_name
from .samples import Reading, Source, opening
from .tables import Table, table_source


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
    for pictures, group in groupby(paths, lambda p: is_picture_name(p.name) and not p.is_dir()):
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


def _open(path: Path, reading: Reading, several_folders: bool) -> Source:
    if path.is_dir():
        return folders.folder_source(path, reading, several_folders)
    if path.suffix.lower() in (".npy", ".npz"):
        return arrays.array_source(path, reading)
    return table_source(_open_table(path, reading), reading)


def _open_table(path: Path, reading: Reading) -> Table:
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".tab" | ".txt":
            return delimited.open_table(path, reading)
        case ".jsonl" | ".ndjson" | ".json":
            return records.open_table(path, reading)
        case ".parquet" | ".pq":
            from . import parquet

            return parquet.open_table(path)
        case ".xlsx" | ".xls" | ".ods":
            raise ContentError(f"{path}: workbooks are not read; save the sheet as CSV")
    raise ContentError(
        f"{path}: not a kind of source that is read: give a folder, pictures, or a .csv, .tsv, "
        ".txt, .jsonl, .parquet, .npy or .npz file"
    )
