"""The support vector machine, and the cheaper methods that stand in for it where it is slow."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import HuberRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from gbscratch.families.base import Family, Trained, Training, recipe
from gbscratch.families.linear import get_absolute_error_params
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.protocol import Setting

# libsvm's time grows at least with the square of the rows, and under a linear kernel with C too.
MOST_ROWS_LINEAR = 3_000
MOST_ROWS_KERNEL = 30_000
MOST_ROWS_TIMES_C_FOR_CLASSES = 10_000
MOST_ROWS_TIMES_C_FOR_NUMBERS = 1_500
MOST_PASSES = 5_000
MOST_COMPONENTS = 500
MOST_MAPPED_CELLS = 100_000_000  # about 2.4 GB, with liblinear's own copy
LOG_ODDS_PER_MARGIN = 3
"""A row on the margin is taken to be 95% sure. Calibration sets the scale in the end."""
CAPPED_DUAL = f"liblinear, up to {MOST_PASSES:,} passes"


class SVM(Family):
    """scikit-learn's support vector machine, on standardised columns."""

    name = "svm"
    simplicity = 20
    standardise = True
    takes_objective = True

    def parameters(self) -> Iterable[str]:
        """Those that mean the same at every size."""
        return ["kernel", "C", "gamma", "class_weight" if self.classifies else "epsilon"]

    def variant(self, setting: Setting) -> str | None:
        if setting.get("kernel") != "linear":
            return f"Nystroem {self._components}" if self.rows > MOST_ROWS_KERNEL else None
        C = setting.get("C", 1)
        work = self.rows * C if isinstance(C, int | float) else 0
        if self.minimizes_absolute_error:
            is_slow = self.rows > MOST_ROWS_LINEAR or work > MOST_ROWS_TIMES_C_FOR_NUMBERS
            return "L-BFGS" if is_slow else None
        if self.rows > MOST_ROWS_LINEAR:
            return "liblinear"
        if self.classifies:
            return "liblinear" if work > MOST_ROWS_TIMES_C_FOR_CLASSES else None
        return CAPPED_DUAL if work > MOST_ROWS_TIMES_C_FOR_NUMBERS else None

    def fit(self, training: Training) -> Trained:
        X, variant, steps = training.X, self.variant(training.setting), []
        notes: dict[str, Any] = {"standardised": self.standardise}
        if variant and training.setting.get("kernel") != "linear":
            mapping = self._mapping(training)
            notes["after"] = recipe(Nystroem, mapping)
            steps.append(Nystroem(**mapping))
            X = steps[0].fit_transform(X)
        kind, params = self._machine(training, variant)
        machine = kind(**params)
        if not self.classifies:
            # C and epsilon are in the target's units, so one grid fits only a standardised target.
            machine = TransformedTargetRegressor(machine, transformer=StandardScaler())
            notes["standardised_target"] = True
        with warnings.catch_warnings():
            if variant == CAPPED_DUAL:  # its label already says so
                warnings.simplefilter("ignore", ConvergenceWarning)
            machine.fit(X, training.y, sample_weight=training.weights)
        return Trained(make_pipeline(*steps, machine), native_params=recipe(kind, params, **notes))

    def predict(self, model: Any, X: np.ndarray) -> Predictions:
        """The machine's own labels, read off its margins to spare a second pass over the kernel."""
        if not self.classifies:
            return Predictions(model.predict(X))
        margins, machine = model.decision_function(X), model[-1]
        is_libsvm = isinstance(machine, SVC)
        if margins.ndim == 1:
            return Predictions(margins >= 0 if is_libsvm else margins > 0, scores=margins)
        if is_libsvm:
            return _from_pairs(margins, len(machine.classes_))
        return Predictions(margins.argmax(axis=1), scores=margins)

    @property
    def _components(self) -> int:
        return max(20, min(MOST_COMPONENTS, MOST_MAPPED_CELLS // self.rows))

    def _mapping(self, training: Training) -> dict[str, Any]:
        gamma, width = training.setting.get("gamma", "scale"), training.X.shape[1]
        named = {"scale": 1 / (width * training.X.var() or 1), "auto": 1 / width}
        return {
            "kernel": training.setting.get("kernel", "rbf"),
            "gamma": named.get(gamma, gamma),
            "n_components": self._components,
            "random_state": training.seed,
        }

    def _machine(self, training: Training, variant: str | None) -> tuple[Any, dict[str, Any]]:
        setting = training.setting
        if variant is None:
            if self.classifies:
                return SVC, setting | {"decision_function_shape": "ovo"}
            return SVR, ({"epsilon": 0.0} if self.minimizes_absolute_error else {}) | setting
        if self.minimizes_absolute_error:  # liblinear needs thousands of passes for this loss
            return HuberRegressor, get_absolute_error_params(setting)
        params = {name: setting[name] for name in setting if name not in ("kernel", "gamma")}
        # A squared loss is solved in the primal, which takes a few passes whatever C is.
        if self.classifies:
            return LinearSVC, {"dual": False} | params
        solver = (
            {"dual": True, "max_iter": MOST_PASSES, "random_state": training.seed}
            if variant == CAPPED_DUAL
            else {"dual": False, "loss": "squared_epsilon_insensitive"}
        )
        return LinearSVR, {"epsilon": 0.1} | solver | params


def _from_pairs(margins: np.ndarray, classes: int) -> Predictions:
    """libsvm's labels, and scores that calibrate well, from its margin for each pair of classes.

    The label is the first class with the most votes. Votes are too coarse to give probabilities,
    so the score is the log of 1 / (1 + the odds of each rival against the class).
    """
    first, second = np.triu_indices(classes, 1)
    votes, scores = np.empty((2, len(margins), classes))
    for label in range(classes):
        leading, trailing = margins[:, first == label], margins[:, second == label]
        votes[:, label] = (leading > 0).sum(axis=1) + (trailing <= 0).sum(axis=1)
        against = np.column_stack([np.zeros(len(margins)), -leading, trailing])
        scores[:, label] = -logsumexp(LOG_ODDS_PER_MARGIN * against, axis=1)
    return Predictions(votes.argmax(axis=1), scores=scores)
