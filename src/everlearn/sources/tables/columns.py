"""Which of a table's columns hold the inputs, and which the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...encoders.decoding import is_picture_name
from ...errors import ContentError, InputError
from ...kinds import KINDS, TEXTS, VECTORS, Kind
from ..samples import Reading
from . import names, numbers

_MODEL_KINDS = {**KINDS, "numbers": VECTORS}


class Roles(NamedTuple):
    content: str  # "texts", "pictures", "vectors" (one column of lists) or "numbers"
    inputs: list[int]
    label: int | None

    @property
    def kind(self) -> Kind:
        return _MODEL_KINDS[self.content]


@dataclass(frozen=True)
class _Column:
    place: int
    name: str
    content: str
    repeats: bool

    @classmethod
    def of(cls, place: int, name: str, cells: Sequence[Any]) -> "_Column":
        filled = [cell for cell in cells if not numbers.is_missing(cell)]
        contents = [_content(cell) for cell in filled[:: len(filled) // 24 + 1]]
        content = max(sorted(set(contents)), key=contents.count) if contents else "nothing"
        repeats = content == "texts" and len(set(map(str, filled))) <= (len(filled) + 1) // 2
        return cls(place, name, content, repeats)


def _content(cell: Any) -> str:
    if isinstance(cell, bytes) or (isinstance(cell, dict) and {"bytes", "path"} & cell.keys()):
        return "pictures"
    if isinstance(cell, list | np.ndarray):
        return "vectors" if len(cell) and numbers.is_number(cell[0]) else "other"
    if numbers.is_number(cell):
        return "numbers"
    if not isinstance(cell, str):
        return "other"
    if cell.startswith("[") and cell.endswith("]") and numbers.is_number(cell[1:-1].split(",")[0]):
        return "vectors"
    return "pictures" if len(cell) < 1024 and is_picture_name(cell) else "texts"


def _listed(columns: Sequence[_Column]) -> str:
    shown = ", ".join(repr(column.name[:40]) for column in columns[:8])
    return shown + (f" and {len(columns) - 8:,} more" if len(columns) > 8 else "")


class RoleFinder:
    """What is not obvious is not guessed: the error names the option that settles it."""

    def __init__(self, table: object, header: list[str], sample: Sequence[Any], reading: Reading):
        self._table, self._reading = table, reading
        self._columns = [
            _Column.of(place, name, sample[place]) for place, name in enumerate(header)
        ]

    def find(self) -> Roles:
        reading = self._reading
        text = self._named(reading.text_column, "--text-column")
        label = self._named(reading.label_column, "--label-column")
        taken = [text, label, *(self._named(n, "--ignore-column") for n in reading.ignored_columns)]
        free = [column for column in self._columns if column not in taken]
        if reading.model_columns:
            inputs = self._model_columns()
            label = label or self._find_label([c for c in free if c not in inputs], True)
            return self._roles("numbers", inputs, label)
        free = [column for column in free if not names.is_bookkeeping(column.name)]
        label = label or self._find_label(free, False)
        if text:
            usual = text.content in ("pictures", "vectors") and reading.model_kind != TEXTS
            return self._roles(text.content if usual else "texts", [text], label)
        return self._roles(*self._find_inputs([c for c in free if c != label]), label)

    def _roles(self, content: str, inputs: list[_Column], label: _Column | None) -> Roles:
        if label in inputs:
            raise InputError(f"{self._table}: {_listed([label])} cannot be both input and label")
        wanted = label and self._reading.needs_labels
        return Roles(content, [c.place for c in inputs], label.place if label and wanted else None)

    def _matching(self, name: str) -> list[_Column]:
        exact = [column for column in self._columns if column.name == name]
        found = exact or [c for c in self._columns if names.plain(c.name) == names.plain(name)]
        if len(found) > 1:
            raise ContentError(f"{self._table}: {len(found)} columns are called {name!r}")
        return found

    def _named(self, name: str | None, option: str) -> _Column | None:
        if name is None:
            return None
        if found := self._matching(name):
            return found[0]
        if name.isdecimal() and 0 < int(name) <= len(self._columns):
            return self._columns[int(name) - 1]
        raise InputError(
            f"{self._table}: has no column {name!r} for {option}; it has {_listed(self._columns)}"
        )

    def _model_columns(self) -> list[_Column]:
        wanted = self._reading.model_columns
        by_name = {column.name: [column] for column in self._columns}
        unique = len(by_name) == len(self._columns)
        found = [(unique and by_name.get(name)) or self._matching(name) for name in wanted]
        if lacking := [name for name, column in zip(wanted, found, strict=True) if not column]:
            more = f" and {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
            raise ContentError(
                f"{self._table}: lacks the model's column {lacking[0]!r}{more}; it has "
                f"{_listed(self._columns)}"
            )
        return [column for (column,) in found]

    def _unclear(self, cause: str) -> InputError:
        return InputError(
            f"{self._table}: {cause}. Name the columns with --text-column and --label-column, or "
            "leave some out with --ignore-column"
        )

    def _familiar(self, columns: list[_Column], tiers: Sequence[frozenset[str]]) -> list[_Column]:
        found = ([c for c in columns if names.plain(c.name) in tier] for tier in tiers)
        return next(filter(None, found), [])

    def _find_label(self, free: list[_Column], inputs_known: bool) -> _Column | None:
        # Beside x, a column y is a coordinate, unless nothing else could be the label.
        found = self._familiar(free, names.LABEL_NAMES)
        words = [column for column in free if column.content == "texts"]
        if len(words) > 1:
            words = [
                column for column in words if names.plain(column.name) not in names.REMARK_NAMES
            ]
        only_word = len(words) == 1 and not self._familiar(words, names.TEXT_NAMES)
        coordinate = [names.plain(c.name) for c in found] == ["y"] and found[0].content == "numbers"
        has_x = any(names.plain(c.name) == "x" and c.content == "numbers" for c in free)
        if len(found) > 1:
            found = [c for c in found if names.plain(c.name) != "y"]
        if coordinate and has_x and (only_word or not self._reading.needs_labels):
            found = []
        if not found and only_word:
            others = {column.content for column in free} - {"texts", "nothing"}
            many = len(free) > 2 and words[0].repeats
            if inputs_known or others & {"pictures", "vectors"} or (others and many):
                found = words
        if len(found) == 1 or not self._reading.needs_labels:
            return found[0] if found else None
        if found:
            raise self._unclear(f"the labels could be in any of {_listed(found)}")
        raise self._unclear(f"none of {_listed(self._columns)} is plainly the label column")

    def _find_inputs(self, free: list[_Column]) -> tuple[str, list[_Column]]:
        kind = self._reading.model_kind
        of = {content: [c for c in free if c.content == content] for content in _MODEL_KINDS}
        # A known name counts even where its first cells look like numbers.
        familiar = self._familiar(
            [c for c in free if c.content in ("texts", "numbers", "nothing")], names.TEXT_NAMES
        )
        if len(of["numbers"]) > 1 or kind == VECTORS:
            familiar = [column for column in familiar if column.content == "texts"]
        candidates = [("texts", column) for column in familiar]
        candidates += [(c.content, c) for c in of["pictures"] + of["vectors"]]
        if len(fitting := [pair for pair in candidates if kind in (None, KINDS[pair[0]])]) == 1:
            return fitting[0][0], [fitting[0][1]]
        if fitting:
            raise self._unclear(f"the inputs could be in any of {_listed([c for _, c in fitting])}")
        if len(of["texts"]) == 1 and (kind == TEXTS or not of["numbers"]):
            return "texts", of["texts"]
        aside = (*names.LABEL_NAMES, *([names.REMARK_NAMES] if len(of["numbers"]) > 1 else []))
        words = [column for column in of["texts"] if not self._familiar([column], aside)]
        if of["numbers"] and not words:
            return "numbers", of["numbers"]
        if candidates:  # not the model's kind, which its user will hear of
            return candidates[0][0], [candidates[0][1]]
        if of["numbers"]:
            raise self._unclear(f"beside columns of numbers there are words in {_listed(words)}")
        raise self._unclear(f"none of {_listed(self._columns)} is plainly the input column")
