"""Families that differ from a built-in one in a single respect, to be entered side by side."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from gbscratch.families.base import Booster, Family, Trained, Training, recipe
from gbscratch.families.lightgbm import LightGBM
from gbscratch.protocol.predictions import Predictions

COMMON_LEVELS = 20
UNTIL_NO_GAIN = {"max_iter": 3000, "early_stopping": True, "n_iter_no_change": 30}


def variant(base: type[Family], name: str, **setting: Any) -> type[Family]:
    """The family under another name, held at one setting, with the engine's own categories."""
    attributes = {"name": name, "start": setting, "search": {}, "min_category_rows": 0}
    return type(name, (base,), attributes | {"__module__": __name__})


class PlainHistGB(Family):
    """HistGB as a script would call it: with its own leaf cap, and its own validation rows."""

    name = "plain_histgb"
    tasks = ("regression",)
    takes_missing = True
    max_levels = 255
    prediction_cost = Booster.prediction_cost

    def parameters(self) -> list[str]:
        return list(HistGradientBoostingRegressor().get_params())

    def fit(self, training: Training) -> Trained:
        params = {"categorical_features": training.categorical, "random_state": 42}
        params |= training.setting
        model = HistGradientBoostingRegressor(**params).fit(
            training.X, training.y, training.weights
        )
        return Trained(model, model.n_iter_, native_params=recipe(type(model), params))


class TargetStatistics(TransformerMixin, BaseEstimator):
    """Replaces each level by its mean target, drawn towards the overall mean by one row's worth.

    In training, a naive mean includes the row's own target. An ordered one shuffles the rows, and
    includes only those that come earlier.
    """

    def __init__(self, ordered: bool) -> None:
        self.ordered = ordered

    def fit_transform(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        self.prior_ = y.mean()
        shuffled = pd.Series(y).sample(frac=1, random_state=0)
        levels = [shuffled.groupby(column[shuffled.index]) for column in X.T]
        self.means_ = [(rows.sum() + self.prior_) / (rows.size() + 1) for rows in levels]
        if not self.ordered:
            return self.transform(X)
        means = [
            (rows.cumsum() - shuffled + self.prior_) / (rows.cumcount() + 1) for rows in levels
        ]
        return pd.concat(means, axis=1).sort_index().to_numpy()

    def transform(self, X: np.ndarray) -> np.ndarray:
        pairs = zip(self.means_, X.T, strict=True)
        return np.column_stack(
            [means.reindex(column).fillna(self.prior_) for means, column in pairs]
        )


class Recoded(LightGBM):
    """LightGBM behind a recoding of the columns, which is learned inside each fit."""

    model_file, save, load, shap = Family.model_file, Family.save, Family.load, Family.shap

    @abstractmethod
    def recoder(self) -> Any:
        """An unfitted transformer."""

    def fit(self, training: Training) -> Trained:
        recoder = self.recoder()
        X = recoder.fit_transform(training.X, training.y)
        validation = replace(training.validation, X=recoder.transform(training.validation.X))
        trained = super().fit(replace(training, X=X, validation=validation, categorical=[]))
        return replace(trained, model=(recoder, trained.model))

    def predict(self, model: Any, X: np.ndarray) -> Predictions:
        recoder, booster = model
        return super().predict(booster, recoder.transform(X))


class OneHot(Recoded):
    """A sparse 0/1 column for each level."""

    def recoder(self) -> Any:
        return OneHotEncoder(handle_unknown="ignore")


class CommonOneHot(Recoded):
    """The same for a column's commonest levels only."""

    def recoder(self) -> Any:
        return OneHotEncoder(handle_unknown="ignore", max_categories=COMMON_LEVELS)


class NaiveStatistics(Recoded):
    """Each level's mean target."""

    def recoder(self) -> Any:
        return TargetStatistics(ordered=False)


class OrderedStatistics(Recoded):
    """Each level's mean target over earlier rows."""

    def recoder(self) -> Any:
        return TargetStatistics(ordered=True)


class Imputed(Recoded):
    """Gaps filled with the median, and no flag."""

    def recoder(self) -> Any:
        return SimpleImputer(strategy="median")
