"""An Adapter speaks for one trained estimator in the terms of a Dataset."""

from typing import Any

import numpy as np

from gbscratch.data.columns import Features
from gbscratch.families.base import Family
from gbscratch.families.encoder import Encoder, TargetScale
from gbscratch.protocol.documents import Section
from gbscratch.protocol.predictions import Predictions


class Adapter(Section):
    """Stands between a Dataset and one trained estimator, which knows only the classes it saw."""

    encoder: Encoder
    target: TargetScale
    seen: tuple[int, ...]
    """The Dataset's class for each class of the estimator."""
    class_count: int
    rows: int
    """How many rows the estimator was trained on."""

    def predict(self, family: Family, estimator: Any, X: Features) -> Predictions:
        """The estimator's predictions, checked, with a column for every class of the Dataset."""
        return self.predict_encoded(family, estimator, self.encoder.encode(X))

    def predict_encoded(self, family: Family, estimator: Any, X: np.ndarray) -> Predictions:
        """`predict`, for rows that have been through the encoder."""
        raw = family.predict(estimator, X)
        labels = _checked("labels", raw.labels, (len(X),))
        if not family.classifies:
            return Predictions(labels * self.target.scale + self.target.shift)
        own = np.arange(len(self.seen))
        if not np.isin(labels, own).all():
            raise ValueError(f"predict gave labels other than the classes 0 to {own[-1]}")
        shape, decided = (len(X), len(own)), np.array(self.seen)[labels.astype(np.int64)]
        if raw.probabilities is None and raw.scores is not None:
            scores = np.asarray(raw.scores)
            scores = np.column_stack([np.zeros(len(X)), scores]) if scores.ndim == 1 else scores
            return Predictions(
                decided, scores=self._widen(_checked("scores", scores, shape), -np.inf)
            )
        given = labels[:, None] == own if raw.probabilities is None else raw.probabilities
        probabilities = _checked("probabilities", given, shape)
        totals = probabilities.sum(axis=1, keepdims=True)
        if probabilities.min() < 0 or np.abs(totals - 1).max() > 1e-4:
            raise ValueError("predict gave probabilities that are negative or do not add up to 1")
        return Predictions(decided, self._widen(probabilities / totals, 0.0))

    def _widen(self, columns: np.ndarray, absent: float) -> np.ndarray:
        wide = np.full((len(columns), self.class_count), absent)
        wide[:, self.seen] = columns
        return wide


def _checked(what: str, given: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    values = np.asarray(given, dtype=np.float64)
    if values.shape != shape:
        raise ValueError(f"predict gave {what} of shape {values.shape}, not {shape}")
    if not np.isfinite(values).all():
        raise ValueError(f"predict gave {what} that are NaN or infinite")
    return values
