"""The table model: beside boosting on mixed tables, and on texts among useless columns."""

from typing import Any

import numpy as np
import pyarrow
from pyarrow import csv
from sklearn.ensemble import HistGradientBoostingClassifier

from ...errors import MissingFileError
from ...model import Model
from ...sources.samples import opening
from .. import datasets
from ..streams import Array
from . import Panel, Trial, percent

_QUICK_ROWS = 200


def _read(name: str) -> Any:
    if not (path := datasets.folder() / name).exists():
        raise MissingFileError(f"{path}: is not here. EVERLEARN_DATA names the data folder")
    gaps = csv.ConvertOptions(null_values=["", "?"], strings_can_be_null=True, true_values=[])
    with opening(path, "table", pyarrow.ArrowInvalid):
        return csv.read_csv(path, None, csv.ParseOptions(newlines_in_values=True), gaps)


def _split(taught: Array, tested: Array, trial: Trial) -> tuple[Array, Array]:
    if trial.validation:
        taught, tested = np.delete(taught, np.s_[3::4]), taught[3::4]
    most = _QUICK_ROWS if trial.quick else None
    return trial.draw().random.permutation(taught)[:most], tested[:most]


def _accuracies(model: Model, inputs: Any, y: Array, taught: Array, tested: Array) -> list[float]:
    """By the vote, and consolidated."""

    def accuracy(model: Model) -> float:
        return percent(np.mean([p.label for p in model.predict_embedded(queries)] == y[tested]))

    queries = model.learn(inputs(taught), y[taught]).embed(inputs(tested))
    return [accuracy(model), accuracy(model.consolidate())]


def _boosted(table: Any, y: Array, taught: Array, tested: Array) -> float:
    columns = [column for column in table.columns if column.null_count < len(column)]
    words = [pyarrow.types.is_string(column.type) for column in columns]
    coded = (
        c.combine_chunks().dictionary_encode().indices if is_word else c
        for c, is_word in zip(columns, words, strict=True)
    )
    x = np.column_stack([column.to_numpy(zero_copy_only=False).astype(float) for column in coded])
    boosting = HistGradientBoostingClassifier(categorical_features=words, random_state=0)
    return percent(boosting.fit(x[taught], y[taught]).score(x[tested], y[tested]))


def against_boosting(trial: Trial) -> list[Panel]:
    """Each CSV file in the folder `tables` has a column `label`, and every fourth row is tested."""
    series: dict[str, list[tuple[Any, float]]] = {}
    for path in sorted(datasets.folder().glob("tables/*.csv")) or [datasets.folder() / "tables"]:
        table = _read(f"tables/{path.name}")
        y, table = np.array(table["label"].to_pylist()), table.drop_columns("label")
        rows = np.arange(len(y))
        taught, tested = _split(np.delete(rows, np.s_[3::4]), rows[3::4], trial)
        found = {"boosting": _boosted(table, y, taught, tested)}
        by_class = taught[np.argsort(y[taught], kind="stable")]
        for order, own in {"shuffled": taught, "sorted by class": by_class}.items():
            both = _accuracies(Model("table"), table.take, y, own, tested)
            found[f"{order}, the vote"], found[order] = both
        for name, accuracy in found.items():
            series.setdefault(name, []).append((path.stem, accuracy))
    return [Panel("", "accuracy, %", series)]


def useless_columns(trial: Trial) -> list[Panel]:
    train, test = (_read(f"banking77/{part}.csv") for part in ("train", "test"))
    texts, y = (np.array(train[c].to_pylist() + test[c].to_pylist()) for c in ("text", "category"))
    taught, tested = _split(np.arange(len(train)), np.arange(len(train), len(y)), trial)
    random = trial.draw().random
    rows = [
        {
            "start": " ".join(words[: len(words) // 2]),
            "end": " ".join(words[len(words) // 2 :]),
            "amount": random.lognormal(),
            "channel": "abcde"[random.integers(5)],
            "customer": f"c{random.integers(10_000)}",
        }
        for words in map(str.split, texts)
    ]
    found = {
        "the whole text": (Model("minilm"), lambda own: texts[own].tolist()),
        "its halves, and three random columns": (Model("table"), np.array(rows).take),
    }
    both = {name: _accuracies(*how, y, taught, tested) for name, how in found.items()}
    series = {
        readout: [(name, both[name][place]) for name in both]
        for place, readout in enumerate(("vote", "consolidated"))
    }
    return [Panel("", "accuracy on Banking77, %", series)]
