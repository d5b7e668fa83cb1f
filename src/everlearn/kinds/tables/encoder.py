"""A table's rows as the classifier takes them under scaling="table"."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...encoders import Encoder
from ...errors import EverlearnError, InputError
from ...limits import MAX_TEXT_CHARACTERS
from . import cells
from .columns import PLAIN, WORD, matching

# Embeddings are unit vectors in whole numbers of this, which a model's file holds in 16 bits.
_GRID = 2048
_MOST_TEXTS_IN_PAIRS = 3


class TableEncoder:
    """Plain columns come first, in the model's order, and then the embeddings."""

    def __init__(self, kinds: Mapping[str, str], texts: Encoder | None, pictures: Encoder | None):
        self._kinds = {name: kind for name, kind in kinds.items() if kind != "ignore"}
        self._texts, self._pictures = texts, pictures
        self.on_gpu = any(network.on_gpu for network in (texts, pictures) if network)
        self.has_pictures = bool(pictures)
        # A subject and a body say more together than apart, unless one of them is noise.
        names = [name for name in kinds if kinds[name] == "text"]
        together = pairwise(names) if len(names) <= _MOST_TEXTS_IN_PAIRS else [tuple(names)]
        self._passages = [*zip(names), *together]
        self._keys_for = lru_cache(64)(self._find_keys)

    def parts(self) -> list[int]:
        """What each column of its rows is: a number, a word, or a part of which embedding."""
        parts = [part for k in self._kinds.values() if k in PLAIN for part in PLAIN[k].parts]
        blank = self._embedded([dict.fromkeys(self._kinds)])
        return parts + [WORD + n for n, rows in enumerate(blank, 1) for _ in rows[0]]

    def prepare(self, row: Any) -> dict[str, Any]:
        if not isinstance(row, Mapping):
            if not hasattr(row, "__len__") or isinstance(row, str) or len(row) != len(self._kinds):
                raise InputError(f"a row must have the model's columns: {list(self._kinds)[:8]}")
            row = dict(zip(self._kinds, row, strict=True))
        prepared = {}
        for (name, kind), key in zip(self._kinds.items(), self._keys_for(tuple(row)), strict=True):
            try:
                prepared[name] = self._read(kind, cell := row.get(key))
            except EverlearnError:
                raise
            except (TypeError, ValueError, OverflowError) as error:
                hint = "" if kind == "picture" else "; a column of kind `mixed` takes anything"
                hint = f": {error}" if isinstance(cell, cells.Sent) and not hint else hint
                raise InputError(
                    f"the column {name!r} holds {str(cell)[:40]!r}, which is no {kind}{hint}"
                ) from None
        return prepared

    def encode(self, prepared: Sequence[Any]) -> NDArray[Any]:
        names = [name for name, kind in self._kinds.items() if kind in PLAIN]
        plain = [np.array([row[name] for row in prepared], np.float64) for name in names]
        return np.column_stack(plain + self._embedded(prepared))

    def _find_keys(self, keys: tuple[Any, ...]) -> list[Any]:
        by_name = {str(key): key for key in keys}
        found = [matching(name, list(by_name)) for name in self._kinds]
        if keys and not any(name is not None for name in found):
            raise InputError(f"a row has none of the model's columns, {list(self._kinds)[:8]}")
        return [None if name is None else by_name[name] for name in found]

    def _read(self, kind: str, cell: Any) -> Any:
        if kind in PLAIN:
            return PLAIN[kind].read(cell)
        if cells.is_gap(cell):
            return None
        network, item = (
            (self._texts, str(cell)) if kind == "text" else (self._pictures, cells.picture(cell))
        )
        assert network
        return network.prepare(item)

    def _embedded(self, prepared: Sequence[Any]) -> list[NDArray[Any]]:
        found = []
        for names in self._passages:
            joined = (" ".join(filter(None, map(row.get, names))) for row in prepared)
            texts = [text[:MAX_TEXT_CHARACTERS] or None for text in joined]
            found.append(_directions(self._texts, texts, "a"))
        for name in (name for name, kind in self._kinds.items() if kind == "picture"):
            pictures = [row[name] for row in prepared]
            found.append(_directions(self._pictures, pictures, np.zeros((8, 8), np.uint8)))
        return found


def _directions(network: Encoder | None, items: list[Any], anything: Any) -> NDArray[Any]:
    """Zeros for a gap. `anything` shows the width when there is nothing else."""
    assert network
    places = [place for place, item in enumerate(items) if item is not None]
    rows = network.encode([items[place] for place in places] or [network.prepare(anything)])
    rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    found = np.zeros((len(items), rows.shape[1]))
    found[places] = np.rint(rows[: len(places)] * _GRID) / _GRID
    return found
