"""Checks on arguments, kept apart so that the other modules hold only the algorithms."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import check_array, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]
"""X, y and weights."""
Rule = tuple[str, Callable[[Any], bool]]

COUNT: Rule = "a whole number above 0", lambda value: isinstance(value, Integral) and int(value) > 0
LIMIT: Rule = f"None or {COUNT[0]}", lambda value: value is None or COUNT[1](value)
POSITIVE: Rule = "above 0", lambda value: isinstance(value, Real) and 0 < float(value) < math.inf
PENALTY: Rule = "0 or more", lambda value: value == 0 or POSITIVE[1](value)
RULES: dict[str, Rule] = {
    "n_estimators": COUNT,
    "min_samples_leaf": COUNT,
    "max_depth": LIMIT,
    "n_iter_no_change": LIMIT,
    "learning_rate": POSITIVE,
    "huber_delta": POSITIVE,
    "l2_regularization": PENALTY,
    "min_split_gain": PENALTY,
    "subsample": ("above 0 and at most 1", lambda value: POSITIVE[1](value) and value <= 1),
    "validation_fraction": ("between 0 and 1", lambda value: POSITIVE[1](value) and value < 1),
    "method": ('"gradient" or "newton"', lambda value: value in ("gradient", "newton")),
}


def training_rows(model: BaseEstimator, X: ArrayLike, y: ArrayLike, weights: Any = None) -> Rows:
    """Checks the model's parameters and the rows. A classifier gets its `classes_`."""
    for name, (wanted, holds) in RULES.items():
        if name in vars(model) and not holds(value := getattr(model, name)):
            raise ValueError(f"{name} must be {wanted}, not {value!r}.")
    rows = labelled_rows(model, X, y, weights, reset=True)
    if is_classifier(model):
        check_classification_targets(rows[1])
        model.classes_ = np.unique(rows[1])
    return rows


def labelled_rows(
    model: BaseEstimator, X: ArrayLike, y: Any, weights: Any = None, reset: bool = False
) -> Rows:
    """The rows as arrays, without those of weight 0."""
    several = get_tags(model).target_tags.multi_output
    table, target = validate_data(model, X, y, reset=reset, dtype=float, multi_output=several)
    if not is_classifier(model):
        target = target.astype(float)
    if weights is None:
        return table, target, np.ones(len(table))
    weights = check_array(weights, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (len(table),) or weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight needs a weight of 0 or more for each row, not all zero.")
    counts = weights > 0
    return table[counts], target[counts], weights[counts]


def new_rows(model: BaseEstimator, X: ArrayLike) -> np.ndarray:
    """Rows to predict, checked against those that the model was fitted on."""
    check_is_fitted(model)
    return validate_data(model, X, reset=False, dtype=float)


def fresh(learner: BaseEstimator, random: np.random.RandomState) -> Any:
    """An unfitted copy of a learner, with seeds of its own wherever it takes any."""
    seeds = [name for name in learner.get_params() if name.endswith("random_state")]
    return clone(learner).set_params(**{name: random.randint(2**31 - 1) for name in seeds})
