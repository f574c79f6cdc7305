"""XGBoost."""

from pathlib import Path
from typing import Any, Self

import numpy as np

from gbscratch.families.base import Booster, Sample, Trained, Training, recipe
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.protocol import Setting

_MATRIX_PARAMETERS = ("booster", "tree_method", "max_bin", "feature_types", "feature_weights")


class XGBoost(Booster):
    """XGBoost, with its histogram method and its own handling of categories."""

    name = "xgboost"
    model_file = "model.ubj"
    takes_objective = True
    stopping_parameters = frozenset({"n_estimators", "early_stopping_rounds"})

    def engine(self) -> Any:
        from xgboost import XGBClassifier, XGBRegressor

        return XGBClassifier if self.classifies else XGBRegressor

    def adapt_to_setting(self, setting: Setting) -> Self:
        """The linear booster takes no categories, and reads a missing value as 0."""
        family = super().adapt_to_setting(setting)
        if setting.get("booster") == "gblinear":
            return family.copy_with(max_levels=0, takes_missing=False, standardise=True)
        return family

    def fit(self, training: Training) -> Trained:
        """Does what the estimator's `fit` would, on matrices that are binned once for a fold."""
        import xgboost

        params = self._params(training)
        estimator = self.engine()(**params)
        native = estimator.get_xgb_params()
        if self.classifies and not training.binary:
            native |= {"objective": "multi:softprob", "num_class": int(training.y.max()) + 1}
        rows, watched = training.once(
            self,
            lambda: _matrices(training, estimator),
            depending_on=[params.get(name) for name in _MATRIX_PARAMETERS],
        )
        if watched and training.is_final:
            watched = [(rows, "training"), *watched]  # it stops on the last set that it watches
        history: dict[str, Any] = {}
        model = xgboost.train(
            native,
            rows,
            estimator.get_num_boosting_rounds(),
            evals=watched,
            early_stopping_rounds=estimator.early_stopping_rounds,
            evals_result=history,
            verbose_eval=False,
            callbacks=[_stop_checking_names()],
        )
        native_params = recipe(self.engine(), params)
        if not watched:
            return Trained(model, model.num_boosted_rounds(), native_params=native_params)
        best_round = model.best_iteration + 1
        if estimator.booster == "gblinear":  # its rounds update one vector, so none can be removed
            model = xgboost.train(native, rows, best_round)
        else:
            model = model[:best_round]
        metric_name, validation_loss = history["validation"].popitem()  # it stops on the last
        training_loss = history.get("training", {}).get(metric_name)
        return Trained(
            model,
            best_round,
            validation_loss,
            training_loss,
            native_params,
            metric_name=metric_name,
            best_round=best_round,
        )

    def _params(self, training: Training) -> dict[str, Any]:
        params: dict[str, Any] = {"random_state": training.seed, "n_jobs": 1}
        if self.minimizes_absolute_error:
            params["objective"] = "reg:absoluteerror"
        if not self.untuned:
            params["n_estimators"] = training.stopping.max_rounds
        if self.stops_early:
            params["early_stopping_rounds"] = training.stopping.patience
        if training.categorical:
            coded = np.isin(np.arange(training.X.shape[1]), training.categorical)
            params["enable_categorical"] = True
            params["feature_types"] = np.where(coded, "c", "q").tolist()
        params |= training.setting
        if params.get("booster") == "gblinear":
            params.pop("max_depth", None)  # from the protocol's [boosters]; XGBoost would warn
        return params

    def predict(self, model: Any, X: np.ndarray) -> Predictions:
        return self.read_output(model.predict(_matrix(model, X)))

    def shap(self, model: Any, X: np.ndarray) -> np.ndarray:
        values = model.predict(_matrix(model, X), pred_contribs=True)
        return values.reshape(len(X), -1, X.shape[1] + 1)

    def save(self, model: Any, path: Path) -> None:
        model.save_model(path)

    def load(self, path: Path) -> Any:
        import xgboost

        return xgboost.Booster({"nthread": 1}, model_file=path)


def _matrices(training: Training, estimator: Any) -> tuple[Any, list[tuple[Any, str]]]:
    """The training rows, and the validation rows under their name if there are any."""
    from xgboost import DMatrix, QuantileDMatrix

    def convert(sample: Sample, reference: Any = None) -> Any:
        given = {
            "label": sample.y,
            "weight": sample.weights,
            "nthread": 1,
            "enable_categorical": estimator.enable_categorical,
            "feature_types": estimator.feature_types,
            "feature_weights": estimator.feature_weights,
        }
        if estimator.tree_method in ("exact", "approx") or estimator.booster == "gblinear":
            return DMatrix(sample.X, **given)
        return QuantileDMatrix(sample.X, ref=reference, max_bin=estimator.max_bin, **given)

    rows, validation = convert(training), training.validation
    return rows, [(convert(validation, rows), "validation")] if len(validation.y) else []


def _matrix(model: Any, X: np.ndarray) -> Any:
    from xgboost import DMatrix

    return DMatrix(X, nthread=1, feature_types=model.feature_types, enable_categorical=True)


def _stop_checking_names() -> Any:
    """On a small table, comparing the columns' names twice a round is much of a fit."""
    from xgboost.callback import TrainingCallback

    class Unchecked(TrainingCallback):
        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            model._assign_dmatrix_features = lambda matrix: None
            return False

        def after_training(self, model: Any) -> Any:
            del model._assign_dmatrix_features
            return model

    return Unchecked()
