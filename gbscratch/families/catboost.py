"""CatBoost."""

import inspect
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gbscratch.families.base import Booster, Trained, Training, recipe
from gbscratch.protocol.predictions import Predictions


class CatBoost(Booster):
    """CatBoost, with its symmetric trees and its own handling of categories."""

    name = "catboost"
    model_file = "model.cbm"
    takes_objective = True
    stopping_parameters = frozenset(
        {"iterations", "early_stopping_rounds", "od_type", "od_wait", "od_pval", "use_best_model"}
    )

    def engine(self) -> Any:
        from catboost import CatBoostClassifier, CatBoostRegressor

        return CatBoostClassifier if self.classifies else CatBoostRegressor

    def parameters(self) -> Iterator[str]:
        yield from super().parameters()
        yield from inspect.signature(self.engine()).parameters  # get_params lists only those set

    def fit(self, training: Training) -> Trained:
        params = self._params(training)
        learn, validation = training.once(self, lambda: _pools(training))
        model = self.engine()(**params).fit(learn, eval_set=validation)
        native_params = recipe(self.engine(), params, fit={"cat_features": training.categorical})
        if not self.stops_early:
            return Trained(model, model.tree_count_, native_params=native_params)
        metric_name = model.get_all_params()["eval_metric"]
        return Trained(
            model,
            model.tree_count_,
            model.evals_result_["validation"][metric_name],
            model.evals_result_["learn"].get(metric_name),  # it skips AUC on the training rows
            native_params,
            metric_name=metric_name,
            best_round=model.get_best_iteration() + 1,
        )

    def _params(self, training: Training) -> dict[str, Any]:
        params: dict[str, Any] = {
            "random_seed": training.seed,
            "thread_count": 1,
            "allow_writing_files": False,
            "verbose": False,
        }
        if self.minimizes_absolute_error:
            params["loss_function"] = "MAE"
            if training.weights is not None:  # its default takes a leaf's median without weights
                params["leaf_estimation_method"] = "Gradient"
        if not self.untuned:
            params |= {
                "iterations": training.stopping.max_rounds,
                # Its own defaults, which it would lower under 200 iterations. Setting the first
                # also stops it from deriving a learning rate from the iterations.
                "leaf_estimation_iterations": 10 if self.classifies and training.binary else 1,
                "max_ctr_complexity": 4,
            }
        if self.stops_early:
            params["early_stopping_rounds"] = training.stopping.patience
        if "subsample" in training.setting and self.classifies and not training.binary:
            params["bootstrap_type"] = "Bernoulli"  # its default for many classes takes no share
        return params | training.setting

    def predict(self, model: Any, X: np.ndarray) -> Predictions:
        predict = model.predict_proba if self.classifies else model.predict
        return self.read_output(predict(_pool(X, model.get_cat_feature_indices()), thread_count=1))

    def shap(self, model: Any, X: np.ndarray) -> np.ndarray:
        pool = _pool(X, model.get_cat_feature_indices())
        values = model.get_feature_importance(pool, type="ShapValues", thread_count=1)
        return values.reshape(len(X), -1, X.shape[1] + 1)

    def save(self, model: Any, path: Path) -> None:
        model.save_model(str(path))

    def load(self, path: Path) -> Any:
        return self.engine()().load_model(str(path))


def _pools(training: Training) -> list[Any]:
    """The training rows, and the validation rows or None."""
    return [
        _pool(sample.X, training.categorical, label=sample.y, weight=sample.weights)
        if len(sample.y)
        else None
        for sample in (training, training.validation)
    ]


def _pool(X: np.ndarray, categorical: Sequence[int], **targets: np.ndarray | None) -> Any:
    """CatBoost takes levels only as integers or text, so a gap becomes the level -1."""
    from catboost import Pool

    table = pd.DataFrame(X) if categorical else X
    for column in categorical:
        table[column] = table[column].fillna(-1).astype(np.int64)
    return Pool(table, cat_features=list(categorical), thread_count=1, **targets)
