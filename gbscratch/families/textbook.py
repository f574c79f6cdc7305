"""The textbook booster."""

from typing import Any

from gbscratch.families.base import Booster, Trained, Training, recipe
from gbscratch.families.exact import ExactSplits, fit_affordably


class Textbook(ExactSplits, Booster):
    """This package's textbook booster: plain NumPy and exact splits, written to be read."""

    name = "textbook"
    takes_missing = False
    max_levels = 0
    takes_objective = True
    stopping_parameters = frozenset({"n_estimators", "n_iter_no_change"})

    def engine(self) -> Any:
        from gbscratch.textbook import TextbookClassifier, TextbookRegressor

        return TextbookClassifier if self.classifies else TextbookRegressor

    def prediction_cost(self, saved_bytes: int) -> float:
        """A row follows one path through each tree, at NumPy's pace."""
        return saved_bytes / 10

    def fit(self, training: Training) -> Trained:
        rows, watched = self.sample_of(training), {}
        params: dict[str, Any] = {"random_state": training.seed}
        if self.minimizes_absolute_error:
            params["loss"] = "absolute_error"
        if not self.untuned:
            params["n_estimators"] = training.stopping.max_rounds
        if self.stops_early:
            validation = self.sample_of(training.validation)
            params["n_iter_no_change"] = training.stopping.patience
            watched = {
                "X_val": validation.X,
                "y_val": validation.y,
                "sample_weight_val": validation.weights,
            }
        params |= training.setting
        model = self.engine()(**params)
        trees = int(rows.y.max()) + 1 if self.classifies and not training.binary else 1
        fit_affordably(model, rows, lambda: len(model.train_loss_), trees, **watched)
        params["n_estimators"] = model.n_estimators
        return Trained(
            model,
            len(model.rounds_),
            model.validation_loss_ or None,
            model.train_loss_,
            recipe(self.engine(), params),
            metric_name=params.get("loss"),
        )
