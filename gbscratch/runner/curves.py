"""Converts the losses that a family reports into the fields of a Fit."""

from typing import Any

import numpy as np

from gbscratch.families.base import Family, Trained

LOG_LOSS, SQUARED_ERROR, ABSOLUTE_ERROR = "log loss", "mean squared error", "mean absolute error"
_ENGINE_METRICS = {
    LOG_LOSS: ("log_loss", "logloss", "mlogloss", "binary_logloss", "multi_logloss", "multiclass"),
    SQUARED_ERROR: ("squared_error", "l2", "rmse"),
    ABSOLUTE_ERROR: ("absolute_error", "l1", "mae"),
}
_LOSS_NAMES = {metric: name for name, metrics in _ENGINE_METRICS.items() for metric in metrics}
_SCALE_EXPONENTS = {SQUARED_ERROR: 2, ABSOLUTE_ERROR: 1}


def describe_curves(
    trained: Trained, family: Family, target_scale: float, with_training_loss: bool
) -> dict[str, Any]:
    """`loss_name`, `best_round` and the losses by round, with errors in the target's units."""
    default_metric = "absolute_error" if family.minimizes_absolute_error else "squared_error"
    metric = trained.metric_name or ("log_loss" if family.classifies else default_metric)
    name = _LOSS_NAMES.get(metric.lower(), metric)

    def convert(losses: Any) -> np.ndarray | None:
        if losses is None or not len(losses):
            return None
        values = np.asarray(losses, dtype=np.float64) ** (2 if metric.lower() == "rmse" else 1)
        return values * target_scale ** _SCALE_EXPONENTS.get(name, 0)

    validation_loss = convert(trained.validation_loss)
    if validation_loss is None:
        return {}
    is_relative = family.metric_objective == "absolute_percentage_error"
    return {
        "loss_name": "weighted absolute error" if is_relative and name == ABSOLUTE_ERROR else name,
        "best_round": int(trained.best_round or validation_loss.argmin() + 1),
        "validation_loss": validation_loss,
        "training_loss": convert(trained.training_loss) if with_training_loss else None,
    }
