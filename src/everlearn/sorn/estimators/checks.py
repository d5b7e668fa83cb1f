"""Checks of settings and vectors that the estimators share."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, validate_data

from ...compiled import Array, kernel
from ...errors import EverlearnError, InputError
from ...limits import MAX_MAGNITUDE, MAX_WIDTH
from ..codebook.scaling import SCALINGS

_LIGHTEST, _HEAVIEST = 1e-12, 1e12


class EmptyModelError(EverlearnError, NotFittedError):
    """A model was asked about something before it had learned anything."""


def require(condition: object, name: str, value: object, wanted: str) -> None:
    if not condition:
        raise InputError(f"{name} must be {wanted}, not {value!r}")


def is_count(value: Any) -> bool:
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    return whole and bool(0 < value < 2**31)


def is_number(value: object, low: float, high: float) -> bool:
    return isinstance(value, int | float | numbers.Real) and low <= float(value) < high


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        require(False, name, value, "one of " + ", ".join(map(repr, choices)))


def check_network_settings(estimator: Any, learned_scaling: str | None) -> None:
    budget, half_life = estimator.max_resonators, estimator.half_life
    require(is_count(budget), "max_resonators", budget, "a positive integer")
    require_choice("scaling", estimator.scaling, SCALINGS)
    wanted = "None or at least 1 sample"
    require(half_life is None or is_number(half_life, 1, np.inf), "half_life", half_life, wanted)
    if learned_scaling not in (None, estimator.scaling):
        raise InputError(
            f"the model was learned with scaling={learned_scaling!r}, and cannot change to "
            f"{estimator.scaling!r} without learning its data again"
        )


@kernel
def _first_unusable(vectors: Array, largest: float) -> int:
    for row in range(len(vectors)):
        usable = 0
        for column in range(vectors.shape[1]):
            usable += abs(vectors[row, column]) <= largest
        if usable < vectors.shape[1]:
            return row
    return -1


def check_vectors(
    estimator: Any, X: Any, scaling: str, *, first: bool, gaps: bool = False
) -> Array:
    """X as a matrix of floats. Unless it is the `first`, its columns must be the estimator's.

    With `gaps`, it may hold NaN.
    """
    plain = (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.size
        and X.dtype in (np.float32, np.float64)
        and (first or X.shape[1] == estimator.n_features_in_)
    )
    vectors = X
    # scikit-learn's checks cost more than a prediction, so an array that needs none skips them.
    if not plain:
        options = {"dtype": (np.float64, np.float32), "ensure_all_finite": False}
        if first:
            vectors = check_array(X, estimator=estimator, input_name="X", **options)
        else:
            vectors = validate_data(estimator, X, reset=False, **options)
    if vectors.shape[1] > MAX_WIDTH:
        raise InputError(f"vectors are {vectors.shape[1]:,} wide, and the limit is {MAX_WIDTH:,}")
    vectors = np.ascontiguousarray(vectors)
    known = np.where(np.isnan(vectors), 0, vectors) if gaps else vectors
    if (row := _first_unusable(known, MAX_MAGNITUDE[scaling])) >= 0:
        cause = "infinity" if gaps else "NaN or infinity"
        if np.isfinite(known[row]).all():
            cause = f"a value beyond ±{MAX_MAGNITUDE[scaling]:g}, the limit of scaling={scaling!r}"
        raise InputError(f"X contains {cause}, first in row {row} (counting from 0)")
    return vectors


def check_weights(sample_weight: Any, samples: int) -> Array:
    if sample_weight is None:
        return np.ones(samples)
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(samples, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight", copy=True
    )
    if weights.shape != (samples,):
        raise InputError(f"sample_weight has shape {weights.shape}, for {samples} samples")
    if weights.min() < 0 or weights.max() > _HEAVIEST:
        raise InputError(f"sample_weight must be between 0 and {_HEAVIEST:g}")
    weights[weights < _LIGHTEST] = 0
    if not weights.any():
        raise InputError("every sample_weight is zero: there is nothing to learn")
    return np.asarray(weights)
