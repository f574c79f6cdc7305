"""Synthetic rows with a model's outputs for them. A loaded model must reproduce the outputs."""

from typing import Any

import numpy as np
import pandas as pd

from gbscratch.data.columns import Feature
from gbscratch.families.adapter import Adapter
from gbscratch.families.base import Family
from gbscratch.families.encoder import Levels, Numbers
from gbscratch.families.serialization import deserialize_estimator
from gbscratch.protocol.documents import Section

ROW_COUNT = 16
TOLERANCE = 1e-4
"""Relative to the range of each output. It allows for float32 rounding on another platform."""


class ReferenceOutputs(Section):
    """The rows are drawn from the encoder's ranges and levels, so none is a training row."""

    features: tuple[tuple[float | str | None, ...], ...]
    """By feature, then by row. None is a missing value."""
    outputs: tuple[tuple[float, ...], ...]
    """The labels, then each column of the probabilities or scores."""

    def is_reproduced_by(self, family: Family, adapter: Adapter, estimator: Any) -> bool:
        """Whether `estimator` gives `outputs` for `features`."""
        actual = _compute_outputs(family, adapter, estimator, self.features)
        expected = np.array(self.outputs)
        tolerances = TOLERANCE * np.ptp(expected, axis=1, keepdims=True)
        return actual.shape == expected.shape and np.allclose(actual, expected, 1e-6, tolerances)


def record_reference_outputs(
    family: Family, adapter: Adapter, saved_estimator: bytes
) -> ReferenceOutputs | None:
    """None if the family cannot predict the synthetic rows, or does not do so repeatably."""
    rng = np.random.default_rng(0)
    features = tuple(_draw_values(encoding, rng) for encoding in adapter.encoder.columns)
    try:
        estimator = deserialize_estimator(family, saved_estimator)
        outputs = _compute_outputs(family, adapter, estimator, features)
        reference = ReferenceOutputs(features=features, outputs=outputs.tolist())
        return reference if reference.is_reproduced_by(family, adapter, estimator) else None
    except Exception:  # a plug-in may reject rows unlike its data, which must not fail the fit
        return None


def _draw_values(
    encoding: Numbers | Levels, rng: np.random.Generator
) -> tuple[float | str | None, ...]:
    """ROW_COUNT values of one feature. The last is missing."""
    if isinstance(encoding, Levels):
        levels = encoding.levels or (None,)
        return (*(levels[index] for index in rng.integers(len(levels), size=ROW_COUNT - 1)), None)
    center = (encoding.low + encoding.high) / 2 if encoding.fill is None else encoding.fill
    # From near the center to the whole range: far from its data, a model is often constant.
    spreads = np.geomspace(0.02, 1, ROW_COUNT - 1)
    offsets = rng.uniform(encoding.low, encoding.high, ROW_COUNT - 1) - center
    return (*(center + spreads * offsets).tolist(), None)


def _compute_outputs(
    family: Family,
    adapter: Adapter,
    estimator: Any,
    features: tuple[tuple[float | str | None, ...], ...],
) -> np.ndarray:
    columns: list[Feature] = [
        pd.Categorical(values) if isinstance(encoding, Levels) else np.array(values, np.float64)
        for encoding, values in zip(adapter.encoder.columns, features, strict=True)
    ]
    X = {f"x{index}": column for index, column in enumerate(columns)}
    arrays = vars(adapter.predict(family, estimator, X)).values()
    outputs = np.column_stack([array for array in arrays if array is not None])
    return np.nan_to_num(outputs.T, neginf=0.0)  # the score of a class that training lacked
