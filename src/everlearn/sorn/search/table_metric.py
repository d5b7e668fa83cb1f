"""The space in which a table's rows are compared: each column as a few weighted features.

A number becomes a ramp between each two quantiles, so that its distances follow its ranks, and one
ramp along its whole spread. A frequent word is a flag, a rare one the bits of its hash, and a gap
is a flag too. A few more features are a linear model's scores for the classes: they let a row's
neighbours profit from what all rows show.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...compiled import Array, kernel
from ..codebook.growth import NUMBER, WORD
from ..codebook.resonators import Codebook
from ..codebook.table import representatives
from . import relevance

RAMP, EQUALS, BIT = range(3)
# A feature is read from `column`, by `rule` with `low` and `high`. A gap gives it the value `gap`.
FEATURE = np.dtype(
    [
        ("column", "i8"),
        ("rule", "i8"),
        *((n, "f8") for n in ("low", "high", "gap", "centre", "weight")),
    ]
)
# More features find sharper thresholds and rarer words, and slow every answer.
_MOST_RAMPS, _MOST_WORDS, _HASH_BITS, _USUAL_FEATURES = 12, 32, 24, 1200
_MOST_JUDGED, _DEVIATIONS = 8000, 5
_NO_DIRECTIONS = np.zeros((0, 0), np.float32)


@kernel
def _project(rows: Array, features: Array, directions: Array) -> Array:
    out = np.empty((len(rows), len(features) + len(directions)), np.float32)
    for row in range(len(rows)):
        for at in range(len(features)):
            feature = features[at]
            value = rows[row, feature.column]
            if np.isnan(value):
                value = feature.gap
            elif feature.rule == RAMP:
                value = min(max((value - feature.low) / (feature.high - feature.low), 0.0), 1.0)
            elif feature.rule == EQUALS:
                value = 1.0 * (value == feature.low)
            else:
                value = 1.0 * (np.int64(value) >> np.int64(feature.low) & 1)
            out[row, at] = (value - feature.centre) * feature.weight
        for direction in range(len(directions)):
            total = np.float32(0)
            for at in range(len(features)):
                total += directions[direction, at] * out[row, at]
            out[row, len(features) + direction] = total
    return out


@dataclass(frozen=True)
class TableMetric:
    """In its units the kernel is exp(−distance)."""

    features: Array
    directions: Array  # a row for each further feature, which is linear in the others
    label_noise: float  # of one sample
    spread_gain = influence = 0.0

    @property
    def width(self) -> int:
        return len(self.features) + len(self.directions)

    def project(self, rows: Array) -> Array:
        return _project(rows, self.features, self.directions)

    @classmethod
    def fit(cls, codebook: Codebook) -> "TableMetric":
        slots, parts, random = codebook.slots, codebook.arrays.parts, np.random.default_rng(0)
        chosen = representatives(slots, _MOST_JUDGED, random)
        rows, room = codebook.means[chosen], _USUAL_FEATURES // max(int(np.sum(parts <= WORD)), 1)
        groups = [
            _scaled(rows, group, total)
            for column in np.flatnonzero(parts <= WORD).tolist()
            for group, total in (_of_number if parts[column] == NUMBER else _of_word)(
                column, rows[:, column], room
            )
        ]
        for part in np.unique(parts[parts > WORD]):
            ramps = [
                (column, RAMP, -1.0, 1.0, 0.5) for column in np.flatnonzero(parts == part).tolist()
            ]
            groups.append(_scaled(rows, ramps, 1.0))
        features = np.concatenate(groups)
        # One that does not vary adds no more than a constant, but a new word must still be far.
        part = parts[features["column"]]
        kept = (_project(rows, features, _NO_DIRECTIONS).var(axis=0) > 0) | (part == WORD)
        kept[0] |= not kept.any()
        features, part = features[kept], part[kept]
        owners = np.where(part > WORD, -part, features["column"])
        x = _project(rows, features, _NO_DIRECTIONS)
        weights, directions, noise = relevance.fit(x, slots[chosen], owners, part <= WORD)
        features["weight"] *= weights
        return cls(features, directions, noise * float(slots["weight"].mean()))


_Group = list[tuple[int, int, float, float, float]]  # features, up to their `gap`


def _scaled(rows: Array, group: _Group, total: float | None) -> Array:
    """Centred, and with their variances adding up to `total` if one is given."""
    features = np.array([(*feature, 0.0, 1.0) for feature in group], FEATURE)
    values = _project(rows, features, _NO_DIRECTIONS)
    features["centre"], variance = values.mean(axis=0), values.var(axis=0).sum()
    features["weight"] = np.sqrt(total / variance) if total and variance > 1e-12 else 1.0
    return features


def _of_number(column: int, values: Array, room: int) -> Iterator[tuple[_Group, float | None]]:
    yield [(column, EQUALS, np.inf, 0.0, 1.0)], None
    if len(distinct := np.unique(known := values[~np.isnan(values)])) < 2:
        return

    def ramp(low: float, high: float) -> tuple[int, int, float, float, float]:
        return column, RAMP, low, high, min(max((middle - low) / (high - low), 0), 1)

    ramps, middle = min(max(room - 2, 1), _MOST_RAMPS), np.median(known)
    knots = np.unique(np.quantile(known, np.linspace(0, 1, ramps + 1)))
    if len(knots) <= ramps // 2 + 1:  # one value has most rows, and the others need ramps too
        knots = np.union1d(knots, np.quantile(distinct, np.linspace(0, 1, ramps // 2 + 1)))
    yield list(map(ramp, knots[:-1], knots[1:])), 1.0
    usual = known.clip(*np.quantile(known, [0.02, 0.98], method="nearest"))
    if (reach := _DEVIATIONS * usual.std()) > 1e-12 * abs(middle):
        yield [ramp(usual.mean() - reach, usual.mean() + reach)], 1.0


def _of_word(column: int, values: Array, room: int) -> Iterator[tuple[_Group, float | None]]:
    words, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    frequent = np.argsort(-counts, kind="stable")[: min(max(room, 4), _MOST_WORDS)]
    flags = [(column, EQUALS, word, 0.0, 0.0) for word in words[frequent]]
    yield flags + [(column, EQUALS, np.inf, 0.0, 1.0)] * bool(counts.sum() < len(values)), None
    if len(words) > len(frequent):
        rare = 1 - counts[frequent].sum() / len(values)
        yield [(column, BIT, bit, 0.0, 0.5) for bit in range(min(_HASH_BITS, max(room, 8)))], rare
