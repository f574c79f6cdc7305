"""The booster of this package."""

from pathlib import Path
from typing import Any

import numpy as np

from gbscratch.families.base import Booster, Trained, Training, recipe


class GBScratch(Booster):
    """This package's histogram gradient booster, written from scratch."""

    name = "gbscratch"
    model_file = "model.gbscratch"
    takes_objective = True
    stopping_parameters = frozenset(
        {"n_estimators", "early_stopping", "n_iter_no_change", "validation_fraction", "refit"}
    )

    def engine(self) -> Any:
        from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRegressor

        return GBScratchClassifier if self.classifies else GBScratchRegressor

    def fit(self, training: Training) -> Trained:
        params: dict[str, Any] = {
            "categorical_features": training.categorical or None,
            "random_state": training.seed,
            "n_jobs": 1,
        }
        if self.minimizes_absolute_error:
            params["loss"] = "absolute_error"
        if not self.untuned:
            params |= {
                "n_estimators": training.stopping.max_rounds,
                "early_stopping": self.stops_early,
                "max_leaf_nodes": None,
            }
        if self.stops_early:
            params["n_iter_no_change"] = training.stopping.patience
        params |= training.setting
        if not self.stops_early:
            model = self.engine()(**params).fit(training.X, training.y, training.weights)
            return Trained(model, model.n_estimators_, native_params=recipe(self.engine(), params))
        model = self.engine()(**params).set_params(record_train_loss=training.is_final)
        validation = training.validation
        model.fit(
            training.X,
            training.y,
            training.weights,
            X_val=validation.X,
            y_val=validation.y,
            sample_weight_val=validation.weights,
        )
        training_loss = model.train_loss_ if training.is_final else None
        return Trained(
            model,
            model.n_estimators_,
            model.validation_loss_,
            training_loss,
            recipe(self.engine(), params),
            metric_name=params.get("loss"),
        )

    def shap(self, model: Any, X: np.ndarray) -> np.ndarray:
        return model.shap_values(X).reshape(len(X), -1, X.shape[1] + 1)

    def save(self, model: Any, path: Path) -> None:
        model.save(path)

    def load(self, path: Path) -> Any:
        return self.engine().load(path)

    def warm_up(self) -> None:
        """Compiles or loads the kernels."""
        X = np.arange(120.0).reshape(60, 2)
        y = np.arange(60) // (30 if self.task == "binary" else 20)
        model = self.engine()(n_estimators=2, categorical_features=[0], n_jobs=1)
        model.fit(X, y, X_val=X, y_val=y)
        self.predict(model, X)
        self.predict(model, X[:1])
        self.shap(model, X)
