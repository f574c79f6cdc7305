"""AdaBoost."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from gbscratch.families.base import Trained, Training, recipe
from gbscratch.families.exact import ExactSplits, fit_affordably
from gbscratch.protocol.predictions import Predictions


class AdaBoost(ExactSplits):
    """scikit-learn's AdaBoost, on trees of `max_depth`."""

    name = "adaboost"
    simplicity = 35

    def parameters(self) -> Iterable[str]:
        return [
            "n_estimators",
            "learning_rate",
            "max_depth",
            *([] if self.classifies else ["loss"]),
        ]

    def fit(self, training: Training) -> Trained:
        engine = AdaBoostClassifier if self.classifies else AdaBoostRegressor
        tree = DecisionTreeClassifier if self.classifies else DecisionTreeRegressor
        rows, params = self.sample_of(training), {"random_state": training.seed} | training.setting
        learner, notes = None, {}
        if "max_depth" in params:
            depth = {"max_depth": params.pop("max_depth")}
            learner, notes = tree(**depth), {"learner": recipe(tree, depth)}
        model = engine(learner, **params)
        fit_affordably(model, rows, lambda: len(model.estimators_))
        params["n_estimators"] = model.n_estimators
        return Trained(model, len(model.estimators_), native_params=recipe(engine, params, **notes))

    def predict(self, model: Any, X: np.ndarray) -> Predictions:
        """Gives margins, for the harness to calibrate: its own probabilities are all near even."""
        if not self.classifies:
            return Predictions(model.predict(X))
        margins = model.decision_function(X)
        labels = (margins > 0).astype(int) if margins.ndim == 1 else margins.argmax(axis=1)
        return Predictions(labels, scores=margins)
