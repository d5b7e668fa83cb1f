"""The labels in a table's cells."""

import ast
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import numbers

_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+\b"""
# As Python, JSON and NumPy write a list.
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM})[\s,]*)*+\]")


def is_blank(cell: Any) -> bool:
    """Words such as NA and None are not blank: they can be labels and texts."""
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def labels_in(column: Any, class_names: Sequence[str] | None, literally: bool) -> list[Any]:
    """None for a row without a label, and a tuple for one with several."""

    def named(item: Any) -> Any:
        if class_names is None or not isinstance(item, int):
            return item
        return class_names[item] if 0 <= item < len(class_names) else None

    def label(cell: Any) -> Any:
        if isinstance(cell, str) and cell.startswith("[") and not literally:
            cell = _items(cell)
        if not isinstance(cell, list):
            return None if is_blank(cell) else named(cell)
        items = [named(item) for item in cell if not is_blank(item)]
        return _one_or_several([item for n, item in enumerate(items) if item not in items[:n]])

    return list(map(label, column.to_pylist()))


def flagged_labels(columns: Sequence[Any], classes: Sequence[str]) -> list[Any]:
    """From a column of 0 and 1 for each class."""
    flags = np.stack([numbers.to_numbers(column, ".") >= 0.5 for column in columns], axis=1)
    return [
        _one_or_several([classes[place] for place in np.flatnonzero(row).tolist()]) for row in flags
    ]


def _one_or_several(items: list[Any]) -> Any:
    return tuple(items) if len(items) > 1 else next(iter(items), None)


def _items(cell: str) -> list[str] | str:
    try:
        items = re.findall(_ITEM, cell) if _LIST.fullmatch(cell) else None
        return cell if items is None else [str(ast.literal_eval(item)) for item in items]
    except (SyntaxError, ValueError):
        return cell
