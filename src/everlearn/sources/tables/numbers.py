"""Numbers as spreadsheets and people write them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute as pc
from numpy.typing import NDArray

from .table import is_text

_GROUPS = " '’"
_TRUTHS = {"true": 1.0, "false": 0.0}
_SHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"]
_GAPS = frozenset(["", "na", "n/a", "nan", "null", "none", "?", "-", "<na>", "\\n", *_SHEET_ERRORS])
_LONGEST = 400
_USUAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def to_number(cell: Any, decimal: str) -> float | None:
    if not isinstance(cell, str):
        try:
            return float(cell)
        except (TypeError, ValueError, OverflowError):
            return None
    if len(cell) > _LONGEST:
        return None
    if decimal == "." and _USUAL.fullmatch(cell):
        return float(cell)
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    text = re.sub(r"^([(+-]?)[$€£¥] ?| ?[$€£¥%]$", r"\1", text)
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
    return cell is None or (isinstance(cell, str) and cell.strip().lower() in _GAPS)


def find_decimal(columns: Iterable[Any]) -> tuple[str | None, str | None]:
    """The decimal mark if a cell settles it, or else a cell such as 1,234 that reads both ways."""
    doubtful = None
    for column in filter(is_text, columns):
        for cell in column.filter(pc.match_substring_regex(column, "[.,]")).to_pylist():
            fits = [mark for mark in ".," if to_number(cell, mark) is not None]
            if len(fits) == 1:
                return fits[0], None
            if fits and "," in cell:
                doubtful = cell
    return None, doubtful


def to_numbers(column: Any, decimal: str) -> NDArray[np.float64]:
    """NaN for a gap, and infinity where a cell holds anything else that is no finite number."""
    try:
        if is_text(column) and decimal == ",":
            written = pc.replace_substring(pc.replace_substring(column, ".", "x"), ",", ".")
        else:
            written = column
        return np.asarray(written.cast(pyarrow.float64(), safe=False), np.float64)
    except pyarrow.ArrowException:
        cells = column.to_pylist() if is_text(column) else list(map(str, column.to_pylist()))
    read = {cell: np.nan if is_missing(cell) else to_number(cell, decimal) for cell in set(cells)}
    return np.array([np.inf if read[cell] is None else read[cell] for cell in cells], np.float64)


def looks_like_embeddings(rows: Any) -> bool:
    """Many columns of like size and both signs."""
    sizes = np.abs(rows).mean(axis=0)
    alike = sizes.max() < 20 * np.median(sizes)
    return bool(len(sizes) >= 128 and alike and 0.4 < np.mean(rows < 0) < 0.6)
