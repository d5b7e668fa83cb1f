"""The labels of sources, seen as a whole before any is learned."""

import logging
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from ..errors import ContentError, InputError
from ..kinds import TABLES
from ..labels import Label, kind_of, typed_label
from ..sources.samples import Batch, Source, listed

_WHOLE = re.compile(r"([+-]?[0-9]+)(?:\.0*|,00?)?")
_NUMBER = re.compile(r"[+-]?[0-9]*[.,]?[0-9]+(?:[eE][+-]?[0-9]{1,2})?")
# More distinct fractions than this are a quantity, however many rows share each.
_MOST_NUMBERED_CLASSES, _FEWEST_VALUES = 50, 5

log = logging.getLogger(__name__)


class Labelling:
    """Turns labels as they are written into the model's."""

    def __init__(self, classes: Sequence[Label]):
        self._classes = classes
        self._first_places: dict[tuple[type, Any], str] = {}
        self._labels: dict[tuple[type, Any], Label] = {}

    def note(self, batch: Batch) -> None:
        for value, place in zip(batch.labels or (), batch.places, strict=False):
            if isinstance(value, tuple):
                raise ContentError(
                    f"{place}: has several labels, {listed(value)}, and a model takes one a row "
                    "unless it is made with --multi-label"
                )
            if isinstance(value, list | dict):
                raise ContentError(f"{place}: holds a {type(value).__name__} in place of a label")
            self._first_places.setdefault((type(value), value), place)

    def noted(self) -> int:
        return len(self._first_places)

    def refuse_quantity(self, source: Source, rows: int, since: int) -> None:
        """`since` is how many labels had been noted before this source."""
        column, known = source.label_column, set(map(str, self._classes))
        written = [str(value).strip() for _, value in list(self._first_places)[since:]]
        if not column or column in source.column_kinds or len(written) < _FEWEST_VALUES:
            return
        figures = [text for text in written if _NUMBER.fullmatch(text) and text not in known]
        values = {float(text.replace(",", ".")) for text in figures}
        if len(figures) < 0.9 * len(written):
            return
        if any(value != math.floor(value) for value in values if math.isfinite(value)):
            quantity = len(values) > min(rows / 2, _MOST_NUMBERED_CLASSES)
        else:  # classes are numbered without gaps, and have more than a few rows each
            many = len(values) > max(rows / 4, _MOST_NUMBERED_CLASSES)
            quantity = (
                many and source.kind == TABLES and max(values) - min(values) > 1.3 * len(values)
            )
        if quantity:
            raise InputError(
                f"{source.name}: the column {column!r} is a quantity, not a class: it has "
                f"{len(values):,} different numbers in {rows:,} rows. Name another with "
                f"--label-column, or insist with --column {column + '=word'!r}"
            )

    def settle(self, in_tables: bool) -> set[Label]:
        """The labels that were noted. Those that the model cannot take are refused."""
        written = [value for _, value in self._first_places]
        whole = all(_WHOLE.fullmatch(str(value).strip()) for value in (*self._classes, *written))
        fractions = any(isinstance(value, float) and value % 1 > 0 for value in written)
        kind = kind_of(list(self._classes)) or (str if fractions and in_tables else None)
        spellings = {_without_zeros(label): label for label in self._classes if whole}
        known = set(self._classes)
        for (form, value), place in self._first_places.items():
            try:
                label = typed_label(str(value) if fractions and kind is str else value, kind)
            except InputError as error:
                raise InputError(f"{place}: {error}") from error
            if whole and isinstance(label, str) and label not in known:
                label = spellings.get(_without_zeros(label), _without_zeros(label))
            self._labels[form, value], kind = label, type(label)
        return set(self._labels.values())

    def of(self, batch: Batch) -> list[Label]:
        try:
            return [self._labels[type(value), value] for value in batch.labels or ()]
        except KeyError:
            raise ContentError(f"{batch.places[0]}: changed while it was being read") from None


def _without_zeros(label: Label) -> str:
    """ "1.0" is "1", but "007" stays."""
    return re.split("[.,]", str(label))[0]


def warn_of_twins(classes: list[Label], new: Collection[Label]) -> None:
    spellings = defaultdict(list)
    for label in classes:
        folded = unicodedata.normalize("NFKC", str(label)).casefold()
        spellings[" ".join(folded.rstrip(" .。").split())].append(label)
    if twins := [g for g in spellings.values() if len(g) > 1 and any(label in new for label in g)]:
        more = f" (and {len(twins) - 1:,} more such)" if len(twins) > 1 else ""
        log.warning(
            f"the labels {twins[0][0]!r} and {twins[0][1]!r} differ only in case, spacing, a final "
            f"full stop or Unicode form{more}, and are separate classes; `everlearn rename` joins "
            "them"
        )
