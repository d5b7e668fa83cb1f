from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..encoders.spec import VECTORS
from ..errors import InputError
from ..limits import MAX_MAGNITUDE, MAX_WIDTH
from .kind import Kind


class Vectors(Kind):
    name, default_encoder, encoded = "vectors", VECTORS, False
    most_in_request, in_json = 10_000, list[float]
    example = [0.9, 0.1, 0.3], "east"

    def many(self, inputs: Any) -> Sequence[Any]:
        rows: Any = inputs if hasattr(inputs, "shape") else super().many(inputs)
        if hasattr(rows, "to_frame"):  # a pandas row keeps its names
            return rows.to_frame().T if np.isscalar(rows.iloc[0]) else list(rows)
        bare = len(rows.shape) < 2 if hasattr(rows, "shape") else rows and np.isscalar(rows[0])
        return [rows] if bare else rows

    def received(self, items: Iterable[Any], width: int | None, scaling: str) -> Any:
        rows, largest = [], MAX_MAGNITUDE[scaling]
        for place, item in enumerate(items):
            if len(item) != (width := width or min(max(len(item), 1), MAX_WIDTH)):
                raise InputError(
                    f"inputs[{place}]: the vector is {len(item):,} wide, not {width:,}"
                )
            rows.append(row := np.array(item))
            if np.abs(row).max() > largest:
                raise InputError(f"inputs[{place}]: holds a value beyond the limit of ±{largest:g}")
        return np.array(rows)

    def features(self, inputs: Any, columns: list[str]) -> Any:
        """For a model that has learned these columns, if any."""
        if hasattr(inputs, "columns"):
            return inputs[columns] if columns and set(columns) == set(inputs.columns) else inputs
        try:
            return (
                inputs if getattr(inputs, "dtype", 0) == np.float32 else np.asarray(inputs, float)
            )
        except (TypeError, ValueError) as error:
            raise InputError(
                f"this model takes rows of numbers, all of one width: {error}"
            ) from None
