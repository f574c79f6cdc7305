"""The metrics as formulas of a few sums over rows, which score many resamples at once.

The rows are summed once into blocks, and all resamples of those sums are one matrix product. The
tests hold every formula to scikit-learn's.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

EPSILON = np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Resamples:
    """Ways to draw some rows again, a block at a time."""

    block: np.ndarray
    """The block of each row."""
    draws: np.ndarray
    """(resamples, blocks): how often each block is drawn."""
    weights: np.ndarray
    most_cuts: int
    """A ranking is exact up to so many distinct scores of positive rows, and binned beyond."""

    def tally(self, values: np.ndarray | float, cell: np.ndarray | int, cells: int) -> np.ndarray:
        """(resamples, cells): the weighted sum of `values` over the rows of each cell."""
        size = self.draws.shape[1] * cells
        sums = np.bincount(self.block * cells + cell, self.weights * values, size)
        return self.draws @ sums.reshape(-1, cells)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean of `values` in each resample."""
        return (self.tally(values, 0, 1) / self.tally(1, 0, 1))[:, 0]


def once(rows: int, weights: np.ndarray | None) -> Resamples:
    """A single resample that holds so many rows as they are."""
    weights = np.ones(rows) if weights is None else np.asarray(weights)
    return Resamples(np.zeros(rows, dtype=np.int64), np.ones((1, 1)), weights, most_cuts=rows)


def of_errors(name: str, y: np.ndarray, predicted: np.ndarray, resamples: Resamples) -> np.ndarray:
    """A regression metric in each resample."""
    mean, errors, centred = resamples.mean, np.abs(y - predicted), y - y.mean()

    def spread() -> np.ndarray:
        variance = mean(centred**2) - mean(centred) ** 2
        # That of equal values is rounding alone, and would make R² enormous.
        return np.where(variance > np.sqrt(EPSILON) * mean(centred**2), variance, np.nan)

    formulas: dict[str, Callable[[], np.ndarray]] = {
        "rmse": lambda: np.sqrt(mean(errors**2)),
        "mse": lambda: mean(errors**2),
        "mae": lambda: mean(errors),
        "mape": lambda: mean(errors / np.maximum(np.abs(y), EPSILON)),
        "r2": lambda: 1 - mean(errors**2) / spread(),
    }
    return formulas[name]()


def row_losses(name: str, y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each row's log loss or Brier score."""
    of_actual = probabilities[np.arange(len(y)), y]
    if name == "log_loss":
        return -np.log(of_actual.clip(EPSILON, 1 - EPSILON))
    squares = np.einsum("ij,ij->i", probabilities, probabilities) - 2 * of_actual + 1
    return squares / 2 if probabilities.shape[1] == 2 else squares


@np.errstate(invalid="ignore", divide="ignore")
def of_labels(
    name: str,
    y: np.ndarray,
    labels: np.ndarray,
    resamples: Resamples,
    excluded_classes: tuple[int, ...] = (),
) -> np.ndarray:
    """A metric of predicted classes in each resample. See `Metric.excluded_classes`."""
    y, labels = np.asarray(y, dtype=np.int64), np.asarray(labels, dtype=np.int64)
    classes = max(y.max(), labels.max(), 1) + 1
    actual, predicted = resamples.tally(1, y, classes), resamples.tally(1, labels, classes)
    right, total = resamples.tally(y == labels, y, classes), actual.sum(axis=1)
    by_class = {
        "precision": np.nan_to_num(right / predicted),
        "recall": np.nan_to_num(right / actual),
        "f1": np.nan_to_num(2 * right / (actual + predicted)),
    }

    def averaged(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return (scores * shares).sum(axis=1) / shares.sum(axis=1)

    def chance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return (one * other).sum(axis=1) / total**2

    accuracy = right.sum(axis=1) / total
    spreads = np.sqrt((1 - chance(actual, actual)) * (1 - chance(predicted, predicted)))
    occurring = (actual > 0) | ((predicted > 0) & ~np.isin(np.arange(classes), excluded_classes))
    return {
        **{kind: scores[:, 1] for kind, scores in by_class.items()},
        **{f"{kind}_macro": averaged(scores, occurring) for kind, scores in by_class.items()},
        "f1_weighted": averaged(by_class["f1"], actual),
        "accuracy": accuracy,
        "balanced_accuracy": averaged(by_class["recall"], actual > 0),
        "matthews_corrcoef": np.where(
            spreads > np.sqrt(EPSILON), (accuracy - chance(actual, predicted)) / spreads, 0.0
        ),
    }[name]


def of_ranking(
    name: str, y: np.ndarray, probabilities: np.ndarray, resamples: Resamples
) -> np.ndarray:
    """Each class against the rest, and the mean of those that a resample has."""
    scores = []
    for label in [1] if probabilities.shape[1] == 2 else np.unique(y):
        doubt, is_positive = -probabilities[:, label], y == label
        cuts = np.unique(doubt[is_positive])
        cuts = cuts[:: len(cuts) // (resamples.most_cuts + 1) + 1]
        # From the surest down: a cell for the rows at each cut, and one for those between two.
        cell = np.searchsorted(cuts, doubt, "left") + np.searchsorted(cuts, doubt, "right")
        positives, negatives = (
            resamples.tally(rows, cell, 2 * len(cuts) + 1) for rows in (is_positive, ~is_positive)
        )
        found, mistaken = positives.cumsum(axis=1), negatives.cumsum(axis=1)
        if name == "roc_auc":
            worth = 1 - (mistaken - negatives / 2) / mistaken[:, -1:]
        else:
            worth = np.nan_to_num(found / (found + mistaken))
        scores.append((positives * worth).sum(axis=1) / found[:, -1])
    return np.nansum(scores, axis=0) / np.isfinite(scores).sum(axis=0)
