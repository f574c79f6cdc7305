"""Logistic and linear regression."""

from collections.abc import Iterable
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import HuberRegressor, LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from gbscratch.families.base import Family, Trained, Training, recipe
from gbscratch.protocol.protocol import Setting

MOST_ITERATIONS = 1000
HUBER_EPSILON = 1.02
"""At 1 the Huber loss is absolute error. Just above, it is smooth enough for L-BFGS."""


def get_absolute_error_params(setting: Setting) -> dict[str, Any]:
    """The parameters with which HuberRegressor minimizes absolute error, at the setting's `C`."""
    return {"epsilon": HUBER_EPSILON, "alpha": 1 / setting.get("C", 1), "max_iter": MOST_ITERATIONS}


class Linear(Family):
    """Logistic or linear regression with an L2 penalty, on standardised columns."""

    name = "linear"
    simplicity = 10
    standardise = True
    takes_objective = True

    def parameters(self) -> Iterable[str]:
        return ["C", "class_weight"] if self.classifies else ["C"]

    def fit(self, training: Training) -> Trained:
        kind, params = LogisticRegression, dict(training.setting)
        notes = {"standardised": self.standardise}
        if self.minimizes_absolute_error:
            kind, params = HuberRegressor, get_absolute_error_params(params)
        elif not self.classifies:
            kind, params = Ridge, {"alpha": 1 / params["C"]} if params else {}
        elif not self.untuned:
            params["max_iter"] = MOST_ITERATIONS
        model = kind(**params)
        if self.minimizes_absolute_error:  # the penalty of an unsquared loss depends on the units
            model = TransformedTargetRegressor(model, transformer=StandardScaler())
            notes["standardised_target"] = True
        model.fit(training.X, training.y, sample_weight=training.weights)
        return Trained(model, native_params=recipe(kind, params, **notes))
