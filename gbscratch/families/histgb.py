"""scikit-learn's histogram booster."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from gbscratch.families.base import Booster, Trained, Training, recipe
from gbscratch.families.sameness import depth_caps_agree, differing
from gbscratch.protocol.protocol import Setting

_BINNING_PARAMETERS = ("max_bins", "categorical_features", "class_weight", "random_state")


class HistGB(Booster):
    """scikit-learn's HistGradientBoosting."""

    name = "histgb"
    max_levels = 255
    min_category_rows = 10  # a constant of its splitter
    takes_objective = True
    stopping_parameters = frozenset({"max_iter", "early_stopping", "n_iter_no_change"})

    def engine(self) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        return HistGradientBoostingClassifier if self.classifies else HistGradientBoostingRegressor

    def fit(self, training: Training) -> Trained:
        params: dict[str, Any] = {
            "categorical_features": training.categorical or None,
            "random_state": training.seed,
        }
        if self.minimizes_absolute_error:
            params["loss"] = "absolute_error"
        if not self.untuned:
            params |= {
                "max_iter": training.stopping.max_rounds,
                "early_stopping": self.stops_early,
                "max_leaf_nodes": None,
            }
        if not self.stops_early:
            params |= training.setting
            model = self.engine()(**params).fit(training.X, training.y, training.weights)
            return Trained(model, model.n_iter_, native_params=recipe(self.engine(), params))
        params |= {
            "n_iter_no_change": training.stopping.patience,
            # The tolerance is absolute: unscaled, it would stop at once on a target of tiny values.
            "tol": 1e-7 * (1.0 if self.classifies else min(1.0, float(training.y.var()))),
        } | training.setting
        model = self.engine()(**params)
        bins: dict[bool, Any] = training.once(
            self, dict, depending_on=[params.get(name) for name in _BINNING_PARAMETERS]
        )
        with _keeping_bins(model, bins):
            model.fit(
                training.X,
                training.y,
                sample_weight=training.weights,
                X_val=training.validation.X,
                y_val=training.validation.y,
                sample_weight_val=training.validation.weights,
            )
        deepest = max(tree.get_max_depth() for trees in model._predictors for tree in trees)
        # Its scores are negated losses that start before round 1, and its squared error is halved.
        is_loss = model.scoring == "loss"
        scale = (-2 if model.loss == "squared_error" else -1) if is_loss else 1
        best_round = int(model.validation_score_[1:].argmax()) + 1
        if training.stopping.keep == "best":
            # HistGB has no public way to roll back, short of a second fit with this cap.
            params["max_iter"] = best_round
            del model._predictors[best_round:]
        return Trained(
            model,
            model.n_iter_,
            scale * model.validation_score_[1:],
            scale * model.train_score_[1:],
            recipe(self.engine(), params),
            facts={"deepest": deepest},
            metric_name=model.loss if is_loss else model.scoring or "score",
            best_round=best_round,
        )

    def same_fit(self, setting: Setting, facts: Mapping[str, Any], other: Setting) -> bool:
        return differing(setting, other) == {"max_depth"} and depth_caps_agree(
            setting, facts, other
        )


@contextmanager
def _keeping_bins(model: Any, bins: dict[bool, Any]) -> Iterator[None]:
    """HistGB takes no binned rows, so its own binning step is answered from `bins`."""
    compute = model._bin_data

    def bin_once(X: np.ndarray, sample_weight: Any, is_training_data: bool) -> np.ndarray:
        if is_training_data not in bins:
            bins[is_training_data] = compute(X, sample_weight, is_training_data), model._bin_mapper
        binned, model._bin_mapper = bins[is_training_data]
        return binned

    model._bin_data = bin_once
    try:
        yield
    finally:
        del model._bin_data
