"""Measures, on a sample, how the score differs between known and new entities.

Every score is R² on the target as `encode_target` gives it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

from gbscratch.data.dataset import Dataset
from gbscratch.data.sampling import at_random

_MAX_ROWS_PER_ENTITY = 10
_MAX_PROBE_ROWS = 3_000
_MAX_PROBE_FEATURES = 30
_MAX_CLASSES = 10
_FOLD_COUNT = 4
_TREE_COUNT = 15


@dataclass(frozen=True)
class ProbeScores:
    """The first two scores are under the run's own kind of split."""

    by_entity_mean: float
    """From the mean target of the entity's training rows."""
    by_other_columns: float
    """From a forest that is not given the entity column."""
    new_entities: float
    """From that forest, under a split that keeps each entity on one side."""


def encode_target(dataset: Dataset, row_indices: np.ndarray) -> np.ndarray:
    """(rows, outputs): ranks for regression, and else an indicator of each of the main classes."""
    y = pd.Series(dataset.y[row_indices])
    if dataset.task == "regression":
        return y.rank(pct=True).to_numpy()[:, None]
    return 1.0 * (y.to_numpy()[:, None] == y.value_counts().index[:_MAX_CLASSES].to_numpy())


def compute_intraclass_correlation(entity_ids: np.ndarray, values: np.ndarray) -> float:
    """The fraction of the variance of (rows, outputs) `values` that lies between entities."""
    sizes = np.bincount(entity_ids)[entity_ids]
    is_repeated = sizes > 1
    if not is_repeated.any() or not (variance := values[is_repeated].var(axis=0, ddof=1).sum()):
        return 0.0
    means = np.column_stack(
        [np.bincount(entity_ids, each)[entity_ids] / sizes for each in values.T]
    )
    degrees_of_freedom = np.sum(1 - 1 / sizes)
    return float(1 - np.sum((values - means) ** 2) / degrees_of_freedom / variance)


def probe_splits(
    dataset: Dataset, entity_ids: np.ndarray, entity_feature: str | None, skip_duplicates: bool
) -> ProbeScores | None:
    """The scores for the entities of the training rows; None if the sample cannot be split.

    `entity_feature` is the column of `dataset.X` that holds them, if any. With `skip_duplicates`,
    rows with equal features count once.
    """
    row_indices = _sample_entities(entity_ids)
    if skip_duplicates:
        row_indices = row_indices[~dataset.X.iloc[row_indices].duplicated().to_numpy()]
    entity_ids = pd.factorize(entity_ids[row_indices])[0]
    target = encode_target(dataset, row_indices)
    features = _encode_features(dataset.X.iloc[row_indices], entity_ids, entity_feature)
    run_masks = _make_test_masks(dataset.get_group_ids(row_indices))
    if dataset.times is not None:
        times = dataset.times[row_indices]
        run_masks = [times >= np.quantile(times, 1 - 1 / _FOLD_COUNT)]
    entity_masks = _make_test_masks(entity_ids)
    if any(mask.all() or not mask.any() for mask in (*run_masks, *entity_masks)):
        return None
    return ProbeScores(
        _cross_validate(_predict_entity_means, entity_ids, target, run_masks),
        _cross_validate(_predict_by_forest, features, target, run_masks),
        _cross_validate(_predict_by_forest, features, target, entity_masks),
    )


def _sample_entities(entity_ids: np.ndarray) -> np.ndarray:
    """Row indices, in random order, of a random sample of whole entities, each cut to few rows."""
    entity_ids = np.where(
        entity_ids < 0, entity_ids.max() + 1 + np.arange(len(entity_ids)), entity_ids
    )
    sizes = np.minimum(np.bincount(entity_ids), _MAX_ROWS_PER_ENTITY)
    shuffled = at_random(np.flatnonzero(sizes), _MAX_PROBE_ROWS)
    sampled = shuffled[sizes[shuffled].cumsum() <= _MAX_PROBE_ROWS]
    row_indices = at_random(np.flatnonzero(np.isin(entity_ids, sampled)), len(entity_ids))
    rank_in_entity = pd.Series(row_indices).groupby(entity_ids[row_indices]).cumcount()
    return row_indices[rank_in_entity.to_numpy() < _MAX_ROWS_PER_ENTITY]


def _encode_features(X: pd.DataFrame, entity_ids: np.ndarray, excluded: str | None) -> np.ndarray:
    """The ranks of the columns that vary most between entities. A missing value ranks first."""
    ranks = [
        pd.Series(column.cat.codes if column.dtype == "category" else column).rank(na_option="top")
        for name, column in X.items()
        if name != excluded
    ]
    columns = [column.to_numpy()[:, None] for column in ranks] or [np.zeros((len(X), 1))]
    columns.sort(key=lambda column: -compute_intraclass_correlation(entity_ids, column))
    return np.hstack(columns[:_MAX_PROBE_FEATURES])


def _make_test_masks(group_ids: np.ndarray) -> list[np.ndarray]:
    fold_indices = pd.factorize(group_ids)[0] % _FOLD_COUNT
    return [fold_indices == fold for fold in range(_FOLD_COUNT)]


def _predict_entity_means(
    train_ids: np.ndarray, target: np.ndarray, test_ids: np.ndarray
) -> np.ndarray:
    means = pd.DataFrame(target).groupby(train_ids).mean().reindex(test_ids).to_numpy()
    return np.where(np.isnan(means), target.mean(axis=0), means)


def _predict_by_forest(X_train: np.ndarray, target: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    forest = ExtraTreesRegressor(_TREE_COUNT, random_state=0)
    forest.fit(X_train, target if target.shape[1] > 1 else target.ravel())
    return forest.predict(X_test).reshape(len(X_test), -1)


def _cross_validate(
    predict: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray],
    inputs: np.ndarray,
    target: np.ndarray,
    test_masks: list[np.ndarray],
) -> float:
    """R² over all test rows, and no less than a constant's 0."""
    predicted = np.vstack(
        [predict(inputs[~mask], target[~mask], inputs[mask]) for mask in test_masks]
    )
    actual = np.vstack([target[mask] for mask in test_masks])
    total = np.sum((actual - target.mean(axis=0)) ** 2)
    return max(float(1 - np.sum((actual - predicted) ** 2) / total), 0.0) if total else 0.0
