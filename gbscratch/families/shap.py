"""SHAP values of a Model, from its engine's own routine, by the user's columns."""

import numpy as np
import pandas as pd

from gbscratch.data.dataset import Dataset
from gbscratch.families.folds import rows_that_count
from gbscratch.families.model import Model
from gbscratch.protocol.documents import Section
from gbscratch.protocol.splits import Rows

BUDGET_NANOSECONDS = 4e9
COST_IN_PREDICTIONS = 50
"""TreeSHAP visits every leaf of a tree, where a prediction visits one."""
FEWEST_ROWS, MOST_ROWS = 30, 500
MOST_VALUES = 20_000_000
MOST_COLUMNS = 20


class Shap(Section):
    """Each column's share in the output for each of some rows, the largest on average first."""

    columns: tuple[str, ...]
    values: tuple[tuple[float, ...], ...]
    """By column, then by row."""
    shades: tuple[tuple[float | None, ...], ...]
    """Likewise: where the row's value ranks in its column, 0 to 1. None for a level or a gap."""
    mean_abs: tuple[float, ...]
    """Weighted, if the rows are."""
    unit: str
    omitted: int
    """How many further columns there are."""


def shap_values(model: Model, dataset: Dataset, rows: Rows, seed: int) -> Shap:
    """The SHAP values of a sample of `rows`, for a model whose family `has_shap`."""
    names, rows = dataset.schema.sources, rows_that_count(dataset, rows)
    affordable = int(BUDGET_NANOSECONDS / (COST_IN_PREDICTIONS * model.row_cost))
    room = MOST_VALUES // (len(model.column_sources) * max(1, len(dataset.classes)))
    most = max(FEWEST_ROWS, min(affordable, room, MOST_ROWS))
    if len(rows) > most:
        rows = np.random.default_rng(seed).choice(rows, most, replace=False)
    features = dataset.X.iloc[rows]
    by_feature, unit = _of_one_output(model, model.adapter.encoder.encode(features))
    values = pd.DataFrame(by_feature.T).groupby(model.column_sources).sum().to_numpy()
    weights = None if dataset.weights is None else dataset.weights[rows]
    mean_abs = np.average(np.abs(values), axis=1, weights=weights)
    shown = np.argsort(-mean_abs, kind="stable")[:MOST_COLUMNS]
    # A date has several features, of which the first is the moment itself.
    first_feature = {name: x for x, name in reversed(dataset.schema.feature_sources.items())}
    return Shap(
        columns=tuple(names[column] for column in shown),
        values=values[shown].tolist(),
        shades=tuple(_shades(features[first_feature[names[column]]]) for column in shown),
        mean_abs=mean_abs[shown].tolist(),
        unit=unit,
        omitted=len(names) - len(shown),
    )


def _of_one_output(model: Model, X: np.ndarray) -> tuple[np.ndarray, str]:
    """A value for each row and encoded column, and what the values add up to."""
    values = model.family.shap(model.estimator, X).astype(np.float64)
    if model.task == "regression":
        return values[:, 0, :-1] * model.adapter.target.scale, model.target
    if model.task == "binary":
        return values[:, 0, :-1], f"log odds of {model.classes[1]}"
    if values.shape[1] == 1:  # the fit saw only two of the classes
        values = np.concatenate([-values, values], axis=1)
    predicted = values.sum(axis=2).argmax(axis=1)
    return values[np.arange(len(X)), predicted, :-1], "raw score of the predicted class"


def _shades(feature: pd.Series) -> tuple[float | None, ...]:
    if isinstance(feature.dtype, pd.CategoricalDtype):
        return (None,) * len(feature)
    ranks = (feature.rank() - 0.5) / max(1, feature.count())
    return tuple(None if np.isnan(rank) else rank for rank in ranks)
