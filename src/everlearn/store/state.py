"""A classifier as named arrays and JSON values, and back. docs/model-file.md describes them."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..compiled import Array
from ..labels import LabelTable, as_label
from ..sorn.codebook.growth import CORRECTION, KEPT_FIELDS, SLOT
from ..sorn.codebook.resonators import Codebook
from ..sorn.codebook.scaling import UNIT_GRID, Scaling
from ..sorn.codebook.unlabelled import UnlabelledCodebook
from ..sorn.estimators.classifier import ResonatorClassifier
from ..sorn.learner import Consolidation, Learner, Tuning
from ..sorn.readout.calibration import Calibration
from ..sorn.readout.regression import Regression
from ..sorn.search.metric import Metric

_Classifier = TypeVar("_Classifier", bound=ResonatorClassifier)


class State(NamedTuple):
    arrays: dict[str, Array]
    values: dict[str, Any]

    def array(self, name: str, *shape: int) -> Array:
        """Compiled code trusts shapes and values, so nothing is read without these checks."""
        found = self.arrays[name]
        if found.shape != shape or np.isnan(found).any():
            raise ValueError(f"its array {name!r} has the wrong shape or holds NaN")
        return found


def dump_settings(estimator: Any) -> dict[str, Any]:
    """The settings, and the columns that were learned."""
    names = getattr(estimator, "feature_names_in_", None)
    return {
        "settings": {key: np.asarray(v).tolist() for key, v in estimator.get_params().items()},
        "width": getattr(estimator, "n_features_in_", None),
        "columns": None if names is None else list(names),
    }


def restore_columns(estimator: Any, values: dict[str, Any]) -> int:
    estimator.n_features_in_ = width = int(values["width"])
    if values["columns"] is not None:
        estimator.feature_names_in_ = np.array(values["columns"], dtype=object)
    return width


def dump_classifier(classifier: ResonatorClassifier) -> State:
    classifier._check_settings()
    state = State({}, dump_settings(classifier))
    if learner := classifier._learner:
        state.values.update(labels=classifier._labels.labels, lineage=sorted(classifier._lineage))
        state.arrays.update(origin=learner.scaling.origin, class_samples=learner.class_samples)
        dump_codebook(learner.codebook, state, "codebook")
        if learner.pool:
            dump_codebook(learner.pool, state, "pool")
        if learner.codebook.size:
            _dump_metric(learner.tuning.metric, state)
            _dump_calibration(learner.tuning.calibration, state, "vote")
        if solved := learner.consolidation:
            _dump_calibration(solved.calibration, state, "regression")
            state.values["regression"]["gamma"] = solved.regression.gamma
            state.arrays["regression.weights"] = solved.regression.weights
            if solved.regression.centres is not None:
                state.arrays["regression.centres"] = solved.regression.centres
    return state


def restore_classifier(kind: type[_Classifier], state: State) -> _Classifier:
    values = state.values
    classifier = kind(**values["settings"])
    classifier._check_settings()
    if values["width"] is None:
        return classifier
    width = restore_columns(classifier, values)
    labels = LabelTable(map(as_label, values["labels"]))
    scaling = Scaling(classifier.scaling, state.array("origin", width).copy())
    learner = Learner(scaling, classifier.max_resonators)
    learner.class_samples = state.array("class_samples", len(labels)).astype(np.float64)
    if "pool" in values:
        restore_codebook(learner.open_pool(), state, "pool", 1)
    restore_codebook(learner.codebook, state, "codebook", len(labels))
    if size := learner.codebook.size:
        learner.tuning = Tuning.ready(
            _restore_metric(state, width), _restore_calibration(state, "vote")
        )
    if "regression" in values:
        if (centres := state.arrays.get("regression.centres")) is not None:
            size, dtype = len(centres), learner.codebook.means.dtype
            centres = state.array("regression.centres", size, width).astype(dtype)
        weights = state.array("regression.weights", size, len(labels))
        solved = Regression(float(values["regression"]["gamma"]), weights, centres)
        learner.consolidation = Consolidation(solved, _restore_calibration(state, "regression"))
    classifier._learner, classifier._labels = learner, labels
    classifier._lineage = frozenset(values["lineage"])
    classifier._check_settings()
    return classifier


def dump_codebook(codebook: Codebook, state: State, name: str) -> None:
    on_grid = codebook.on_grid
    arrays = {field: np.ascontiguousarray(codebook.slots[field]) for field, _ in KEPT_FIELDS}
    arrays["means"] = _pack_12_bits(codebook.means) if on_grid else codebook.means
    arrays["scale"] = codebook.arrays.scale
    if codebook.has_joined and isinstance(codebook, UnlabelledCodebook):
        arrays["column_scatter"] = codebook.scatter()
    elif codebook.has_joined:
        scatter = _lower_triangle(codebook.scatter())
        arrays["scatter"] = scatter.astype(np.float32) if on_grid else scatter
    state.arrays.update({f"{name}.{key}": array for key, array in arrays.items()})
    state.values[name] = {
        "step": codebook.step,
        "horizon": float(codebook.clock["horizon"]),
        "half_life": None if codebook.half_life is None else float(codebook.half_life),
        "last_upkeep": codebook.last_upkeep,
        "upkeep_interval": codebook.upkeep_interval,
    }


def restore_codebook(codebook: Codebook, state: State, name: str, labels: int) -> None:
    values, width = state.values[name], codebook.width
    size = len(state.arrays[f"{name}.label"])
    slots = np.zeros(size, SLOT)
    for field, _ in KEPT_FIELDS:
        slots[field] = state.array(f"{name}.{field}", size)
    sound = (slots["label"] >= 0) & (slots["label"] < labels) & (slots["weight"] > 0)
    sound &= (slots["role"] >= 0) & (slots["role"] <= CORRECTION)
    if codebook.on_grid:
        means = _unpack_12_bits(state.array(f"{name}.means", size, (width + 1) // 2, 3), width)
    else:
        means = state.array(f"{name}.means", size, width)
    if not sound.all() or size > codebook.budget or not np.isfinite(means).all():
        raise ValueError("its resonators are out of range")
    codebook.install(means, slots)
    codebook.arrays.scale[:] = state.array(f"{name}.scale", width)
    if isinstance(codebook, UnlabelledCodebook):
        if f"{name}.column_scatter" in state.arrays:
            codebook.hidden_scatter = state.array(f"{name}.column_scatter", width).astype(float)
    elif f"{name}.scatter" in state.arrays:
        lower = _from_lower_triangle(state, f"{name}.scatter", width, np.float64)
        codebook.hidden_scatter = lower + np.tril(lower, -1).T
    codebook.clock["step"], codebook.clock["horizon"] = values["step"], values["horizon"]
    codebook.take_repeats()
    codebook.half_life = values["half_life"] and float(values["half_life"])
    codebook.last_upkeep = int(values["last_upkeep"])
    codebook.upkeep_interval = float(values["upkeep_interval"])


def _dump_metric(metric: Metric, state: State) -> None:
    state.values["metric"] = {"spread_gain": metric.spread_gain, "influence": metric.influence}
    state.arrays["metric.centre"], state.arrays["metric.scale"] = metric.centre, metric.scale
    state.arrays["metric.whitener"] = _lower_triangle(metric.whitener).astype(np.float16)


def _restore_metric(state: State, width: int) -> Metric:
    values = state.values["metric"]
    return Metric(
        centre=state.array("metric.centre", width).astype(np.float32),
        scale=state.array("metric.scale", width).astype(np.float32),
        whitener=_from_lower_triangle(state, "metric.whitener", width, np.float32),
        spread_gain=float(values["spread_gain"]),
        influence=float(values["influence"]),
    )


def _dump_calibration(calibration: Calibration, state: State, name: str) -> None:
    state.values[name] = {
        "mean_weight": calibration.mean_weight,
        "sharpness": calibration.sharpness,
        "mean_reliance": calibration.mean_reliance,
    }
    state.arrays[f"{name}.known_novelties"] = calibration.known_novelties


def _restore_calibration(state: State, name: str) -> Calibration:
    values, novelties = state.values[name], state.arrays[f"{name}.known_novelties"].ravel()
    return Calibration(
        mean_weight=float(values["mean_weight"]),
        sharpness=float(values["sharpness"]),
        mean_reliance=float(values["mean_reliance"]),
        known_novelties=novelties,
    )


def _lower_triangle(matrix: Array) -> Array:
    return np.asarray(matrix[np.tri(len(matrix), dtype=bool)])


def _from_lower_triangle(state: State, name: str, width: int, dtype: type) -> Array:
    matrix: Array = np.zeros((width, width), dtype)
    matrix[np.tri(width, dtype=bool)] = state.array(name, width * (width + 1) // 2)
    return matrix


def _pack_12_bits(means: Array) -> Array:
    """Two columns in three bytes, low byte first."""
    codes = np.pad(means + UNIT_GRID, ((0, 0), (0, means.shape[1] % 2))).astype("<u4")
    pairs = codes[:, ::2] | codes[:, 1::2] << 12
    return np.ascontiguousarray(pairs[..., None].view(np.uint8)[..., :3])


def _unpack_12_bits(packed: Array, width: int) -> Array:
    pairs = np.pad(packed.astype(np.uint8), ((0, 0), (0, 0), (0, 1))).view("<u4")
    codes = np.concatenate([pairs & 0xFFF, pairs >> 12], axis=2)
    rows = codes.reshape(len(packed), 2 * packed.shape[1])[:, :width]
    return np.asarray(rows.astype("i2") - UNIT_GRID)
