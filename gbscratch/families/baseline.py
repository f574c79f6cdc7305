"""The constant that every other family has to beat."""

from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from gbscratch.data.dataset import Task
from gbscratch.families.base import Family, Trained, Training, recipe
from gbscratch.protocol.predictions import Predictions

# Each metric is best served by one of these. Searching them keeps the metric out of the fit.
CONSTANTS = {
    "binary": ["majority", "positive"],
    "multiclass": ["majority"],
    "regression": ["mean", "median", "relative median"],
}


class Baseline(Family):
    """The best constant for the metric; it looks at no column."""

    name = "baseline"
    simplicity = 0
    takes_missing = True
    max_levels = np.inf

    def __init__(self, task: Task, rows: int) -> None:
        super().__init__(task, rows)
        self.start = {"constant": CONSTANTS[task][0]}
        self.search = {"constant": CONSTANTS[task]}

    def fit(self, training: Training) -> Trained:
        y, constant = training.y, training.setting["constant"]
        weights = np.ones(len(y)) if training.weights is None else training.weights
        if constant not in CONSTANTS[self.task]:
            raise ValueError(f"The constant must be one of {CONSTANTS[self.task]}.")
        if self.classifies:
            shares = np.bincount(y, weights) / weights.sum()
            return self._trained(
                1 if constant == "positive" else int(shares.argmax()), shares.tolist()
            )
        if constant == "mean":
            return self._trained(float(np.average(y, weights=weights)))
        if constant == "relative median":  # minimises the percentage error
            weights = weights / np.maximum(np.abs(y), np.finfo(float).eps)
        return self._trained(float(np.quantile(y, 0.5, weights=weights, method="inverted_cdf")))

    def _trained(self, label: float, shares: list[float] | None = None) -> Trained:
        kind = DummyClassifier if self.classifies else DummyRegressor
        params = {"strategy": "constant", "constant": label}
        return Trained((label, shares), native_params=recipe(kind, params))

    def predict(self, model: Any, X: np.ndarray) -> Predictions:
        label, shares = model
        return Predictions(np.full(len(X), label), shares and np.tile(shares, (len(X), 1)))
