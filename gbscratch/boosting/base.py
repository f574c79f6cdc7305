"""What the classifier, the regressor and the ranker have in common."""

import os
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state, column_or_1d

from gbscratch.boosting import saving
from gbscratch.boosting.booster import Booster
from gbscratch.boosting.frames import convert_to_pandas, get_values
from gbscratch.boosting.inputs import Layout, as_table
from gbscratch.boosting.losses import Loss, Sample, UserLoss
from gbscratch.boosting.pairs import share_out
from gbscratch.boosting.parameters import Parameters
from gbscratch.boosting.planning import Values, plain, plan
from gbscratch.boosting.predicting import Matrix
from gbscratch.boosting.problem import Problem
from gbscratch.boosting.temporal import is_temporal
from gbscratch.boosting.training import Curves, Schedule, train
from gbscratch.boosting.weights import rescale_weights

MOST_ROWS = 200_000_000  # beyond this, a cell has too few bits left for each row's hessian
LARGEST_VALUE = 1e30  # of a weighted target, because gradients are kept in single precision


class BaseBooster(Parameters):
    _booster: Booster
    _layout: Layout
    _facts: dict[str, Any]
    """All else that a fit leaves behind, as plain values."""

    def _loss(self, sample: Sample, facts: dict[str, Any]) -> Loss:
        raise NotImplementedError

    def _deal(self, sample: Sample, random: np.random.Generator) -> np.ndarray:
        """An order of the rows, of which any run makes a fair sample to validate on."""
        return random.permutation(len(sample.y))

    def _fit(self, given: dict[str, Any], held_out: dict[str, Any], **facts: Any) -> Self:
        """`given` and `held_out` have X, y (as numbers), weights and, for ranking, queries."""
        resuming = self.warm_start and self.__sklearn_is_fitted__()
        if resuming and any(self._facts[name] != value for name, value in facts.items()):
            raise ValueError("warm_start needs the same classes as the fit that it continues.")
        table = as_table(given["X"])
        layout = self._layout if resuming else Layout.learn(table, self.categorical_features)
        training = self._sample(layout, given | {"X": table}, "")
        validation = self._sample(layout, held_out, "_val") if held_out else None
        seed = int(check_random_state(self.random_state).randint(2**31))
        seed = self._facts["seed"] if resuming else seed

        loss = self._loss(training, facts)
        loss.check(training.y, "y")
        if validation:
            loss.check(validation.y, "y_val")
        problem = Problem(training, validation, layout, loss, seed, self._deal)
        chosen = self._choose(problem, self._given())
        earlier, curves = None, Curves()
        if resuming:
            earlier, curves = self._booster, self._curves_to_resume(chosen, loss)
        else:
            problem = problem.with_pairs(chosen["max_category_pairs"])
        booster = self._train(problem, chosen, curves, earlier)
        if chosen["refit"] and chosen["early_stopping"]:
            on_all_rows = chosen | {"n_estimators": booster.n_rounds, "early_stopping": False}
            booster = self._train(problem, on_all_rows, Curves(), earlier, quietly=True)
        if booster.n_averaged > 1:
            _ = booster.predictor  # laying out so many trees would hold up the first prediction
        facts |= {"seed": seed, "logarithmic": loss.logarithmic, "curves": vars(curves)}
        return self._become(booster, problem.layout, facts | {"chosen": chosen})

    def _choose(self, problem: Problem, given: Values) -> Values:
        """A value for every parameter that can be "auto"."""
        loss, has_validation_rows = problem.loss, problem.validation is not None
        if isinstance(loss, UserLoss) and not loss.gives_values(problem.training):
            if given.get("early_stopping") or has_validation_rows or self.record_train_loss:
                raise ValueError(
                    "To stop early or record a curve, loss must return (gradient, hessian, loss)."
                )
            return plain(given, has_validation_rows)
        if self.warm_start:
            return plain(given, has_validation_rows)

        def pilot(values: Values) -> list[float]:
            tried, curves = problem.with_pairs(values["max_category_pairs"]), Curves()
            self._train(tried, values, curves, quietly=True)
            return curves.validation

        return plan(problem, given, pilot)

    def _train(
        self,
        problem: Problem,
        chosen: Values,
        curves: Curves,
        earlier: Booster | None = None,
        quietly: bool = False,
    ) -> Booster:
        training, layout, loss = problem.training, problem.layout, problem.loss
        stops_early = chosen["early_stopping"]
        schedule = Schedule(
            chosen["n_estimators"],
            chosen["n_iter_no_change"] if stops_early else None,
            self.tol,
            self.record_train_loss and not quietly,
            bool(self.verbose and self.verbose > 0) and not quietly,
            self.n_jobs,
        )
        held_out = problem.held_out(
            chosen["n_boosters"], chosen["validation_fraction"] if stops_early else None
        )
        rules = self._rules(chosen, layout, training, loss, problem.seed)
        return train(training, held_out, layout.n_levels, loss, rules, schedule, earlier, curves)

    def _sample(self, layout: Layout, parts: dict[str, Any], suffix: str) -> Sample:
        X = layout.matrix(as_table(parts["X"]), type(self).__name__)
        if X.shape[0] > MOST_ROWS:
            raise ValueError(f"X{suffix} has {X.shape[0]:,} rows; the limit is {MOST_ROWS:,}.")
        y, weights, queries = parts["y"], parts["weights"], parts.get("queries")
        for name, values in (("y", y), ("sample_weight", weights), ("qid", queries)):
            if values is not None and len(values) != X.shape[0]:
                raise ValueError(
                    f"{name}{suffix} has {len(values)} rows, but X{suffix} has {X.shape[0]}."
                )
        weights, weight_scale = rescale_weights(weights)
        weight_scale *= parts.get("weight_scale", 1.0)
        if not 0 < weight_scale < np.inf:
            raise ValueError(
                f"class_weight times sample_weight{suffix} is outside the range of float64."
            )
        heaviest = 1.0 if weights is None else weights.max()
        if max(-y.min(), y.max(), 1) * max(heaviest, 1) > LARGEST_VALUE:
            raise ValueError(
                f"y{suffix} times its weight must stay within {LARGEST_VALUE:g}. Rescale it."
            )
        sample = Sample(X, y, weights, queries, weight_scale)
        if weights is None or weights.all():
            return sample
        if not heaviest:
            raise ValueError(
                f"sample_weight{suffix} is zero for every row; some must be above zero."
            )
        return sample.rows(weights > 0)

    def _curves_to_resume(self, chosen: Values, loss: Loss) -> Curves:
        if (n_boosters := max(self._booster.n_averaged, chosen["n_boosters"])) > 1:
            raise ValueError(
                f"warm_start continues one booster, not an average of {n_boosters}. "
                "Set warm_start=True from the first fit on, and leave n_boosters alone."
            )
        if chosen["n_estimators"] < self.n_estimators_:
            raise ValueError(
                f"With warm_start, n_estimators ({chosen['n_estimators']}) must be at least the "
                f"{self.n_estimators_} rounds that the model has."
            )
        if loss.logarithmic != self._facts["logarithmic"]:
            raise ValueError("warm_start cannot change to a loss whose scores mean something else.")
        kept = self._facts["curves"].items()
        return Curves(**{name: curve[: self.n_estimators_] for name, curve in kept})

    def _become(self, booster: Booster, layout: Layout, facts: dict[str, Any]) -> Self:
        self._booster, self._layout, self._facts = booster, layout, facts
        self.n_features_in_, self.n_estimators_ = layout.n_columns, booster.n_rounds
        self.chosen_params_ = dict(facts.get("chosen", {}))
        self.train_loss_ = np.array(facts["curves"]["training"])
        self.validation_loss_ = np.array(facts["curves"]["validation"])
        if layout.names:
            self.feature_names_in_ = np.array(layout.names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "_booster" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _require_fit(self) -> None:
        if "_booster" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _matrix(self, X: Any) -> Matrix:
        self._require_fit()
        return self._layout.matrix(as_table(X), type(self).__name__)

    def _scores(self, X: Any) -> np.ndarray:
        X = self._matrix(X)
        return self._booster.predictor.scores(X, self.n_jobs)

    def _staged_scores(self, X: Any) -> Iterator[np.ndarray]:
        X = self._matrix(X)
        return self._booster.predictor.staged_scores(X, self._booster.trees_per_round)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the total gain of all splits."""
        self._require_fit()
        layout = self._layout
        gains = share_out(self._booster.gains(layout.width), layout.pairs, layout.n_columns)
        return gains / (gains.sum() or 1)

    def apply(self, X: Any) -> np.ndarray:
        """Each row's leaf in each tree: (row, round), or (row, round, tree) if a round has several.

        The trees of a round are those of each booster in turn, with one for each class beyond two.
        """
        X = self._matrix(X)
        leaves = self._booster.predictor.leaves(X, self.n_jobs).T.reshape(
            X.shape[0], self.n_estimators_, -1
        )
        return leaves[..., 0] if leaves.shape[2] == 1 else leaves

    def shap_values(self, X: Any) -> np.ndarray:
        """Exact TreeSHAP values: (row, column + 1), or (row, class, column + 1) beyond two classes.

        The last entry is the expected score, so each row sums to the raw score: log odds for a
        classifier, and the logarithm of the prediction for the Poisson, gamma and Tweedie losses.
        """
        X = self._matrix(X)
        values = self._booster.predictor.shap_values(X, self.n_jobs).swapaxes(0, 1)
        values = share_out(values, self._layout.pairs, self.n_features_in_).T
        return values[:, 0] if values.shape[1] == 1 else values

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `load` opens in this and every later version."""
        self._require_fit()
        parameters = self.get_params(deep=False)
        if callable(parameters.get("loss")):
            parameters["loss"] = "custom"
        if isinstance(self.random_state, np.random.RandomState):
            parameters["random_state"] = None
        facts = {"kind": self._kind(), "parameters": parameters, "fit": self._facts}
        saving.write(path, self._booster, self._layout, facts)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a file that `save` wrote. Nothing in the file is run."""
        booster, layout, facts = saving.read(path)
        if facts["kind"] != cls._kind():
            raise ValueError(f"{path} holds a {facts['kind']}. Open it with {facts['kind']}.load.")
        return cls(**facts["parameters"])._become(booster, layout, facts["fit"])

    @classmethod
    def _kind(cls) -> str:
        return next(base.__name__ for base in cls.__mro__ if BaseBooster in base.__bases__)


def as_vector(values: Any, name: str) -> np.ndarray:
    if values is None:
        raise ValueError(f"fit requires {name} to be passed, but the target {name} is None.")
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind != "c":
        return values
    column = extract_column(values)
    # scikit-learn would convert nullable booleans and integers to floats.
    values = np.asarray(column) if isinstance(column, pd.api.extensions.ExtensionArray) else column
    return column_or_1d(values, input_name=name, warn=True)


def extract_column(values: Any) -> Any:
    """Return the array in a series or one-column table of any library; other inputs unchanged."""
    values = convert_to_pandas(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return get_values(pd.Series(values, dtype=values.dtype, copy=False))
    return values


def as_numbers(values: Any, name: str) -> np.ndarray:
    """A new array of finite float64."""
    values = as_vector(values, name)
    if is_temporal(values):
        raise ValueError(f"{name} must hold numbers, not dates or durations.")
    try:
        values = values.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None
    if not len(values) or not np.isfinite(values).all():
        raise ValueError(f"Input {name} contains NaN or infinity, or is empty.")
    return values


def as_weights(values: Any, name: str) -> np.ndarray | None:
    if values is None:
        return None
    weights = as_numbers(values, name)
    if weights.min() < 0:
        raise ValueError(f"{name} must not be negative, but has {weights.min():g}.")
    return weights


def validation_given(X_val: Any, **others: Any) -> bool:
    if X_val is None and (stray := [name for name, value in others.items() if value is not None]):
        raise ValueError(f"{stray[0]} was passed without X_val.")
    return X_val is not None
