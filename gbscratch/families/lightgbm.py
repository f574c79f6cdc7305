"""LightGBM."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from gbscratch.families.base import Booster, Trained, Training, recipe
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.protocol import Setting

MOST_LEAVES = 2**17
# Its bins depend on many parameters under many aliases, so these are the ones known not to matter.
_NO_PART_IN_BINNING = {"learning_rate", "max_depth", "num_leaves"}
_ROUND_COUNT_ALIASES = (
    *("n_estimators", "num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees"),
    *("num_round", "num_rounds", "nrounds", "num_boost_round", "max_iter"),
)
_EARLY_STOPPING_ALIASES = (
    *("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change"),
)


class LightGBM(Booster):
    """LightGBM, with as many leaves as its depth allows."""

    name = "lightgbm"
    model_file = "model.txt"
    min_category_rows = 10  # the default of cat_smooth
    takes_objective = True
    stopping_parameters = frozenset({*_ROUND_COUNT_ALIASES, *_EARLY_STOPPING_ALIASES})

    def engine(self) -> Any:
        from lightgbm import LGBMClassifier, LGBMRegressor

        return LGBMClassifier if self.classifies else LGBMRegressor

    def parameters(self) -> Iterator[str]:
        yield from super().parameters()
        # Its estimators pass any other keyword on, and only this private table lists them.
        from lightgbm.basic import _ConfigAliases

        yield from _ConfigAliases._get_all_param_aliases()

    def adapt_to_setting(self, setting: Setting) -> Self:
        """A setting's `cat_smooth` is also the size of the smallest category that is split on."""
        family = super().adapt_to_setting(setting)
        family.min_category_rows = setting.get("cat_smooth", family.min_category_rows)
        return family

    def fit(self, training: Training) -> Trained:
        """Does what the estimator's `fit` would, on rows that are binned once for a fold."""
        import lightgbm

        params = self._params(training)
        native = self._objective(training) | params
        binning = {name: native[name] for name in native.keys() - _NO_PART_IN_BINNING}
        rows, watched = training.once(self, lambda: _datasets(training), depending_on=binning)
        if watched and training.is_final:
            watched = [rows, *watched]
        history: dict[str, Any] = {}
        model = lightgbm.train(
            native, rows, valid_sets=watched, callbacks=[lightgbm.record_evaluation(history)]
        )
        # With several metrics, the curves are those of the last.
        curves = [metrics.popitem() for metrics in history.values()]
        metric_name, validation_loss = curves.pop() if curves else (None, None)
        return Trained(
            model,
            model.current_iteration(),
            validation_loss,
            curves[0][1] if curves else None,
            recipe(self.engine(), params, fit={"categorical_feature": training.categorical}),
            metric_name=metric_name,
            best_round=model.best_iteration,
        )

    def _params(self, training: Training) -> dict[str, Any]:
        params: dict[str, Any] = {
            "random_state": training.seed,
            "n_jobs": 1,
            "verbose": -1,
            # Otherwise it picks a histogram layout by timing both, which can move the last digits.
            "deterministic": True,
            "force_col_wise": True,
        }
        if self.minimizes_absolute_error:
            params["objective"] = "regression_l1"
        if not self.untuned:
            params["n_estimators"] = training.stopping.max_rounds
        if training.categorical and not self.untuned:
            # Its default of 100 rows on each side allows a small table few categorical splits.
            params["min_data_per_group"] = min(100, max(1, self.rows // 50))
        if self.stops_early:
            params["early_stopping_round"] = training.stopping.patience
        if (depth := training.setting.get("max_depth") or 0) > 0:
            params["num_leaves"] = min(2**depth, MOST_LEAVES)
        if training.setting.keys() & {"subsample", "bagging_fraction"}:
            params["subsample_freq"] = 1  # without it, no rows are sampled
        return params | training.setting

    def _objective(self, training: Training) -> dict[str, Any]:
        if not self.classifies:
            return {"objective": "regression"}
        if training.binary:
            return {"objective": "binary"}
        return {"objective": "multiclass", "num_class": int(training.y.max()) + 1}

    def predict(self, model: Any, X: np.ndarray) -> Predictions:
        return self.read_output(model.predict(X, num_threads=1))

    def shap(self, model: Any, X: np.ndarray) -> np.ndarray:
        values = model.predict(X, pred_contrib=True, num_threads=1)
        return values.reshape(len(X), -1, X.shape[1] + 1)

    def save(self, model: Any, path: Path) -> None:
        model.save_model(path)

    def load(self, path: Path) -> Any:
        import lightgbm

        return lightgbm.Booster(model_file=path)


def _datasets(training: Training) -> tuple[Any, list[Any]]:
    """The training rows, and the validation rows if there are any. The first fit bins them."""
    from lightgbm import Dataset

    weights, validation = training.weights, training.validation
    if by_class := training.setting.get("class_weight"):  # its estimators' own parameter
        weights = compute_sample_weight(by_class, training.y) * (1 if weights is None else weights)
    rows = Dataset(training.X, training.y, weight=weights, categorical_feature=training.categorical)
    if not len(validation.y):
        return rows, []
    return rows, [rows.create_valid(validation.X, validation.y, validation.weights)]
