"""The booster as scikit-learn estimators. `docs/booster.md` describes every parameter."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from gbscratch.boosting import losses
from gbscratch.boosting.base import (
    BaseBooster,
    as_numbers,
    as_vector,
    as_weights,
    extract_column,
    validation_given,
)
from gbscratch.boosting.booster import Booster
from gbscratch.boosting.category_values import normalize_category
from gbscratch.boosting.inputs import Layout
from gbscratch.boosting.losses import Loss, Sample
from gbscratch.boosting.ranking import LambdaRank
from gbscratch.boosting.weights import rescale_weights

MOST_CLASSES = 1000
_LOSS_OF_PARAMETER = {"quantile": "quantile", "huber_delta": "huber", "tweedie_power": "tweedie"}


@dataclass(kw_only=True, eq=False, repr=False)
class GBScratchClassifier(ClassifierMixin, BaseBooster):
    """Gradient-boosted trees for two or more classes.

    `loss` is "log_loss", or a function `(y, scores) -> (gradient, hessian[, loss])` of class
    numbers and log odds. `class_weight` is "balanced" or a dict by label. Unless `n_estimators` is
    given, the fit chooses its own settings and averages several boosters: see `chosen_params_`.
    `docs/booster.md` describes the other parameters.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> GBScratchClassifier().fit(X, y).predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    loss: str | Callable[..., Any] = "log_loss"
    class_weight: str | Mapping[Any, float] | None = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit on an array, frame or sparse matrix. `X_val` and `y_val` are the rows to stop on."""
        self._check_parameters()
        classes, labels = _encode(y, "y")
        if not 2 <= len(classes) <= MOST_CLASSES:
            found = "one class" if len(classes) == 1 else f"{len(classes):,} classes"
            raise ValueError(f"y has {found}; a classifier needs from 2 to {MOST_CLASSES:,}.")
        weights = as_weights(sample_weight, "sample_weight")
        # Each factor is rescaled separately, so that its scale cancels without rounding.
        by_class = self._class_weights(classes, labels, rescale_weights(weights)[0])
        by_class, class_scale = rescale_weights(by_class)

        def parts(X: Any, labels: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
            weights, scale = rescale_weights(weights)
            if by_class is not None and (weights is None or len(weights) == len(labels)):
                weights = by_class[labels] * (1 if weights is None else weights)
            scale *= class_scale
            return {"X": X, "y": labels.astype(float), "weights": weights, "weight_scale": scale}

        held_out = {}
        if validation_given(X_val, y_val=y_val, sample_weight_val=sample_weight_val):
            seen, positions = _encode(y_val, "y_val")
            numbers = {label: number for number, label in enumerate(classes.tolist())}
            if unknown := [label for label in seen.tolist() if label not in numbers]:
                raise ValueError(f"y_val has the class {unknown[0]!r}, which y does not.")
            known = np.array([numbers[label] for label in seen.tolist()])[positions]
            held_out = parts(X_val, known, as_weights(sample_weight_val, "sample_weight_val"))
        facts = {"classes": classes.tolist(), "class_type": classes.dtype.str}
        return self._fit(parts(X, labels, weights), held_out, **facts)

    def _class_weights(
        self, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray | None
    ) -> np.ndarray | None:
        given = self.class_weight
        if given is None:
            return None
        if isinstance(given, Mapping):
            known = classes.tolist()
            if classes.dtype == object:
                given = {normalize_category(label): weight for label, weight in given.items()}
            if len(set(known) - set(given)) and (
                stray := [key for key in given if key not in known]
            ):
                raise ValueError(
                    f"class_weight names the class {stray[0]!r}, which y does not have."
                )
            return as_weights([given.get(label, 1.0) for label in known], "class_weight")
        if not (isinstance(given, str) and given == "balanced"):
            raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {given!r}.")
        with np.errstate(divide="ignore"):
            numbers = np.arange(len(classes))
            found = compute_class_weight(given, classes=numbers, y=labels, sample_weight=weights)
        return np.nan_to_num(found, posinf=0)

    def _loss(self, sample: Sample, facts: dict[str, Any]) -> Loss:
        log_loss = losses.LogLoss(len(facts["classes"]))
        if self.monotonic_cst is not None and log_loss.n_outputs > 1:
            raise ValueError("monotonic_cst needs two classes; several have no order to rise in.")
        return _choose(self.loss, {"log_loss": lambda: log_loss})

    def _deal(self, sample: Sample, random: np.random.Generator) -> np.ndarray:
        """Each class is spread evenly, and one row of it always trains."""
        places = np.full(len(sample.y), np.nan)
        by_class = np.argsort(sample.y.astype(np.int16), kind="stable")
        for rows in np.split(by_class, np.bincount(sample.y.astype(np.intp)).cumsum()[:-1]):
            rows = random.permutation(rows)[1:]
            places[rows] = (np.arange(len(rows)) + random.random()) / len(rows)
        return places

    def _become(self, booster: Booster, layout: Layout, facts: dict[str, Any]) -> Self:
        self.classes_ = np.array(facts["classes"], facts["class_type"])
        return super()._become(booster, layout, facts)

    def decision_function(self, X: Any) -> np.ndarray:
        """The log odds of the second class; beyond two classes, a score for each."""
        scores = self._scores(X)
        return scores[0] if len(scores) == 1 else scores.T

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`."""
        return _probabilities(self._scores(X))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class."""
        return self._labels(self._scores(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, for every type of `y` that `fit` accepts."""
        from sklearn.metrics import accuracy_score  # slow to import

        classes, class_indices = _encode(y, "y")
        labels, predictions = classes[class_indices], self.predict(X)
        if labels.dtype.kind == predictions.dtype.kind == "f":  # scikit-learn rejects fractions
            labels, predictions = np.unique([labels, predictions], return_inverse=True)[1]
        weights = rescale_weights(as_weights(sample_weight, "sample_weight"))[0]
        return accuracy_score(labels, predictions, sample_weight=weights)

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """`decision_function` after each round."""
        return (scores[0] if len(scores) == 1 else scores.T for scores in self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """`predict_proba` after each round."""
        return map(_probabilities, self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """`predict` after each round."""
        return map(self._labels, self._staged_scores(X))

    def _labels(self, scores: np.ndarray) -> np.ndarray:
        return self.classes_.take(scores[0] > 0 if len(scores) == 1 else scores.argmax(axis=0))


class _NumberPredictor:
    _facts: dict[str, Any]
    _scores: Callable[[Any], np.ndarray]
    _staged_scores: Callable[[Any], Iterator[np.ndarray]]

    def predict(self, X: Any) -> np.ndarray:
        """A number for each row. A ranker's numbers only say which rows of a query come first."""
        return self._numbers(self._scores(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """`predict` after each round."""
        return map(self._numbers, self._staged_scores(X))

    def _numbers(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(scores[0]) if self._facts["logarithmic"] else scores[0]


@dataclass(kw_only=True, eq=False, repr=False)
class GBScratchRegressor(RegressorMixin, _NumberPredictor, BaseBooster):
    """Gradient-boosted trees for a number.

    `loss` is "squared_error", "absolute_error", "huber" (with `huber_delta`), "quantile" (with
    `quantile`), "poisson", "gamma", "tweedie" (with `tweedie_power`), or a function
    `(y, scores) -> (gradient, hessian[, loss])`. `docs/booster.md` describes the other parameters.

    >>> X = np.arange(100.0)[:, None]
    >>> GBScratchRegressor().fit(X, np.where(X[:, 0] < 50, 3, 7)).predict([[10], [90]]).round(1)
    array([3., 7.])
    """

    loss: str | Callable[..., Any] = "squared_error"
    quantile: float = 0.5
    huber_delta: float | None = None
    tweedie_power: float = 1.5

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit on an array, frame or sparse matrix. `X_val` and `y_val` are the rows to stop on."""
        self._check_parameters()
        for name, target in (("y", y), ("y_val", y_val)):
            if isinstance(extract_column(target), pd.Categorical):
                raise ValueError(
                    f"{name} has a categorical dtype, so it is not a regression target. "
                    f"Use GBScratchClassifier, or convert {name} to a numeric dtype."
                )
        held_out = {}
        if validation_given(X_val, y_val=y_val, sample_weight_val=sample_weight_val):
            held_out = _numeric_parts(X_val, y_val, sample_weight_val, "_val")
        return self._fit(_numeric_parts(X, y, sample_weight, ""), held_out)

    def _loss(self, sample: Sample, facts: dict[str, Any]) -> Loss:
        options: dict[str, Callable[[], Loss]] = {
            "squared_error": losses.SquaredError,
            "absolute_error": lambda: losses.AbsoluteError(sample),
            "huber": lambda: losses.Huber(self.huber_delta, sample),
            "quantile": lambda: losses.Quantile(self.quantile, sample),
            "poisson": lambda: losses.Tweedie(1),
            "gamma": lambda: losses.Tweedie(2),
            "tweedie": lambda: losses.Tweedie(self.tweedie_power),
        }
        for name, loss in _LOSS_OF_PARAMETER.items():
            if self.loss != loss and getattr(self, name) != getattr(GBScratchRegressor, name):
                warnings.warn(f"{name} has no effect unless loss={loss!r}.", stacklevel=4)
        return _choose(self.loss, options)


@dataclass(kw_only=True, eq=False, repr=False)
class GBScratchRanker(_NumberPredictor, BaseBooster):
    """Gradient-boosted trees that order the rows of each query by relevance, with LambdaRank.

    Early stopping and `score` go by NDCG over each query's top `ndcg_at` rows.
    `docs/booster.md` describes the other parameters.

    >>> X, relevance = np.tile([[0.0], [1.0]], (50, 1)), np.tile([0, 1], 50)
    >>> GBScratchRanker().fit(X, relevance, group=[10] * 10).score(X, relevance, group=[10] * 10)
    1.0
    """

    ndcg_at: int = 10

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        qid: Any = None,
        group: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        qid_val: Any = None,
        group_val: Any = None,
    ) -> Self:
        """Give each row's query as `qid`, or the sizes of consecutive queries as `group`."""
        self._check_parameters()
        held_out = {}
        others = {"y_val": y_val, "qid_val": qid_val, "group_val": group_val}
        if validation_given(X_val, sample_weight_val=sample_weight_val, **others):
            held_out = _ranking_parts(X_val, y_val, sample_weight_val, qid_val, group_val, "_val")
        return self._fit(_ranking_parts(X, y, sample_weight, qid, group, ""), held_out)

    def score(self, X: Any, y: Any, *, qid: Any = None, group: Any = None) -> float:
        """The mean NDCG of the queries."""
        self._require_fit()
        sample = self._sample(self._layout, _ranking_parts(X, y, None, qid, group, ""), "")
        loss = LambdaRank(self.ndcg_at)
        loss.check(sample.y, "y")
        return 1 - loss.measure(sample, self._booster.predictor.scores(sample.X, self.n_jobs))

    def _loss(self, sample: Sample, facts: dict[str, Any]) -> Loss:
        return LambdaRank(self.ndcg_at)

    def _deal(self, sample: Sample, random: np.random.Generator) -> np.ndarray:
        """Whole queries."""
        assert sample.queries is not None
        return random.permutation(sample.queries.max() + 1)[sample.queries]


def _choose(loss: Any, options: Mapping[str, Callable[[], Loss]]) -> Loss:
    """The first option is the one that a user's own function stands in for."""
    if callable(loss):
        return losses.UserLoss(loss, next(iter(options.values()))())
    if not isinstance(loss, str) or loss not in options:
        raise ValueError(
            f"loss must be {', '.join(map(repr, options))} or a function, not {loss!r}."
        )
    return options[loss]()


def _encode(y: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    column = extract_column(y)
    labels, is_declared = as_vector(column, name), isinstance(column, pd.Categorical)
    positions, found = pd.factorize(labels)
    if (positions < 0).any() or (labels.dtype.kind == "f" and np.isinf(found).any()):
        raise ValueError(f"Input {name} contains NaN, infinity or a missing label.")
    found = np.asarray(found, labels.dtype)
    if labels.dtype.kind in "OS" and (is_declared or any(isinstance(v, bytes) for v in found)):
        found = np.array([*map(normalize_category, found)], object)
    if found.dtype == object:  # as pandas holds text, and nullable whole numbers
        found = pd.Series(found, dtype=object).infer_objects().to_numpy()
        if found.dtype == object and len({type(label) for label in found}) > 1:
            raise ValueError(f"{name} mixes labels of different types, such as text and numbers.")
    if found.dtype.kind not in "iub" and not is_declared:
        check_classification_targets(found[:20])
    classes, order = np.unique(found, return_inverse=True)
    return classes, order.astype(np.min_scalar_type(len(classes)))[positions]


def _probabilities(scores: np.ndarray) -> np.ndarray:
    """Overwrites `scores`."""
    if len(scores) == 1:
        both = np.empty((scores.shape[1], 2))
        odds = np.exp(np.minimum(scores[0], 700, out=scores[0]), out=scores[0])
        np.divide(1, 1 + odds, out=both[:, 0])
        np.multiply(odds, both[:, 0], out=both[:, 1])
        return both
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores.T


def _numeric_parts(X: Any, y: Any, weights: Any, suffix: str) -> dict[str, Any]:
    weights = as_weights(weights, f"sample_weight{suffix}")
    return {"X": X, "y": as_numbers(y, f"y{suffix}"), "weights": weights}


def _ranking_parts(
    X: Any, y: Any, weights: Any, qid: Any, group: Any, suffix: str
) -> dict[str, Any]:
    parts = _numeric_parts(X, y, weights, suffix)
    if (qid is None) == (group is None):
        raise ValueError(f"Say which rows form a query, with either qid{suffix} or group{suffix}.")
    if qid is not None:
        if isinstance(qid, list | tuple):  # NumPy could infer float64 and merge large integers
            qid = np.array(qid, object)
        queries = pd.factorize(as_vector(qid, f"qid{suffix}"))[0]
        if (queries < 0).any():
            raise ValueError(f"qid{suffix} has missing values.")
        return parts | {"queries": queries}
    sizes, n_rows = as_numbers(group, f"group{suffix}"), len(parts["y"])
    if (sizes < 0).any() or (sizes % 1).any() or sizes.sum() != n_rows:
        raise ValueError(
            f"group{suffix} must be sizes of queries that add up to the {n_rows} rows."
        )
    return parts | {"queries": np.repeat(np.arange(len(sizes)), sizes.astype(np.intp))}
