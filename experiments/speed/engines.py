"""The five engines under like settings: 100 trees of depth 6, 255 bins, rate 0.1.

Each imports its library only when it is made, so that a process can measure one alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

OURS = "gbscratch"
N_TREES, DEPTH, BINS, RATE = 100, 6, 255, 0.1


@dataclass
class Engine:
    model: Any
    prepare: Callable[[Any], Any] = lambda X: X
    """Into a form that the engine takes. This is not timed."""

    def use_threads(self, threads: int) -> None:
        """HistGB has no such parameter: the caller limits it through threadpoolctl."""
        if "n_jobs" in self.model.get_params():
            self.model.set_params(n_jobs=threads)

    def fit(self, X: Any, y: Any) -> None:
        self.model.fit(X, y)

    def predict(self, X: Any, **options: Any) -> Any:
        classifies = "Classifier" in type(self.model).__name__
        return (self.model.predict_proba if classifies else self.model.predict)(X, **options)


@dataclass
class CatBoostEngine(Engine):
    """A fitted CatBoost model takes no new parameters, so each fit starts from a copy."""

    threads: int = 1

    def use_threads(self, threads: int) -> None:
        self.threads = threads

    def fit(self, X: Any, y: Any) -> None:
        settings = self.model.get_params() | {"thread_count": self.threads}
        self.model = type(self.model)(**settings).fit(X, y)

    def predict(self, X: Any) -> Any:
        return super().predict(X, thread_count=self.threads)


def _categorical(X: Any) -> list[str]:
    return list(X.select_dtypes("category")) if isinstance(X, pd.DataFrame) else []


def gbscratch(X: Any, classify: bool) -> Engine:
    from gbscratch import GBScratchClassifier, GBScratchRegressor

    kind = GBScratchClassifier if classify else GBScratchRegressor
    settings = {"max_depth": DEPTH, "max_bins": BINS, "learning_rate": RATE}
    return Engine(kind(n_estimators=N_TREES, early_stopping=False, **settings))


def histgb(X: Any, classify: bool) -> Engine:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    def prepare(X: Any) -> Any:
        too_many = [name for name in _categorical(X) if len(X[name].cat.categories) > BINS]
        return X.assign(**{name: X[name].cat.codes for name in too_many}) if too_many else X

    kind = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
    settings = {"max_depth": DEPTH, "max_leaf_nodes": None, "max_bins": BINS, "learning_rate": RATE}
    return Engine(kind(max_iter=N_TREES, early_stopping=False, **settings), prepare)


def xgboost(X: Any, classify: bool) -> Engine:
    from xgboost import XGBClassifier, XGBRegressor

    kind = XGBClassifier if classify else XGBRegressor
    settings = {"max_depth": DEPTH, "max_bin": BINS, "learning_rate": RATE}
    return Engine(kind(n_estimators=N_TREES, enable_categorical=True, **settings))


def lightgbm(X: Any, classify: bool, **extra: Any) -> Engine:
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMClassifier if classify else LGBMRegressor
    settings = {"max_depth": DEPTH, "num_leaves": 2**DEPTH, "max_bin": BINS, "learning_rate": RATE}
    return Engine(kind(n_estimators=N_TREES, verbose=-1, **settings, **extra))


def lightgbm_quantised(X: Any, classify: bool) -> Engine:
    return lightgbm(X, classify, use_quantized_grad=True)


def catboost(X: Any, classify: bool) -> Engine:
    from catboost import CatBoostClassifier, CatBoostRegressor

    model = (CatBoostClassifier if classify else CatBoostRegressor)(
        iterations=N_TREES,
        depth=DEPTH,
        border_count=BINS - 1,
        learning_rate=RATE,
        leaf_estimation_iterations=1,
        cat_features=_categorical(X) or None,
        verbose=False,
        allow_writing_files=False,
    )
    return CatBoostEngine(model)


ENGINES = {
    make.__name__: make
    for make in (gbscratch, lightgbm, lightgbm_quantised, xgboost, histgb, catboost)
}
