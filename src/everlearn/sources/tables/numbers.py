"""Numbers as spreadsheets and people write them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_GROUPS = " '’"
_TRUTHS = {"true": 1.0, "false": 0.0}
MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"])


def to_number(cell: Any, decimal: str) -> float | None:
    if not isinstance(cell, str):
        try:
            return float(cell)
        except (TypeError, ValueError, OverflowError):
            return None
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    if negative := re.fullmatch(r"\((\d.*)\)|(\d.*)-", text):  # as accountants write them
        text = f"-{negative[1] or negative[2]}"
    if text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    group = f"[{_GROUPS}{',' if decimal == '.' else '.'}]"
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({group}\d{{3}})+([{decimal}]\d*)?", text):
        text = re.sub(group, "", text)
    if "_" in text or (decimal == "," and "." in text):
        return None
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return None


def is_number(cell: Any) -> bool:
    return any(to_number(cell, decimal) is not None for decimal in ".,")


def is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.strip().lower() in MISSING)


def find_decimal(cells: Iterable[Any]) -> tuple[str | None, str | None]:
    """The decimal mark if a cell settles it, or else a cell such as 1,234 that reads both ways."""
    doubtful = None
    for cell in cells:
        if isinstance(cell, str) and ("," in cell or "." in cell):
            fits = [mark for mark in ".," if to_number(cell, mark) is not None]
            if len(fits) == 1:
                return fits[0], None
            if fits and "," in cell:
                doubtful = cell
    return None, doubtful


def to_numbers(cells: Sequence[Any], decimal: str) -> NDArray[np.float64]:
    """NaN where a cell is no number."""
    if decimal == ".":
        try:
            if (numbers := np.array(cells, np.float64)).ndim == 1:
                return numbers
        except (TypeError, ValueError, OverflowError):
            pass
    return np.array([to_number(cell, decimal) for cell in cells], np.float64)
